package trace_test

import (
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/trace"
)

const workloads = `
- metadata: {name: running, namespace: b, creationTimestamp: "2026-03-14T09:03:00Z", annotations: {allot.dev/default-time-limit-seconds: "86400"}}
  spec:
    queueName: main
    podSets:
    - {name: head, count: 1, template: {spec: {containers: [{resources: {requests: {cpu: 1}}}]}}}
    - {name: workers, count: 2, template: {spec: {containers: [{resources: {limits: {nvidia.com/gpu: 4}}}]}}}
  status:
    conditions: [{type: Admitted, status: "True", lastTransitionTime: "2026-03-14T11:00:00Z"}]
- metadata:
    name: job-train-1a2b3
    namespace: a
    creationTimestamp: "2026-03-14T09:00:00Z"
    ownerReferences: [{name: "=train", controller: true}]
    annotations: {allot.dev/deadline-seconds: "7200"}
  spec:
    queueName: main
    priority: -5
    podSets: [{name: main, count: 8, template: {spec: {containers: [{resources: {requests: {cpu: 500m, memory: 2Gi}}}]}}}]
  status:
    admission: {podSetAssignments: [{name: main, count: 6}]}
    conditions:
    - {type: Admitted, status: "True", lastTransitionTime: "2026-03-14T09:10:00Z"}
    - {type: Finished, status: "True", lastTransitionTime: "2026-03-14T10:40:00Z"}
- metadata: {name: waiting, namespace: a, creationTimestamp: "2026-03-14T09:01:00Z"}
- metadata: {name: stopped, namespace: a, creationTimestamp: "2026-03-14T09:02:00Z"}
  spec:
    queueName: main
    active: false
    maximumExecutionTimeSeconds: 600
    podSets: [{name: main, count: 1, template: {spec: {containers: [{resources: {requests: {cpu: 2}}}]}}}]
  status:
    conditions: [{type: Evicted, status: "True", reason: DeactivatedDueToMaximumExecutionTimeExceeded}]
`

func TestFromWorkloads(t *testing.T) {
	var all []*kueue.Workload
	if err := yaml.UnmarshalStrict([]byte(workloads), &all); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	notes, err := trace.FromWorkloads(&out, all, time.Date(2026, time.March, 14, 12, 0, 0, 5, time.UTC))
	if err != nil {
		t.Fatal(err)
	}
	expect(t, out.String(), `
name,queue,priority,pods,submit,duration,time_limit,cpu,memory,nvidia.com/gpu
'=train,a/main,-5,6,2026-03-14T09:00:00Z,5400,7200,500m,2Gi,0
stopped,a/main,0,1,2026-03-14T09:02:00Z,600,600,2,0,0
running,b/main,0,1,2026-03-14T09:03:00Z,3600,,1,0,8`)
	expect(t, strings.Join(notes, "\n"), `
jobs left out because they have not run, or wait to run again: 1
jobs that still run, whose duration is their time so far: 1
jobs that were stopped at their time limit, which stands as their duration: 1`)
	expect(t, describe(read(t, out.String(), "memory=")), `
=train q=a/main p=-5 at=0s for=1h30m0s limit=2h0m0s 6x cpu=0.5 nvidia.com/gpu=0
stopped q=a/main p=0 at=2m0s for=10m0s limit=10m0s 1x cpu=2 nvidia.com/gpu=0
running q=b/main p=0 at=3m0s for=1h0m0s limit=0s 1x cpu=1 nvidia.com/gpu=8`)
}
