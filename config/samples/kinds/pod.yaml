# One pod, with a GPU.
apiVersion: v1
kind: Pod
metadata:
  name: notebook
  namespace: team-a
  labels:
    kueue.x-k8s.io/queue-name: main
  annotations:
    sandbox.allot.dev/run-for: 10s
spec:
  restartPolicy: Never
  containers:
  - name: notebook
    image: busybox:1.37
    command: [sleep, "10"]
    resources:
      limits: {cpu: 2, memory: 8Gi, nvidia.com/gpu: 1}
