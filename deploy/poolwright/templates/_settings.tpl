{{/* The worker's variables as a YAML map. The Deployment leaves out the empty ones. */}}
{{- define "poolwright.settings" -}}
NODE_OPTIONS: --max-old-space-size={{ include "poolwright.heapMegabytes" . }} --max-semi-space-size=8
{{- with .Values }}
PROVIDER: {{ .provider }}
CLUSTER_ID: {{ .clusterId | quote }}
LOG_LEVEL: {{ .logLevel }}
GC_INTERVAL: {{ .collector.interval | quote }}
GC_DRY_RUN: {{ .collector.dryRun | quote }}
POD_RESOURCE_TYPE: {{ join "," .jobSets.resourceTypes | quote }}
GCP_CAPACITY: {{ join "," .jobSets.capacity | quote }}
DEFAULT_GPU_TYPE: {{ .jobSets.defaultGpuType | default "" | quote }}
DEFAULT_POOL_CLASS: {{ .jobSets.defaultClass | default "" | quote }}
KEEP_WARM: {{ .jobSets.keepWarm | quote }}
KEEP_WARM_MAX: {{ .jobSets.maxKeepWarm | quote }}
{{- end }}

{{- /* Absent after `helm upgrade --reuse-values` from a chart that had none. */}}
{{- with .Values.workloads }}
{{- $kinds := splitList "," (join "," .kinds) }}
WORKLOAD_KINDS: {{ ternary "*" (join "," $kinds) (has "*" $kinds) | quote }}
WORKLOAD_NAMESPACES: {{ join "," .namespaces | quote }}
WORKLOAD_SELECTOR: {{ .selector | default "" | quote }}
{{- end }}

{{- $limits := list }}
{{- range .Values.limits }}
{{- $scope := ternary (printf "%s/" .namespace) "" (hasKey . "namespace") }}
{{- $limits = append $limits (printf "%s%s=%d" $scope .accelerator (int .chips)) }}
{{- end }}
CHIP_LIMITS: {{ join "," $limits | quote }}

{{- $classes := list }}
{{- range .Values.nodeClasses }}
{{- $classes = append $classes (printf "%s/%s/%s/%s" .group .version .kind .plural) }}
{{- end }}
NODE_CLASS_KINDS: {{ join "," $classes | quote }}

{{- with .Values.temporal }}
TEMPORAL_ADDRESS: {{ .address | quote }}
TEMPORAL_NAMESPACE: {{ .namespace | quote }}
TEMPORAL_UI_URL: {{ .uiUrl | quote }}
{{- if or .tls.enabled .tls.clientSecretName .tls.caSecretName .apiKey.secretName }}
TEMPORAL_TLS: "true"
TEMPORAL_TLS_SERVER_NAME: {{ .tls.serverName | quote }}
{{- end }}
{{- if .tls.clientSecretName }}
TEMPORAL_TLS_CLIENT_CERT_PATH: /etc/temporal/client/tls.crt
TEMPORAL_TLS_CLIENT_KEY_PATH: /etc/temporal/client/tls.key
{{- end }}
{{- if .tls.caSecretName }}
TEMPORAL_TLS_SERVER_CA_CERT_PATH: /etc/temporal/ca/ca.crt
{{- end }}
{{- end }}

{{- if eq .Values.provider "gke" }}
{{- with .Values.gke }}
GCP_PROJECT_ID: {{ .projectId | quote }}
GCP_CLUSTER_LOCATION: {{ .location | quote }}
GCP_CLUSTER: {{ .cluster | quote }}
GCP_ZONES: {{ join "," .zones | quote }}
GCP_NODE_SERVICE_ACCOUNT: {{ .nodeServiceAccount | quote }}
GCP_NODE_DISK_SIZE: {{ .nodeDiskSize | default "" | quote }}
ALLOWED_NODE_SERVICE_ACCOUNTS: {{ join "," .allowedNodeServiceAccounts | quote }}
{{- end }}
{{- else if eq .Values.provider "aks" }}
{{- with .Values.aks }}
ARM_SUBSCRIPTION_ID: {{ .subscriptionId | quote }}
AZURE_TENANT_ID: {{ .tenantId | quote }}
ARM_RESOURCE_GROUP: {{ .resourceGroup | quote }}
AZURE_CLUSTER_NAME: {{ .cluster | quote }}
LOCATION: {{ .location | quote }}
{{- end }}
{{- end }}
{{- end -}}
