apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - bases/allot.dev_jobkinds.yaml
  - bases/allot.dev_queuepolicies.yaml
  - bases/allot.dev_usagerecords.yaml
  - bases/kueue.x-k8s.io_admissionchecks.yaml
  - bases/kueue.x-k8s.io_clusterqueues.yaml
  - bases/kueue.x-k8s.io_cohorts.yaml
  - bases/kueue.x-k8s.io_localqueues.yaml
  - bases/kueue.x-k8s.io_multikueueclusters.yaml
  - bases/kueue.x-k8s.io_multikueueconfigs.yaml
  - bases/kueue.x-k8s.io_provisioningrequestconfigs.yaml
  - bases/kueue.x-k8s.io_resourceflavors.yaml
  - bases/kueue.x-k8s.io_topologies.yaml
  - bases/kueue.x-k8s.io_workloadpriorityclasses.yaml
  - bases/kueue.x-k8s.io_workloads.yaml
