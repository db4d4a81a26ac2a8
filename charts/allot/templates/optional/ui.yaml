{{- define "allot.uiLabels" -}}
{{ include "allot.labels" . }}
app.kubernetes.io/component: ui
{{- end }}

{{- if dig "enabled" false (.Values.ui | default dict) }}
{{- $prefix := include "allot.prefix" . }}
{{- $ui := .Values.ui }}
# It is bound to no role, and its token is not mounted. Every request has a visitor's token.
apiVersion: v1
kind: ServiceAccount
{{ include "allot.metadata" (list . "ui") }}
automountServiceAccountToken: false
---
# A visitor has no current namespace to ask in, so all may ask cluster-wide. An answer shows only what the caller
# may list.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "allot.clusterMetadata" (list . "ui-visitors") }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $prefix }}-question-role
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:authenticated
---
apiVersion: apps/v1
kind: Deployment
{{ include "allot.metadata" (list . "ui") }}
spec:
  replicas: {{ $ui.replicas | default 1 }}
  selector:
    matchLabels:
      {{- include "allot.uiLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "allot.uiLabels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ $prefix }}-ui
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: ui
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - ui
            - --listen=:8080
            - --certificate-authority=/etc/allot-cluster/ca.crt
            {{- if $ui.tlsSecret }}
            - --tls-dir=/etc/allot-certificate
            {{- end }}
          ports:
            - name: page
              containerPort: 8080
          readinessProbe:
            httpGet:
              path: /
              port: page
              scheme: {{ if $ui.tlsSecret }}HTTPS{{ else }}HTTP{{ end }}
          {{- with $ui.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: cluster
              mountPath: /etc/allot-cluster
              readOnly: true
            {{- if $ui.tlsSecret }}
            - name: certificate
              mountPath: /etc/allot-certificate
              readOnly: true
            {{- end }}
      volumes:
        # Kubernetes publishes this in every namespace.
        - name: cluster
          configMap:
            name: kube-root-ca.crt
        {{- with $ui.tlsSecret }}
        - name: certificate
          secret:
            secretName: {{ quote . }}
        {{- end }}
      {{- $placement := pick .Values "nodeSelector" "tolerations" }}
      {{- range $field, $value := set $placement "imagePullSecrets" .Values.image.pullSecrets }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
---
apiVersion: v1
kind: Service
{{ include "allot.metadata" (list . "ui") }}
spec:
  selector:
    {{- include "allot.uiLabels" . | nindent 4 }}
  ports:
    - name: {{ if $ui.tlsSecret }}https{{ else }}http{{ end }}
      port: {{ if $ui.tlsSecret }}443{{ else }}80{{ end }}
      targetPort: page
{{- end }}
