# The job kinds, by their name in integrations.frameworks. Each row that is
# enabled yields its webhooks, the manager's rules and the user roles.
#
#   also            more versions of the resource
#   writesStatus    stopping a job may take a write to its status
#   mutatesUpdates  the mutating webhook sees edits too, as they may outgrow an admission or drop what it put in
#   rules           what else the manager needs for the kind
#   implies         rows that this one enables, as their webhooks guard its children
#   podBased        its pods are gated, and its webhooks and rules are not made from this table
batch/job: {group: batch, version: v1, kind: job, resource: jobs, mutatesUpdates: true, writesStatus: true}
jobset.x-k8s.io/jobset: {group: jobset.x-k8s.io, version: v1alpha2, kind: jobset, resource: jobsets, mutatesUpdates: true}

kubeflow.org/jaxjob: {group: kubeflow.org, version: v1, kind: jaxjob, resource: jaxjobs, mutatesUpdates: true}
kubeflow.org/mpijob: {group: kubeflow.org, version: v2beta1, also: [v1], kind: mpijob, resource: mpijobs, mutatesUpdates: true}
kubeflow.org/paddlejob: {group: kubeflow.org, version: v1, kind: paddlejob, resource: paddlejobs, mutatesUpdates: true}
kubeflow.org/pytorchjob: {group: kubeflow.org, version: v1, kind: pytorchjob, resource: pytorchjobs, mutatesUpdates: true}
kubeflow.org/tfjob: {group: kubeflow.org, version: v1, kind: tfjob, resource: tfjobs, mutatesUpdates: true}
kubeflow.org/xgboostjob: {group: kubeflow.org, version: v1, kind: xgboostjob, resource: xgboostjobs, mutatesUpdates: true}
trainer.kubeflow.org/trainjob:
  group: trainer.kubeflow.org
  version: v1alpha1
  kind: trainjob
  resource: trainjobs
  mutatesUpdates: true
  implies: [jobset.x-k8s.io/jobset]
  rules:
    - {apiGroups: [trainer.kubeflow.org], resources: [clustertrainingruntimes, trainingruntimes], verbs: [get, list, watch]}
    - {apiGroups: [""], resources: [configmaps], verbs: [get]}

ray.io/raycluster: {group: ray.io, version: v1, kind: raycluster, resource: rayclusters, mutatesUpdates: true}
ray.io/rayjob:
  group: ray.io
  version: v1
  kind: rayjob
  resource: rayjobs
  mutatesUpdates: true
  writesStatus: true
  rules:
    - {apiGroups: [ray.io], resources: [rayclusters], verbs: [get, list, watch]}
ray.io/rayservice:
  {group: ray.io, version: v1, kind: rayservice, resource: rayservices, mutatesUpdates: true, implies: [ray.io/raycluster]}

# A row without a kind yields no user roles: Kubernetes has its own.
pod: {podBased: true}
deployment: {podBased: true}
statefulset: {podBased: true}
leaderworkerset.x-k8s.io/leaderworkerset:
  {group: leaderworkerset.x-k8s.io, version: v1, kind: leaderworkerset, resource: leaderworkersets, podBased: true}

# Accepted because Kueue's own configuration lists it. The manager warns that it does not queue it.
workload.codeflare.dev/appwrapper: {}
