{{- $history := .Values.history | default dict }}
{{- $secret := dig "postgres" "secretName" "" $history }}
{{- if and $secret (not $history.enabled) }}
{{- fail "history.postgres.secretName: no history is kept until you also set history.enabled to true" }}
{{- end }}
{{- if $history.enabled }}
{{- $prefix := include "allot.prefix" . }}
{{- /* Whoever selects Allot's pods by name means the managers. */}}
{{- $labels := dict "app.kubernetes.io/name" "allot-history" "app.kubernetes.io/instance" .Release.Name }}
{{- $claim := dig "volume" "existingClaim" "" $history }}
{{- if and $secret $claim }}
{{- fail "history.volume.existingClaim: with PostgreSQL there is no volume; remove it, or history.postgres.secretName" }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
{{ include "allot.metadata" (list . "history") }}
---
# The managers put batches of records in ConfigMaps, and the history server takes them out.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "allot.metadata" (list . "history-writer-role") }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch, create]
---
{{ include "allot.binding" (dict "root" . "kind" "Role" "name" "history-writer-role" "namespace" .Release.Namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "allot.metadata" (list . "history-server-role") }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch, delete]
---
{{ include "allot.binding" (dict "root" . "kind" "Role" "name" "history-server-role" "namespace" .Release.Namespace "account" "history") }}
{{- if not (or $secret $claim) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
{{ include "allot.metadata" (list . "history") }}
  annotations:
    # Neither turning the history off nor an uninstall deletes it.
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with dig "volume" "storageClassName" "" $history }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ dig "volume" "size" "10Gi" $history | quote }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "allot.metadata" (list . "history") }}
spec:
  # There is never a second pod, which could open the same file from another node.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      {{- $labels | toYaml | nindent 6 }}
  template:
    metadata:
      labels:
        {{- $labels | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ $prefix }}-history
      securityContext:
        runAsNonRoot: true
        {{- if and $history.fsGroup (not $secret) }}
        fsGroup: {{ int $history.fsGroup }}
        {{- end }}
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: history
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - history
            - --namespace={{ .Release.Namespace }}
            - --listen=:8444
            - --certificate=/etc/allot-certificate
            - --retention-months={{ dig "retentionMonths" 13 $history | int }}
            {{- if $secret }}
            - --postgres-url-file=/etc/allot-postgres/{{ dig "postgres" "key" "url" $history }}
            {{- else }}
            - --sqlite=/var/lib/allot/history.db
            {{- end }}
          ports:
            - name: history
              containerPort: 8444
          {{- with $history.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: certificate
              mountPath: /etc/allot-certificate
              readOnly: true
            {{- if $secret }}
            - name: postgres
              mountPath: /etc/allot-postgres
              readOnly: true
            {{- else }}
            - name: data
              mountPath: /var/lib/allot
            {{- end }}
      volumes:
        - name: certificate
          secret:
            secretName: {{ include "allot.certificateSecret" . }}
        {{- if $secret }}
        - name: postgres
          secret:
            secretName: {{ quote $secret }}
        {{- else }}
        - name: data
          persistentVolumeClaim:
            claimName: {{ $claim | default (print $prefix "-history") | quote }}
        {{- end }}
      {{- $placement := pick .Values "nodeSelector" "priorityClassName" "tolerations" }}
      {{- range $field, $value := set $placement "imagePullSecrets" .Values.image.pullSecrets }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
---
apiVersion: v1
kind: Service
{{ include "allot.metadata" (list . "history") }}
spec:
  selector:
    {{- $labels | toYaml | nindent 4 }}
  ports:
    - name: https
      port: 8444
      targetPort: history
{{- end }}
