# GPU nodes in blocks and racks, and a job whose four pods must share a rack.
apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata:
  name: datacenter
spec:
  levels:
  - nodeLabel: example.com/block
  - nodeLabel: example.com/rack
  - nodeLabel: kubernetes.io/hostname
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: racked
spec:
  topologyName: datacenter
  nodeLabels:
    sandbox.allot.dev/pool: racked
  tolerations:
  - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: racked
spec:
  namespaceSelector: {}
  preemption:
    withinClusterQueue: LowerPriority
  resourceGroups:
  - coveredResources: [cpu, memory, nvidia.com/gpu]
    flavors:
    - name: racked
      resources:
      - {name: cpu, nominalQuota: 2048}
      - {name: memory, nominalQuota: 8Ti}
      - {name: nvidia.com/gpu, nominalQuota: 512}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: racked
  namespace: default
spec:
  clusterQueue: racked
---
apiVersion: batch/v1
kind: Job
metadata:
  name: one-rack
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: racked
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  template:
    metadata:
      annotations:
        kueue.x-k8s.io/podset-required-topology: example.com/rack
        sandbox.allot.dev/run-for: forever
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, infinity]
        resources:
          limits: {cpu: 1, memory: 1Gi, nvidia.com/gpu: 8}
