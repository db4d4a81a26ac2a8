{{- if .Values.certManager.enabled }}
{{- $prefix := include "allot.prefix" . }}
{{- if not .Values.certManager.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "allot.metadata" (list . "self-signed") }}
spec:
  selfSigned: {}
---
# A CA that outlives the serving certificate, so that a renewal fails no request.
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "allot.metadata" (list . "ca") }}
spec:
  isCA: true
  commonName: {{ $prefix }}-ca
  duration: 87600h
  secretName: {{ $prefix }}-ca
  privateKey:
    rotationPolicy: Never
  issuerRef:
    name: {{ $prefix }}-self-signed
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "allot.metadata" (list . "ca") }}
spec:
  ca:
    secretName: {{ $prefix }}-ca
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "allot.metadata" (list . "serving-cert") }}
spec:
  dnsNames:
    - {{ $prefix }}-webhook-service.{{ .Release.Namespace }}.svc
  secretName: {{ include "allot.certificateSecret" . }}
  issuerRef:
    {{- .Values.certManager.issuerRef | default (dict "name" (print $prefix "-ca")) | toYaml | nindent 4 }}
{{- end }}
