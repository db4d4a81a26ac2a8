# A master and two workers, without GPUs.
apiVersion: kubeflow.org/v1
kind: XGBoostJob
metadata:
  name: xgboost
  namespace: team-a
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  xgbReplicaSpecs:
    Master:
      replicas: 1
      template:
        metadata:
          annotations:
            sandbox.allot.dev/run-for: 10s
        spec:
          containers:
          - name: xgboost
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
          - name: xgboost
            image: busybox:1.37
            command: [sleep, "10"]
            resources:
              limits: {cpu: 1, memory: 2Gi}
