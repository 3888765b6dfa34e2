{{- $annotations := dig "serviceAccount" "annotations" dict .Values.AsMap | deepCopy }}
{{- if and (eq .Values.provider "gke") .Values.gke.serviceAccount }}
{{- $_ := set $annotations "iam.gke.io/gcp-service-account" .Values.gke.serviceAccount }}
{{- else if and (eq .Values.provider "aks") .Values.aks.clientId }}
{{- $_ := set $annotations "azure.workload.identity/client-id" .Values.aks.clientId }}
{{- $_ := set $annotations "azure.workload.identity/tenant-id" .Values.aks.tenantId }}
{{- end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "poolwright.metadata" . | nindent 2 }}
  {{- with $annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
