{{- range $key, $db := .Values.databases }}
{{- $this := dict "root" $ "key" $key "db" $db }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ printf "%s-schedules" (include "ebb.name" $this) | quote }}
  labels: {{- include "ebb.labels" $this | nindent 4 }}
  annotations:
    # Workers refuse an earlier policy until it is applied again, so a rollback needs the hook too.
    helm.sh/hook: post-install,post-upgrade,post-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  template:
    metadata:
      labels: {{- include "ebb.labels" $this | nindent 8 }}
    spec: {{- include "ebb.pod" $this | nindent 6 }}
      restartPolicy: Never
      containers:
        - {{- include "ebb.container" $this | nindent 10 }}
          args: [schedule, apply]
{{- end }}
