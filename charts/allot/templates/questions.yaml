# The right to ask. What an answer shows goes by the caller's other rights.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "allot.clusterMetadata" (list . "question-role") }}
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.kueue.x-k8s.io/batch-user: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [allot.dev]
    resources: [questions, clusterquestions]
    verbs: [create]
---
# A question holds a seat in the API server until it is answered. These seats are for questions alone, so that no
# number of askers takes one from another request.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
{{ include "allot.clusterMetadata" (list . "questions") }}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 5
    lendablePercent: 0
    borrowingLimitPercent: 0
    limitResponse:
      type: Queue
      queuing:
        queues: 64
        handSize: 4
        queueLengthLimit: 25
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
{{ include "allot.clusterMetadata" (list . "questions") }}
spec:
  # Before Kubernetes' own schemas for users and ServiceAccounts.
  matchingPrecedence: 700
  priorityLevelConfiguration:
    name: {{ include "allot.prefix" . }}-questions
  distinguisherMethod:
    type: ByUser
  rules:
    - subjects:
        - kind: Group
          group:
            name: system:authenticated
      resourceRules:
        - apiGroups: [allot.dev]
          resources: [questions, clusterquestions]
          verbs: [create]
          clusterScope: true
          namespaces: ["*"]
---
# The manager refuses to have a Question stored. This does so while it is away.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "allot.clusterMetadata" (list . "questions") }}
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [allot.dev]
        apiVersions: ["*"]
        resources: [questions, clusterquestions]
        operations: [CREATE]
  validations:
    - expression: request.dryRun
      message: a question is never stored; create it with --dry-run=server
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "allot.clusterMetadata" (list . "questions") }}
spec:
  policyName: {{ include "allot.prefix" . }}-questions
  validationActions: [Deny]
