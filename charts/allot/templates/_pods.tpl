{{/*
The enabled kinds that are held by gating pods, as a YAML list of rows, ordered by group and kind.
The row of pods comes with any other.
*/}}
{{- define "allot.podKinds" -}}
{{- $enabled := dict }}
{{- range $name, $row := (.Files.Get "files/job-kinds.yaml" | fromYaml).frameworks }}
{{- if and $row.podBased (has $name $.Values.config.integrations.frameworks) }}
{{- $_ := set $enabled (print $row.group "/" $row.kind) $row }}
{{- end }}
{{- end }}
{{- if $enabled }}
{{- $_ := set $enabled "/pod" (include "allot.podKind" . | fromYaml) }}
{{- end }}
{{- range $enabled }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{- define "allot.podKind" -}}
{{- $row := (.Files.Get "files/job-kinds.yaml" | fromYaml).frameworks.pod }}
{{- merge (dict "resize" true "selectedBy" "allot.managedPod") $row | toJson }}
{{- end }}

{{- /*
Which requests about pods reach the manager. A label selector cannot say it: a
StatefulSet's pods have only an annotation, and the many edits that do not touch
a pod's spec or our keys must go through while the manager is down.
*/}}
{{- define "allot.managedPod" -}}
{{- $plain := has "pod" .root.Values.config.integrations.frameworks }}
request.operation == 'CREATE' ?
{{- if eq .verb "mutate" }}
{{ include "allot.newPod" . | trim }} :
[object, oldObject].exists(pod, pod.metadata.?labels[?'kueue.x-k8s.io/managed'].hasValue()) &&
({{ include "allot.editedPod" . | trim }})
{{- else }}
{{- if include "allot.podKinds" .root | trim }}
object.spec.?schedulingGates.orValue([]).exists(gate, gate.name == 'kueue.x-k8s.io/admission') ||
{{ include "allot.newPod" (dict "root" .root "labelled" true) | trim }} :
{{- else }}
false :
{{- end }}
oldObject.metadata.?labels[?'kueue.x-k8s.io/managed'].hasValue() ||
oldObject.metadata.?labels[?'kueue.x-k8s.io/podset'].hasValue() &&
!(oldObject.?status.?phase.orValue('') in ['Succeeded', 'Failed']) ?
{{ include "allot.editedPod" . | trim }} :
{{ $plain }} && object.metadata.?labels[?'kueue.x-k8s.io/queue-name'].hasValue() &&
!oldObject.metadata.?labels[?'kueue.x-k8s.io/queue-name'].hasValue()
{{- end }}
{{- end }}

{{/* Whether a new pod may need the gate. Validation asks too, as another webhook may label the pod after ours. */}}
{{- define "allot.newPod" -}}
{{- $plain := has "pod" .root.Values.config.integrations.frameworks }}
{{- if and $plain (not .labelled) }}
!object.metadata.?annotations[?'kubernetes.io/config.mirror'].hasValue()
{{- else }}
object.metadata.?annotations[?'kueue.x-k8s.io/pod-suspending-parent'].hasValue()
{{- if $plain }} ||
object.metadata.?labels[?'kueue.x-k8s.io/queue-name'].hasValue()
{{- end }}
{{- end }}
{{- end }}

{{/* Whether an edit touches a pod's spec or our keys. */}}
{{- define "allot.editedPod" -}}
object.spec != oldObject.spec || [object, oldObject].exists(pod,
{{- range $i, $part := list "labels" "annotations" }}
{{ if $i }}|| {{ end }}pod.metadata.?{{ $part }}.orValue({}).exists(key, (key.startsWith('kueue.x-k8s.io/') || key in ['allot.dev/submitted', 'allot.dev/user', 'allot.dev/serving-verified']) &&
object.metadata.?{{ $part }}[?key] != oldObject.metadata.?{{ $part }}[?key])
{{- end }})
{{- end }}

{{/* The manager's rules for those kinds. */}}
{{- define "allot.podRules" -}}
{{- $kinds := include "allot.podKinds" . | fromYamlArray }}
{{- if $kinds }}
- apiGroups: [""]
  resources: [pods/status]
  verbs: [patch]
- apiGroups: [""]
  resources: [pods/finalizers]
  verbs: [update]
# To find a pod's topmost owner.
- apiGroups: [apps]
  resources: [deployments, replicasets, statefulsets]
  verbs: [get]
{{- end }}
{{- range $kinds }}
{{- range .rules }}
- apiGroups: [{{ first .apiGroups | default `""` }}]
  resources: [{{ join ", " .resources }}]
  verbs: [{{ join ", " .verbs }}]
{{- end }}
{{- end }}
{{- end }}
