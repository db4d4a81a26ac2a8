# One object of each kind that Kueue 0.4.2 had, with the fields that it knew.
apiVersion: kueue.x-k8s.io/v1beta1
kind: ResourceFlavor
metadata:
  name: early-spot
spec:
  nodeLabels:
    capacity: spot
  nodeTaints:
    - {key: spot, value: "true", effect: NoSchedule}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata:
  name: early-research
spec:
  cohort: campus
  namespaceSelector: {}
  queueingStrategy: StrictFIFO
  resourceGroups:
    - coveredResources: [cpu]
      flavors:
        - name: early-spot
          resources:
            - {name: cpu, nominalQuota: 12, borrowingLimit: 4}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: LocalQueue
metadata:
  namespace: default
  name: early-lab
spec:
  clusterQueue: early-research
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: Workload
metadata:
  namespace: default
  name: early-run
spec:
  queueName: early-lab
  priorityClassName: urgent
  priority: 100
  podSets:
    - name: workers
      count: 2
      template:
        metadata:
          creationTimestamp: null
        spec:
          containers:
            - name: train
              image: busybox
              resources:
                requests: {cpu: 1}
