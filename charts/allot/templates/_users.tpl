{{/*
The webhooks that exist only to keep users from being forged, as a YAML list of rows. Takes the root and the verb.
What they select must include all that guardsUser, in pkg/internal/controller/review, counts as guarded.
*/}}
{{- define "allot.userKinds" -}}
{{- $frameworks := .root.Values.config.integrations.frameworks }}
{{- if has "batch/job" $frameworks }}
- {group: batch, version: v1, kind: cronjob, resource: cronjobs, mutatesUpdates: true, status: true, selectedBy: allot.queuedCronJob}
{{- end }}
{{- if has "deployment" $frameworks }}
- {group: apps, version: v1, kind: replicaset, resource: replicasets, mutatesUpdates: true, status: true, selectedBy: allot.queuedReplicaSet}
{{- end }}
{{- /* Kubernetes' own kinds take annotations from a write to their status. Those of a CRD do not. */}}
{{- if eq .verb "validate" }}
- kind: status
  path: /validate-status
  statusOf: {"": [pods/status], apps: [deployments/status, statefulsets/status], batch: [jobs/status]}
{{- end }}
{{- end }}

{{/* Whether an edit touches the annotations that the webhooks vouch for. */}}
{{- define "allot.changesUser" -}}
['allot.dev/user', 'allot.dev/serving-verified'].exists(key,
object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])
{{- end }}

{{/* A CronJob's queue label is in its template, where no selector finds it. Most edits do not need the manager. */}}
{{- define "allot.queuedCronJob" -}}
{{- $queue := "spec.?jobTemplate.?metadata.?labels[?'kueue.x-k8s.io/queue-name']" }}
{{- if .labelled }}
object.{{ $queue }}.hasValue() &&
{{- end }}
(request.operation == 'CREATE' ||
object.{{ $queue }} != oldObject.{{ $queue }} ||
{{ include "allot.changesUser" . }})
{{- end }}

{{/* The ReplicaSets of a queued Deployment, and any that is made to look like one. */}}
{{- define "allot.queuedReplicaSet" -}}
{{- $parent := "spec.?template.?metadata.?annotations[?'kueue.x-k8s.io/pod-suspending-parent']" }}
object.{{ $parent }}.orValue('') == 'deployment' &&
(request.operation == 'CREATE' ||
object.{{ $parent }} != oldObject.{{ $parent }} ||
{{ include "allot.changesUser" . }})
{{- end }}
