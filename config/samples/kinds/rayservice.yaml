# A RayService, charged 2 GPUs at rest and 4 while an upgrade runs its second cluster.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: chat
  namespace: team-a
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  serveConfigV2: |
    applications:
      - name: chat
        import_path: chat:app
  rayClusterConfig:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
            - name: ray
              image: rayproject/ray:2.52.0
              ports:
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
                - {name: serve, containerPort: 8000}
              resources:
                limits: {cpu: "1", memory: 4Gi}
    workerGroupSpecs:
      - groupName: replicas
        replicas: 2
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: ray
                image: rayproject/ray:2.52.0-gpu
                resources:
                  limits: {cpu: "2", memory: 8Gi, nvidia.com/gpu: "1"}
