# Two replicas with a GPU each, admitted one by one.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: embedder
  namespace: team-a
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  replicas: 2
  selector:
    matchLabels: {app: embedder}
  template:
    metadata:
      labels: {app: embedder}
    spec:
      containers:
      - name: server
        image: busybox:1.37
        command: [sleep, infinity]
        resources:
          limits: {cpu: 2, memory: 8Gi, nvidia.com/gpu: 1}
