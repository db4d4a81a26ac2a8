# A master and two workers, with a GPU each.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: pytorch
  namespace: team-a
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      template:
        metadata:
          annotations:
            sandbox.allot.dev/run-for: 10s
        spec:
          containers:
          - name: pytorch
            image: busybox:1.37
            command: [sleep, "10"]
            resources:
              limits: {cpu: 2, memory: 8Gi, nvidia.com/gpu: 1}
    Worker:
      replicas: 2
      template:
        metadata:
          annotations:
            sandbox.allot.dev/run-for: 10s
        spec:
          containers:
          - name: pytorch
            image: busybox:1.37
            command: [sleep, "10"]
            resources:
              limits: {cpu: 2, memory: 8Gi, nvidia.com/gpu: 1}
