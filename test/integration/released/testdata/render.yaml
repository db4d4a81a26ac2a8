# A kind of job that only a JobKind describes, and the manager's rights to it.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: renders.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Render, plural: renders}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: renders}
rules:
- {apiGroups: [example.com], resources: [renders, renders/finalizers], verbs: [get, list, watch, patch, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: renders}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: renders}
subjects: [{kind: ServiceAccount, namespace: allot-system, name: allot-controller-manager}]
