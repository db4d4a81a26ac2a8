# Two workers in collective mode.
apiVersion: kubeflow.org/v1
kind: PaddleJob
metadata:
  name: paddle
  namespace: team-a
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  paddleReplicaSpecs:
    Worker:
      replicas: 2
      template:
        metadata:
          annotations:
            sandbox.allot.dev/run-for: 10s
        spec:
          containers:
          - name: paddle
            image: busybox:1.37
            command: [sleep, "10"]
            resources:
              limits: {cpu: 2, memory: 8Gi, nvidia.com/gpu: 1}
