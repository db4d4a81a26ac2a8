{{- /* The manager registers the APIServices itself, so that they expire when it stops answering. */}}
{{- if include "allot.visibilityPort" . }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "allot.clusterMetadata" (list . "visibility-role") }}
rules:
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  # Where OwnerReferencesPermissionEnforcement is on, changing an object's owner takes the right to delete it.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1beta1.visibility.kueue.x-k8s.io, v1beta2.visibility.kueue.x-k8s.io]
    verbs: [create, patch, delete]
  - apiGroups: [networking.k8s.io]
    resources: [ipaddresses]
    verbs: [get]
---
{{ include "allot.binding" (dict "root" . "kind" "ClusterRole" "name" "visibility-role") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "allot.metadata" (list . "visibility-timer-role") }}
rules:
  - apiGroups: [batch]
    resources: [jobs]
    resourceNames: [allot-visibility-timer]
    verbs: [get, create, patch]
  - apiGroups: [""]
    resources: [services]
    resourceNames: [allot-visibility-timer]
    verbs: [create, patch, delete]
---
{{ include "allot.binding" (dict "root" . "kind" "Role" "name" "visibility-timer-role" "namespace" .Release.Namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "allot.clusterMetadata" (list . "visibility-trust-role") }}
  namespace: kube-system
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [extension-apiserver-authentication]
    verbs: [get, list, watch]
---
{{ include "allot.binding" (dict "root" . "kind" "Role" "name" "visibility-trust-role" "namespace" "kube-system") }}
{{- end }}
