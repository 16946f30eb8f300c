{{- if and .Values.remediation.enabled .Values.cluster.watch }}
{{- $name := include "why-pending.name" . }}
{{- $globalName := include "why-pending.globalName" . }}
{{- $limits := .Values.config.approvals | default dict }}
{{- $removable := ternary $limits.removableKeys (list "*") (hasKey $limits "removableKeys") }}
# RBAC can only grant a patch of the whole node. This narrows it to taints and the cordon.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $globalName }}
  labels: {{- include "why-pending.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - { apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes] }
  matchConditions:
    - name: is-the-bot
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ $name }}'
  variables:
    - name: before
      expression: "has(oldObject.spec.taints) ? oldObject.spec.taints : []"
    - name: after
      expression: "has(object.spec.taints) ? object.spec.taints : []"
    # A taint that is edited is both removed and added.
    - name: removed
      expression: variables.before.filter(t, !(t in variables.after))
    - name: added
      expression: variables.after.filter(t, !(t in variables.before))
    - name: keys
      expression: >-
        (variables.removed + variables.added).map(t, t.key) +
        (object.spec.?unschedulable.orValue(false) == oldObject.spec.?unschedulable.orValue(false)
        ? [] : ['node.kubernetes.io/unschedulable'])
  validations:
    - message: why-pending may change only a node's taints and its cordon.
      reason: Forbidden
      expression: >-
        [[dyn(object), dyn(oldObject)], [dyn(oldObject), dyn(object)]].all(pair,
        pair[0].metadata.all(field, field in ['managedFields', 'resourceVersion'] ||
        (field in pair[1].metadata && pair[0].metadata[field] == pair[1].metadata[field])) &&
        pair[0].spec.all(field, field in ['taints', 'unschedulable'] ||
        (field in pair[1].spec && pair[0].spec[field] == pair[1].spec[field])))
    {{- if not .Values.remediation.allowNoExecute }}
    - message: why-pending may not add a NoExecute taint, which evicts pods.
      reason: Forbidden
      expression: variables.added.all(t, t.effect != 'NoExecute')
    {{- end }}
    # Whatever its effect, this taint has pods deleted and volumes detached by force.
    - message: why-pending may not mark a node as out of service.
      reason: Forbidden
      expression: variables.added.all(t, t.key != 'node.kubernetes.io/out-of-service')
    # Undo adds what was removed. The missing control-plane taint is the only other that is added.
    - message: why-pending may change only the taints in approvals.removableKeys.
      reason: Forbidden
      expression: >-
        (variables.removed + variables.added.filter(t,
        t.key != 'node-role.kubernetes.io/control-plane' || t.effect != 'NoSchedule'))
        .all(t, {{ include "why-pending.matches" (dict "name" "t.key" "patterns" $removable) }})
    - message: why-pending may not change what approvals.protectedKeys names.
      reason: Forbidden
      expression: >-
        !variables.keys.exists(key, {{ include "why-pending.matches" (dict "name" "key" "patterns" $limits.protectedKeys) }})
    - message: why-pending may not change a node in approvals.protectedNodes.
      reason: Forbidden
      expression: >-
        !{{ include "why-pending.matches" (dict "name" "object.metadata.name" "patterns" $limits.protectedNodes) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $globalName }}
  labels: {{- include "why-pending.labels" . | nindent 4 }}
spec:
  policyName: {{ $globalName }}
  validationActions: [Deny]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $globalName }}-patch-nodes
  labels: {{- include "why-pending.labels" . | nindent 4 }}
rules:
  - { apiGroups: [""], resources: [nodes], verbs: [patch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $globalName }}-patch-nodes
  labels: {{- include "why-pending.labels" . | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $globalName }}-patch-nodes }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }} }
---
# A node's Events are kept in the namespace default.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $globalName }}-events
  namespace: default
  labels: {{- include "why-pending.labels" . | nindent 4 }}
rules:
  - { apiGroups: [""], resources: [events], verbs: [create] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $globalName }}-events
  namespace: default
  labels: {{- include "why-pending.labels" . | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $globalName }}-events }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }} }
{{- end }}
