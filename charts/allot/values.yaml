# Starts every object's name. By default it is the release's name, followed by
# "-allot" unless it already contains "allot".
namePrefix: ""

image:
  repository: allot-manager
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# One replica leads; all serve webhooks.
replicas: 2

# The fields of the manager's Configuration (config.kueue.x-k8s.io/v1beta2).
# Ports, probes, webhook scope and RBAC follow from them. The chart itself sets
# apiVersion, kind, namespace and internalCertManagement.
config:
  webhook:
    port: 9443
  metrics:
    bindAddress: ":8443"
  health:
    healthProbeBindAddress: ":8081"
  leaderElection:
    leaderElect: true
    resourceName: c1f6bfd2.kueue.x-k8s.io
  integrations:
    frameworks:
      # BEGIN generated frameworks: "make generate" writes this from pkg/internal/object/framework.
      - batch/job
      - jobset.x-k8s.io/jobset
      - kubeflow.org/jaxjob
      - kubeflow.org/mpijob
      - kubeflow.org/paddlejob
      - kubeflow.org/pytorchjob
      - kubeflow.org/tfjob
      - kubeflow.org/xgboostjob
      - trainer.kubeflow.org/trainjob
      - ray.io/raycluster
      - ray.io/rayjob
      - ray.io/rayservice
      - leaderworkerset.x-k8s.io/leaderworkerset
      - pod
      - deployment
      - statefulset
      # END generated frameworks

# Kinds of job of your own: the spec of a JobKind, by the name of the kind's CRD.
# Each gets its JobKind, webhooks and RBAC.
jobKinds: {}

# More flags for the manager, such as --zap-log-level=debug.
extraArgs: []

# The manager's environment, as in a pod's spec: HTTPS_PROXY and NO_PROXY, say.
env: []

# For a control plane that cannot reach pod addresses. The replicas then need a node each, on which
# the ports in config are free, and a namespace whose pod security level is "privileged".
hostNetwork: false
# By default ClusterFirst, or ClusterFirstWithHostNet under hostNetwork.
dnsPolicy: ""

# For both webhook configurations.
webhookAnnotations: {}

# More rules for the manager's ClusterRole, such as reading the kinds in
# config.integrations.externalFrameworks.
extraRules: []

# More volumes for the manager, as in a pod's spec: for workers' kubeconfigs, which go
# under /etc/multikueue/kubeconfigs, or for the program of a ClusterProfile's access provider.
extraVolumes: []
extraVolumeMounts: []

resources:
  requests:
    cpu: 500m
    memory: 512Mi

podDisruptionBudget:
  enabled: true

# Have cert-manager make and renew the certificate, in place of the manager.
certManager:
  enabled: false
  # By default the chart makes a CA. Another issuer must put ca.crt in the Secret.
  issuerRef: {}
  # The secret by which the manager knows that a question comes from the API server. By default Helm makes one and keeps
  # it. Set 24 or more random characters of a-z and 0-9 if your tool renders the chart without asking the cluster.
  questionsKey: ""

# A record of every ended job, and hours by user. One more pod keeps them, in SQLite on a volume or in PostgreSQL.
history:
  enabled: false
  retentionMonths: 13
  volume:
    size: 10Gi
    # By default, the cluster's default class. It must not be a network file system, such as NFS.
    storageClassName: ""
    # A PersistentVolumeClaim of your own, in place of the chart's.
    existingClaim: ""
  # The group that may write to the volume. On OpenShift, which assigns one, set it to null.
  fsGroup: 65532
  postgres:
    # A Secret in the release's namespace whose key has postgres://USER:PASSWORD@HOST/DATABASE. There is then no volume.
    secretName: ""
    key: url
  resources:
    requests:
      cpu: 100m
      memory: 128Mi

# For the Prometheus Operator. The labels are those by which your Prometheus selects them.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

# A ConfigMap for Grafana's sidecar. It turns on config.metrics.enableClusterQueueResources.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

# The page, for a whole lab. Put a sign-in proxy before its Service, which passes on each visitor's
# bearer token for this cluster. The page has no rights of its own.
ui:
  enabled: false
  replicas: 1
  # A Secret with tls.crt and tls.key. Without one, the proxy reaches the page by plain HTTP.
  tlsSecret: ""
  resources:
    requests:
      cpu: 50m
      memory: 128Mi

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
