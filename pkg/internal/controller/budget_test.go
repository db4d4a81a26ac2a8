package controller

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/go-logr/logr/testr"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// storedJob is a Job as the API server has defaulted it. It takes a name, a UID, a queue, CPUs and MiB.
const storedJob = `{
	"metadata": {"namespace": "default", "name": %[1]q, "uid": %[2]q, "generation": 1, "creationTimestamp": "2026-01-01T00:00:00Z",
		"labels": {"kueue.x-k8s.io/queue-name": %[3]q}},
	"spec": {"suspend": true, "parallelism": 1, "completions": 1, "backoffLimit": 6, "completionMode": "NonIndexed",
		"manualSelector": false, "podReplacementPolicy": "TerminatingOrFailed",
		"selector": {"matchLabels": {"batch.kubernetes.io/controller-uid": %[2]q}},
		"template": {
			"metadata": {"labels": {"batch.kubernetes.io/controller-uid": %[2]q, "batch.kubernetes.io/job-name": %[1]q, "controller-uid": %[2]q, "job-name": %[1]q}},
			"spec": {"restartPolicy": "Never", "dnsPolicy": "ClusterFirst", "schedulerName": "default-scheduler", "securityContext": {},
				"terminationGracePeriodSeconds": 30,
				"containers": [{"name": "train", "image": "trainer:1", "command": ["python", "train.py", %[1]q], "imagePullPolicy": "IfNotPresent",
					"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File",
					"resources": {"requests": {"cpu": "%[4]d", "memory": "%[5]dMi"}}}]}}}}`

// An echo is a manager whose server stores each write as it comes.
type echo struct {
	*Controllers
	*WithT
	now     time.Time
	version int
}

// store decodes the object afresh, so that it shares no memory with another.
func (e *echo) store(table store.Objects, text string) client.Object {
	obj := store.Blank(table)
	e.Expect(json.Unmarshal([]byte(text), obj)).To(Succeed())
	e.version++
	obj.SetResourceVersion(strconv.Itoa(e.version))
	if obj.GetUID() == "" {
		obj.SetUID(uuid.NewUUID())
	}
	table.Observe(obj, false)
	return obj
}

func (e *echo) runFor(d time.Duration) {
	for until := e.now.Add(d); ; {
		requests, next := e.Loop.Advance(e.now)
		for _, r := range requests {
			var reply client.Object
			if r.Lane != commit.Events {
				data, err := json.Marshal(r.New)
				e.Expect(err).NotTo(HaveOccurred())
				reply = e.store(r.Table, string(data))
			}
			e.Loop.Answered(e.now, r, reply, nil)
		}
		switch {
		case len(requests) > 0:
		case next.IsZero() || next.After(until):
			return
		case next.After(e.now):
			e.now = next
		}
	}
}

func liveBytes() int {
	runtime.GC()
	runtime.GC() // a sync.Pool keeps its contents through one collection
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// With the collector's quarter on top, the budget stays under 10 KiB.
func TestAWaitingJobKeepsToItsBytes(t *testing.T) {
	const budget, queues, batch = 7000, 10, 1000
	e := &echo{WithT: NewWithT(t), now: time.Unix(1.8e9, 0), version: 1}
	e.Controllers = New(testr.New(t), config.Default(), &jobs.Directory{})
	e.Loop.Tracker.Decoded = 16
	e.Loop.Lead()
	var jobTable store.Objects
	for _, table := range e.Loop.Tables() {
		if _, found := table.Example().(*batchv1.Job); found {
			jobTable = table
		}
		e.Loop.Listed(table, nil, "1")
	}
	e.store(e.Cluster.Namespaces, `{"metadata": {"name": "default"}}`)
	e.store(e.Cluster.Flavors, `{"metadata": {"name": "standard"}}`)
	for i := range queues {
		e.store(e.Cluster.ClusterQueues, fmt.Sprintf(`{"metadata": {"name": "team-%d"}, "spec": {"cohortName": "all", "namespaceSelector": {},
			"resourceGroups": [{"coveredResources": ["cpu", "memory"], "flavors": [{"name": "standard",
				"resources": [{"name": "cpu", "nominalQuota": 1}, {"name": "memory", "nominalQuota": "1Ti"}]}]}]}}`, i))
		e.store(e.Cluster.LocalQueues, fmt.Sprintf(`{"metadata": {"namespace": "default", "name": "team-%d"}, "spec": {"clusterQueue": "team-%[1]d"}}`, i))
	}
	submitted := 0
	submit := func() int {
		for range batch {
			submitted++
			e.store(jobTable, fmt.Sprintf(storedJob, fmt.Sprint("job-", submitted), uuid.NewUUID(), fmt.Sprint("team-", submitted%queues), 2+submitted%7, submitted))
			e.runFor(0)
		}
		e.runFor(time.Second)
		return liveBytes()
	}
	before := submit()
	each := (submit() - before) / batch
	t.Logf("%d bytes a Job", each)
	e.Expect(each).To(BeNumerically("<=", budget))

	explained := 0
	for wl := range e.Cluster.Workloads.All() {
		if workload.Reason(wl) != nil {
			explained++
		}
	}
	e.Expect(explained).To(BeNumerically(">", submitted-queues))
}
