# A driver, and two Jobs of two workers each.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: simulate
  namespace: team-a
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  replicatedJobs:
  - name: driver
    replicas: 1
    template:
      spec:
        parallelism: 1
        completions: 1
        template:
          metadata:
            annotations:
              sandbox.allot.dev/run-for: 10s
          spec:
            restartPolicy: Never
            containers:
            - name: main
              image: busybox:1.37
              command: [sleep, "10"]
              resources:
                limits: {cpu: 1, memory: 2Gi}
  - name: workers
    replicas: 2
    template:
      spec:
        parallelism: 2
        completions: 2
        template:
          metadata:
            annotations:
              sandbox.allot.dev/run-for: 10s
          spec:
            restartPolicy: Never
            containers:
            - name: main
              image: busybox:1.37
              command: [sleep, "10"]
              resources:
                limits: {cpu: 2, memory: 8Gi, nvidia.com/gpu: 1}
