{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- /* Deleting a CRD deletes every object of its kind, so they outlive the release. */}}
{{- $_ := merge $crd.metadata (dict
  "annotations" (dict "helm.sh/resource-policy" "keep")
  "labels" (include "allot.labels" $ | fromYaml)) }}
{{- with dig "spec" "conversion" "webhook" false $crd }}
{{- $_ := set . "clientConfig" (include "allot.clientConfig" (list $ "/convert") | fromYaml) }}
{{- end }}
---
{{ toYaml $crd }}
{{- end }}
