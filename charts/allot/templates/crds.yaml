{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- /* Deleting a CRD deletes every object of its kind, so they outlive the release. */}}
{{- $_ := merge $crd.metadata (dict
  "annotations" (dict "helm.sh/resource-policy" "keep")
  "labels" (include "allot.labels" $ | fromYaml)) }}
{{- with dig "spec" "conversion" "webhook" false $crd }}
{{- $_ := set . "clientConfig" (include "allot.clientConfig" (list $ "/convert") | fromYaml) }}
{{- $_ := merge $crd.metadata.annotations (include "allot.trust" $ | fromYaml) }}
{{- end }}
---
{{ toYaml $crd }}
{{- end }}

{{- /*
Helm's "keep" protects the CRDs only from this release. The policy also protects them from "kubectl delete -k",
from pruning, and from the uninstall of the Kueue that they came from. Those could delete the policy too, but its
finalizer keeps it in force until "allot remove-finalizers".
*/}}
{{- define "allot.guardMetadata" -}}
{{ include "allot.clusterMetadata" (list . "keep-crds") }}
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
  finalizers: [allot.dev/keep-crds]
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "allot.guardMetadata" . }}
spec:
  matchConstraints:
    objectSelector:
      matchLabels:
        app.kubernetes.io/name: allot
    resourceRules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: [v1]
        resources: [customresourcedefinitions]
        operations: [DELETE]
  validations:
    - expression: "!(oldObject.spec.group in ['kueue.x-k8s.io', 'allot.dev'])"
      reason: Forbidden
      message: >-
        this would delete every object of the kind, so Allot's CRDs are kept;
        to delete them on purpose, uninstall Allot and run "allot remove-finalizers" first
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "allot.guardMetadata" . }}
spec:
  policyName: {{ include "allot.prefix" . }}-keep-crds
  validationActions: [Deny]

{{- range $name, $spec := .Values.jobKinds }}
---
apiVersion: allot.dev/v1alpha1
kind: JobKind
metadata:
  name: {{ quote $name }}
  labels:
    {{- include "allot.labels" $ | nindent 4 }}
  {{- /* Helm cannot create a CRD and its objects in one step. The next upgrade adopts what this hook makes. */}}
  {{- if not ($.Capabilities.APIVersions.Has "allot.dev/v1alpha1/JobKind") }}
    app.kubernetes.io/managed-by: Helm
  annotations:
    helm.sh/hook: post-install,post-upgrade
    meta.helm.sh/release-name: {{ quote $.Release.Name }}
    meta.helm.sh/release-namespace: {{ quote $.Release.Namespace }}
  {{- end }}
spec:
  {{- toYaml $spec | nindent 2 }}
{{- end }}
