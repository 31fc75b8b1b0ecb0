{{- $queues := dict }}
{{- range $key, $db := .Values.databases }}
{{- $this := dict "root" $ "key" $key "db" $db "worker" true }}
{{- $queue := include "ebb.taskQueue" $this }}
{{- if hasKey $queues $queue }}{{ fail (printf "databases %s and %s share task queue %s: give each its own" (get $queues $queue) $key $queue) }}{{ end }}
{{- $_ := set $queues $queue $key }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "ebb.policyName" $this | quote }}
  labels: {{- include "ebb.labels" $this | nindent 4 }}
immutable: true
data:
  ebb.yaml: {{ toJson $db.policy }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "ebb.name" $this | quote }}
  labels: {{- include "ebb.labels" $this | nindent 4 }}
spec:
  replicas: {{ dig "replicas" 1 $db }}
  {{- if $db.archiveClaim }}
  # A claim that only one node can mount would keep the new worker from starting beside the old.
  strategy: {type: Recreate}
  {{- end }}
  selector:
    matchLabels: {{- include "ebb.labels" $this | nindent 6 }}
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels: {{- include "ebb.labels" $this | nindent 8 }}
        app.kubernetes.io/component: worker
      annotations: {{ toJson (merge (dict) $.Values.podAnnotations (dict "prometheus.io/scrape" "true" "prometheus.io/port" "9464")) }}
    spec: {{- include "ebb.pod" $this | nindent 6 }}
      containers:
        - {{- include "ebb.container" $this | nindent 10 }}
          args: [worker]
          ports:
            - {name: metrics, containerPort: 9464}
          # A worker answers once it has planned its policy, which takes long for thousands of rules.
          startupProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 5, failureThreshold: 120}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, timeoutSeconds: 5}
{{- end }}
