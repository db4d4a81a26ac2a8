# In namespaces labelled allot.dev/require-queue: "true", nothing runs except through a queue. See site/security.md.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: allot-require-queue
spec:
  matchConstraints:
    namespaceSelector:
      matchLabels: {allot.dev/require-queue: "true"}
    # The kinds that Allot queues. This list and the variable queuedKinds must have those of integrations.frameworks
    # that are held by a suspend field, and no other: a kind that is listed here and not queued runs free.
    resourceRules:
      - {apiGroups: [""], apiVersions: ["*"], resources: [pods], operations: [CREATE, UPDATE]}
      # BEGIN generated resource rules: "make generate" writes this from pkg/internal/object/framework.
      - {apiGroups: [batch], apiVersions: ["*"], resources: [jobs], operations: [CREATE, UPDATE]}
      - {apiGroups: [jobset.x-k8s.io], apiVersions: ["*"], resources: [jobsets], operations: [CREATE, UPDATE]}
      - {apiGroups: [kubeflow.org], apiVersions: ["*"], resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs], operations: [CREATE, UPDATE]}
      - {apiGroups: [trainer.kubeflow.org], apiVersions: ["*"], resources: [trainjobs], operations: [CREATE, UPDATE]}
      - {apiGroups: [ray.io], apiVersions: ["*"], resources: [rayclusters, rayjobs, rayservices], operations: [CREATE, UPDATE]}
      # END generated resource rules
  matchConditions:
    # The manager, the garbage collector and administrators.
    - name: not-an-edit-by-the-trusted
      expression: >-
        request.operation == 'CREATE' ||
        !authorizer.group('kueue.x-k8s.io').resource('workloads').subresource('status').namespace(request.namespace).check('update').allowed()
  variables:
    # BEGIN generated queued kinds: "make generate" writes this from pkg/internal/object/framework.
    - name: queuedKinds
      expression: >-
        {
          'batch': ['Job'],
          'jobset.x-k8s.io': ['JobSet'],
          'kubeflow.org': ['JAXJob', 'MPIJob', 'PaddleJob', 'PyTorchJob', 'TFJob', 'XGBoostJob'],
          'trainer.kubeflow.org': ['TrainJob'],
          'ray.io': ['RayCluster', 'RayJob', 'RayService']
        }
    # END generated queued kinds
    - name: isNew
      expression: request.operation == 'CREATE'
    - name: isPod
      expression: request.resource.resource == 'pods'
    # The jobs that control the object, before or after the request.
    - name: owners
      expression: >-
        (object.metadata.?ownerReferences.orValue([]) + (variables.isNew ? [] : oldObject.metadata.?ownerReferences.orValue([])))
        .filter(o, o.?controller.orValue(false) && o.kind in variables.queuedKinds[?o.apiVersion.split('/')[0]].orValue([]))
    - name: byTheirController
      expression: >-
        size(variables.owners) > 0 && variables.owners.all(o, ['update', 'patch'].exists(verb,
          authorizer.group(o.apiVersion.split('/')[0]).resource(o.kind.lowerAscii() + 's').subresource('status')
          .namespace(request.namespace).check(verb).allowed()))
  validations:
    # A pod that loses a label is replaced, and runs on. Ray's autoscaler edits its cluster's spec.
    - expression: >-
        size(variables.owners) == 0 ||
        !variables.isNew && object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
          oldObject.metadata.?labels.orValue({}).all(key, object.metadata.?labels[?key] == oldObject.metadata.?labels[?key]) &&
          (variables.isPod || request.resource.resource == 'rayclusters' || object.spec == oldObject.spec) ||
        variables.byTheirController
      message: only a job's controller may make what the job owns, or change its owners, labels or spec; edit the job instead
      reason: Forbidden
    - expression: >-
        !variables.isPod || !variables.isNew || size(variables.owners) > 0 ||
        object.metadata.?labels[?'kueue.x-k8s.io/managed'].orValue('') == 'true' &&
          object.spec.?schedulingGates.orValue([]).exists(gate, gate.name == 'kueue.x-k8s.io/admission')
      message: every pod in this namespace must be queued; give it, or what makes it, the label kueue.x-k8s.io/queue-name
      reason: Forbidden
    # A job that is older than the policy can still be cleaned up.
    - expression: >-
        variables.isPod || size(variables.owners) > 0 || object.metadata.?labels[?'kueue.x-k8s.io/queue-name'].orValue('') != '' ||
        !variables.isNew && object.spec == oldObject.spec && !oldObject.metadata.?labels[?'kueue.x-k8s.io/queue-name'].hasValue()
      message: every job in this namespace needs the label kueue.x-k8s.io/queue-name
      reason: Forbidden
    - expression: >-
        request.resource.resource != 'rayjobs' || has(object.spec.rayClusterSpec) || !has(object.spec.submitterPodTemplate)
      message: the submitter of a RayJob on an existing cluster is not charged; remove spec.submitterPodTemplate
      reason: Forbidden
    - expression: >-
        !has(namespaceObject.metadata.annotations) || !('allot.dev/priority-classes' in namespaceObject.metadata.annotations) ||
        object.metadata.?labels[?'kueue.x-k8s.io/priority-class'].orValue('') in
          namespaceObject.metadata.annotations['allot.dev/priority-classes'].split(',').map(name, name.trim()) +
          ['', variables.isNew ? '' : oldObject.metadata.?labels[?'kueue.x-k8s.io/priority-class'].orValue('')]
      messageExpression: "'the priority classes of this namespace are: ' + namespaceObject.metadata.annotations['allot.dev/priority-classes']"
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: allot-require-queue
spec:
  policyName: allot-require-queue
  validationActions: [Deny]
---
# A pod that ignores SIGTERM runs for its whole grace period. A preemptor waits that long, and a replacement does not.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: allot-limit-grace
spec:
  matchConstraints:
    namespaceSelector:
      matchLabels: {allot.dev/require-queue: "true"}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, DELETE]}
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/eviction], operations: [CREATE]}
  variables:
    - name: seconds
      expression: >-
        request.operation == 'DELETE' ? dyn(request.options).?gracePeriodSeconds.orValue(0) :
        object.kind == 'Eviction' ? object.?deleteOptions.?gracePeriodSeconds.orValue(0) :
        object.spec.?terminationGracePeriodSeconds.orValue(0)
  validations:
    # A deletion takes the pod's own period, and an older pod must still be deleted.
    - expression: >-
        variables.seconds <= 600 ||
        request.operation == 'DELETE' && variables.seconds <= oldObject.spec.?terminationGracePeriodSeconds.orValue(0)
      message: a pod's grace period may be at most 600 seconds in this namespace
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: allot-limit-grace
spec:
  policyName: allot-limit-grace
  validationActions: [Deny]
