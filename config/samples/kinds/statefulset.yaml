# Two replicas, admitted together.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: index
  namespace: team-a
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  replicas: 2
  selector:
    matchLabels: {app: index}
  template:
    metadata:
      labels: {app: index}
    spec:
      containers:
      - name: server
        image: busybox:1.37
        command: [sleep, infinity]
        resources:
          limits: {cpu: 2, memory: 8Gi}
