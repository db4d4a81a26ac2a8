# Two pods of different shapes that start together or not at all.
apiVersion: v1
kind: Pod
metadata:
  name: etl-driver
  namespace: team-a
  labels:
    kueue.x-k8s.io/queue-name: main
    kueue.x-k8s.io/pod-group-name: etl
  annotations:
    kueue.x-k8s.io/pod-group-total-count: "2"
    sandbox.allot.dev/run-for: 10s
spec:
  restartPolicy: Never
  containers:
  - name: driver
    image: busybox:1.37
    command: [sleep, "10"]
    resources:
      limits: {cpu: 1, memory: 2Gi}
---
apiVersion: v1
kind: Pod
metadata:
  name: etl-executor
  namespace: team-a
  labels:
    kueue.x-k8s.io/queue-name: main
    kueue.x-k8s.io/pod-group-name: etl
  annotations:
    kueue.x-k8s.io/pod-group-total-count: "2"
    sandbox.allot.dev/run-for: 10s
spec:
  restartPolicy: Never
  containers:
  - name: executor
    image: busybox:1.37
    command: [sleep, "10"]
    resources:
      limits: {cpu: 2, memory: 8Gi, nvidia.com/gpu: 1}
