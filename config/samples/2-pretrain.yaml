# Needs 8 GPUs, so team-a must borrow 4.
apiVersion: batch/v1
kind: Job
metadata:
  name: pretrain
  namespace: team-a
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  parallelism: 2
  completions: 2
  template:
    metadata:
      annotations:
        sandbox.allot.dev/run-for: 10s # Simulated pods run no command.
    spec:
      restartPolicy: Never
      containers:
      - name: train
        image: busybox:1.37
        command: [sleep, "10"]
        resources:
          limits: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 4}
