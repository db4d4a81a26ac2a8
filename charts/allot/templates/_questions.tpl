{{- /*
The webhook that answers Questions. Takes the root and the webhook configuration that is in the cluster.

Its path ends in a secret key, by which the manager knows the API server. The manager writes that, as it does the CA.
With cert-manager it may write neither, so the key is made here, and kept from one upgrade to the next.
A failure is ignored so that its message, which has the path, never reaches the caller. The schema then refuses the
Question for lack of an answer.
*/}}
{{- define "allot.questionsWebhook" -}}
{{- $root := first . }}
{{- $config := include "allot.clientConfig" (list $root "/") | fromYaml }}
{{- $_ := unset $config.service "path" }}
{{- if $root.Values.certManager.enabled }}
{{- $path := print "/answer/" (randAlphaNum 32 | lower) }}
{{- range (last .).webhooks }}
{{- if eq .name "questions.allot.dev" }}{{ $path = dig "clientConfig" "service" "path" $path . }}{{ end }}
{{- end }}
{{- with $root.Values.certManager.questionsKey }}{{ $path = print "/answer/" . }}{{ end }}
{{- $_ := set $config.service "path" $path }}
{{- end }}
- name: questions.allot.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 15
  clientConfig:
    {{- toYaml $config | nindent 4 }}
  rules:
    - apiGroups: [allot.dev]
      apiVersions: [v1alpha1]
      operations: [CREATE]
      resources: [questions, clusterquestions]
{{- end }}
