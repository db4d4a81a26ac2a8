apiVersion: config.kueue.x-k8s.io/v1beta2
health:
  healthProbeBindAddress: :8081
integrations:
  frameworks:
  - batch/job
  - jobset.x-k8s.io/jobset
  - kubeflow.org/jaxjob
  - kubeflow.org/mpijob
  - kubeflow.org/paddlejob
  - kubeflow.org/pytorchjob
  - kubeflow.org/tfjob
  - kubeflow.org/xgboostjob
  - trainer.kubeflow.org/trainjob
  - ray.io/raycluster
  - ray.io/rayjob
  - ray.io/rayservice
  - leaderworkerset.x-k8s.io/leaderworkerset
  - pod
  - deployment
  - statefulset
internalCertManagement:
  enable: true
  webhookSecretName: allot-webhook-server-cert
  webhookServiceName: allot-webhook-service
kind: Configuration
leaderElection:
  leaderElect: true
  resourceName: c1f6bfd2.kueue.x-k8s.io
metrics:
  bindAddress: :8443
namespace: allot-system
webhook:
  port: 9443
