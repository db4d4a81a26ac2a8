apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
namespace: queues
webhook:
  host: 127.0.0.1
  port: 9444
internalCertManagement:
  enable: true
  webhookServiceName: hooks
  webhookSecretName: hooks-cert
tls:
  minVersion: VersionTLS12
  cipherSuites: [TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256]
  curvePreferences: [29, 23]
metrics:
  bindAddress: "0"
  enableClusterQueueResources: true
  localQueueMetrics:
    enable: true
    localQueueSelector:
      matchLabels: {watched: "yes"}
visibilityServer:
  bindAddress: 127.0.0.1
  bindPort: 8083
health:
  healthProbeBindAddress: :8091
  readinessEndpointName: ready
  livenessEndpointName: /live
pprofBindAddress: 127.0.0.1:6060
clientConnection:
  qps: 50.5
  burst: 100
controller:
  cacheSyncTimeout: 120000000000
leaderElection:
  leaderElect: true
  resourceLock: leases
  resourceName: leader
  resourceNamespace: kueue-system
  leaseDuration: 30s
  renewDeadline: 20s
  retryPeriod: 4s
manageJobsWithoutQueueName: true
managedJobsNamespaceSelector:
  matchLabels:
    batch: "true"
integrations:
  frameworks:
    - batch/job
  externalFrameworks:
    - Pipeline.v1.example.com
  labelKeysToCopy:
    - example.com/team
waitForPodsReady:
  timeout: 10m
  recoveryTimeout: 0s
  blockAdmission: true
  requeuingStrategy:
    timestamp: Creation
    backoffLimitCount: 0
    backoffBaseSeconds: 5
    backoffMaxSeconds: 50
fairSharing:
  preemptionStrategies: [LessThanInitialShare]
admissionFairSharing:
  usageHalfLifeTime: 168h
  usageSamplingInterval: 1m
  resourceWeights:
    memory: 0
    nvidia.com/gpu: 2.5
resources:
  excludeResourcePrefixes: [example.com/]
  quotaCheckStrategy: BlockUndeclared
  transformations:
    - input: nvidia.com/gpumem
      strategy: Replace
      multiplyBy: nvidia.com/gpu
      outputs:
        gpu-memory: 1Mi
    - input: cpu
      outputs:
        credits: 2
objectRetentionPolicies:
  workloads:
    afterFinished: 0s
    afterDeactivatedByKueue: 24h
featureGates:
  PartialAdmission: false
  ReclaimablePods: false
  ShortWorkloadNames: true
  WorkloadPriorityClassDefaulting: true
  VisibilityOnDemand: true
