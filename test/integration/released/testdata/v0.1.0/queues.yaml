# The queues of a recording, in both API versions.
{apiVersion: v1, kind: Namespace, metadata: {name: team-a}}
---
{apiVersion: kueue.x-k8s.io/v1beta1, kind: ResourceFlavor, metadata: {name: plain}, spec: {nodeLabels: {pool: plain}}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: Topology, metadata: {name: racks}, spec: {levels: [{nodeLabel: rack}, {nodeLabel: kubernetes.io/hostname}]}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: racked}, spec: {topologyName: racks, nodeLabels: {pool: racked}}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: urgent}, value: 100}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ProvisioningRequestConfig, metadata: {name: nodes}, spec: {provisioningClassName: check-capacity.autoscaling.x-k8s.io}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: AdmissionCheck
metadata: {name: nodes}
spec:
  controllerName: kueue.x-k8s.io/provisioning-request
  parameters: {apiGroup: kueue.x-k8s.io, kind: ProvisioningRequestConfig, name: nodes}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Cohort
metadata: {name: company}
spec:
  resourceGroups: [{coveredResources: [nvidia.com/gpu], flavors: [{name: plain, resources: [{name: nvidia.com/gpu, nominalQuota: 16}]}]}]
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata: {name: main}
spec:
  cohort: company
  namespaceSelector: {}
  preemption: {reclaimWithinCohort: Any}
  resourceGroups:
  - coveredResources: [cpu, memory, nvidia.com/gpu]
    flavors:
    - name: plain
      resources: [{name: cpu, nominalQuota: 100}, {name: memory, nominalQuota: 1Ti}, {name: nvidia.com/gpu, nominalQuota: 2, borrowingLimit: 14}]
---
apiVersion: allot.dev/v1alpha1
kind: QueuePolicy
metadata: {name: main}
spec:
  backfill: {expressLimit: 1h}
  defaultTimeLimit: 24h
  minimumRuntime: 10m
  budgets: [{resource: nvidia.com/gpu, flavor: plain, hours: 5000, period: Month, whenExhausted: Hold}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: small}
spec:
  namespaceSelector: {}
  preemption: {withinClusterQueue: LowerPriority}
  resourceGroups: [{coveredResources: [cpu], flavors: [{name: plain, resources: [{name: cpu, nominalQuota: 4}]}]}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: racked}
spec:
  namespaceSelector: {}
  resourceGroups: [{coveredResources: [cpu], flavors: [{name: racked, resources: [{name: cpu, nominalQuota: 4}]}]}]
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata: {name: burst}
spec:
  namespaceSelector: {}
  admissionChecks: [nodes]
  resourceGroups: [{coveredResources: [cpu], flavors: [{name: plain, resources: [{name: cpu, nominalQuota: 4}]}]}]
---
{apiVersion: kueue.x-k8s.io/v1beta1, kind: LocalQueue, metadata: {namespace: team-a, name: main}, spec: {clusterQueue: main}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {namespace: team-a, name: default}, spec: {clusterQueue: small}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {namespace: team-a, name: racked}, spec: {clusterQueue: racked}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {namespace: team-a, name: burst}, spec: {clusterQueue: burst}}
