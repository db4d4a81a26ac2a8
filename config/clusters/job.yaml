# For the manager. It fills one worker. Create it twice to fill two.
apiVersion: batch/v1
kind: Job
metadata:
  generateName: train-
  namespace: lab
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  parallelism: 2
  completions: 2
  template:
    metadata:
      annotations:
        sandbox.allot.dev/run-for: 2m # Simulated pods run no command.
    spec:
      restartPolicy: Never
      containers:
      - name: train
        image: busybox
        command: [sleep, "120"]
        resources:
          requests: {cpu: 8, memory: 32Gi}
          limits: {nvidia.com/gpu: 4}
