# Allot with a history in SQLite: kubectl apply --server-side -k config/history
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../default
  - history.yaml
patches:
  - target: {kind: Deployment, name: allot-controller-manager}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --history-server=allot-history.allot-system.svc:8444
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --history-certificate=/etc/allot-certificate
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value: {name: certificate, mountPath: /etc/allot-certificate, readOnly: true}
      - op: add
        path: /spec/template/spec/volumes/-
        value: {name: certificate, secret: {secretName: allot-webhook-server-cert}}
