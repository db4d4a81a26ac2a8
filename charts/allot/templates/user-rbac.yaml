{{- $admin := "rbac.kueue.x-k8s.io/batch-admin" }}
{{- $user := "rbac.kueue.x-k8s.io/batch-user" }}
{{- $builtInAdmin := "rbac.authorization.k8s.io/aggregate-to-admin" }}
{{- $everyone := list $admin $user $builtInAdmin "rbac.authorization.k8s.io/aggregate-to-edit" "rbac.authorization.k8s.io/aggregate-to-view" }}
{{- $view := list "get" "list" "watch" }}
{{- $edit := concat $view (list "create" "update" "patch" "delete") }}

{{- /* Each kind, with the roles that its editor and its viewer aggregate into. */}}
{{- $kinds := list }}
{{- range $kind, $resource := dict "clusterqueue" "clusterqueues" "cohort" "cohorts" "resourceflavor" "resourceflavors" "topology" "topologies" }}
{{- $kinds = append $kinds (dict "kind" $kind "group" "kueue.x-k8s.io" "resource" $resource "editor" (list $admin) "viewer" (list $admin $builtInAdmin)) }}
{{- end }}
{{- /* Whoever may write these decides where jobs and credentials go, so no role but cluster-admin may. */}}
{{- range list "multikueuecluster" "multikueueconfig" }}
{{- $kinds = append $kinds (dict "kind" . "group" "kueue.x-k8s.io" "resource" (print . "s") "viewer" (list $admin)) }}
{{- end }}
{{- range list "localqueue" "workload" }}
{{- $kinds = append $kinds (dict "kind" . "group" "kueue.x-k8s.io" "resource" (print . "s") "editor" (list $admin) "viewer" $everyone) }}
{{- end }}
{{- range include "allot.jobKinds" . | fromYamlArray }}
{{- $kinds = append $kinds (merge . (dict "editor" (list $admin $user) "viewer" $everyone)) }}
{{- end }}
{{- $kinds = concat $kinds (list
  (dict "kind" "jobkind" "group" "allot.dev" "resource" "jobkinds" "editor" (list $admin) "viewer" (list $admin $builtInAdmin))
  (dict "kind" "queuepolicy" "group" "allot.dev" "resource" "queuepolicies" "editor" (list $admin) "viewer" (list $admin $builtInAdmin))
  (dict "kind" "usagerecord" "group" "allot.dev" "resource" "usagerecords" "viewer" (list $admin $builtInAdmin))
  (dict "kind" "pending-workloads-cq" "group" "visibility.kueue.x-k8s.io" "resource" "clusterqueues/pendingworkloads" "viewer" (without $everyone $user))
  (dict "kind" "pending-workloads-lq" "group" "visibility.kueue.x-k8s.io" "resource" "localqueues/pendingworkloads" "viewer" $everyone)) }}

{{- range $name, $label := dict "batch-admin-role" $admin "batch-user-role" $user }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "allot.clusterMetadata" (list $ $name) }}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        {{ $label }}: "true"
{{- end }}

{{- range $kind := $kinds }}
{{- range $role, $verbs := dict "editor" $edit "viewer" $view }}
{{- with get $kind $role }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "allot.clusterMetadata" (list $ (printf "%s-%s-role" $kind.kind $role)) }}
    {{- range . }}
    {{ . }}: "true"
    {{- end }}
rules:
  - apiGroups: [{{ quote $kind.group }}]
    resources: [{{ $kind.resource }}]
    verbs: [{{ join ", " $verbs }}]
  {{- if not (or (eq $kind.kind "cohort" "multikueueconfig" "usagerecord") (contains "/" $kind.resource)) }}
  - apiGroups: [{{ quote $kind.group }}]
    resources: [{{ $kind.resource }}/status]
    verbs: [get]
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
---
# For "allot logs" and "allot wait", and for the pods in an explanation.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "allot.clusterMetadata" (list . "job-pods-viewer-role") }}
    {{ $admin }}: "true"
    {{ $user }}: "true"
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
---
# Bound in a namespace, it lets a notebook hub, CI or a GitOps tool name the user of each job that it submits.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "allot.clusterMetadata" (list . "name-users-role") }}
rules:
  - apiGroups: [allot.dev]
    resources: [users]
    verbs: [use]
---
# Bound in a namespace, it exempts from time slices the jobs that its holder marks with allot.dev/serving.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "allot.clusterMetadata" (list . "serving-role") }}
    {{ $admin }}: "true"
rules:
  - apiGroups: [allot.dev]
    resources: [serving]
    verbs: [use]
---
# The commands what-if, check and explain run the manager's code, and so read what it reads.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "allot.clusterMetadata" (list . "rehearsal-viewer-role") }}
    {{ $admin }}: "true"
rules:
  - apiGroups: [""]
    resources: [events, limitranges, namespaces, nodes, pods]
    verbs: [get, list]
  - apiGroups: [kueue.x-k8s.io]
    resources: [admissionchecks, workloadpriorityclasses]
    verbs: [get, list]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get, list]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get, list]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceclaimtemplates]
    verbs: [get, list]
  # The CRD says where the manager is, and so which ConfigMap is its configuration.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [workloads.kueue.x-k8s.io]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ include "allot.prefix" . }}-manager-config]
    verbs: [get, list]
  # Jobs, their owners and what they are made from. A kind that is turned off counts too, as check finds its queued jobs.
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets]
    verbs: [get, list]
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [get, list]
  - apiGroups: [trainer.kubeflow.org]
    resources: [clustertrainingruntimes, trainingruntimes]
    verbs: [get, list]
  {{- $table := .Files.Get "files/job-kinds.yaml" | fromYaml }}
  {{- range $table.kueueOnly }}
  - apiGroups: [{{ .group }}]
    resources: [{{ .resource }}]
    verbs: [get, list]
  {{- end }}
  {{- range $table.frameworks }}
  {{- if .userRoles }}
  - apiGroups: [{{ quote .group }}]
    resources: [{{ .resource }}]
    verbs: [get, list]
  {{- end }}
  {{- end }}
