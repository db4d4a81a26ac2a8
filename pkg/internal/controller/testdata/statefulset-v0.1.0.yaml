# A running StatefulSet with the keys that release 0.1.0 gives it, its Workload and its pods.
---
{kind: Namespace, metadata: {name: team}}
---
{kind: ResourceFlavor, metadata: {name: plain}}
---
kind: ClusterQueue
metadata: {name: main}
spec:
  namespaceSelector: {}
  resourceGroups: [{coveredResources: [cpu], flavors: [{name: plain, resources: [{name: cpu, nominalQuota: 3}]}]}]
---
{kind: LocalQueue, metadata: {namespace: team, name: main}, spec: {clusterQueue: main}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  namespace: team
  name: db
  uid: set
  creationTimestamp: "2026-01-01T00:00:00Z"
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  replicas: 2
  template:
    metadata: {annotations: {kueue.x-k8s.io/pod-suspending-parent: statefulset}}
    spec: {containers: [{name: main, image: db, resources: {requests: {cpu: 1}}}]}
---
kind: Workload
metadata:
  namespace: team
  name: statefulset-db-1a2b3
  uid: workload
  creationTimestamp: "2026-01-01T00:00:00Z"
  finalizers: [kueue.x-k8s.io/resource-in-use]
  labels: {kueue.x-k8s.io/job-uid: set}
  annotations:
    kueue.x-k8s.io/is-group-workload: "true"
    kueue.x-k8s.io/job-owner-gvk: apps/v1, Kind=StatefulSet
    kueue.x-k8s.io/job-owner-name: db
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: set}]
spec:
  queueName: main
  priority: 0
  podSets:
  - name: main
    count: 2
    template:
      metadata: {annotations: {kueue.x-k8s.io/pod-suspending-parent: statefulset}}
      spec: {containers: [{name: main, image: db, resources: {requests: {cpu: 1}}}]}
status:
  admission:
    clusterQueue: main
    podSetAssignments: [{name: main, count: 2, flavors: {cpu: plain}, resourceUsage: {cpu: 2}}]
  conditions:
  - {type: QuotaReserved, status: "True", reason: QuotaReserved, lastTransitionTime: "2026-01-01T00:00:00Z"}
  - {type: Admitted, status: "True", reason: Admitted, lastTransitionTime: "2026-01-01T00:00:00Z"}
  - {type: PodsReady, status: "True", reason: Started, lastTransitionTime: "2026-01-01T00:00:05Z"}
---
kind: Pod
metadata:
  namespace: team
  name: db-0
  labels:
    kueue.x-k8s.io/managed: "true"
    kueue.x-k8s.io/podset: main
    kueue.x-k8s.io/local-queue-name: main
    kueue.x-k8s.io/cluster-queue-name: main
  annotations:
    kueue.x-k8s.io/pod-suspending-parent: statefulset
    kueue.x-k8s.io/role-hash: main
    kueue.x-k8s.io/workload: statefulset-db-1a2b3
    kueue.x-k8s.io/pod-group-name: statefulset-db-1a2b3
    kueue.x-k8s.io/prebuilt-workload-name: statefulset-db-1a2b3
    kueue.x-k8s.io/pod-group-total-count: "2"
    kueue.x-k8s.io/pod-group-serving: "true"
    kueue.x-k8s.io/pod-group-fast-admission: "true"
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: set, controller: true}]
spec: {nodeName: node, containers: [{name: main, image: db, resources: {requests: {cpu: 1}}}]}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
kind: Pod
metadata:
  namespace: team
  name: db-1
  labels:
    kueue.x-k8s.io/managed: "true"
    kueue.x-k8s.io/podset: main
    kueue.x-k8s.io/local-queue-name: main
    kueue.x-k8s.io/cluster-queue-name: main
  annotations:
    kueue.x-k8s.io/pod-suspending-parent: statefulset
    kueue.x-k8s.io/role-hash: main
    kueue.x-k8s.io/workload: statefulset-db-1a2b3
    kueue.x-k8s.io/pod-group-name: statefulset-db-1a2b3
    kueue.x-k8s.io/prebuilt-workload-name: statefulset-db-1a2b3
    kueue.x-k8s.io/pod-group-total-count: "2"
    kueue.x-k8s.io/pod-group-serving: "true"
    kueue.x-k8s.io/pod-group-fast-admission: "true"
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: set, controller: true}]
spec: {nodeName: node, containers: [{name: main, image: db, resources: {requests: {cpu: 1}}}]}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
