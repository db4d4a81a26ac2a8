# Needs team-b's own 4 GPUs, so it preempts whoever has borrowed them.
apiVersion: batch/v1
kind: Job
metadata:
  name: finetune
  namespace: team-b
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  parallelism: 1
  completions: 1
  template:
    metadata:
      annotations:
        sandbox.allot.dev/run-for: 5s # Simulated pods run no command.
    spec:
      restartPolicy: Never
      containers:
      - name: train
        image: busybox:1.37
        command: [sleep, "5"]
        resources:
          limits: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 4}
