{{- if and (eq .Values.slack.mode "http") (has .Values.mode (list "single" "split")) }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "why-pending.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "why-pending.labels" . | nindent 4 }}
spec:
  selector: {{- include "why-pending.labels" . | nindent 4 }}
    app.kubernetes.io/component: {{ ternary "single" "slack" (eq .Values.mode "single") }}
  ports:
    - { name: slack, port: 80, targetPort: slack }
{{- end }}
