# Needs Kubeflow's training-operator.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: distill
  namespace: team-b
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      template: &pod
        spec:
          containers:
          - name: pytorch
            image: busybox:1.37
            command: [sleep, "5"]
            resources:
              limits: {cpu: 4, memory: 8Gi}
    Worker:
      replicas: 2
      template: *pod
