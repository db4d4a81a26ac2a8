apiVersion: allot.dev/v1alpha1
kind: JobKindList
items:
  - apiVersion: allot.dev/v1alpha1
    kind: JobKind
    metadata:
      name: jobsets.jobset.x-k8s.io
    spec:
      version: v1alpha2
      hold: {path: spec.suspend}
      podSets:
        - forEach: spec.replicatedJobs
          name: item.name
          template: template.spec.template
          count: >-
            cel.bind(parallelism, item.template.spec.?parallelism.orValue(1),
              item.?replicas.orValue(1) * math.least(parallelism, item.template.spec.?completions.orValue(parallelism)))
          ranks:
            label: batch.kubernetes.io/job-completion-index
            groupLabel: jobset.sigs.k8s.io/job-index
            groups: item.?replicas.orValue(1)
          # A restart runs finished Jobs again, and so does their removal after a time to live.
          reclaimable: >-
            object.spec.?failurePolicy.?maxRestarts.orValue(0) > 0 ||
            object.spec.?failurePolicy.?rules.orValue([]).exists(rule, rule.action == 'RestartJobSetAndIgnoreMaxRestarts') ||
            has(item.template.spec.ttlSecondsAfterFinished) ? 0 :
            cel.bind(parallelism, item.template.spec.?parallelism.orValue(1),
              object.status.replicatedJobsStatus.filter(s, s.name == item.name)[0].succeeded
              * math.least(parallelism, item.template.spec.?completions.orValue(parallelism)))
      progress:
        active: object.status.replicatedJobsStatus.exists(s, s.active > 0)
        # These count Jobs. A stage that waits for another to complete cannot be ready along with it.
        ready: >-
          object.spec.replicatedJobs.all(job, job.?replicas.orValue(1) == 0 ||
            object.status.replicatedJobsStatus.exists(s, s.name == job.name && (
              s.ready + s.succeeded >= job.?replicas.orValue(1) ||
              has(job.dependsOn) && size(job.dependsOn) > 0 && s.active + s.ready + s.succeeded + s.failed == 0)))
        succeeded: "'Completed' in conditions"
        failed: "'Failed' in conditions"
        message: conditions[?'Completed'].or(conditions[?'Failed']).value().message
      dispatch:
        managedBy: spec.managedBy
        operator: jobset.sigs.k8s.io/jobset-controller
        timeToLive: spec.ttlSecondsAfterFinished
