# kwok falls back to its default for a time that it cannot read. Refuse the pod instead.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: sandbox-pod-times
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  validations:
  - expression: >-
      ['sandbox.allot.dev/run-for', 'sandbox.allot.dev/stop-after'].all(key,
      object.metadata.?annotations[?key].orValue('0s').matches('^(forever|([0-9]+([.][0-9]+)?(ms|s|m|h))+)$'))
    message: sandbox.allot.dev/run-for and sandbox.allot.dev/stop-after take a time with a unit, such as 30s, or the word forever
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: sandbox-pod-times
spec:
  policyName: sandbox-pod-times
  validationActions: [Deny]
