# The life of a simulated pod, as kwok stages. They follow a kubelet: a deleted
# pod reaches a final phase before it is removed, and its finalizers are left alone.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: start
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
    - {key: .status.phase, operator: In, values: [Pending]}
  next:
    statusTemplate: |
      {{ $now := Now | Quote }}
      phase: Running
      startTime: {{ $now }}
      podIP: {{ PodIPWith .spec.nodeName false .metadata.uid .metadata.name .metadata.namespace | Quote }}
      conditions:
      - {type: Initialized, status: "True", lastTransitionTime: {{ $now }} }
      - {type: ContainersReady, status: "True", lastTransitionTime: {{ $now }} }
      - {type: Ready, status: "True", lastTransitionTime: {{ $now }} }
      initContainerStatuses:
      {{ range .spec.initContainers }}
      - name: {{ .name | Quote }}
        image: {{ .image | Quote }}
        ready: true
        {{ if eq (or .restartPolicy "") "Always" }}
        started: true
        state: {running: {startedAt: {{ $now }} }}
        {{ else }}
        state: {terminated: {exitCode: 0, reason: Completed, startedAt: {{ $now }}, finishedAt: {{ $now }} }}
        {{ end }}
      {{ end }}
      containerStatuses:
      {{ range .spec.containers }}
      - name: {{ .name | Quote }}
        image: {{ .image | Quote }}
        ready: true
        started: true
        state: {running: {startedAt: {{ $now }} }}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: succeed
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
    - {key: .status.phase, operator: In, values: [Running]}
    # Ray's nodes are servers, and a submitter is ended by the simulated Ray.
    - key: >-
        .metadata.annotations["sandbox.allot.dev/run-for"] //
        if (.metadata.labels["ray.io/node-type"] | . == "head" or . == "worker") or any(.spec.containers[0].env[]?; .name == "RAY_JOB_SUBMISSION_ID")
        then "forever" else .spec.restartPolicy end
      operator: NotIn
      values: [forever, Always]
  delay:
    durationMilliseconds: 5000
    durationFrom:
      expressionFrom: '.metadata.annotations["sandbox.allot.dev/run-for"]'
  next:
    statusTemplate: |
      {{ $now := Now | Quote }}
      phase: Succeeded
      conditions:
      - {type: ContainersReady, status: "False", reason: PodCompleted, lastTransitionTime: {{ $now }} }
      - {type: Ready, status: "False", reason: PodCompleted, lastTransitionTime: {{ $now }} }
      containerStatuses:
      {{ range .spec.containers }}
      - name: {{ .name | Quote }}
        image: {{ .image | Quote }}
        started: false
        state: {terminated: {exitCode: 0, reason: Completed, startedAt: {{ $.status.startTime | Quote }}, finishedAt: {{ $now }} }}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: stop
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: Exists}
    - {key: .status.phase, operator: In, values: [Pending, Running]}
  # A pod that never stops still needs this stage, to displace a pending "succeed".
  delay:
    durationFrom:
      expressionFrom: '.metadata.annotations["sandbox.allot.dev/stop-after"] | if . == "forever" then "87600h" else . end'
  next:
    statusTemplate: |
      {{ $now := Now | Quote }}
      phase: Failed
      conditions:
      - {type: ContainersReady, status: "False", reason: PodFailed, lastTransitionTime: {{ $now }} }
      - {type: Ready, status: "False", reason: PodFailed, lastTransitionTime: {{ $now }} }
      containerStatuses:
      {{ range .spec.containers }}
      - name: {{ .name | Quote }}
        image: {{ .image | Quote }}
        started: false
        state: {terminated: {exitCode: 143, reason: Error, finishedAt: {{ $now }} }}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: remove
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: Exists}
    - {key: .status.phase, operator: In, values: [Succeeded, Failed]}
    - {key: '.metadata.deletionGracePeriodSeconds | tostring', operator: NotIn, values: ["0"]}
  next:
    delete: true
---
# The API server removes a pod in two steps, and may be stopped between them. A kubelet then asks again.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: remove-again
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .status.phase, operator: In, values: [Succeeded, Failed]}
    - {key: '.metadata.deletionGracePeriodSeconds | tostring', operator: In, values: ["0"]}
    - {key: '.metadata.finalizers | length | tostring', operator: In, values: ["0"]}
  delay:
    durationMilliseconds: 5000
  next:
    delete: true
---
# A node that says nothing about itself becomes ready. kwok runs no pods unless it has a node stage.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: join
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
    - {key: .status.conditions, operator: DoesNotExist}
  next:
    statusTemplate: |
      conditions:
      - {type: Ready, status: "True", reason: Simulated, lastTransitionTime: {{ Now | Quote }} }
