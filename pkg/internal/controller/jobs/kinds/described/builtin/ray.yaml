apiVersion: allot.dev/v1alpha1
kind: JobKindList
items:
  - apiVersion: allot.dev/v1alpha1
    kind: JobKind
    metadata:
      name: rayclusters.ray.io
    spec:
      version: v1
      hold: {path: spec.suspend}
      elastic: true
      podSets:
        - name: "'head'"
          template: spec.headGroupSpec.template
        - forEach: spec.workerGroupSpecs
          name: item.groupName
          template: template
          count: >-
            item.?suspend.orValue(false) ? 0 :
            math.least(math.greatest(item.?replicas.orValue(0), item.?minReplicas.orValue(0)), item.?maxReplicas.orValue(2147483647))
            * math.greatest(item.?numOfHosts.orValue(1), 1)
          listedCount: item.?replicas.orValue(0) * math.greatest(item.?numOfHosts.orValue(1), 1)
          size: [replicas, minReplicas, maxReplicas, numOfHosts, suspend]
          refusals:
            - when: item.?minReplicas.orValue(0) < 0 || item.?minReplicas.orValue(0) > item.?maxReplicas.orValue(2147483647)
              field: minReplicas
              message: must be from 0 to maxReplicas
      additions:
        - when: name == 'head' && object.spec.?enableInTreeAutoscaling.orValue(false)
          container: >-
            {'name': 'autoscaler', 'resources': object.spec.?autoscalerOptions.?resources.orValue(
              {'requests': {'cpu': '500m', 'memory': '512Mi'}, 'limits': {'cpu': '500m', 'memory': '512Mi'}})}
        # The Job that cleans Redis up takes the head's place once the cluster is deleted.
        - when: >-
            name == 'head' && (has(object.spec.gcsFaultToleranceOptions) ||
            object.metadata.?annotations[?'ray.io/ft-enabled'].orValue('').lowerAscii() == 'true')
          minRequests: {cpu: 200m, memory: 256Mi}
        - when: name != 'head'
          initContainer: "{'name': 'wait-gcs-ready', 'resources': {'requests': {'cpu': '200m', 'memory': '256Mi'}}}"
          unlisted: true
        - when: object.spec.?historyServerOptions.?collectorOptions.hasValue()
          container: >-
            {'name': 'collector', 'resources': object.spec.historyServerOptions.collectorOptions.?resources.orValue(
              {'requests': {'cpu': '50m', 'memory': '64Mi'}})}
          unlisted: true
      progress:
        # The state is "suspended" only at zero pods, and is empty while a cluster starts.
        active: size(object.status) > 0 && object.status.?state.orValue('') != 'suspended' || 'RayClusterSuspending' in conditions
        # The state stays "ready" when pods are lost. KubeRay 1.1 has no count of ready workers, and no
        # transition times. The new workers of an elastic cluster may wait for quota for any length of time.
        ready: >-
          cel.bind(s, object.status, s.state == 'ready' &&
            !s.?conditions.orValue([]).exists(c, c.type == 'HeadPodReady' && c.status == 'False') &&
            (object.metadata.?annotations[?'kueue.x-k8s.io/elastic-job'].orValue('') == 'true' ||
             (has(s.stateTransitionTimes) ? s.?readyWorkerReplicas : s.?availableWorkerReplicas).orValue(0) >= s.?desiredWorkerReplicas.orValue(0)))
      dispatch:
        managedBy: spec.managedBy
        operator: ray.io/kuberay-operator
        refusals:
          - when: object.spec.?enableInTreeAutoscaling.orValue(false)
            field: spec.enableInTreeAutoscaling
            message: on a worker cluster the autoscaler would change the number of pods unseen; turn it off, or name another queue
      refusals:
        - when: >-
            object.spec.?enableInTreeAutoscaling.orValue(false) &&
            object.metadata.?annotations[?'kueue.x-k8s.io/elastic-job'].orValue('') != 'true'
          field: spec.enableInTreeAutoscaling
          message: 'the autoscaler changes the number of pods; add the annotation kueue.x-k8s.io/elastic-job: "true", or turn it off'
        - when: "!object.metadata.name.matches('^[a-z]([-a-z0-9]{0,51}[a-z0-9])?$')"
          field: metadata.name
          message: KubeRay needs a name of at most 53 lower-case letters, digits and '-', which starts with a letter

  - apiVersion: allot.dev/v1alpha1
    kind: JobKind
    metadata:
      name: rayjobs.ray.io
    spec:
      version: v1
      hold:
        path: spec.suspend
        # KubeRay does not look at suspend while an interactive job waits for its user.
        prompt:
          when: object.status.jobDeploymentStatus == 'Waiting'
          path: status.jobDeploymentStatus
          value: Suspending
      elastic: true
      exempt: size(object.spec.?clusterSelector.orValue({})) > 0 && !has(object.spec.rayClusterSpec)
      deadline: spec.activeDeadlineSeconds
      embed:
        kind: rayclusters.ray.io
        path: spec.rayClusterSpec
        live: >-
          object.spec.rayClusterSpec.enableInTreeAutoscaling &&
          object.metadata.annotations['kueue.x-k8s.io/elastic-job'] == 'true' ? object.status.rayClusterName : ''
      podSets:
        - when: object.spec.?submissionMode.orValue('') in ['', 'K8sJobMode']
          name: "'submitter'"
          template: spec.submitterPodTemplate
          defaultTemplate: >-
            {'spec': {'restartPolicy': 'Never', 'containers': [{
              'name': 'ray-job-submitter',
              ?'image': object.spec.?rayClusterSpec.?headGroupSpec.?template.?spec.?containers[?0].?image,
              'resources': {'requests': {'cpu': '500m', 'memory': '200Mi'}, 'limits': {'cpu': '1', 'memory': '1Gi'}}}]}}
      additions:
        - when: name == 'head' && object.spec.?submissionMode.orValue('') == 'SidecarMode'
          container: >-
            {'name': 'ray-job-submitter',
             ?'image': object.spec.rayClusterSpec.headGroupSpec.template.spec.containers[0].?image,
             'resources': {'requests': {'cpu': '500m', 'memory': '200Mi'}, 'limits': {'cpu': '1', 'memory': '1Gi'}}}
      progress:
        # In Waiting the cluster's pods all exist, and keep the quota by themselves.
        active: "!(object.status.jobDeploymentStatus in ['', 'Waiting', 'Suspended', 'Complete', 'Failed', 'ValidationFailed'])"
        # KubeRay enters Waiting once the cluster is ready, and leaves its copy of the cluster's status as it was.
        ready: object.status.jobDeploymentStatus == 'Waiting' || object.status.rayClusterStatus.state == 'ready'
        succeeded: object.status.jobDeploymentStatus in ['Complete', 'Failed'] && object.status.jobStatus == 'SUCCEEDED'
        failed: object.status.jobDeploymentStatus in ['Complete', 'Failed', 'ValidationFailed']
        message: object.status.message
      dispatch:
        managedBy: spec.managedBy
        operator: ray.io/kuberay-operator
        # It can have KubeRay delete the job itself.
        remove: [spec.deletionStrategy]
      refusals:
        - when: "!object.spec.?shutdownAfterJobFinishes.orValue(false)"
          field: spec.shutdownAfterJobFinishes
          message: must be true, or KubeRay will neither suspend the job nor remove its cluster
        - when: size(object.spec.?clusterSelector.orValue({})) > 0 && has(object.spec.rayClusterSpec)
          field: spec.clusterSelector
          message: a job either uses an existing cluster or has its own; remove this or spec.rayClusterSpec
        - when: object.spec.?rayClusterSpec.?workerGroupSpecs.orValue([]).exists(g, g.?groupName.orValue('').lowerAscii() == 'submitter')
          field: spec.rayClusterSpec.workerGroupSpecs
          message: the name "submitter" is that of the pod which submits the job; rename the group
        - when: object.spec.?submissionMode.orValue('') == 'SidecarMode' && has(object.spec.submitterPodTemplate)
          field: spec.submitterPodTemplate
          message: KubeRay does not accept this in SidecarMode; remove it, or use K8sJobMode
        - when: "!object.metadata.name.matches('^[a-z]([-a-z0-9]{0,45}[a-z0-9])?$')"
          field: metadata.name
          message: KubeRay needs a name of at most 47 lower-case letters, digits and '-', which starts with a letter
