{{- /* The metadata of an object that another program finds by label. Takes the root, the end of the name and its values. */}}
{{- define "allot.labelledMetadata" -}}
metadata:
  name: {{ include "allot.prefix" .root }}-{{ .name }}
  namespace: {{ .root.Release.Namespace | quote }}
  labels:
    {{- merge (include "allot.labels" .root | fromYaml) (.values.labels | default dict) | toYaml | nindent 4 }}
{{- end }}

{{- $prefix := include "allot.prefix" . }}
{{- if and (or .Values.serviceMonitor.enabled .Values.prometheusRule.enabled .Values.dashboard.enabled) (eq .Values.config.metrics.bindAddress "0") }}
{{- fail "config.metrics.bindAddress: serviceMonitor, prometheusRule and dashboard need metrics; give an address, or turn them off" }}
{{- end }}

{{- if .Values.serviceMonitor.enabled }}
---
# Prometheus scrapes as an account that may do nothing else, so its own token never leaves it.
apiVersion: v1
kind: ServiceAccount
{{ include "allot.metadata" (list . "metrics-reader") }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
{{ include "allot.metadata" (list . "metrics-reader") }}
  annotations:
    kubernetes.io/service-account.name: {{ $prefix }}-metrics-reader
type: kubernetes.io/service-account-token
---
{{ include "allot.binding" (dict "root" . "kind" "ClusterRole" "name" "metrics-reader" "account" "metrics-reader") }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "allot.labelledMetadata" (dict "root" . "name" "metrics" "values" .Values.serviceMonitor) }}
spec:
  selector:
    matchLabels:
      {{- include "allot.labels" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - port: https
      scheme: https
      interval: {{ .Values.serviceMonitor.interval }}
      # Or a LocalQueue's namespace would be renamed to exported_namespace.
      honorLabels: true
      authorization:
        credentials: {name: {{ $prefix }}-metrics-reader, key: token}
      tlsConfig:
        serverName: {{ $prefix }}-webhook-service.{{ .Release.Namespace }}.svc
        ca:
          secret: {name: {{ include "allot.certificateSecret" . }}, key: ca.crt}
{{- end }}

{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "allot.labelledMetadata" (dict "root" . "name" "alerts" "values" .Values.prometheusRule) }}
spec:
  {{- .Files.Get "files/monitoring/alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}

{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "allot.labelledMetadata" (dict "root" . "name" "dashboard" "values" .Values.dashboard) }}
data:
  allot.json: |
    {{- .Files.Get "files/monitoring/dashboard.json" | nindent 4 }}
{{- end }}
