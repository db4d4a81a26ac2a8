apiVersion: allot.dev/v1alpha1
kind: JobKindList
items:
  - apiVersion: allot.dev/v1alpha1
    kind: JobKind
    metadata:
      name: pytorchjobs.kubeflow.org
    spec:
      version: v1
      hold: &hold {path: spec.runPolicy.suspend}
      podSets:
        - forEach: spec.pytorchReplicaSpecs
          roles: [Master, Worker]
          <<: &role
            template: template
            count: item.?replicas.orValue(1)
            ranks: &ranks {label: training.kubeflow.org/replica-index}
            # The condition Running needs only one pod of the leading role.
            readyCount: &readyCount >-
              object.status.replicaStatuses.filter(role, role.lowerAscii() == name).map(role, object.status.replicaStatuses[role])
              .map(s, s.?active.orValue(0) + s.?succeeded.orValue(0) + s.?failed.orValue(0))[0]
      additions:
        - when: name == 'worker' && object.spec.pytorchReplicaSpecs.exists(role, role.lowerAscii() == 'master')
          initContainer: "{'name': 'init-pytorch', 'resources': {'requests': {'cpu': '50m', 'memory': '10Mi'}}}"
          unlisted: true
      priorityClass: &priorityClass object.spec.runPolicy.schedulingPolicy.priorityClass
      deadline: &deadline spec.runPolicy.activeDeadlineSeconds
      progress: &progress
        active: object.status.replicaStatuses.exists(role, object.status.replicaStatuses[role].?active.orValue(0) > 0)
        ready: "'Running' in conditions"
        succeeded: "'Succeeded' in conditions"
        failed: "'Failed' in conditions"
        message: conditions[?'Succeeded'].or(conditions[?'Failed']).value().message
      dispatch: &dispatch
        managedBy: spec.runPolicy.managedBy
        operator: kubeflow.org/training-operator
        timeToLive: spec.runPolicy.ttlSecondsAfterFinished
      refusals:
        - when: object.spec.?elasticPolicy.?metrics.hasValue()
          field: spec.elasticPolicy.metrics
          message: an autoscaler would change the number of workers, and each change restarts a queued job; remove the metrics

  - apiVersion: allot.dev/v1alpha1
    kind: JobKind
    metadata:
      name: tfjobs.kubeflow.org
    spec:
      version: v1
      hold: *hold
      podSets:
        - {forEach: spec.tfReplicaSpecs, roles: [Chief, Master, PS, Worker, Evaluator], <<: *role}
      priorityClass: *priorityClass
      deadline: *deadline
      progress: *progress
      dispatch: *dispatch

  - apiVersion: allot.dev/v1alpha1
    kind: JobKind
    metadata:
      name: xgboostjobs.kubeflow.org
    spec:
      version: v1
      hold: *hold
      podSets:
        - {forEach: spec.xgbReplicaSpecs, roles: [Master, Worker], <<: *role}
      priorityClass: *priorityClass
      deadline: *deadline
      progress: *progress
      dispatch: *dispatch

  - apiVersion: allot.dev/v1alpha1
    kind: JobKind
    metadata:
      name: paddlejobs.kubeflow.org
    spec:
      version: v1
      hold: *hold
      podSets:
        - {forEach: spec.paddleReplicaSpecs, roles: [Master, Worker], <<: *role}
      priorityClass: *priorityClass
      deadline: *deadline
      progress: *progress
      dispatch: *dispatch

  - apiVersion: allot.dev/v1alpha1
    kind: JobKind
    metadata:
      name: jaxjobs.kubeflow.org
    spec:
      version: v1
      hold: *hold
      podSets:
        - {forEach: spec.jaxReplicaSpecs, roles: [Worker], <<: *role}
      priorityClass: *priorityClass
      deadline: *deadline
      progress: *progress
      # Its controller alone ignores managedBy, and would run the job here too. So a JAXJob stays held on the manager.
      dispatch:
        timeToLive: spec.runPolicy.ttlSecondsAfterFinished
        remove: [spec.runPolicy.managedBy]

  # Neither operator has a webhook for MPIJob, and an invalid one neither starts nor fails.
  - apiVersion: allot.dev/v1alpha1
    kind: JobKind
    metadata:
      name: mpijobs.kubeflow.org
    spec:
      version: v1
      hold: *hold
      podSets:
        - <<: &mpiRole
            forEach: spec.mpiReplicaSpecs
            roles: [Launcher, Worker]
            template: template
            count: "item.?replicas.orValue(name == 'launcher' ? 1 : 0)"
            listedCount: item.?replicas.orValue(1)
            ranks: *ranks
          readyCount: *readyCount
          refusals:
            - &oneLauncher
              when: name == 'launcher' && item.?replicas.orValue(1) != 1
              field: replicas
              message: must be 1
            - when: item.template.spec.containers.exists(c, c.?image.orValue('') == '')
              field: template.spec.containers
              message: every container needs an image
      additions:
        - when: name == 'launcher'
          initContainer: >-
            {'name': 'kubectl-delivery', 'resources': {'requests': {'cpu': '100m', 'memory': '512Mi', 'ephemeral-storage': '5Gi'}}}
          unlisted: true
      priorityClass: *priorityClass
      deadline: *deadline
      progress: *progress
      dispatch: *dispatch
      refusals:
        - &exactRoles
          when: "!has(object.spec.mpiReplicaSpecs.Launcher) || object.spec.mpiReplicaSpecs.exists(role, !(role in ['Launcher', 'Worker']))"
          field: spec.mpiReplicaSpecs
          message: needs the role Launcher, and may have the role Worker, spelled just so

  - apiVersion: allot.dev/v1alpha1
    kind: JobKind
    metadata:
      name: mpijobs.kubeflow.org
    spec:
      version: v2beta1
      hold: *hold
      podSets:
        - <<: *mpiRole
          refusals:
            - *oneLauncher
            - when: name == 'worker' && item.?replicas.orValue(0) < 1
              field: replicas
              message: must be at least 1; for no workers, remove the role
      priorityClass: *priorityClass
      deadline: *deadline
      progress: *progress
      dispatch:
        managedBy: spec.runPolicy.managedBy
        operator: kubeflow.org/mpi-operator
        timeToLive: spec.runPolicy.ttlSecondsAfterFinished
      refusals:
        - *exactRoles
        - when: >-
            !(object.metadata.name + '-worker-' + string(math.greatest(object.spec.mpiReplicaSpecs.?Worker.?replicas.orValue(1), 1) - 1))
            .matches('^[a-z][-a-z0-9]{0,62}$')
          field: metadata.name
          message: with "-worker-" and the last index, it must have at most 63 lower-case letters, digits and '-', and start with a letter
