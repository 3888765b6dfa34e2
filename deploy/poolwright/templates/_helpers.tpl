{{- define "poolwright.name" -}}
{{- if contains .Chart.Name .Release.Name -}}
{{ .Release.Name }}
{{- else -}}
{{ printf "%s-%s" .Release.Name .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end -}}
{{- end -}}

{{- define "poolwright.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "poolwright.labels" -}}
{{- $labels := include "poolwright.selector" . | fromYaml }}
{{- $release := dict "app.kubernetes.io/version" .Chart.AppVersion "app.kubernetes.io/managed-by" .Release.Service }}
{{- merge $labels $release (.Values.commonLabels | default dict) | toYaml }}
{{- end -}}

{{/* Never on a pool that the worker may delete. Terms are alternatives, so each of the user's gets our requirements. */}}
{{- define "poolwright.affinity" -}}
{{- $ours := list (dict "key" "kubernetes.io/os" "operator" "In" "values" (list "linux")) }}
{{- range list "poolwright.dev/cluster-uid" "google.com/nodepool-manager" "kaito.sh/workspace" "kaito.sh/ragengine" }}
{{- $ours = append $ours (dict "key" . "operator" "DoesNotExist") }}
{{- end }}
{{- $affinity := .Values.affinity | default dict | deepCopy }}
{{- $required := "requiredDuringSchedulingIgnoredDuringExecution" }}
{{- $terms := dig "nodeAffinity" $required "nodeSelectorTerms" list $affinity | default (list dict) }}
{{- range $terms }}
{{- $_ := set . "matchExpressions" (concat $ours (.matchExpressions | default list)) }}
{{- end }}
{{- mergeOverwrite $affinity (dict "nodeAffinity" (dict $required (dict "nodeSelectorTerms" $terms))) | toYaml }}
{{- end -}}

{{/* Ends with the labels, so that a caller can add to them. */}}
{{- define "poolwright.metadata" -}}
name: {{ include "poolwright.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "poolwright.labels" . | nindent 2 }}
{{- end -}}

{{- define "poolwright.heapMegabytes" -}}
{{- $limit := .Values.resources.limits.memory -}}
{{ div (mul (regexFind "[0-9]+" $limit) (ternary 1024 1 (hasSuffix "Gi" $limit))) 2 }}
{{- end -}}
