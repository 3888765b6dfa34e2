apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "poolwright.name" . }}
  labels:
    {{- include "poolwright.labels" . | nindent 4 }}
rules:
  # Its UID ties pools to this cluster.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, get, patch]
  # Interruptions: taint the Node and delete its claim.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch]
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims]
    verbs: [get, list, watch, patch, delete]
  # Class termination: add and remove one finalizer.
  - apiGroups: [poolwright.dev]
    resources: [poolclasses]
    verbs: [get, list, watch, patch]
  - apiGroups: [poolwright.dev]
    resources: [poolclasses/status]
    verbs: [patch]
  - apiGroups: [karpenter.azure.com]
    resources: [aksnodeclasses]
    verbs: [get, list, watch, patch]
  - apiGroups: [karpenter.k8s.alibabacloud]
    resources: [ecsnodeclasses]
    verbs: [get, list, watch, patch]
  {{- range .Values.nodeClasses }}
  - apiGroups: [{{ .group | quote }}]
    resources: [{{ .plural | quote }}]
    verbs: [get, list, watch, patch]
  {{- end }}
  {{- if ne .Values.provider "none" }}
  # For `poolwright doctor`: whether Karpenter would answer the same pods.
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list]
  # Launching claims and draining their Nodes.
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims/status]
    verbs: [patch]
  # Some clusters ask for this before a Node may name its claim as a blocking owner.
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims/finalizers]
    verbs: [update]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, delete]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [list]
  # Whether a workload still holds a pool.
  {{- include "poolwright.workloadRules" (dict "root" . "verbs" "get, list") | trim | nindent 2 }}
  {{- end }}
  {{- $settings := mergeOverwrite (include "poolwright.settings" . | fromYaml) .Values.settings }}
  {{- $listsGpus := get $settings "POD_RESOURCE_TYPE" | toString | nospace | splitList "," | has "nvidia.com/gpu" }}
  {{- if or (eq .Values.provider "gke") (and (eq .Values.provider "aks") $listsGpus) }}
  # Noticing that a workload wants a pool, and keeping its state in an annotation.
  - apiGroups: [""]
    resources: [pods]
    verbs: [watch]
  {{- include "poolwright.workloadRules" (dict "root" . "verbs" "watch, patch") | trim | nindent 2 }}
  {{- $kinds := get $settings "WORKLOAD_KINDS" | toString | nospace | lower | splitList "," }}
  {{- $isolation := get $settings "POOL_ISOLATION" | toString | trim | lower | default "none" }}
  {{- if or (ne $isolation "none") (has "pod" $kinds) (has "*" $kinds) }}
  # Adding tolerations, and the state of a pod that is its own workload.
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch]
  {{- end }}
  # Making a pool in the zone of its pods' volumes.
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get]
  # Answering ProvisioningRequests, and keeping pools while Kueue requeues their job.
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [provisioningrequests]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [provisioningrequests/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [podtemplates]
    verbs: [get]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [get, list, watch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "poolwright.name" . }}
  labels:
    {{- include "poolwright.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "poolwright.name" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "poolwright.name" . }}
    namespace: {{ .Release.Namespace | quote }}
---
# The pause, the limits and the ledger. The chart leaves these ConfigMaps to the workers, so that no upgrade resets them.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "poolwright.metadata" . | nindent 2 }}
rules:
  # Kubernetes cannot limit a create by name.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [poolwright, poolwright-ledger]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "poolwright.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "poolwright.name" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "poolwright.name" . }}
    namespace: {{ .Release.Namespace | quote }}
