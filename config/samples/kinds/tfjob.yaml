# A parameter server and two workers.
apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: tf
  namespace: team-a
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  tfReplicaSpecs:
    PS:
      replicas: 1
      template:
        metadata:
          annotations:
            sandbox.allot.dev/run-for: 10s
        spec:
          containers:
          - name: tensorflow
            image: busybox:1.37
            command: [sleep, "10"]
            resources:
              limits: {cpu: 1, memory: 2Gi}
    Worker:
      replicas: 2
      template:
        metadata:
          annotations:
            sandbox.allot.dev/run-for: 10s
        spec:
          containers:
          - name: tensorflow
            image: busybox:1.37
            command: [sleep, "10"]
            resources:
              limits: {cpu: 2, memory: 8Gi, nvidia.com/gpu: 1}
