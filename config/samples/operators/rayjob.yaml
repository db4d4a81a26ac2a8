# Needs KubeRay, which adds a pod of half a CPU to submit the job. That is charged too.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: tokenize
  namespace: team-a
  labels:
    kueue.x-k8s.io/queue-name: main
  annotations:
    sandbox.allot.dev/run-for: 2s # The simulated Ray runs no command.
spec:
  entrypoint: sleep 2
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    headGroupSpec:
      template:
        spec:
          containers:
          - name: head
            image: rayproject/ray:2.52.0
            resources:
              limits: {cpu: 1, memory: 4Gi}
    workerGroupSpecs:
    - groupName: workers
      replicas: 2
      template:
        spec:
          containers:
          - name: worker
            image: rayproject/ray:2.52.0
            resources:
              limits: {cpu: 4, memory: 8Gi}
