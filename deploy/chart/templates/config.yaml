{{- if ne .Values.mode "account" }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "why-pending.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "why-pending.labels" . | nindent 4 }}
data:
  config.yaml: | {{- include "why-pending.config" . | nindent 4 }}
{{- end }}
