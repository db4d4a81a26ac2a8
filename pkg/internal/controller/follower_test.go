package controller

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/go-logr/logr/testr"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// A pair is a leader and a follower, whose server stores each of the leader's writes as it comes.
type pair struct {
	*WithT
	leader, follower *Controllers
	now              time.Time
	version          int
	// onWrite, if set, sees each write but the Events.
	onWrite func(*commit.Write)
}

func newPair(t *testing.T) *pair {
	p := &pair{WithT: NewWithT(t), now: time.Unix(1.8e9, 0), version: 1}
	options := config.Default()
	options.Jobs.Frameworks = []string{"batch/job", "statefulset"}
	p.leader = New(testr.New(t), options, &jobs.Directory{})
	p.follower = New(testr.New(t), options, &jobs.Directory{})
	p.leader.Loop.Lead()
	for _, c := range []*Controllers{p.leader, p.follower} {
		c.Loop.Tracker.Decoded = 16
		for _, table := range c.Loop.Tables() {
			c.Loop.Listed(table, nil, "1")
		}
	}
	return p
}

// table returns the leader's table of a kind.
func (p *pair) table(kind string) store.Objects {
	tables := p.leader.Loop.Tables()
	return tables[slices.IndexFunc(tables, func(table store.Objects) bool { return table.Resource().Kind.Kind == kind })]
}

// publish gives each manager a copy of its own of a change in one of the leader's tables.
func (p *pair) publish(table store.Objects, obj client.Object, deleted bool) client.Object {
	data, err := json.Marshal(obj)
	p.Expect(err).NotTo(HaveOccurred())
	p.version++
	uid, at := uuid.NewUUID(), slices.Index(p.leader.Loop.Tables(), table)
	for _, c := range []*Controllers{p.follower, p.leader} {
		obj = store.Blank(table)
		p.Expect(json.Unmarshal(data, obj)).To(Succeed())
		obj.SetResourceVersion(strconv.Itoa(p.version))
		if obj.GetUID() == "" {
			obj.SetUID(uid)
			obj.SetCreationTimestamp(metav1.NewTime(p.now))
		}
		c.Loop.Tables()[at].Observe(obj, deleted)
	}
	return obj
}

func (p *pair) create(kind, text string) {
	obj := store.Blank(p.table(kind))
	p.Expect(json.Unmarshal([]byte(text), obj)).To(Succeed())
	p.publish(p.table(kind), obj, false)
}

func (p *pair) runFor(d time.Duration) {
	for until := p.now.Add(d); ; {
		p.follower.Loop.Advance(p.now)
		requests, next := p.leader.Loop.Advance(p.now)
		for _, r := range requests {
			var reply client.Object
			if r.Lane != commit.Events {
				if p.onWrite != nil {
					p.onWrite(&r.Write)
				}
				reply = p.publish(r.Table, r.New, false)
			}
			p.leader.Loop.Answered(p.now, r, reply, nil)
		}
		switch {
		case len(requests) > 0:
		case next.IsZero() || next.After(until):
			p.now = until
			return
		case next.After(p.now):
			p.now = next
		}
	}
}

// serve takes Jobs through their lives: they wait, run one after the other, succeed and are deleted.
func (p *pair) serve(count int) {
	table := p.table("Job")
	for i := range count {
		p.create("Job", fmt.Sprintf(storedJob, fmt.Sprint("job-", p.version), uuid.NewUUID(), "main", 1, 1+i))
	}
	for range count {
		p.runFor(10 * time.Second)
		for wl := range p.leader.Cluster.Workloads.All() {
			if !workload.Admitted(wl) {
				continue
			}
			stored, _ := table.Lookup(store.Key{Namespace: wl.Namespace, Name: wl.OwnerReferences[0].Name})
			job := stored.(*batchv1.Job).DeepCopy()
			job.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobComplete, Status: corev1.ConditionTrue}}
			p.publish(table, job, false)
			p.runFor(0)
			p.publish(table, job, true)
			p.publish(p.leader.Cluster.Workloads, wl, true)
			break
		}
	}
	p.runFor(time.Minute)
	p.Expect(p.follower.Cluster.Workloads.Keys()).To(BeEmpty())
}

func TestNeitherLeaderNorFollowerKeepsAnythingOfAJobThatHasGone(t *testing.T) {
	// The engine sheds in batches, so a few hundred of the last may still be there.
	const warmUp, rounds, batch, noise = 40, 200, 5, 80
	p := newPair(t)
	p.create("Namespace", `{"metadata": {"name": "default"}}`)
	p.create("ResourceFlavor", `{"metadata": {"name": "standard"}}`)
	p.create("LocalQueue", `{"metadata": {"namespace": "default", "name": "main"}, "spec": {"clusterQueue": "main"}}`)
	p.create("ClusterQueue", `{"metadata": {"name": "main"}, "spec": {"namespaceSelector": {}, "resourceGroups": [{
		"coveredResources": ["cpu", "memory"], "flavors": [{"name": "standard",
			"resources": [{"name": "cpu", "nominalQuota": 1}, {"name": "memory", "nominalQuota": "1Ti"}]}]}]}}`)
	serve := func(rounds int) int {
		for range rounds {
			p.serve(batch)
		}
		return liveBytes()
	}
	before := serve(warmUp)
	each := (serve(rounds) - before) / (rounds * batch)
	t.Logf("%d bytes a Job", each)
	p.Expect(each).To(BeNumerically("<=", noise))
	p.Expect(p.follower.Loop.Deciding()).To(BeFalse())
}
