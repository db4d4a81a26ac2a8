apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-26T12:25:03Z"
  labels:
    allot.dev/manage-all-jobs: "true"
    kubernetes.io/metadata.name: team-a
  name: team-a
  resourceVersion: "388"
  uid: 2c9ea28f-fa55-40a8-9dce-23339573a37a
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
items:
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: ResourceFlavor
  metadata:
    creationTimestamp: "2026-12-26T12:25:03Z"
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    generation: 1
    name: plain
    resourceVersion: "367"
    uid: b5518f24-ae49-4b04-84c6-676e8f4a62bd
  spec:
    nodeLabels:
      pool: plain
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: ResourceFlavor
  metadata:
    creationTimestamp: "2026-12-26T12:25:03Z"
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    generation: 1
    name: racked
    resourceVersion: "369"
    uid: 26a7aad7-7443-4448-823f-4a0f7ebc4284
  spec:
    nodeLabels:
      pool: racked
    topologyName: racks
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Topology
  metadata:
    creationTimestamp: "2026-12-26T12:25:03Z"
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    generation: 1
    name: racks
    resourceVersion: "390"
    uid: 9d909dd7-53cf-4486-880a-485cd9476908
  spec:
    levels:
    - nodeLabel: rack
    - nodeLabel: kubernetes.io/hostname
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Cohort
  metadata:
    creationTimestamp: "2026-12-26T12:25:03Z"
    generation: 1
    name: company
    resourceVersion: "373"
    uid: 2cd39c9e-c7fa-4a4a-b45e-6d571eb540a5
  spec:
    resourceGroups:
    - coveredResources:
      - nvidia.com/gpu
      flavors:
      - name: plain
        resources:
        - name: nvidia.com/gpu
          nominalQuota: 16
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: ClusterQueue
  metadata:
    creationTimestamp: "2026-12-26T12:25:03Z"
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    generation: 1
    name: burst
    resourceVersion: "516"
    uid: e6a1c32c-d0d9-4bc4-bd3d-3c63d9160242
  spec:
    admissionChecksStrategy:
      admissionChecks:
      - name: nodes
    flavorFungibility:
      whenCanBorrow: MayStopSearch
      whenCanPreempt: TryNextFlavor
    namespaceSelector: {}
    preemption:
      borrowWithinCohort:
        policy: Never
      reclaimWithinCohort: Never
      withinClusterQueue: Never
    queueingStrategy: BestEffortFIFO
    resourceGroups:
    - coveredResources:
      - cpu
      flavors:
      - name: plain
        resources:
        - name: cpu
          nominalQuota: 4
    stopPolicy: None
  status:
    admittedWorkloads: 0
    conditions:
    - lastTransitionTime: "2026-12-26T12:25:04Z"
      message: The queue admits workloads
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Active
    flavorsReservation:
    - name: plain
      resources:
      - borrowed: "0"
        name: cpu
        total: "2"
    flavorsUsage:
    - name: plain
      resources:
      - borrowed: "0"
        name: cpu
        total: "0"
    pendingWorkloads: 0
    reservingWorkloads: 1
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: ClusterQueue
  metadata:
    creationTimestamp: "2026-12-26T12:25:03Z"
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    generation: 1
    name: main
    resourceVersion: "596"
    uid: 22e1fe35-ba42-45bb-9770-314f90921376
  spec:
    cohortName: company
    flavorFungibility:
      whenCanBorrow: MayStopSearch
      whenCanPreempt: TryNextFlavor
    namespaceSelector: {}
    preemption:
      borrowWithinCohort:
        policy: Never
      reclaimWithinCohort: Any
      withinClusterQueue: Never
    queueingStrategy: BestEffortFIFO
    resourceGroups:
    - coveredResources:
      - cpu
      - memory
      - nvidia.com/gpu
      flavors:
      - name: plain
        resources:
        - name: cpu
          nominalQuota: 100
        - name: memory
          nominalQuota: 1Ti
        - borrowingLimit: 14
          name: nvidia.com/gpu
          nominalQuota: 2
    stopPolicy: None
  status:
    admittedWorkloads: 6
    conditions:
    - lastTransitionTime: "2026-12-26T12:25:04Z"
      message: The queue admits workloads
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Active
    flavorsReservation:
    - name: plain
      resources:
      - borrowed: "0"
        name: cpu
        total: "26"
      - borrowed: "0"
        name: memory
        total: 88264Mi
      - borrowed: "8"
        name: nvidia.com/gpu
        total: "10"
    flavorsUsage:
    - name: plain
      resources:
      - borrowed: "0"
        name: cpu
        total: "26"
      - borrowed: "0"
        name: memory
        total: 88264Mi
      - borrowed: "8"
        name: nvidia.com/gpu
        total: "10"
    pendingWorkloads: 1
    reservingWorkloads: 6
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: ClusterQueue
  metadata:
    creationTimestamp: "2026-12-26T12:25:03Z"
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    generation: 1
    name: racked
    resourceVersion: "547"
    uid: 8eeecac3-d4f5-49b9-b005-0e9e8650d631
  spec:
    flavorFungibility:
      whenCanBorrow: MayStopSearch
      whenCanPreempt: TryNextFlavor
    namespaceSelector: {}
    preemption:
      borrowWithinCohort:
        policy: Never
      reclaimWithinCohort: Never
      withinClusterQueue: Never
    queueingStrategy: BestEffortFIFO
    resourceGroups:
    - coveredResources:
      - cpu
      flavors:
      - name: racked
        resources:
        - name: cpu
          nominalQuota: 4
    stopPolicy: None
  status:
    admittedWorkloads: 1
    conditions:
    - lastTransitionTime: "2026-12-26T12:25:04Z"
      message: The queue admits workloads
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Active
    flavorsReservation:
    - name: racked
      resources:
      - borrowed: "0"
        name: cpu
        total: "3"
    flavorsUsage:
    - name: racked
      resources:
      - borrowed: "0"
        name: cpu
        total: "3"
    pendingWorkloads: 0
    reservingWorkloads: 1
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: ClusterQueue
  metadata:
    creationTimestamp: "2026-12-26T12:25:03Z"
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    generation: 1
    name: small
    resourceVersion: "550"
    uid: 2157df46-09e3-47ef-98ce-5aa0ba0851d9
  spec:
    flavorFungibility:
      whenCanBorrow: MayStopSearch
      whenCanPreempt: TryNextFlavor
    namespaceSelector: {}
    preemption:
      borrowWithinCohort:
        policy: Never
      reclaimWithinCohort: Never
      withinClusterQueue: LowerPriority
    queueingStrategy: BestEffortFIFO
    resourceGroups:
    - coveredResources:
      - cpu
      flavors:
      - name: plain
        resources:
        - name: cpu
          nominalQuota: 4
    stopPolicy: None
  status:
    admittedWorkloads: 1
    conditions:
    - lastTransitionTime: "2026-12-26T12:25:04Z"
      message: The queue admits workloads
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Active
    flavorsReservation:
    - name: plain
      resources:
      - borrowed: "0"
        name: cpu
        total: "4"
    flavorsUsage:
    - name: plain
      resources:
      - borrowed: "0"
        name: cpu
        total: "4"
    pendingWorkloads: 1
    reservingWorkloads: 1
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: LocalQueue
  metadata:
    creationTimestamp: "2026-12-26T12:25:03Z"
    generation: 1
    name: burst
    namespace: team-a
    resourceVersion: "515"
    uid: ca24559b-4247-481e-baf5-683bb6d898ab
  spec:
    clusterQueue: burst
    stopPolicy: None
  status:
    admittedWorkloads: 0
    conditions:
    - lastTransitionTime: "2026-12-26T12:25:04Z"
      message: The queue admits workloads
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Active
    flavorsReservation:
    - name: plain
      resources:
      - name: cpu
        total: "2"
    flavorsUsage:
    - name: plain
      resources:
      - name: cpu
        total: "0"
    pendingWorkloads: 0
    reservingWorkloads: 1
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: LocalQueue
  metadata:
    creationTimestamp: "2026-12-26T12:25:03Z"
    generation: 1
    name: default
    namespace: team-a
    resourceVersion: "549"
    uid: d7aeb794-f0a7-44d8-94c1-3fb8d403f2cd
  spec:
    clusterQueue: small
    stopPolicy: None
  status:
    admittedWorkloads: 1
    conditions:
    - lastTransitionTime: "2026-12-26T12:25:04Z"
      message: The queue admits workloads
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Active
    flavorsReservation:
    - name: plain
      resources:
      - name: cpu
        total: "4"
    flavorsUsage:
    - name: plain
      resources:
      - name: cpu
        total: "4"
    pendingWorkloads: 1
    reservingWorkloads: 1
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: LocalQueue
  metadata:
    creationTimestamp: "2026-12-26T12:25:03Z"
    generation: 1
    name: main
    namespace: team-a
    resourceVersion: "597"
    uid: 3e8e45d1-57ab-4ced-89aa-7a4eb136b68f
  spec:
    clusterQueue: main
    stopPolicy: None
  status:
    admittedWorkloads: 6
    conditions:
    - lastTransitionTime: "2026-12-26T12:25:04Z"
      message: The queue admits workloads
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Active
    flavorsReservation:
    - name: plain
      resources:
      - name: cpu
        total: "26"
      - name: memory
        total: 88264Mi
      - name: nvidia.com/gpu
        total: "10"
    flavorsUsage:
    - name: plain
      resources:
      - name: cpu
        total: "26"
      - name: memory
        total: 88264Mi
      - name: nvidia.com/gpu
        total: "10"
    pendingWorkloads: 1
    reservingWorkloads: 6
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: LocalQueue
  metadata:
    creationTimestamp: "2026-12-26T12:25:03Z"
    generation: 1
    name: racked
    namespace: team-a
    resourceVersion: "546"
    uid: b147e17b-920d-4bdc-b207-eae35e48894a
  spec:
    clusterQueue: racked
    stopPolicy: None
  status:
    admittedWorkloads: 1
    conditions:
    - lastTransitionTime: "2026-12-26T12:25:04Z"
      message: The queue admits workloads
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Active
    flavorsReservation:
    - name: racked
      resources:
      - name: cpu
        total: "3"
    flavorsUsage:
    - name: racked
      resources:
      - name: cpu
        total: "3"
    pendingWorkloads: 0
    reservingWorkloads: 1
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata:
    annotations:
      allot.dev/default-time-limit-seconds: "86400"
      kueue.x-k8s.io/is-group-workload: "true"
    creationTimestamp: "2026-12-26T12:25:05Z"
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    generation: 1
    labels:
      kueue.x-k8s.io/job-uid: fb02cde9-8cca-4fa3-9abe-f1769e470b42
    name: etl
    namespace: team-a
    ownerReferences:
    - apiVersion: v1
      kind: Pod
      name: etl-driver
      uid: fb02cde9-8cca-4fa3-9abe-f1769e470b42
    - apiVersion: v1
      kind: Pod
      name: etl-executor
      uid: 50d2994e-8c52-4480-af59-36e5de0d0d23
    resourceVersion: "492"
    uid: feb6afb9-5ae2-4c4a-8abe-4e08d4802452
  spec:
    active: true
    podSets:
    - count: 1
      name: 9272fd27
      template:
        metadata: {}
        spec:
          containers:
          - command:
            - sleep
            - "10"
            image: busybox:1.37
            imagePullPolicy: IfNotPresent
            name: executor
            resources:
              limits:
                cpu: "2"
                memory: 8Gi
                nvidia.com/gpu: "1"
              requests:
                cpu: "2"
                memory: 8Gi
                nvidia.com/gpu: "1"
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
          dnsPolicy: ClusterFirst
          enableServiceLinks: true
          preemptionPolicy: PreemptLowerPriority
          priority: 0
          restartPolicy: Never
          schedulerName: default-scheduler
          schedulingGates:
          - name: kueue.x-k8s.io/admission
          - name: kueue.x-k8s.io/topology
          securityContext: {}
          terminationGracePeriodSeconds: 30
          tolerations:
          - effect: NoExecute
            key: node.kubernetes.io/not-ready
            operator: Exists
            tolerationSeconds: 300
          - effect: NoExecute
            key: node.kubernetes.io/unreachable
            operator: Exists
            tolerationSeconds: 300
    - count: 1
      name: ca936b72
      template:
        metadata: {}
        spec:
          containers:
          - command:
            - sleep
            - "10"
            image: busybox:1.37
            imagePullPolicy: IfNotPresent
            name: driver
            resources:
              limits:
                cpu: "1"
                memory: 2Gi
              requests:
                cpu: "1"
                memory: 2Gi
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
          dnsPolicy: ClusterFirst
          enableServiceLinks: true
          preemptionPolicy: PreemptLowerPriority
          priority: 0
          restartPolicy: Never
          schedulerName: default-scheduler
          schedulingGates:
          - name: kueue.x-k8s.io/admission
          - name: kueue.x-k8s.io/topology
          securityContext: {}
          terminationGracePeriodSeconds: 30
          tolerations:
          - effect: NoExecute
            key: node.kubernetes.io/not-ready
            operator: Exists
            tolerationSeconds: 300
          - effect: NoExecute
            key: node.kubernetes.io/unreachable
            operator: Exists
            tolerationSeconds: 300
    priority: 0
    queueName: main
  status:
    admission:
      clusterQueue: main
      podSetAssignments:
      - count: 1
        flavors:
          cpu: plain
          memory: plain
          nvidia.com/gpu: plain
        name: 9272fd27
        resourceUsage:
          cpu: "2"
          memory: 8Gi
          nvidia.com/gpu: "1"
      - count: 1
        flavors:
          cpu: plain
          memory: plain
        name: ca936b72
        resourceUsage:
          cpu: "1"
          memory: 2Gi
    conditions:
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: Quota is reserved in ClusterQueue main
      observedGeneration: 1
      reason: QuotaReserved
      status: "True"
      type: QuotaReserved
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: The job may run
      observedGeneration: 1
      reason: Admitted
      status: "True"
      type: Admitted
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: Not all pods are ready
      observedGeneration: 1
      reason: WaitForStart
      status: "False"
      type: PodsReady
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata:
    annotations:
      allot.dev/default-time-limit-seconds: "86400"
    creationTimestamp: "2026-12-26T12:25:04Z"
    generation: 1
    labels:
      kueue.x-k8s.io/job-uid: be524227-2c84-4320-9a55-bf95a86e1896
    name: job-done-b752f
    namespace: team-a
    ownerReferences:
    - apiVersion: batch/v1
      blockOwnerDeletion: true
      controller: true
      kind: Job
      name: done
      uid: be524227-2c84-4320-9a55-bf95a86e1896
    resourceVersion: "595"
    uid: 5de45d8a-1fe0-4513-a139-18ef28791651
  spec:
    active: true
    podSets:
    - count: 2
      name: main
      template:
        metadata:
          labels:
            batch.kubernetes.io/job-name: done
        spec:
          containers:
          - image: none
            imagePullPolicy: Always
            name: main
            resources:
              requests:
                cpu: "1"
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
          dnsPolicy: ClusterFirst
          restartPolicy: Never
          schedulerName: default-scheduler
          securityContext: {}
          terminationGracePeriodSeconds: 30
    priority: 0
    queueName: main
  status:
    admission:
      clusterQueue: main
      podSetAssignments:
      - count: 2
        flavors:
          cpu: plain
        name: main
        resourceUsage:
          cpu: "2"
    conditions:
    - lastTransitionTime: "2026-12-26T12:25:04Z"
      message: Quota is reserved in ClusterQueue main
      observedGeneration: 1
      reason: QuotaReserved
      status: "True"
      type: QuotaReserved
    - lastTransitionTime: "2026-12-26T12:25:04Z"
      message: The job may run
      observedGeneration: 1
      reason: Admitted
      status: "True"
      type: Admitted
    - lastTransitionTime: "2026-12-26T12:25:52Z"
      message: Not all pods are ready any more
      observedGeneration: 1
      reason: WaitForRecovery
      status: "False"
      type: PodsReady
    - lastTransitionTime: "2026-12-26T12:25:52Z"
      message: The job succeeded
      observedGeneration: 1
      reason: Succeeded
      status: "True"
      type: Finished
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata:
    annotations:
      allot.dev/default-time-limit-seconds: "86400"
    creationTimestamp: "2026-12-26T12:25:04Z"
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    generation: 1
    labels:
      kueue.x-k8s.io/job-uid: 2eebb5d9-6c80-42ad-9264-52b9ce86123c
    name: job-huge-98af4
    namespace: team-a
    ownerReferences:
    - apiVersion: batch/v1
      blockOwnerDeletion: true
      controller: true
      kind: Job
      name: huge
      uid: 2eebb5d9-6c80-42ad-9264-52b9ce86123c
    resourceVersion: "431"
    uid: ddd0e63a-204f-4720-bd61-28590033cea2
  spec:
    active: true
    podSets:
    - count: 1000
      name: main
      template:
        metadata:
          labels:
            batch.kubernetes.io/job-name: huge
        spec:
          containers:
          - image: none
            imagePullPolicy: Always
            name: main
            resources:
              requests:
                cpu: "1"
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
          dnsPolicy: ClusterFirst
          restartPolicy: Never
          schedulerName: default-scheduler
          securityContext: {}
          terminationGracePeriodSeconds: 30
    priority: 0
    queueName: main
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: 'NeverFits (ExceedsMaximumQuota): it can never fit in ClusterQueue
        main: it needs 1k cpu in flavor plain, and the queue can hold at most 100
        (as of 2026-12-26T12:25:05Z)'
      observedGeneration: 1
      reason: Pending
      status: "False"
      type: QuotaReserved
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: Not all pods are ready
      observedGeneration: 1
      reason: WaitForStart
      status: "False"
      type: PodsReady
    resourceRequests:
    - name: main
      resources:
        cpu: 1k
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata:
    annotations:
      allot.dev/deadline-seconds: "7200"
      allot.dev/default-time-limit-seconds: "86400"
    creationTimestamp: "2026-12-26T12:25:04Z"
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    generation: 1
    labels:
      kueue.x-k8s.io/job-uid: 62a1ce2c-718b-4848-a081-46fb3ef86a6b
    name: job-limited-87218
    namespace: team-a
    ownerReferences:
    - apiVersion: batch/v1
      blockOwnerDeletion: true
      controller: true
      kind: Job
      name: limited
      uid: 62a1ce2c-718b-4848-a081-46fb3ef86a6b
    resourceVersion: "423"
    uid: 673d4724-2b8a-4aa9-8700-d43bf0a5143e
  spec:
    active: true
    podSets:
    - count: 1
      name: main
      template:
        metadata:
          labels:
            batch.kubernetes.io/job-name: limited
        spec:
          containers:
          - image: none
            imagePullPolicy: Always
            name: main
            resources:
              requests:
                cpu: "1"
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
          dnsPolicy: ClusterFirst
          restartPolicy: Never
          schedulerName: default-scheduler
          securityContext: {}
          terminationGracePeriodSeconds: 30
    priority: 0
    queueName: main
  status:
    admission:
      clusterQueue: main
      podSetAssignments:
      - count: 1
        flavors:
          cpu: plain
        name: main
        resourceUsage:
          cpu: "1"
    conditions:
    - lastTransitionTime: "2026-12-26T12:25:04Z"
      message: Quota is reserved in ClusterQueue main
      observedGeneration: 1
      reason: QuotaReserved
      status: "True"
      type: QuotaReserved
    - lastTransitionTime: "2026-12-26T12:25:04Z"
      message: The job may run
      observedGeneration: 1
      reason: Admitted
      status: "True"
      type: Admitted
    - lastTransitionTime: "2026-12-26T12:25:04Z"
      message: All pods are ready
      observedGeneration: 1
      reason: Started
      status: "True"
      type: PodsReady
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata:
    creationTimestamp: "2026-12-26T12:25:05Z"
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    generation: 1
    labels:
      kueue.x-k8s.io/job-uid: 5057f204-6682-4334-850d-568c1ed25b03
    name: job-placed-9010e
    namespace: team-a
    ownerReferences:
    - apiVersion: batch/v1
      blockOwnerDeletion: true
      controller: true
      kind: Job
      name: placed
      uid: 5057f204-6682-4334-850d-568c1ed25b03
    resourceVersion: "438"
    uid: c328d145-4716-42ec-918b-0edaebd5205f
  spec:
    active: true
    podSets:
    - count: 3
      name: main
      template:
        metadata:
          annotations:
            kueue.x-k8s.io/podset-required-topology: rack
          labels:
            batch.kubernetes.io/job-name: placed
        spec:
          containers:
          - image: none
            imagePullPolicy: Always
            name: main
            resources:
              requests:
                cpu: "1"
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
          dnsPolicy: ClusterFirst
          restartPolicy: Never
          schedulerName: default-scheduler
          securityContext: {}
          terminationGracePeriodSeconds: 30
      topologyRequest:
        required: rack
    priority: 0
    queueName: racked
  status:
    admission:
      clusterQueue: racked
      podSetAssignments:
      - count: 3
        flavors:
          cpu: racked
        name: main
        resourceUsage:
          cpu: "3"
        topologyAssignment:
          levels:
          - kubernetes.io/hostname
          slices:
          - domainCount: 2
            podCounts:
              individual:
              - 2
              - 1
            valuesPerLevel:
            - individual:
                prefix: a
                roots:
                - "1"
                - "2"
    conditions:
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: Quota is reserved in ClusterQueue racked
      observedGeneration: 1
      reason: QuotaReserved
      status: "True"
      type: QuotaReserved
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: The job may run
      observedGeneration: 1
      reason: Admitted
      status: "True"
      type: Admitted
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: Not all pods are ready
      observedGeneration: 1
      reason: WaitForStart
      status: "False"
      type: PodsReady
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata:
    creationTimestamp: "2026-12-26T12:25:05Z"
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    generation: 1
    labels:
      kueue.x-k8s.io/job-uid: bcd60042-69d6-4a62-b8f1-f571d40c8169
    name: job-provisioned-edeb0
    namespace: team-a
    ownerReferences:
    - apiVersion: batch/v1
      blockOwnerDeletion: true
      controller: true
      kind: Job
      name: provisioned
      uid: bcd60042-69d6-4a62-b8f1-f571d40c8169
    resourceVersion: "455"
    uid: c6e79533-3d58-4150-a973-9052a0f74817
  spec:
    active: true
    podSets:
    - count: 2
      name: main
      template:
        metadata:
          labels:
            batch.kubernetes.io/job-name: provisioned
        spec:
          containers:
          - image: none
            imagePullPolicy: Always
            name: main
            resources:
              requests:
                cpu: "1"
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
          dnsPolicy: ClusterFirst
          restartPolicy: Never
          schedulerName: default-scheduler
          securityContext: {}
          terminationGracePeriodSeconds: 30
    priority: 0
    queueName: burst
  status:
    admission:
      clusterQueue: burst
      podSetAssignments:
      - count: 2
        flavors:
          cpu: plain
        name: main
        resourceUsage:
          cpu: "2"
    admissionChecks:
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: 'waiting for the autoscaler to provide ProvisioningRequest job-provisioned-edeb0-nodes-1:
        no answer yet'
      name: nodes
      state: Pending
    conditions:
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: Quota is reserved in ClusterQueue burst
      observedGeneration: 1
      reason: QuotaReserved
      status: "True"
      type: QuotaReserved
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: Not all pods are ready
      observedGeneration: 1
      reason: WaitForStart
      status: "False"
      type: PodsReady
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata:
    annotations:
      allot.dev/priority-class-value: "200"
    creationTimestamp: "2026-12-26T12:25:05Z"
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    generation: 2
    labels:
      kueue.x-k8s.io/job-uid: c0afe139-bc66-4328-a6be-dce4e2d36eda
    name: job-urgent-5a478
    namespace: team-a
    ownerReferences:
    - apiVersion: batch/v1
      blockOwnerDeletion: true
      controller: true
      kind: Job
      name: urgent
      uid: c0afe139-bc66-4328-a6be-dce4e2d36eda
    resourceVersion: "545"
    uid: 7d687b15-d8ff-49c4-848d-6d013af448eb
  spec:
    active: true
    podSets:
    - count: 3
      name: main
      template:
        metadata:
          labels:
            batch.kubernetes.io/job-name: urgent
        spec:
          containers:
          - image: none
            imagePullPolicy: Always
            name: main
            resources:
              requests:
                cpu: "1"
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
          dnsPolicy: ClusterFirst
          restartPolicy: Never
          schedulerName: default-scheduler
          securityContext: {}
          terminationGracePeriodSeconds: 30
    priority: 200
    priorityClassRef:
      group: kueue.x-k8s.io
      kind: WorkloadPriorityClass
      name: urgent
    queueName: default
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: 'Kept in ClusterQueue small: plain/cpu=3'
      observedGeneration: 1
      reason: Preempting
      status: "True"
      type: allot.dev/QuotaClaimed
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: 'Waiting (VictimsStopping): it has claimed 3 cpu in flavor plain in
        ClusterQueue small, and starts when the jobs that are stopping have released
        that (as of 2026-12-26T12:25:05Z)'
      observedGeneration: 1
      reason: Pending
      status: "False"
      type: QuotaReserved
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: Not all pods are ready
      observedGeneration: 1
      reason: WaitForStart
      status: "False"
      type: PodsReady
    resourceRequests:
    - name: main
      resources:
        cpu: "3"
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata:
    creationTimestamp: "2026-12-26T12:25:05Z"
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    generation: 1
    labels:
      kueue.x-k8s.io/job-uid: e135a5c9-1ada-4654-a3bf-6d7e78486abe
    name: job-victim-f3392
    namespace: team-a
    ownerReferences:
    - apiVersion: batch/v1
      blockOwnerDeletion: true
      controller: true
      kind: Job
      name: victim
      uid: e135a5c9-1ada-4654-a3bf-6d7e78486abe
    resourceVersion: "529"
    uid: 5fba8c06-472e-4935-8a49-6f985234a101
  spec:
    active: true
    podSets:
    - count: 4
      name: main
      template:
        metadata:
          labels:
            batch.kubernetes.io/job-name: victim
        spec:
          containers:
          - image: none
            imagePullPolicy: Always
            name: main
            resources:
              requests:
                cpu: "1"
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
          dnsPolicy: ClusterFirst
          restartPolicy: Never
          schedulerName: default-scheduler
          securityContext: {}
          terminationGracePeriodSeconds: 3600
    priority: 0
    queueName: default
  status:
    admission:
      clusterQueue: small
      podSetAssignments:
      - count: 4
        flavors:
          cpu: plain
        name: main
        resourceUsage:
          cpu: "4"
    conditions:
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: Quota is reserved in ClusterQueue small
      observedGeneration: 1
      reason: QuotaReserved
      status: "True"
      type: QuotaReserved
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: The job may run
      observedGeneration: 1
      reason: Admitted
      status: "True"
      type: Admitted
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: All pods are ready
      observedGeneration: 1
      reason: Started
      status: "True"
      type: PodsReady
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: preempted by Job urgent in ClusterQueue small, which goes first in
        that queue
      observedGeneration: 1
      reason: Preempted
      status: "True"
      type: Evicted
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: preempted by Job urgent in ClusterQueue small, which goes first in
        that queue
      observedGeneration: 1
      reason: InClusterQueue
      status: "True"
      type: Preempted
    schedulingStats:
      evictions:
      - count: 1
        reason: Preempted
        underlyingCause: ""
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata:
    annotations:
      allot.dev/charged-pod-sets: '[{"name":"driver","count":1,"spec":{"containers":[{"name":"main","resources":{"limits":{"cpu":"1","memory":"2Gi"}}}]}},{"name":"workers","count":4,"spec":{"containers":[{"name":"main","resources":{"limits":{"cpu":"2","memory":"8Gi","nvidia.com/gpu":"1"}}}]}}]'
      allot.dev/default-time-limit-seconds: "86400"
    creationTimestamp: "2026-12-26T12:25:05Z"
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    generation: 1
    labels:
      kueue.x-k8s.io/job-uid: 34f9a4b0-b007-403e-928a-90f562388028
    name: jobset-simulate-22982
    namespace: team-a
    ownerReferences:
    - apiVersion: jobset.x-k8s.io/v1alpha2
      blockOwnerDeletion: true
      controller: true
      kind: JobSet
      name: simulate
      uid: 34f9a4b0-b007-403e-928a-90f562388028
    resourceVersion: "467"
    uid: 1edaf9c9-f558-4353-a072-52cd6ef53069
  spec:
    active: true
    podSets:
    - count: 1
      name: driver
      template:
        metadata:
          annotations:
            sandbox.allot.dev/run-for: 10s
        spec:
          containers:
          - command:
            - sleep
            - "10"
            image: busybox:1.37
            name: main
            resources:
              limits:
                cpu: "1"
                memory: 2Gi
          restartPolicy: Never
    - count: 4
      name: workers
      template:
        metadata:
          annotations:
            sandbox.allot.dev/run-for: 10s
        spec:
          containers:
          - command:
            - sleep
            - "10"
            image: busybox:1.37
            name: main
            resources:
              limits:
                cpu: "2"
                memory: 8Gi
                nvidia.com/gpu: "1"
          restartPolicy: Never
    priority: 0
    queueName: main
  status:
    admission:
      clusterQueue: main
      podSetAssignments:
      - count: 1
        flavors:
          cpu: plain
          memory: plain
        name: driver
        resourceUsage:
          cpu: "1"
          memory: 2Gi
      - count: 4
        flavors:
          cpu: plain
          memory: plain
          nvidia.com/gpu: plain
        name: workers
        resourceUsage:
          cpu: "8"
          memory: 32Gi
          nvidia.com/gpu: "4"
    conditions:
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: Quota is reserved in ClusterQueue main
      observedGeneration: 1
      reason: QuotaReserved
      status: "True"
      type: QuotaReserved
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: The job may run
      observedGeneration: 1
      reason: Admitted
      status: "True"
      type: Admitted
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: Not all pods are ready
      observedGeneration: 1
      reason: WaitForStart
      status: "False"
      type: PodsReady
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata:
    annotations:
      allot.dev/charged-pod-sets: '[{"name":"master","count":1,"spec":{"containers":[{"name":"pytorch","resources":{"limits":{"cpu":"2","memory":"8Gi","nvidia.com/gpu":"1"}}}]}},{"name":"worker","count":2,"spec":{"initContainers":[{"name":"init-pytorch","resources":{"requests":{"cpu":"50m","memory":"10Mi"}}}],"containers":[{"name":"pytorch","resources":{"limits":{"cpu":"2","memory":"8Gi","nvidia.com/gpu":"1"}}}]}}]'
      allot.dev/default-time-limit-seconds: "86400"
    creationTimestamp: "2026-12-26T12:25:05Z"
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    generation: 1
    labels:
      kueue.x-k8s.io/job-uid: f479b13b-155e-4d30-b68d-f13379d030d2
    name: pytorchjob-pytorch-498ec
    namespace: team-a
    ownerReferences:
    - apiVersion: kubeflow.org/v1
      blockOwnerDeletion: true
      controller: true
      kind: PyTorchJob
      name: pytorch
      uid: f479b13b-155e-4d30-b68d-f13379d030d2
    resourceVersion: "476"
    uid: 5a8e863e-78b6-420f-8e62-a1fb1dd6d59f
  spec:
    active: true
    podSets:
    - count: 1
      name: master
      template:
        metadata:
          annotations:
            sandbox.allot.dev/run-for: 10s
        spec:
          containers:
          - command:
            - sleep
            - "10"
            image: busybox:1.37
            name: pytorch
            resources:
              limits:
                cpu: "2"
                memory: 8Gi
                nvidia.com/gpu: "1"
    - count: 2
      name: worker
      template:
        metadata:
          annotations:
            sandbox.allot.dev/run-for: 10s
        spec:
          containers:
          - command:
            - sleep
            - "10"
            image: busybox:1.37
            name: pytorch
            resources:
              limits:
                cpu: "2"
                memory: 8Gi
                nvidia.com/gpu: "1"
    priority: 0
    queueName: main
  status:
    admission:
      clusterQueue: main
      podSetAssignments:
      - count: 1
        flavors:
          cpu: plain
          memory: plain
          nvidia.com/gpu: plain
        name: master
        resourceUsage:
          cpu: "2"
          memory: 8Gi
          nvidia.com/gpu: "1"
      - count: 2
        flavors:
          cpu: plain
          memory: plain
          nvidia.com/gpu: plain
        name: worker
        resourceUsage:
          cpu: "4"
          memory: 16Gi
          nvidia.com/gpu: "2"
    conditions:
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: Quota is reserved in ClusterQueue main
      observedGeneration: 1
      reason: QuotaReserved
      status: "True"
      type: QuotaReserved
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: The job may run
      observedGeneration: 1
      reason: Admitted
      status: "True"
      type: Admitted
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: Not all pods are ready
      observedGeneration: 1
      reason: WaitForStart
      status: "False"
      type: PodsReady
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata:
    annotations:
      allot.dev/charged-pod-sets: '[{"name":"head","count":1,"spec":{"containers":[{"name":"ray-head","resources":{"limits":{"cpu":"1","memory":"2Gi"}}}]}},{"name":"gpu","count":2,"spec":{"initContainers":[{"name":"wait-gcs-ready","resources":{"requests":{"cpu":"200m","memory":"256Mi"}}}],"containers":[{"name":"ray-worker","resources":{"limits":{"cpu":"2","memory":"8Gi","nvidia.com/gpu":"1"}}}]}},{"name":"submitter","count":1,"spec":{"containers":[{"name":"ray-job-submitter","resources":{"limits":{"cpu":"1","memory":"1Gi"},"requests":{"cpu":"500m","memory":"200Mi"}}}]}}]'
      allot.dev/default-time-limit-seconds: "86400"
    creationTimestamp: "2026-12-26T12:25:05Z"
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    generation: 1
    labels:
      kueue.x-k8s.io/job-uid: 000445be-7749-4e01-917a-5f61ff7943ad
    name: rayjob-tune-eab0a
    namespace: team-a
    ownerReferences:
    - apiVersion: ray.io/v1
      blockOwnerDeletion: true
      controller: true
      kind: RayJob
      name: tune
      uid: 000445be-7749-4e01-917a-5f61ff7943ad
    resourceVersion: "459"
    uid: 9ec6df9e-f29a-419b-8940-a1c84ce73630
  spec:
    active: true
    podSets:
    - count: 1
      name: head
      template:
        metadata:
          annotations:
            sandbox.allot.dev/run-for: forever
        spec:
          containers:
          - image: rayproject/ray:2.52.0
            name: ray-head
            resources:
              limits:
                cpu: "1"
                memory: 2Gi
    - count: 2
      name: gpu
      template:
        metadata:
          annotations:
            sandbox.allot.dev/run-for: forever
        spec:
          containers:
          - image: rayproject/ray:2.52.0
            name: ray-worker
            resources:
              limits:
                cpu: "2"
                memory: 8Gi
                nvidia.com/gpu: "1"
    - count: 1
      name: submitter
      template:
        metadata: {}
        spec:
          containers:
          - image: rayproject/ray:2.52.0
            name: ray-job-submitter
            resources:
              limits:
                cpu: "1"
                memory: 1Gi
              requests:
                cpu: 500m
                memory: 200Mi
          restartPolicy: Never
    priority: 0
    queueName: main
  status:
    admission:
      clusterQueue: main
      podSetAssignments:
      - count: 1
        flavors:
          cpu: plain
          memory: plain
        name: head
        resourceUsage:
          cpu: "1"
          memory: 2Gi
      - count: 2
        flavors:
          cpu: plain
          memory: plain
          nvidia.com/gpu: plain
        name: gpu
        resourceUsage:
          cpu: "4"
          memory: 16Gi
          nvidia.com/gpu: "2"
      - count: 1
        flavors:
          cpu: plain
          memory: plain
        name: submitter
        resourceUsage:
          cpu: 500m
          memory: 200Mi
    conditions:
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: Quota is reserved in ClusterQueue main
      observedGeneration: 1
      reason: QuotaReserved
      status: "True"
      type: QuotaReserved
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: The job may run
      observedGeneration: 1
      reason: Admitted
      status: "True"
      type: Admitted
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: Not all pods are ready
      observedGeneration: 1
      reason: WaitForStart
      status: "False"
      type: PodsReady
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata:
    annotations:
      allot.dev/charged-pod-sets: '[{"name":"main","count":3,"spec":{"containers":[{"name":"main","resources":{"requests":{"cpu":"500m"}}}]}}]'
      allot.dev/default-time-limit-seconds: "86400"
    creationTimestamp: "2026-12-26T12:25:05Z"
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    generation: 1
    labels:
      kueue.x-k8s.io/job-uid: 44e88ec9-8404-4f3b-ab85-0d3c8883b825
    name: render-film-da717
    namespace: team-a
    ownerReferences:
    - apiVersion: example.com/v1
      blockOwnerDeletion: true
      controller: true
      kind: Render
      name: film
      uid: 44e88ec9-8404-4f3b-ab85-0d3c8883b825
    resourceVersion: "496"
    uid: fcddfc11-0815-48d3-87de-33b18fa0e124
  spec:
    active: true
    podSets:
    - count: 1
      name: main
      template:
        metadata: {}
        spec:
          containers:
          - image: none
            name: main
            resources:
              requests:
                cpu: 500m
    priority: 0
    queueName: main
  status:
    admission:
      clusterQueue: main
      podSetAssignments:
      - count: 3
        flavors:
          cpu: plain
        name: main
        resourceUsage:
          cpu: 1500m
    conditions:
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: Quota is reserved in ClusterQueue main
      observedGeneration: 1
      reason: QuotaReserved
      status: "True"
      type: QuotaReserved
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: The job may run
      observedGeneration: 1
      reason: Admitted
      status: "True"
      type: Admitted
    - lastTransitionTime: "2026-12-26T12:25:05Z"
      message: All pods are ready
      observedGeneration: 1
      reason: Started
      status: "True"
      type: PodsReady
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: WorkloadPriorityClass
  metadata:
    creationTimestamp: "2026-12-26T12:25:03Z"
    generation: 2
    name: urgent
    resourceVersion: "543"
    uid: c3017370-7928-4123-9e0e-0331b2c6fa6e
  value: 200
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: AdmissionCheck
  metadata:
    creationTimestamp: "2026-12-26T12:25:03Z"
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    generation: 1
    name: nodes
    resourceVersion: "394"
    uid: 611f08a8-d0b8-421d-b828-5e8c48c36d5f
  spec:
    controllerName: kueue.x-k8s.io/provisioning-request
    parameters:
      apiGroup: kueue.x-k8s.io
      kind: ProvisioningRequestConfig
      name: nodes
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:25:04Z"
      message: The check can ask for nodes
      observedGeneration: 1
      reason: Active
      status: "True"
      type: Active
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: ProvisioningRequestConfig
  metadata:
    creationTimestamp: "2026-12-26T12:25:03Z"
    generation: 1
    name: nodes
    resourceVersion: "371"
    uid: 3e2d52da-0950-4850-862b-a95bcefae167
  spec:
    provisioningClassName: check-capacity.autoscaling.x-k8s.io
    retryStrategy:
      backoffBaseSeconds: 60
      backoffLimitCount: 3
      backoffMaxSeconds: 1800
kind: List
metadata:
  resourceVersion: ""
---
apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-26T12:25:03Z"
    labels:
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: a1
      kubernetes.io/os: linux
      pool: racked
      rack: a
    name: a1
    resourceVersion: "384"
    uid: 163fe534-b21a-4eb2-802f-5cd936056957
  spec: {}
  status:
    allocatable:
      cpu: "2"
      pods: "9"
    capacity:
      cpu: "32"
      ephemeral-storage: 1Ti
      memory: 128Gi
      pods: "110"
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: "2026-12-26T12:25:03Z"
      reason: Simulated
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-26T12:25:03Z"
    labels:
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: a2
      kubernetes.io/os: linux
      pool: racked
      rack: a
    name: a2
    resourceVersion: "385"
    uid: ced54f3a-c963-477b-bcb2-97e4ba8ebd76
  spec: {}
  status:
    allocatable:
      cpu: "2"
      pods: "9"
    capacity:
      cpu: "32"
      ephemeral-storage: 1Ti
      memory: 128Gi
      pods: "110"
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: "2026-12-26T12:25:03Z"
      reason: Simulated
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: allot.dev/v1alpha1
  kind: JobKind
  metadata:
    creationTimestamp: "2026-12-26T12:25:03Z"
    generation: 1
    name: renders.example.com
    resourceVersion: "387"
    uid: 470003cd-89ce-4269-81ad-d60522848a7f
  spec:
    hold:
      path: spec.paused
    podSets:
    - count: object.spec.frames
      listedCount: "1"
      template: spec.template
    progress:
      ready: "true"
    version: v1
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:25:04Z"
      message: Jobs of the kind Render are queued
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Active
- apiVersion: allot.dev/v1alpha1
  kind: QueuePolicy
  metadata:
    creationTimestamp: "2026-12-26T12:25:03Z"
    generation: 1
    name: main
    resourceVersion: "510"
    uid: ecb49fca-0082-4bb2-9e6e-26c9b4b79163
  spec:
    backfill:
      expressLimit: 1h
    budgets:
    - flavor: plain
      hours: 5000
      period: Month
      resource: nvidia.com/gpu
      whenExhausted: Hold
    defaultTimeLimit: 24h
    minimumRuntime: 10m
  status:
    budgets:
    - flavor: plain
      leftHours: "4999.999"
      period: Month
      resetsAt: "2027-01-01T00:00:00Z"
      resource: nvidia.com/gpu
      usedHours: "0.001"
    conditions:
    - lastTransitionTime: "2026-12-26T12:25:04Z"
      message: 'In force: backfill, express lane, default time limit, minimum runtime,
        budgets'
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Active
    - lastTransitionTime: "2026-12-26T12:25:04Z"
      message: Every budget has hours left
      observedGeneration: 1
      reason: WithinBudget
      status: "False"
      type: BudgetSpent
    countedAt: "2026-12-26T12:25:05Z"
- apiVersion: allot.dev/v1alpha1
  day: "2026-12-26"
  kind: UsageRecord
  metadata:
    creationTimestamp: "2026-12-26T12:25:07Z"
    generation: 2
    labels:
      allot.dev/month: 2026-12
    name: 2026-12-26.000
    resourceVersion: "585"
    uid: a18b598c-aed7-41ac-b5b4-78df5c42f649
  totals:
  - clusterQueue: main
    flavor: plain
    localQueue: main
    namespace: team-a
    resource: cpu
    seconds: "1263"
  - clusterQueue: burst
    flavor: plain
    localQueue: burst
    namespace: team-a
    resource: cpu
    seconds: "90"
  - clusterQueue: main
    flavor: plain
    localQueue: main
    namespace: team-a
    resource: memory
    seconds: 3971880Mi
  - clusterQueue: main
    flavor: plain
    localQueue: main
    namespace: team-a
    resource: nvidia.com/gpu
    seconds: "450"
  - clusterQueue: racked
    flavor: racked
    localQueue: racked
    namespace: team-a
    resource: cpu
    seconds: "135"
  - clusterQueue: small
    flavor: plain
    localQueue: default
    namespace: team-a
    resource: cpu
    seconds: "180"
  until: "2026-12-26T12:25:50Z"
- apiVersion: batch/v1
  kind: Job
  metadata:
    creationTimestamp: "2026-12-26T12:25:04Z"
    generation: 2
    labels:
      kueue.x-k8s.io/queue-name: main
    name: done
    namespace: team-a
    resourceVersion: "592"
    uid: be524227-2c84-4320-9a55-bf95a86e1896
  spec:
    backoffLimit: 6
    completionMode: NonIndexed
    completions: 2
    manualSelector: false
    parallelism: 2
    podReplacementPolicy: TerminatingOrFailed
    selector:
      matchLabels:
        batch.kubernetes.io/controller-uid: be524227-2c84-4320-9a55-bf95a86e1896
    suspend: false
    template:
      metadata:
        annotations:
          kueue.x-k8s.io/workload: job-done-b752f
        labels:
          batch.kubernetes.io/controller-uid: be524227-2c84-4320-9a55-bf95a86e1896
          batch.kubernetes.io/job-name: done
          controller-uid: be524227-2c84-4320-9a55-bf95a86e1896
          job-name: done
          kueue.x-k8s.io/cluster-queue-name: main
          kueue.x-k8s.io/local-queue-name: main
          kueue.x-k8s.io/podset: main
      spec:
        containers:
        - image: none
          imagePullPolicy: Always
          name: main
          resources:
            requests:
              cpu: "1"
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        nodeSelector:
          pool: plain
        restartPolicy: Never
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    completionTime: "2026-12-26T12:25:52Z"
    conditions:
    - lastProbeTime: null
      lastTransitionTime: null
      status: "True"
      type: SuccessCriteriaMet
    - lastProbeTime: null
      lastTransitionTime: null
      status: "True"
      type: Complete
    ready: 0
    startTime: "2026-12-26T12:25:04Z"
- apiVersion: batch/v1
  kind: Job
  metadata:
    annotations:
      allot.dev/status: 'NeverFits (ExceedsMaximumQuota): it can never fit in ClusterQueue
        main: it needs 1k cpu in flavor plain, and the queue can hold at most 100
        (as of 2026-12-26T12:25:05Z)'
    creationTimestamp: "2026-12-26T12:25:04Z"
    generation: 1
    labels:
      kueue.x-k8s.io/queue-name: main
    name: huge
    namespace: team-a
    resourceVersion: "432"
    uid: 2eebb5d9-6c80-42ad-9264-52b9ce86123c
  spec:
    backoffLimit: 6
    completionMode: NonIndexed
    completions: 1000
    manualSelector: false
    parallelism: 1000
    podReplacementPolicy: TerminatingOrFailed
    selector:
      matchLabels:
        batch.kubernetes.io/controller-uid: 2eebb5d9-6c80-42ad-9264-52b9ce86123c
    suspend: true
    template:
      metadata:
        labels:
          batch.kubernetes.io/controller-uid: 2eebb5d9-6c80-42ad-9264-52b9ce86123c
          batch.kubernetes.io/job-name: huge
          controller-uid: 2eebb5d9-6c80-42ad-9264-52b9ce86123c
          job-name: huge
      spec:
        containers:
        - image: none
          imagePullPolicy: Always
          name: main
          resources:
            requests:
              cpu: "1"
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Never
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status: {}
- apiVersion: batch/v1
  kind: Job
  metadata:
    creationTimestamp: "2026-12-26T12:25:04Z"
    generation: 2
    labels:
      kueue.x-k8s.io/queue-name: main
    name: limited
    namespace: team-a
    resourceVersion: "422"
    uid: 62a1ce2c-718b-4848-a081-46fb3ef86a6b
  spec:
    activeDeadlineSeconds: 7200
    backoffLimit: 6
    completionMode: NonIndexed
    completions: 1
    manualSelector: false
    parallelism: 1
    podReplacementPolicy: TerminatingOrFailed
    selector:
      matchLabels:
        batch.kubernetes.io/controller-uid: 62a1ce2c-718b-4848-a081-46fb3ef86a6b
    suspend: false
    template:
      metadata:
        annotations:
          kueue.x-k8s.io/workload: job-limited-87218
        labels:
          batch.kubernetes.io/controller-uid: 62a1ce2c-718b-4848-a081-46fb3ef86a6b
          batch.kubernetes.io/job-name: limited
          controller-uid: 62a1ce2c-718b-4848-a081-46fb3ef86a6b
          job-name: limited
          kueue.x-k8s.io/cluster-queue-name: main
          kueue.x-k8s.io/local-queue-name: main
          kueue.x-k8s.io/podset: main
      spec:
        containers:
        - image: none
          imagePullPolicy: Always
          name: main
          resources:
            requests:
              cpu: "1"
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        nodeSelector:
          pool: plain
        restartPolicy: Never
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    active: 1
    ready: 1
    startTime: "2026-12-26T12:25:04Z"
- apiVersion: batch/v1
  kind: Job
  metadata:
    creationTimestamp: "2026-12-26T12:25:05Z"
    generation: 2
    labels:
      kueue.x-k8s.io/queue-name: racked
    name: placed
    namespace: team-a
    resourceVersion: "443"
    uid: 5057f204-6682-4334-850d-568c1ed25b03
  spec:
    backoffLimit: 6
    completionMode: NonIndexed
    completions: 3
    manualSelector: false
    parallelism: 3
    podReplacementPolicy: TerminatingOrFailed
    selector:
      matchLabels:
        batch.kubernetes.io/controller-uid: 5057f204-6682-4334-850d-568c1ed25b03
    suspend: false
    template:
      metadata:
        annotations:
          kueue.x-k8s.io/podset-required-topology: rack
          kueue.x-k8s.io/workload: job-placed-9010e
        labels:
          batch.kubernetes.io/controller-uid: 5057f204-6682-4334-850d-568c1ed25b03
          batch.kubernetes.io/job-name: placed
          controller-uid: 5057f204-6682-4334-850d-568c1ed25b03
          job-name: placed
          kueue.x-k8s.io/cluster-queue-name: racked
          kueue.x-k8s.io/local-queue-name: racked
          kueue.x-k8s.io/podset: main
      spec:
        containers:
        - image: none
          imagePullPolicy: Always
          name: main
          resources:
            requests:
              cpu: "1"
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        nodeSelector:
          pool: racked
        restartPolicy: Never
        schedulerName: default-scheduler
        schedulingGates:
        - name: kueue.x-k8s.io/topology
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status: {}
- apiVersion: batch/v1
  kind: Job
  metadata:
    annotations:
      allot.dev/status: 'Waiting (AdmissionChecks): quota is reserved, but these checks
        have not passed: nodes'
    creationTimestamp: "2026-12-26T12:25:05Z"
    generation: 1
    labels:
      kueue.x-k8s.io/queue-name: burst
    name: provisioned
    namespace: team-a
    resourceVersion: "452"
    uid: bcd60042-69d6-4a62-b8f1-f571d40c8169
  spec:
    backoffLimit: 6
    completionMode: NonIndexed
    completions: 2
    manualSelector: false
    parallelism: 2
    podReplacementPolicy: TerminatingOrFailed
    selector:
      matchLabels:
        batch.kubernetes.io/controller-uid: bcd60042-69d6-4a62-b8f1-f571d40c8169
    suspend: true
    template:
      metadata:
        labels:
          batch.kubernetes.io/controller-uid: bcd60042-69d6-4a62-b8f1-f571d40c8169
          batch.kubernetes.io/job-name: provisioned
          controller-uid: bcd60042-69d6-4a62-b8f1-f571d40c8169
          job-name: provisioned
      spec:
        containers:
        - image: none
          imagePullPolicy: Always
          name: main
          resources:
            requests:
              cpu: "1"
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Never
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status: {}
- apiVersion: batch/v1
  kind: Job
  metadata:
    annotations:
      allot.dev/status: 'Waiting (VictimsStopping): it has claimed 3 cpu in flavor
        plain in ClusterQueue small, and starts when the jobs that are stopping have
        released that (as of 2026-12-26T12:25:05Z)'
    creationTimestamp: "2026-12-26T12:25:05Z"
    generation: 1
    labels:
      kueue.x-k8s.io/priority-class: urgent
      kueue.x-k8s.io/queue-name: default
    name: urgent
    namespace: team-a
    resourceVersion: "528"
    uid: c0afe139-bc66-4328-a6be-dce4e2d36eda
  spec:
    backoffLimit: 6
    completionMode: NonIndexed
    completions: 3
    manualSelector: false
    parallelism: 3
    podReplacementPolicy: TerminatingOrFailed
    selector:
      matchLabels:
        batch.kubernetes.io/controller-uid: c0afe139-bc66-4328-a6be-dce4e2d36eda
    suspend: true
    template:
      metadata:
        labels:
          batch.kubernetes.io/controller-uid: c0afe139-bc66-4328-a6be-dce4e2d36eda
          batch.kubernetes.io/job-name: urgent
          controller-uid: c0afe139-bc66-4328-a6be-dce4e2d36eda
          job-name: urgent
      spec:
        containers:
        - image: none
          imagePullPolicy: Always
          name: main
          resources:
            requests:
              cpu: "1"
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Never
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status: {}
- apiVersion: batch/v1
  kind: Job
  metadata:
    annotations:
      allot.dev/status: 'Evicted (Preempted): preempted by Job urgent in ClusterQueue
        small, which goes first in that queue'
    creationTimestamp: "2026-12-26T12:25:05Z"
    generation: 4
    labels:
      kueue.x-k8s.io/queue-name: default
    name: victim
    namespace: team-a
    resourceVersion: "544"
    uid: e135a5c9-1ada-4654-a3bf-6d7e78486abe
  spec:
    backoffLimit: 6
    completionMode: NonIndexed
    completions: 4
    manualSelector: false
    parallelism: 4
    podReplacementPolicy: TerminatingOrFailed
    selector:
      matchLabels:
        batch.kubernetes.io/controller-uid: e135a5c9-1ada-4654-a3bf-6d7e78486abe
    suspend: true
    template:
      metadata:
        labels:
          batch.kubernetes.io/controller-uid: e135a5c9-1ada-4654-a3bf-6d7e78486abe
          batch.kubernetes.io/job-name: victim
          controller-uid: e135a5c9-1ada-4654-a3bf-6d7e78486abe
          job-name: victim
      spec:
        containers:
        - image: none
          imagePullPolicy: Always
          name: main
          resources:
            requests:
              cpu: "1"
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Never
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 3600
  status:
    ready: 0
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      kueue.x-k8s.io/pod-group-total-count: "2"
      kueue.x-k8s.io/role-hash: ca936b72
      kueue.x-k8s.io/workload: etl
      sandbox.allot.dev/run-for: 10s
    creationTimestamp: "2026-12-26T12:25:05Z"
    finalizers:
    - kueue.x-k8s.io/managed
    generation: 2
    labels:
      kueue.x-k8s.io/cluster-queue-name: main
      kueue.x-k8s.io/local-queue-name: main
      kueue.x-k8s.io/managed: "true"
      kueue.x-k8s.io/pod-group-name: etl
      kueue.x-k8s.io/podset: ca936b72
      kueue.x-k8s.io/queue-name: main
    name: etl-driver
    namespace: team-a
    resourceVersion: "500"
    uid: fb02cde9-8cca-4fa3-9abe-f1769e470b42
  spec:
    containers:
    - command:
      - sleep
      - "10"
      image: busybox:1.37
      imagePullPolicy: IfNotPresent
      name: driver
      resources:
        limits:
          cpu: "1"
          memory: 2Gi
        requests:
          cpu: "1"
          memory: 2Gi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeSelector:
      pool: plain
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Never
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-26T12:25:05Z"
      message: Scheduling is blocked due to non-empty scheduling gates
      reason: SchedulingGated
      status: "False"
      type: PodScheduled
    phase: Pending
    qosClass: Guaranteed
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      kueue.x-k8s.io/pod-group-total-count: "2"
      kueue.x-k8s.io/role-hash: 9272fd27
      kueue.x-k8s.io/workload: etl
      sandbox.allot.dev/run-for: 10s
    creationTimestamp: "2026-12-26T12:25:05Z"
    finalizers:
    - kueue.x-k8s.io/managed
    generation: 2
    labels:
      kueue.x-k8s.io/cluster-queue-name: main
      kueue.x-k8s.io/local-queue-name: main
      kueue.x-k8s.io/managed: "true"
      kueue.x-k8s.io/pod-group-name: etl
      kueue.x-k8s.io/podset: 9272fd27
      kueue.x-k8s.io/queue-name: main
    name: etl-executor
    namespace: team-a
    resourceVersion: "499"
    uid: 50d2994e-8c52-4480-af59-36e5de0d0d23
  spec:
    containers:
    - command:
      - sleep
      - "10"
      image: busybox:1.37
      imagePullPolicy: IfNotPresent
      name: executor
      resources:
        limits:
          cpu: "2"
          memory: 8Gi
          nvidia.com/gpu: "1"
        requests:
          cpu: "2"
          memory: 8Gi
          nvidia.com/gpu: "1"
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeSelector:
      pool: plain
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Never
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-26T12:25:05Z"
      message: Scheduling is blocked due to non-empty scheduling gates
      reason: SchedulingGated
      status: "False"
      type: PodScheduled
    phase: Pending
    qosClass: Guaranteed
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      kueue.x-k8s.io/workload: job-limited-87218
    creationTimestamp: "2026-12-26T12:25:04Z"
    generation: 1
    labels:
      batch.kubernetes.io/controller-uid: 62a1ce2c-718b-4848-a081-46fb3ef86a6b
      batch.kubernetes.io/job-name: limited
      controller-uid: 62a1ce2c-718b-4848-a081-46fb3ef86a6b
      job-name: limited
      kueue.x-k8s.io/cluster-queue-name: main
      kueue.x-k8s.io/local-queue-name: main
      kueue.x-k8s.io/podset: main
    name: limited-3
    namespace: team-a
    ownerReferences:
    - apiVersion: batch/v1
      blockOwnerDeletion: true
      controller: true
      kind: Job
      name: limited
      uid: 62a1ce2c-718b-4848-a081-46fb3ef86a6b
    resourceVersion: "421"
    uid: e0217a31-bb24-4cb6-893c-91bf9a47166b
  spec:
    containers:
    - image: none
      imagePullPolicy: Always
      name: main
      resources:
        requests:
          cpu: "1"
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: node
    nodeSelector:
      pool: plain
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Never
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    phase: Pending
    qosClass: Burstable
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      kueue.x-k8s.io/workload: job-victim-f3392
    creationTimestamp: "2026-12-26T12:25:05Z"
    deletionGracePeriodSeconds: 3600
    deletionTimestamp: "2026-12-26T13:25:05Z"
    generation: 2
    labels:
      batch.kubernetes.io/controller-uid: e135a5c9-1ada-4654-a3bf-6d7e78486abe
      batch.kubernetes.io/job-name: victim
      controller-uid: e135a5c9-1ada-4654-a3bf-6d7e78486abe
      job-name: victim
      kueue.x-k8s.io/cluster-queue-name: small
      kueue.x-k8s.io/local-queue-name: default
      kueue.x-k8s.io/podset: main
    name: victim-4
    namespace: team-a
    ownerReferences:
    - apiVersion: batch/v1
      blockOwnerDeletion: true
      controller: true
      kind: Job
      name: victim
      uid: e135a5c9-1ada-4654-a3bf-6d7e78486abe
    resourceVersion: "537"
    uid: 6ac463c4-d1fb-47f7-8182-e1b925ba38a9
  spec:
    containers:
    - image: none
      imagePullPolicy: Always
      name: main
      resources:
        requests:
          cpu: "1"
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: node
    nodeSelector:
      pool: plain
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Never
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 3600
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    phase: Pending
    qosClass: Burstable
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      kueue.x-k8s.io/workload: job-victim-f3392
    creationTimestamp: "2026-12-26T12:25:05Z"
    deletionGracePeriodSeconds: 3600
    deletionTimestamp: "2026-12-26T13:25:05Z"
    generation: 2
    labels:
      batch.kubernetes.io/controller-uid: e135a5c9-1ada-4654-a3bf-6d7e78486abe
      batch.kubernetes.io/job-name: victim
      controller-uid: e135a5c9-1ada-4654-a3bf-6d7e78486abe
      job-name: victim
      kueue.x-k8s.io/cluster-queue-name: small
      kueue.x-k8s.io/local-queue-name: default
      kueue.x-k8s.io/podset: main
    name: victim-5
    namespace: team-a
    ownerReferences:
    - apiVersion: batch/v1
      blockOwnerDeletion: true
      controller: true
      kind: Job
      name: victim
      uid: e135a5c9-1ada-4654-a3bf-6d7e78486abe
    resourceVersion: "538"
    uid: aa9adc10-0656-47e1-a685-2aeadc635e95
  spec:
    containers:
    - image: none
      imagePullPolicy: Always
      name: main
      resources:
        requests:
          cpu: "1"
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: node
    nodeSelector:
      pool: plain
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Never
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 3600
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    phase: Pending
    qosClass: Burstable
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      kueue.x-k8s.io/workload: job-victim-f3392
    creationTimestamp: "2026-12-26T12:25:05Z"
    deletionGracePeriodSeconds: 3600
    deletionTimestamp: "2026-12-26T13:25:05Z"
    generation: 2
    labels:
      batch.kubernetes.io/controller-uid: e135a5c9-1ada-4654-a3bf-6d7e78486abe
      batch.kubernetes.io/job-name: victim
      controller-uid: e135a5c9-1ada-4654-a3bf-6d7e78486abe
      job-name: victim
      kueue.x-k8s.io/cluster-queue-name: small
      kueue.x-k8s.io/local-queue-name: default
      kueue.x-k8s.io/podset: main
    name: victim-6
    namespace: team-a
    ownerReferences:
    - apiVersion: batch/v1
      blockOwnerDeletion: true
      controller: true
      kind: Job
      name: victim
      uid: e135a5c9-1ada-4654-a3bf-6d7e78486abe
    resourceVersion: "539"
    uid: f2a131a2-8e54-41f8-9d59-cc72947d3c0a
  spec:
    containers:
    - image: none
      imagePullPolicy: Always
      name: main
      resources:
        requests:
          cpu: "1"
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: node
    nodeSelector:
      pool: plain
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Never
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 3600
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    phase: Pending
    qosClass: Burstable
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      kueue.x-k8s.io/workload: job-victim-f3392
    creationTimestamp: "2026-12-26T12:25:05Z"
    deletionGracePeriodSeconds: 3600
    deletionTimestamp: "2026-12-26T13:25:05Z"
    generation: 2
    labels:
      batch.kubernetes.io/controller-uid: e135a5c9-1ada-4654-a3bf-6d7e78486abe
      batch.kubernetes.io/job-name: victim
      controller-uid: e135a5c9-1ada-4654-a3bf-6d7e78486abe
      job-name: victim
      kueue.x-k8s.io/cluster-queue-name: small
      kueue.x-k8s.io/local-queue-name: default
      kueue.x-k8s.io/podset: main
    name: victim-7
    namespace: team-a
    ownerReferences:
    - apiVersion: batch/v1
      blockOwnerDeletion: true
      controller: true
      kind: Job
      name: victim
      uid: e135a5c9-1ada-4654-a3bf-6d7e78486abe
    resourceVersion: "540"
    uid: 3d52ed9d-3d10-446d-97ae-d7569fd7e6e8
  spec:
    containers:
    - image: none
      imagePullPolicy: Always
      name: main
      resources:
        requests:
          cpu: "1"
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: node
    nodeSelector:
      pool: plain
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Never
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 3600
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    phase: Pending
    qosClass: Burstable
- apiVersion: ray.io/v1
  kind: RayJob
  metadata:
    creationTimestamp: "2026-12-26T12:25:05Z"
    generation: 2
    labels:
      kueue.x-k8s.io/queue-name: main
    name: tune
    namespace: team-a
    resourceVersion: "462"
    uid: 000445be-7749-4e01-917a-5f61ff7943ad
  spec:
    backoffLimit: 0
    entrypoint: python -c "import ray; ray.init(); print(ray.cluster_resources())"
    rayClusterSpec:
      headGroupSpec:
        rayStartParams: {}
        template:
          metadata:
            annotations:
              kueue.x-k8s.io/workload: rayjob-tune-eab0a
              sandbox.allot.dev/run-for: forever
            labels:
              kueue.x-k8s.io/cluster-queue-name: main
              kueue.x-k8s.io/local-queue-name: main
              kueue.x-k8s.io/podset: head
          spec:
            containers:
            - image: rayproject/ray:2.52.0
              name: ray-head
              resources:
                limits:
                  cpu: 1
                  memory: 2Gi
            nodeSelector:
              pool: plain
      workerGroupSpecs:
      - groupName: gpu
        maxReplicas: 4
        minReplicas: 0
        numOfHosts: 1
        priority: 0
        rayStartParams: {}
        replicas: 2
        template:
          metadata:
            annotations:
              kueue.x-k8s.io/workload: rayjob-tune-eab0a
              sandbox.allot.dev/run-for: forever
            labels:
              kueue.x-k8s.io/cluster-queue-name: main
              kueue.x-k8s.io/local-queue-name: main
              kueue.x-k8s.io/podset: gpu
          spec:
            containers:
            - image: rayproject/ray:2.52.0
              name: ray-worker
              resources:
                limits:
                  cpu: 2
                  memory: 8Gi
                  nvidia.com/gpu: 1
            nodeSelector:
              pool: plain
    shutdownAfterJobFinishes: true
    submissionMode: K8sJobMode
    submitterPodTemplate:
      metadata:
        annotations:
          kueue.x-k8s.io/workload: rayjob-tune-eab0a
        labels:
          kueue.x-k8s.io/cluster-queue-name: main
          kueue.x-k8s.io/local-queue-name: main
          kueue.x-k8s.io/podset: submitter
      spec:
        containers:
        - image: rayproject/ray:2.52.0
          name: ray-job-submitter
          resources:
            limits:
              cpu: "1"
              memory: 1Gi
            requests:
              cpu: 500m
              memory: 200Mi
        nodeSelector:
          pool: plain
        restartPolicy: Never
    suspend: false
    ttlSecondsAfterFinished: 0
- apiVersion: jobset.x-k8s.io/v1alpha2
  kind: JobSet
  metadata:
    creationTimestamp: "2026-12-26T12:25:05Z"
    generation: 2
    labels:
      kueue.x-k8s.io/queue-name: main
    name: simulate
    namespace: team-a
    resourceVersion: "472"
    uid: 34f9a4b0-b007-403e-928a-90f562388028
  spec:
    replicatedJobs:
    - groupName: default
      name: driver
      replicas: 1
      template:
        spec:
          completions: 1
          parallelism: 1
          template:
            metadata:
              annotations:
                kueue.x-k8s.io/workload: jobset-simulate-22982
                sandbox.allot.dev/run-for: 10s
              labels:
                kueue.x-k8s.io/cluster-queue-name: main
                kueue.x-k8s.io/local-queue-name: main
                kueue.x-k8s.io/podset: driver
            spec:
              containers:
              - command:
                - sleep
                - "10"
                image: busybox:1.37
                name: main
                resources:
                  limits:
                    cpu: 1
                    memory: 2Gi
              nodeSelector:
                pool: plain
              restartPolicy: Never
    - groupName: default
      name: workers
      replicas: 2
      template:
        spec:
          completions: 2
          parallelism: 2
          template:
            metadata:
              annotations:
                kueue.x-k8s.io/workload: jobset-simulate-22982
                sandbox.allot.dev/run-for: 10s
              labels:
                kueue.x-k8s.io/cluster-queue-name: main
                kueue.x-k8s.io/local-queue-name: main
                kueue.x-k8s.io/podset: workers
            spec:
              containers:
              - command:
                - sleep
                - "10"
                image: busybox:1.37
                name: main
                resources:
                  limits:
                    cpu: 2
                    memory: 8Gi
                    nvidia.com/gpu: 1
              nodeSelector:
                pool: plain
              restartPolicy: Never
    suspend: false
- apiVersion: kubeflow.org/v1
  kind: PyTorchJob
  metadata:
    creationTimestamp: "2026-12-26T12:25:05Z"
    generation: 2
    labels:
      kueue.x-k8s.io/queue-name: main
    name: pytorch
    namespace: team-a
    resourceVersion: "482"
    uid: f479b13b-155e-4d30-b68d-f13379d030d2
  spec:
    pytorchReplicaSpecs:
      Master:
        replicas: 1
        template:
          metadata:
            annotations:
              kueue.x-k8s.io/workload: pytorchjob-pytorch-498ec
              sandbox.allot.dev/run-for: 10s
            labels:
              kueue.x-k8s.io/cluster-queue-name: main
              kueue.x-k8s.io/local-queue-name: main
              kueue.x-k8s.io/podset: master
          spec:
            containers:
            - command:
              - sleep
              - "10"
              image: busybox:1.37
              name: pytorch
              resources:
                limits:
                  cpu: 2
                  memory: 8Gi
                  nvidia.com/gpu: 1
            nodeSelector:
              pool: plain
      Worker:
        replicas: 2
        template:
          metadata:
            annotations:
              kueue.x-k8s.io/workload: pytorchjob-pytorch-498ec
              sandbox.allot.dev/run-for: 10s
            labels:
              kueue.x-k8s.io/cluster-queue-name: main
              kueue.x-k8s.io/local-queue-name: main
              kueue.x-k8s.io/podset: worker
          spec:
            containers:
            - command:
              - sleep
              - "10"
              image: busybox:1.37
              name: pytorch
              resources:
                limits:
                  cpu: 2
                  memory: 8Gi
                  nvidia.com/gpu: 1
            nodeSelector:
              pool: plain
    runPolicy:
      suspend: false
- apiVersion: example.com/v1
  kind: Render
  metadata:
    creationTimestamp: "2026-12-26T12:25:05Z"
    generation: 2
    labels:
      kueue.x-k8s.io/queue-name: main
    name: film
    namespace: team-a
    resourceVersion: "495"
    uid: 44e88ec9-8404-4f3b-ab85-0d3c8883b825
  spec:
    frames: 3
    paused: false
    template:
      metadata:
        annotations:
          kueue.x-k8s.io/workload: render-film-da717
        labels:
          kueue.x-k8s.io/cluster-queue-name: main
          kueue.x-k8s.io/local-queue-name: main
          kueue.x-k8s.io/podset: main
      spec:
        containers:
        - image: none
          name: main
          resources:
            requests:
              cpu: 500m
        nodeSelector:
          pool: plain
- apiVersion: autoscaling.x-k8s.io/v1
  kind: ProvisioningRequest
  metadata:
    annotations:
      allot.dev/reservation: 1798287905/0
      allot.dev/spec-hash: 265fa050ee90197ca53fa4d1d6cec19f7e48e453
    creationTimestamp: "2026-12-26T12:25:05Z"
    generation: 1
    labels:
      kueue.x-k8s.io/managed: "true"
    name: job-provisioned-edeb0-nodes-1
    namespace: team-a
    ownerReferences:
    - apiVersion: kueue.x-k8s.io/v1beta2
      controller: true
      kind: Workload
      name: job-provisioned-edeb0
      uid: c6e79533-3d58-4150-a973-9052a0f74817
    resourceVersion: "451"
    uid: 018334cc-88b2-46c3-b281-0743cbe7916b
  spec:
    parameters: {}
    podSets:
    - count: 2
      podTemplateRef:
        name: ppt-job-provisioned-edeb0-nodes-1-main
    provisioningClassName: check-capacity.autoscaling.x-k8s.io
- apiVersion: v1
  kind: PodTemplate
  metadata:
    annotations:
      allot.dev/reservation: 1798287905/0
    creationTimestamp: "2026-12-26T12:25:05Z"
    generation: 1
    labels:
      kueue.x-k8s.io/managed: "true"
    name: ppt-job-provisioned-edeb0-nodes-1-main
    namespace: team-a
    ownerReferences:
    - apiVersion: kueue.x-k8s.io/v1beta2
      controller: true
      kind: Workload
      name: job-provisioned-edeb0
      uid: c6e79533-3d58-4150-a973-9052a0f74817
    resourceVersion: "450"
    uid: dd6c1831-abd3-43be-93f3-9ceff1945d4d
  template:
    metadata:
      labels:
        batch.kubernetes.io/job-name: provisioned
    spec:
      containers:
      - image: none
        imagePullPolicy: Always
        name: main
        resources:
          requests:
            cpu: "1"
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      nodeSelector:
        pool: plain
      restartPolicy: Never
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
kind: List
metadata:
  resourceVersion: ""
