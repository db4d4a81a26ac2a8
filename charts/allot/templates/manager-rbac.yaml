{{- $prefix := include "allot.prefix" . }}
apiVersion: v1
kind: ServiceAccount
{{ include "allot.metadata" (list . "controller-manager") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "allot.clusterMetadata" (list . "manager-role") }}
rules:
  - apiGroups: [""]
    resources: [limitranges, nodes]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch, patch]
  # The pods of an elastic or placed job are gated, whatever its kind. One that waits for a lost node, or outlives its job, is deleted.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get, list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceclaimtemplates]
    verbs: [list, watch]
  # A ProvisioningRequest describes its pods in PodTemplates.
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [provisioningrequests]
    verbs: [list, watch, create, delete]
  - apiGroups: [""]
    resources: [podtemplates]
    verbs: [list, watch, create, delete]
  # A Job may ask for a headless Service, by which its pods find each other.
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch, create]
  - apiGroups: [kueue.x-k8s.io]
    resources: [cohorts, localqueues, multikueueclusters, multikueueconfigs, provisioningrequestconfigs, workloadpriorityclasses]
    verbs: [get, list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [admissionchecks, clusterqueues, resourceflavors, topologies]
    verbs: [get, list, watch, patch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [kueue.x-k8s.io]
    resources: [admissionchecks/status, clusterqueues/status, cohorts/status, localqueues/status, multikueueclusters/status, workloads/status]
    verbs: [update, patch]
  - apiGroups: [allot.dev]
    resources: [jobkinds, queuepolicies]
    verbs: [list, watch]
  - apiGroups: [allot.dev]
    resources: [jobkinds/status, queuepolicies/status]
    verbs: [update]
  - apiGroups: [allot.dev]
    resources: [usagerecords]
    verbs: [list, watch, create, patch, delete]
  # A job's owners are followed through ReplicaSets.
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [get]
  # A CronJob's Jobs take its user.
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [get]
  # The webhooks ask whether an author is a controller, or may name a user. The metrics and the visibility API ask about their callers.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  {{- range include "allot.jobKinds" . | fromYamlArray }}
  {{- if not .podBased }}
  - apiGroups: [{{ quote .group }}]
    resources: [{{ .resource }}]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [{{ quote .group }}]
    resources: [{{ .resource }}/status]
    verbs: [patch]
  - apiGroups: [{{ quote .group }}]
    resources: [{{ .resource }}/finalizers]
    verbs: [update]
  {{- with .rules }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- end }}
  {{- with include "allot.podRules" . | trim }}
  {{- . | nindent 2 }}
  {{- end }}
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  {{- if .Values.certManager.enabled }}
  # The webhook for questions has the key by which the manager knows the API server.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    verbs: [list, watch]
  {{- else }}
  # The manager looks for everything that calls it, but may give its CA only to this release's objects.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames:
      - {{ $prefix }}-mutating-webhook-configuration
      - {{ $prefix }}-validating-webhook-configuration
    verbs: [patch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames:
      {{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
      {{- $crd := $.Files.Get $path | fromYaml }}
      {{- if dig "spec" "conversion" "webhook" false $crd }}
      - {{ $crd.metadata.name }}
      {{- end }}
      {{- end }}
    verbs: [patch]
  {{- end }}
  {{- with .Values.extraRules }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
---
{{ include "allot.binding" (dict "root" . "kind" "ClusterRole" "name" "manager-role") }}
{{- if not .Values.certManager.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "allot.metadata" (list . "manager-secret-role") }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ $prefix }}-webhook-server-cert]
    verbs: [get, list, watch, create, update, patch]
---
{{ include "allot.binding" (dict "root" . "kind" "Role" "name" "manager-secret-role" "namespace" .Release.Namespace) }}
{{- end }}
{{- $gates := .Values.config.featureGates | default dict }}
{{- if dig "MultiKueue" true $gates }}
---
# The credentials of worker clusters are in the manager's own namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "allot.metadata" (list . "worker-credentials-role") }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list, watch]
  {{- if or (dig "MultiKueueClusterProfile" false $gates) (contains "MultiKueueClusterProfile" (join " " .Values.extraArgs)) }}
  - apiGroups: [multicluster.x-k8s.io]
    resources: [clusterprofiles]
    verbs: [list, watch]
  {{- end }}
---
{{ include "allot.binding" (dict "root" . "kind" "Role" "name" "worker-credentials-role" "namespace" .Release.Namespace) }}
{{- end }}
{{- $election := .Values.config.leaderElection }}
{{- if $election.leaderElect }}
{{- $namespace := $election.resourceNamespace | default .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "allot.clusterMetadata" (list . "leader-election-role") }}
  namespace: {{ quote $namespace }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ quote $election.resourceName }}]
    verbs: [get, update]
---
{{ include "allot.binding" (dict "root" . "kind" "Role" "name" "leader-election-role" "namespace" $namespace) }}
{{- end }}
{{- if include "allot.port" .Values.config.metrics.bindAddress }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "allot.clusterMetadata" (list . "metrics-auth-role") }}
rules:
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
---
{{ include "allot.binding" (dict "root" . "kind" "ClusterRole" "name" "metrics-auth-role") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "allot.clusterMetadata" (list . "metrics-reader") }}
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
{{- end }}
