{{- $prefix := include "allot.prefix" . }}
{{- $config := .Values.config }}
{{- $metricsPort := include "allot.port" $config.metrics.bindAddress }}
{{- $healthPort := include "allot.port" $config.health.healthProbeBindAddress }}
{{- $visibilityPort := include "allot.visibilityPort" . }}
{{- $history := (.Values.history).enabled }}
apiVersion: v1
kind: ConfigMap
{{ include "allot.metadata" (list . "manager-config") }}
data:
  controller_manager_config.yaml: |
    {{- include "allot.config" . | nindent 4 }}
{{- if not .Values.certManager.enabled }}
---
# The manager fills this in.
apiVersion: v1
kind: Secret
{{ include "allot.metadata" (list . "webhook-server-cert") }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "allot.metadata" (list . "controller-manager") }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if and $config.leaderElection.leaderElect (not (include "allot.leaseMoves" .)) }}
    type: RollingUpdate
    rollingUpdate:
      {{- /* On the host's network, an extra pod may find no node whose ports are free. */}}
      maxSurge: {{ if .Values.hostNetwork }}0{{ else }}1{{ end }}
      maxUnavailable: {{ if .Values.hostNetwork }}1{{ else }}0{{ end }}
    {{- else }}
    type: Recreate
    {{- end }}
  selector:
    matchLabels:
      {{- include "allot.podLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "allot.podLabels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        # The file is read once, so a change has to replace the pods.
        allot.dev/config-checksum: {{ include "allot.config" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ $prefix }}-controller-manager
      terminationGracePeriodSeconds: 45
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      {{- end }}
      {{- with .Values.dnsPolicy | default (and .Values.hostNetwork "ClusterFirstWithHostNet") }}
      dnsPolicy: {{ . }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: manager
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --config=/etc/allot/controller_manager_config.yaml
            {{- if $history }}
            - --history-server={{ $prefix }}-history.{{ .Release.Namespace }}.svc:8444
            - --history-certificate=/etc/allot-certificate
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with .Values.env }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: webhook
              containerPort: {{ $config.webhook.port }}
            {{- with $metricsPort }}
            - name: metrics
              containerPort: {{ . }}
            {{- end }}
            {{- with $visibilityPort }}
            - name: visibility
              containerPort: {{ . }}
            {{- end }}
          {{- with $healthPort }}
            - name: health
              containerPort: {{ . }}
          livenessProbe:
            httpGet:
              path: {{ $config.health.livenessEndpointName | default "healthz" | trimPrefix "/" | print "/" | quote }}
              port: health
            initialDelaySeconds: 15
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: {{ $config.health.readinessEndpointName | default "readyz" | trimPrefix "/" | print "/" | quote }}
              port: health
            periodSeconds: 5
            timeoutSeconds: 5
          {{- end }}
          lifecycle:
            # Webhooks keep answering until the API server has seen the pod leave the Service.
            preStop:
              sleep:
                seconds: 5
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: config
              mountPath: /etc/allot
              readOnly: true
            {{- if or .Values.certManager.enabled $history }}
            - name: certificate
              mountPath: /etc/allot-certificate
              readOnly: true
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        {{- if or .Values.certManager.enabled $history }}
        - name: certificate
          secret:
            secretName: {{ include "allot.certificateSecret" . }}
        {{- end }}
        - name: config
          configMap:
            name: {{ $prefix }}-manager-config
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "allot.podLabels" . | nindent 14 }}
      {{- $placement := pick .Values "affinity" "nodeSelector" "priorityClassName" "tolerations" }}
      {{- range $field, $value := set $placement "imagePullSecrets" .Values.image.pullSecrets }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
---
apiVersion: v1
kind: Service
{{ include "allot.metadata" (list . "webhook-service") }}
spec:
  selector:
    {{- include "allot.podLabels" . | nindent 4 }}
  ports:
    - name: https
      port: 443
      targetPort: webhook
    {{- if $visibilityPort }}
    - name: visibility
      port: 8082
      targetPort: visibility
    {{- end }}
{{- if $metricsPort }}
---
apiVersion: v1
kind: Service
{{ include "allot.clusterMetadata" (list . "controller-manager-metrics-service") }}
    app.kubernetes.io/component: metrics
  namespace: {{ .Release.Namespace | quote }}
spec:
  selector:
    {{- include "allot.podLabels" . | nindent 4 }}
  ports:
    - name: https
      port: 8443
      targetPort: metrics
{{- end }}
{{- if .Values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "allot.metadata" (list . "controller-manager") }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "allot.podLabels" . | nindent 6 }}
{{- end }}
