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
