# Quota for GPUs that are claimed through dynamic resource allocation. The manager's configuration
# must map the class gpu.example.com to example.com/gpu: see site/devices.md.
#
# A driver usually installs its own DeviceClass.
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: gpu.example.com
spec:
  extendedResourceName: example.com/accelerator
  selectors:
  - cel: {expression: device.driver == "gpu.example.com"}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: any
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: lab
spec:
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: lab
  resourceGroups:
  - coveredResources: [cpu, memory, example.com/gpu]
    flavors:
    - name: any
      resources:
      - {name: cpu, nominalQuota: 32}
      - {name: memory, nominalQuota: 128Gi}
      - {name: example.com/gpu, nominalQuota: 8}
---
apiVersion: v1
kind: Namespace
metadata:
  name: lab
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: main
  namespace: lab
spec:
  clusterQueue: lab
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: two-gpus
  namespace: lab
spec:
  spec:
    devices:
      requests:
      - name: gpus
        exactly: {deviceClassName: gpu.example.com, count: 2}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: lab
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  parallelism: 3
  completions: 3
  template:
    spec:
      restartPolicy: Never
      resourceClaims:
      - {name: gpus, resourceClaimTemplateName: two-gpus}
      containers:
      - name: train
        image: busybox:1.37
        command: [sleep, "10"]
        resources:
          requests: {cpu: 1}
          claims:
          - name: gpus
