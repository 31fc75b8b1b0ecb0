{{/* Each template here takes a dict of root, key and db. */}}

{{- define "ebb.name" -}}
{{- $name := printf "%s-%s" .root.Release.Name .key -}}
{{- if gt (len $name) 53 }}{{ fail (printf "%s is over 53 characters: shorten the release's name or the database's key" $name) }}{{ end -}}
{{- $name -}}
{{- end }}

{{- define "ebb.taskQueue" -}}
{{ .db.taskQueue | default (include "ebb.name" .) }}
{{- end }}

{{/* The name changes with the text, so that the workers roll and the hook cannot mount a stale copy. */}}
{{- define "ebb.policyName" -}}
{{ include "ebb.name" . }}-{{ sha256sum .db.policy | trunc 8 }}
{{- end }}

{{- define "ebb.labels" -}}
app.kubernetes.io/name: ebb
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
ebb/database: {{ .key | quote }}
{{- end }}

{{- define "ebb.container" -}}
{{- $values := .root.Values -}}
name: ebb
image: {{ printf "%s:%s" $values.image.repository (toString $values.image.tag) | quote }}
imagePullPolicy: {{ $values.image.pullPolicy }}
envFrom:
  - secretRef: {name: {{ .db.secret | quote }}}
env:
  - {name: TEMPORAL_ADDRESS, value: {{ required "set temporal.address to the HOST:PORT of a Temporal cluster" $values.temporal.address | quote }}}
  - {name: TEMPORAL_NAMESPACE, value: {{ $values.temporal.namespace | quote }}}
  - {name: EBB_TASK_QUEUE, value: {{ include "ebb.taskQueue" . | quote }}}
  - {name: EBB_POLICY, value: /etc/ebb/ebb.yaml}
  - {name: EBB_LISTEN, value: ":9464"}
  - {name: EBB_LOG_FORMAT, value: json}
  {{- range $name, $value := .db.env }}
  - {name: {{ $name | quote }}, value: {{ $value | quote }}}
  {{- end }}
resources: {{ toJson $values.resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
volumeMounts:
  - {name: policy, mountPath: /etc/ebb, readOnly: true}
  - {name: scratch, mountPath: /tmp}
  {{- if and .worker .db.archiveClaim }}
  - {name: archive, mountPath: /archive}
  {{- end }}
  {{- range $values.volumeMounts }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{- define "ebb.pod" -}}
{{- $values := .root.Values -}}
serviceAccountName: {{ $values.serviceAccountName | default "default" | quote }}
# Kubernetes would otherwise add variables such as EBB_PORT and TEMPORAL_PORT for the namespace's services.
enableServiceLinks: false
imagePullSecrets: {{ toJson $values.imagePullSecrets }}
nodeSelector: {{ toJson $values.nodeSelector }}
tolerations: {{ toJson $values.tolerations }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
volumes:
  - {name: policy, configMap: {name: {{ include "ebb.policyName" . | quote }}}}
  - {name: scratch, emptyDir: {}}
  {{- if and .worker .db.archiveClaim }}
  - {name: archive, persistentVolumeClaim: {claimName: {{ .db.archiveClaim | quote }}}}
  {{- end }}
  {{- range $values.volumes }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
