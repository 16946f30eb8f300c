{{- if and (ne .Values.mode "account") (not .Values.priority.existingClass) }}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ include "why-pending.globalName" . }}
  labels: {{- include "why-pending.labels" . | nindent 4 }}
description: Keeps why-pending running when ordinary pods find no room.
value: {{ int .Values.priority.value }}
preemptionPolicy: {{ ternary "PreemptLowerPriority" "Never" .Values.priority.preempt }}
{{- end }}
