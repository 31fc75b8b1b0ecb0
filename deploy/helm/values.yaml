image:
  # Build the Dockerfile, and push the image to a registry of yours.
  repository: ebb
  tag: latest
  pullPolicy: IfNotPresent
imagePullSecrets: []

temporal:
  # Required: HOST:PORT of a cluster. The image runs no local Temporal.
  address: ""
  namespace: default

# One entry for each database. The key names its workers, so it must suit a DNS name.
databases: {}
#  shop:
#    policy: ""         # the text of ebb.yaml: helm ... --set-file databases.shop.policy=ebb.yaml
#    secret: shop-ebb   # a Secret of yours with EBB_DATABASE_URL, and any of EBB_KEY, TEMPORAL_API_KEY, storage keys and webhook URLs
#    taskQueue: ""      # default: RELEASE-KEY
#    replicas: 1
#    env: {}            # further variables that are not secret, such as SHARD
#    archiveClaim: ""   # a PersistentVolumeClaim to mount at /archive; ReadWriteMany for more than one worker

serviceAccountName: ""
podAnnotations: {}
nodeSelector: {}
tolerations: []
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 1Gi}
# Further volumes for each pod, such as Temporal's client certificate.
volumes: []
volumeMounts: []
