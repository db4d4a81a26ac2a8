# A queue whose jobs start only once the cluster autoscaler has made all their GPU nodes.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ProvisioningRequestConfig
metadata:
  name: atomic
spec:
  provisioningClassName: best-effort-atomic-scale-up.autoscaling.x-k8s.io
  managedResources: [nvidia.com/gpu]
  retryStrategy: {backoffLimitCount: 2, backoffBaseSeconds: 60, backoffMaxSeconds: 600}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: AdmissionCheck
metadata:
  name: nodes
spec:
  controllerName: kueue.x-k8s.io/provisioning-request
  parameters: {apiGroup: kueue.x-k8s.io, kind: ProvisioningRequestConfig, name: atomic}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: on-demand
spec:
  nodeLabels:
    example.com/pool: on-demand
  tolerations:
  - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: burst
spec:
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: burst
  admissionChecksStrategy:
    admissionChecks:
    - name: nodes
  resourceGroups:
  - coveredResources: [cpu, memory, nvidia.com/gpu]
    flavors:
    - name: on-demand
      resources:
      - {name: cpu, nominalQuota: 256}
      - {name: memory, nominalQuota: 1Ti}
      - {name: nvidia.com/gpu, nominalQuota: 32}
---
apiVersion: v1
kind: Namespace
metadata:
  name: burst
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: main
  namespace: burst
spec:
  clusterQueue: burst
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: burst
  labels:
    kueue.x-k8s.io/queue-name: main
  annotations:
    provreq.kueue.x-k8s.io/ValidUntilSeconds: "1800"
spec:
  parallelism: 4
  completions: 4
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: train
        image: busybox:1.37
        command: [sleep, "10"]
        resources:
          limits: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 8}
