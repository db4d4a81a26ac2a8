# One group of a leader and two workers, with a GPU for each worker.
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: model
  namespace: team-a
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  replicas: 1
  leaderWorkerTemplate:
    size: 3
    leaderTemplate:
      spec:
        containers:
        - name: router
          image: busybox:1.37
          command: [sleep, infinity]
          resources:
            limits: {cpu: 1, memory: 2Gi}
    workerTemplate:
      spec:
        containers:
        - name: shard
          image: busybox:1.37
          command: [sleep, infinity]
          resources:
            limits: {cpu: 2, memory: 8Gi, nvidia.com/gpu: 1}
