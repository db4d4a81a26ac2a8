{{/* The start of every name. 28 characters leave room for the longest Service name. */}}
{{- define "allot.prefix" -}}
{{- $name := .Release.Name | replace "." "-" -}}
{{- if not (contains "allot" $name) }}{{ $name = print $name "-allot" }}{{ end -}}
{{- if not (regexMatch "^[a-z]" $name) }}{{ $name = print "allot-" $name }}{{ end -}}
{{- .Values.namePrefix | default ($name | trunc 28) | trimAll "-" -}}
{{- end }}

{{- define "allot.labels" -}}
app.kubernetes.io/name: allot
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "allot.podLabels" -}}
{{ include "allot.labels" . }}
control-plane: controller-manager
{{- end }}

{{/* The metadata of a cluster-wide object. Takes the root and the end of the name. */}}
{{- define "allot.clusterMetadata" -}}
metadata:
  name: {{ include "allot.prefix" (first .) }}-{{ last . }}
  labels:
    {{- include "allot.labels" (first .) | nindent 4 }}
{{- end }}

{{/* The same for an object in the release's namespace. */}}
{{- define "allot.metadata" -}}
{{ include "allot.clusterMetadata" . }}
  namespace: {{ (first .).Release.Namespace | quote }}
{{- end }}

{{/* The annotations by which an object that calls the manager gets cert-manager's CA. */}}
{{- define "allot.trust" -}}
{{- if .Values.certManager.enabled -}}
cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ include "allot.prefix" . }}-serving-cert
{{- end }}
{{- end }}

{{/* The Secret with the serving certificate. cert-manager gets one of its own, so that turning it on or off leaves no keys of the other's. */}}
{{- define "allot.certificateSecret" -}}
{{ include "allot.prefix" . }}-{{ ternary "serving-cert" "webhook-server-cert" .Values.certManager.enabled }}
{{- end }}

{{/* The port of the visibility API, or nothing if it is off. */}}
{{- define "allot.visibilityPort" -}}
{{- $config := .Values.config }}
{{- if dig "VisibilityOnDemand" (kindIs "map" $config.visibilityServer) ($config.featureGates | default dict) }}
{{- dig "bindPort" 8082 ($config.visibilityServer | default dict) }}
{{- end }}
{{- end }}

{{/* Where the API server calls the manager. Takes the root and the path. */}}
{{- define "allot.clientConfig" -}}
service:
  name: {{ include "allot.prefix" (first .) }}-webhook-service
  namespace: {{ (first .).Release.Namespace | quote }}
  path: {{ last . }}
{{- end }}

{{/* The port of a listener's address, or nothing if it is off. */}}
{{- define "allot.port" -}}
{{- if ne . "0" }}{{ splitList ":" . | last }}{{ end -}}
{{- end }}

{{/*
The kinds that get user roles, as a YAML list: the enabled rows of files/job-kinds.yaml, and a row for each of jobKinds.
Those that are not podBased also get their webhooks and the manager's rules from it. For the rest, see _pods.tpl.
The fields of a row are explained in pkg/internal/object/framework.
*/}}
{{- define "allot.jobKinds" -}}
{{- $table := (.Files.Get "files/job-kinds.yaml" | fromYaml).frameworks -}}
{{- $names := list -}}
{{- range .Values.config.integrations.frameworks }}
{{- if not (hasKey $table .) }}
{{- fail (printf "config.integrations.frameworks: %q is not supported; choose from %s" . (keys $table | sortAlpha | join ", ")) }}
{{- end }}
{{- $names = concat $names (list . (get $table .).implies) }}
{{- end }}
{{- $taken := list }}
{{- range compact $names | uniq }}
{{- $row := get $table . }}
{{- if $row.userRoles }}
{{- $taken = append $taken (print $row.resource "." $row.group) }}
- {{ toJson $row }}
{{- end }}
{{- end }}
{{- range $name, $spec := .Values.jobKinds }}
{{- if has $name $taken }}
{{- fail (printf "jobKinds: %s is built in; remove it here or from config.integrations.frameworks" $name) }}
{{- end }}
{{- $parts := splitn "." 2 $name }}
{{- $row := dict "group" $parts._1 "version" $spec.version "kind" $name "resource" $parts._0 "mutatesUpdates" true }}
{{- if dig "embed" "live" "" $spec }}
{{- $live := splitn "." 2 $spec.embed.kind }}
{{- $_ := set $row "rules" (list (dict "apiGroups" (list $live._1) "resources" (list $live._0) "verbs" (list "get" "list" "watch"))) }}
{{- end }}
- {{ toJson $row }}
{{- end }}
{{- end }}

{{/* The manager's configuration file. */}}
{{- define "allot.config" -}}
{{- $prefix := include "allot.prefix" . -}}
{{- $own := dict
  "apiVersion" "config.kueue.x-k8s.io/v1beta2"
  "kind" "Configuration"
  "namespace" .Release.Namespace
  "internalCertManagement" (dict
    "enable" true
    "webhookServiceName" (print $prefix "-webhook-service")
    "webhookSecretName" (print $prefix "-webhook-server-cert")) -}}
{{- if .Values.certManager.enabled }}
{{- $_ := set $own "internalCertManagement" (dict "enable" false) }}
{{- end }}
{{- range $field, $value := $own }}
{{- if and (hasKey $.Values.config $field) (not (deepEqual (get $.Values.config $field) $value)) }}
{{- fail (printf "config.%s: the chart sets this to %s; remove it" $field (toJson $value)) }}
{{- end }}
{{- end }}
{{- if and (not .Values.config.leaderElection.leaderElect) (gt (int .Values.replicas) 1) }}
{{- fail "config.leaderElection.leaderElect: two managers would give out the same quota; set it to true, or replicas to 1" }}
{{- end }}
{{- if contains "VisibilityOnDemand" (join " " .Values.extraArgs) }}
{{- fail "extraArgs: ports and RBAC depend on VisibilityOnDemand; set it in config.featureGates" }}
{{- end }}
{{- if .Values.certManager.enabled }}
{{- if .Values.config.webhook.certDir }}
{{- fail "config.webhook.certDir: under certManager.enabled the chart sets this; remove it" }}
{{- end }}
{{- $_ := set $own "webhook" (dict "certDir" "/etc/allot-certificate") }}
{{- end }}
{{- if .Values.dashboard.enabled }}
{{- if not (dig "enableClusterQueueResources" true .Values.config.metrics) }}
{{- fail "config.metrics.enableClusterQueueResources: the dashboard shows these metrics; remove the field, or turn the dashboard off" }}
{{- end }}
{{- $_ := set $own "metrics" (dict "enableClusterQueueResources" true) }}
{{- end }}
{{- merge $own .Values.config | toYaml }}
{{- end }}

{{/* Not empty if the installed managers compete for another lease, or for none: an old and a new pod would both lead. */}}
{{- define "allot.leaseMoves" -}}
{{- with lookup "v1" "ConfigMap" .Release.Namespace (print (include "allot.prefix" .) "-manager-config") }}
{{- $installed := dig "data" "controller_manager_config.yaml" "" . | fromYaml }}
{{- $leases := list }}
{{- range list ($installed.leaderElection | default dict) $.Values.config.leaderElection }}
{{- $leases = append $leases (list .leaderElect .resourceName (.resourceNamespace | default $.Release.Namespace)) }}
{{- end }}
{{- if not (deepEqual (first $leases) (last $leases)) }}moves{{ end }}
{{- end }}
{{- end }}

{{/* Grants a role. Takes the root, Role or ClusterRole, the role's name, a Role's namespace, and the account if not the manager's. */}}
{{- define "allot.binding" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
{{ include "allot.clusterMetadata" (list .root (print .name "binding")) }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .kind }}
  name: {{ include "allot.prefix" .root }}-{{ .name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "allot.prefix" .root }}-{{ .account | default "controller-manager" }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}
