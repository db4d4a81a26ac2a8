{{- define "allot.webhookName" -}}
{{ substr 0 1 .verb }}{{ .kind.kind }}{{ .suffix }}.kb.io
{{- end }}

{{- /* Takes our selector and the cluster's, if any. Gives the cluster's if it has all of ours, and else ours. */}}
{{- define "allot.keepAdditions" -}}
{{- $live := last . }}
{{- range (first .).matchExpressions }}
{{- if not (and $live (has (. | toJson | fromJson) ($live.matchExpressions | default list))) }}
{{- $live = "" }}
{{- end }}
{{- end }}
{{- $live | default (first .) | toYaml }}
{{- end }}

{{- /* The rest of a QueuePolicy is checked by its schema, and so can be written while the manager is away. */}}
{{- define "allot.policyHasUsers" -}}
has(object.spec) && has(object.spec.users)
{{- end }}

{{- /* One webhook. Takes the root, "mutate" or "validate", a kind and an optional suffix for its name. */}}
{{- define "allot.webhook" -}}
{{- $validates := eq .verb "validate" -}}
{{- $updates := or $validates .kind.mutatesUpdates -}}
- name: {{ include "allot.webhookName" . }}
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  {{- if and .reinvoked (not $validates) }}
  reinvocationPolicy: IfNeeded
  {{- end }}
  clientConfig:
    {{- $path := .kind.path | default (printf "/%s-%s-%s-%s" .verb (replace "." "-" (.kind.group | default "")) .kind.version .kind.kind) }}
    {{- include "allot.clientConfig" (list .root $path) | nindent 4 }}
  rules:
    {{- range $group, $resources := .kind.statusOf }}
    - apiGroups: [{{ quote $group }}]
      apiVersions: [v1]
      operations: [UPDATE]
      resources: [{{ join ", " $resources }}]
    {{- else }}
    - apiGroups: [{{ quote .kind.group }}]
      apiVersions: [{{ prepend (.kind.also | default list) .kind.version | join ", " }}]
      operations: [CREATE{{ if $updates }}, UPDATE{{ end }}]
      resources: [{{ .kind.resource }}{{ if and $validates .kind.status }}, {{ .kind.resource }}/status{{ end }}{{ if and $validates .kind.resize }}, {{ .kind.resource }}/resize{{ end }}]
    {{- end }}
  matchConditions:
    - name: not-the-manager
      expression: request.userInfo.username != 'system:serviceaccount:{{ .root.Release.Namespace }}:{{ include "allot.prefix" .root }}-controller-manager'
    {{- if .kind.statusOf }}
    - name: changes-the-user
      expression: >-
        {{- include "allot.changesUser" . | trim | nindent 8 }}
    {{- else if and $updates (not .kind.selectedBy) }}
    - name: not-finishing-a-deletion
      expression: >-
        request.operation != 'UPDATE' || !has(oldObject.metadata.deletionTimestamp) ||
        request.?subResource.orValue('') != '' || object.?spec != oldObject.?spec ||
        {{- include "allot.changesUser" . | trim | nindent 8 }}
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

Server-side apply treats a namespaceSelector as one value, and some platforms,
such as AKS, add an expression to every webhook's. Helm would then refuse to
upgrade. So a selector that another has added to is rendered as it is in the
cluster, and one that the values change goes into a webhook of another name.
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
{{- $variant := "" }}
{{- if or $managed $config.manageJobsWithoutQueueName }}
{{- $variant = list $managed (not $config.manageJobsWithoutQueueName) | toJson | sha256sum | trunc 6 | print "-" }}
{{- end }}
{{- range $scopes }}
{{- $selector := dict "matchExpressions" $expressions }}
{{- with .operator }}
{{- $_ := set $selector "matchExpressions" (append $expressions (dict "key" "allot.dev/manage-all-jobs" "operator" . "values" (list "true"))) }}
{{- end }}
{{- with $managed.matchLabels }}
{{- $_ := set $selector "matchLabels" . }}
{{- end }}
{{- $hook := merge (dict "suffix" (print .suffix $variant) "reinvoked" true) (pick . "labelled") (omit $ "amended") }}
{{ include "allot.webhook" $hook }}
  namespaceSelector:
    {{- $live := get $.amended (include "allot.webhookName" $hook) }}
    {{- include "allot.keepAdditions" (list $selector $live) | nindent 4 }}
  {{- if and .labelled (not $.kind.selectedBy) }}
  objectSelector:
    matchExpressions:
      - key: kueue.x-k8s.io/queue-name
        operator: Exists
  {{- end }}
{{- end }}
{{- end }}

{{- $kinds := dict
  "mutate" (list "clusterqueue" "cohort" "resourceflavor" "workload")
  "validate" (list "clusterqueue" "cohort" "resourceflavor" "workload") }}
{{- range $verb, $adjective := dict "mutate" "mutating" "validate" "validating" }}
{{- $configurationKind := print (title $adjective) "WebhookConfiguration" }}
{{- $name := print (include "allot.prefix" $) "-" $adjective "-webhook-configuration" }}
{{- $live := lookup "admissionregistration.k8s.io/v1" $configurationKind "" $name }}
{{- /* The selectors in the cluster by their webhook's name, if another than Helm has written any. */}}
{{- $amended := dict }}
{{- range dig "metadata" "managedFields" list $live }}
{{- if and (ne .manager "helm") (contains "f:namespaceSelector" (toJson .fieldsV1)) }}
{{- range $live.webhooks }}
{{- $_ := set $amended .name .namespaceSelector }}
{{- end }}
{{- end }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $configurationKind }}
{{ include "allot.clusterMetadata" (list $ (print $adjective "-webhook-configuration")) }}
  {{- with merge (include "allot.trust" $ | fromYaml) ($.Values.webhookAnnotations | default dict) }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
webhooks:
  {{- range get $kinds $verb }}
  {{- $kind := dict "group" "kueue.x-k8s.io" "version" "v1beta2" "kind" . "resource" (print . "s") "status" (eq . "workload") "mutatesUpdates" (ne . "resourceflavor") }}
  {{- include "allot.webhook" (dict "root" $ "verb" $verb "kind" $kind "suffix" "") | nindent 2 }}
  {{- end }}
  {{- $policy := dict "group" "allot.dev" "version" "v1alpha1" "kind" "queuepolicy" "resource" "queuepolicies" "mutatesUpdates" true "selectedBy" "allot.policyHasUsers" }}
  {{- include "allot.webhook" (dict "root" $ "verb" $verb "kind" $policy "suffix" "") | nindent 2 }}
  {{- range include "allot.jobKinds" $ | fromYamlArray }}
  {{- if not .podBased }}
  {{- include "allot.jobWebhooks" (dict "root" $ "verb" $verb "kind" . "amended" $amended) | trim | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- if eq $verb "mutate" }}
  {{- include "allot.ownWritesWebhook" $ | trim | nindent 2 }}
  {{- include "allot.questionsWebhook" (list $ $live) | trim | nindent 2 }}
  {{- end }}
  {{- $gated := include "allot.podKinds" $ | fromYamlArray }}
  {{- if and (not $gated) (eq $verb "validate") }}
  {{- /* The pods of other jobs are still kept from leaving their admission. */}}
  {{- $gated = list (include "allot.podKind" $ | fromYaml) }}
  {{- end }}
  {{- range $gated }}
  {{- include "allot.jobWebhooks" (dict "root" $ "verb" $verb "kind" . "amended" $amended) | trim | nindent 2 }}
  {{- end }}
  {{- range include "allot.userKinds" (dict "root" $ "verb" $verb) | fromYamlArray }}
  {{- include "allot.jobWebhooks" (dict "root" $ "verb" $verb "kind" . "amended" $amended) | trim | nindent 2 }}
  {{- end }}
{{- end }}
