# The kinds that the test does not take from config/samples/kinds.
apiVersion: batch/v1
kind: Job
metadata: {namespace: team-a, name: batch, labels: {kueue.x-k8s.io/queue-name: main, kueue.x-k8s.io/max-exec-time-seconds: "7200"}}
spec:
  parallelism: 3
  completions: 2
  template:
    metadata: {annotations: {sandbox.allot.dev/run-for: forever}}
    spec:
      restartPolicy: Never
      containers:
        - {name: main, image: none, env: [{name: A, value: "1"}, {name: B}], resources: {limits: {cpu: 100m}}}
---
apiVersion: v1
kind: Pod
metadata: {namespace: team-a, name: single, labels: {kueue.x-k8s.io/queue-name: main}}
spec: {containers: [{name: main, image: none, resources: {limits: {cpu: 100m}}}]}
---
apiVersion: v1
kind: Pod
metadata:
  namespace: team-a
  name: member
  labels: {kueue.x-k8s.io/queue-name: main, kueue.x-k8s.io/pod-group-name: pod-group}
  annotations: {kueue.x-k8s.io/pod-group-total-count: "1"}
spec: {containers: [{name: main, image: none, resources: {limits: {cpu: 100m}}}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: team-a, name: web, labels: {kueue.x-k8s.io/queue-name: main}}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: main, image: none, resources: {limits: {cpu: 100m}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {namespace: team-a, name: store, labels: {kueue.x-k8s.io/queue-name: main}}
spec:
  replicas: 2
  selector: {matchLabels: {app: store}}
  template:
    metadata: {labels: {app: store}}
    spec: {containers: [{name: main, image: none, resources: {limits: {cpu: 100m}}}]}
---
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata: {namespace: team-a, name: model, labels: {kueue.x-k8s.io/queue-name: main}}
spec:
  replicas: 1
  # The operator's webhook would fill these in.
  startupPolicy: LeaderCreated
  rolloutStrategy: {type: RollingUpdate}
  leaderWorkerTemplate:
    restartPolicy: RecreateGroupOnPodRestart
    size: 3
    leaderTemplate: {spec: {containers: [{name: main, image: none, resources: {limits: {cpu: 200m}}}]}}
    workerTemplate: {spec: {containers: [{name: main, image: none, resources: {limits: {cpu: 100m}}}]}}
