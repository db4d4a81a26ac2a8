# For a manager that is also a worker, and so has worker.yaml too.
#
# This queue's jobs go to the workers. With quotaManagement: Automated, Allot
# replaces its amounts by the sum of theirs.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: lab-everywhere
spec:
  namespaceSelector: {}
  admissionChecksStrategy:
    admissionChecks:
    - name: workers
  preemption:
    withinClusterQueue: LowerPriority
  resourceGroups:
  - coveredResources: [cpu, memory, nvidia.com/gpu]
    flavors:
    - name: gpu
      resources:
      - {name: cpu, nominalQuota: 64}
      - {name: memory, nominalQuota: 256Gi}
      - {name: nvidia.com/gpu, nominalQuota: 8}
---
# The jobs of the LocalQueue "main" that are to run in this cluster come here.
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: main-local
  namespace: lab
spec:
  clusterQueue: lab
