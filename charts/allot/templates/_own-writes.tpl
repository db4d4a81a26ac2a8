{{- /*
The webhook for the manager's own edits of a job's spec. It has nobody own the
fields that a start or stop changes, so that server-side apply finds no conflict.
The manager never waits for itself: if this fails, it corrects the owners afterwards.
*/}}
{{- define "allot.ownWritesWebhook" -}}
{{- $kinds := list }}
{{- range include "allot.jobKinds" . | fromYamlArray }}
{{- if not .podBased }}{{ $kinds = append $kinds . }}{{ end }}
{{- end }}
{{- if has "pod" .Values.config.integrations.frameworks }}
{{- $kinds = append $kinds (include "allot.podKind" . | fromYaml) }}
{{- end }}
{{- if $kinds -}}
- name: own-writes.allot.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 3
  reinvocationPolicy: IfNeeded
  clientConfig:
    {{- include "allot.clientConfig" (list . "/mutate-own-writes") | nindent 4 }}
  rules:
    {{- range $kinds }}
    - apiGroups: [{{ quote .group }}]
      apiVersions: [{{ prepend (.also | default list) .version | join ", " }}]
      operations: [UPDATE]
      resources: [{{ .resource }}]
    {{- end }}
  matchConditions:
    - name: the-manager-changes-a-spec
      expression: >-
        request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ include "allot.prefix" . }}-controller-manager' &&
        (request.kind.kind != 'Pod' || !has(object.metadata.ownerReferences)) && object.?spec != oldObject.?spec
{{- end }}
{{- end }}
