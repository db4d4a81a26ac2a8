# A head and two workers, charged until the cluster is deleted.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: explore
  namespace: team-a
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  headGroupSpec:
    rayStartParams: {}
    template:
      metadata:
        annotations:
          sandbox.allot.dev/run-for: forever
      spec:
        containers:
        - name: ray-head
          image: rayproject/ray:2.52.0
          resources:
            limits: {cpu: 1, memory: 2Gi}
  workerGroupSpecs:
  - groupName: gpu
    replicas: 2
    minReplicas: 0
    maxReplicas: 4
    rayStartParams: {}
    template:
      metadata:
        annotations:
          sandbox.allot.dev/run-for: forever
      spec:
        containers:
        - name: ray-worker
          image: rayproject/ray:2.52.0
          resources:
            limits: {cpu: 2, memory: 8Gi, nvidia.com/gpu: 1}
