# A launcher and two workers, for training-operator.
apiVersion: kubeflow.org/v1
kind: MPIJob
metadata:
  name: mpi-v1
  namespace: team-a
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        metadata:
          annotations:
            sandbox.allot.dev/run-for: 10s
        spec:
          containers:
          - name: mpi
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
          - name: mpi
            image: busybox:1.37
            command: [sleep, "10"]
            resources:
              limits: {cpu: 2, memory: 8Gi, nvidia.com/gpu: 1}
