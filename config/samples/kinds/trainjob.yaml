# A TrainJob of 2 nodes. Each is charged its own GPU, and the CPUs and memory of the runtime.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: ClusterTrainingRuntime
metadata:
  name: small-torch
spec:
  mlPolicy:
    numNodes: 1
    torch: {}
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata:
              labels:
                trainer.kubeflow.org/trainjob-ancestor-step: trainer
            spec:
              template:
                spec:
                  containers:
                    - name: node
                      image: pytorch/pytorch:2.7.1-cuda12.8-cudnn9-runtime
                      resources:
                        limits: {cpu: "2", memory: 8Gi}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: distil
  namespace: team-a
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  runtimeRef:
    name: small-torch
  trainer:
    numNodes: 2
    command: [python, -c, "import torch; print(torch.cuda.device_count())"]
    resourcesPerNode:
      limits: {nvidia.com/gpu: "1"}
