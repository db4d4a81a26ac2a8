{{- /* One webhook. Takes the root, "mutate" or "validate", a kind and an optional suffix for its name. */}}
{{- define "allot.webhook" -}}
{{- $validates := eq .verb "validate" -}}
{{- $updates := or $validates .kind.mutatesUpdates -}}
- name: {{ substr 0 1 .verb }}{{ .kind.kind }}{{ .suffix }}.kb.io
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  clientConfig:
    {{- $path := printf "/%s-%s-%s-%s" .verb (replace "." "-" .kind.group) .kind.version .kind.kind }}
    {{- include "allot.clientConfig" (list .root $path) | nindent 4 }}
  rules:
    - apiGroups: [{{ quote .kind.group }}]
      apiVersions: [{{ prepend (.kind.also | default list) .kind.version | join ", " }}]
      operations: [CREATE{{ if $updates }}, UPDATE{{ end }}]
      resources: [{{ .kind.resource }}{{ if and $validates .kind.status }}, {{ .kind.resource }}/status{{ end }}{{ if and $validates .kind.resize }}, {{ .kind.resource }}/resize{{ end }}]
  matchConditions:
    - name: not-the-manager
      expression: request.userInfo.username != 'system:serviceaccount:{{ .root.Release.Namespace }}:{{ include "allot.prefix" .root }}-controller-manager'
    {{- if and $updates (not .kind.selectedBy) }}
    - name: not-finishing-a-deletion
      expression: >-
        request.operation != 'UPDATE' || !has(oldObject.metadata.deletionTimestamp) ||
        request.?subResource.orValue('') != '' || object.?spec != oldObject.?spec
    {{- end }}
    {{- with .kind.selectedBy }}
    - name: managed
      expression: >-
        {{- include . $ | trim | nindent 8 }}
    {{- end }}
{{- end }}

{{- /*
A job kind's webhooks, which see only managed jobs. Where there are two, they
split namespaces between them, not jobs: an objectSelector matches an update by
its old labels or its new ones, so adding the queue label would call both.
*/}}
{{- define "allot.jobWebhooks" -}}
{{- $config := .root.Values.config }}
{{- $managed := $config.managedJobsNamespaceSelector | default dict }}
{{- $system := dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" (list "kube-system" .root.Release.Namespace | uniq) }}
{{- $expressions := prepend ($managed.matchExpressions | default list) $system }}
{{- $scopes := list (dict "suffix" "") }}
{{- if not $config.manageJobsWithoutQueueName }}
{{- $scopes = list (dict "suffix" "" "operator" "NotIn" "labelled" true) (dict "suffix" "-namespace" "operator" "In") }}
{{- end }}
{{- range $scopes }}
{{ include "allot.webhook" (merge (pick . "suffix" "labelled") $) }}
  namespaceSelector:
    {{- with $managed.matchLabels }}
    matchLabels:
      {{- toYaml . | nindent 6 }}
    {{- end }}
    matchExpressions:
      {{- toYaml $expressions | nindent 6 }}
      {{- with .operator }}
      - key: allot.dev/manage-all-jobs
        operator: {{ . }}
        values: ["true"]
      {{- end }}
  {{- if and .labelled (not $.kind.selectedBy) }}
  objectSelector:
    matchExpressions:
      - key: kueue.x-k8s.io/queue-name
        operator: Exists
  {{- end }}
{{- end }}
{{- end }}

{{- $kinds := dict
  "mutate" (list "clusterqueue" "resourceflavor")
  "validate" (list "clusterqueue" "cohort" "resourceflavor" "workload") }}
{{- range $verb, $adjective := dict "mutate" "mutating" "validate" "validating" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ title $adjective }}WebhookConfiguration
{{ include "allot.clusterMetadata" (list $ (print $adjective "-webhook-configuration")) }}
  {{- with include "allot.trust" $ }}
  annotations:
    {{ . }}
  {{- end }}
webhooks:
  {{- range get $kinds $verb }}
  {{- $kind := dict "group" "kueue.x-k8s.io" "version" "v1beta2" "kind" . "resource" (print . "s") "status" (eq . "workload") }}
  {{- include "allot.webhook" (dict "root" $ "verb" $verb "kind" $kind "suffix" "") | nindent 2 }}
  {{- end }}
  {{- range include "allot.jobKinds" $ | fromYamlArray }}
  {{- if not .podBased }}
  {{- include "allot.jobWebhooks" (dict "root" $ "verb" $verb "kind" .) | trim | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- $gated := include "allot.podKinds" $ | fromYamlArray }}
  {{- if and (not $gated) (eq $verb "validate") }}
  {{- /* The pods of other jobs are still kept from leaving their admission. */}}
  {{- $gated = list (include "allot.podKind" $ | fromYaml) }}
  {{- end }}
  {{- range $gated }}
  {{- include "allot.jobWebhooks" (dict "root" $ "verb" $verb "kind" .) | trim | nindent 2 }}
  {{- end }}
{{- end }}
