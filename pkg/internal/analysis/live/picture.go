package live

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"
	"unique"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/outlook"
	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine/forecast"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// state is what is copied on the loop's goroutine.
type state struct {
	version   uint64
	now       time.Time
	images    []*forecast.Image
	settings  []snapshot.Stored
	workloads []*workloadRecord
	jobs      []*jobRecord
}

// copyState takes only what a restart would know, so that a follower answers as the leader does.
func (r *roster) copyState() state {
	r.forgetUnwatched()
	c := r.controllers
	s := state{version: r.version.Load(), now: c.Loop.Now(), settings: r.storedSettings()}
	s.images = c.Loop.Engine.Images(translate.Time(s.now), func(clusterQueue string) []model.Budget {
		stored := c.Cluster.QueuePolicies.Get(store.Key{Name: clusterQueue})
		if stored == nil || len(stored.Spec.Budgets) == 0 {
			return nil
		}
		policy := translate.QueuePolicy(stored)
		c.Meter.Ledger.Count(policy, s.now)
		return policy.Budgets
	})

	s.workloads = slices.AppendSeq(make([]*workloadRecord, 0, len(r.workloads)), maps.Values(r.workloads))
	s.jobs = make([]*jobRecord, 0, len(r.workloads))
	for _, records := range r.jobs {
		s.jobs = slices.AppendSeq(s.jobs, maps.Values(records))
	}
	return s
}

// picture is the manager's state at one moment, with all that has been worked out from it so far.
type picture struct {
	version uint64
	// now is by the loop's clock, and taken by the machine's.
	now, taken time.Time
	options    config.Options
	outlook    *outlook.Cluster
	settings   []snapshot.Stored
	// localQueues has the ClusterQueue of each.
	localQueues map[store.Key]string
	// namespaces are those that have a LocalQueue or a job, by name.
	namespaces []string

	// jobs are in no order.
	jobs                 []*job
	byNamespace, byQueue map[string][]*job

	rows         memo[scope, []*row]
	explanations memo[explanationKey, *question.JobDetail]
	clusters     memo[clusterKey, *question.Cluster]
}

// job is a Workload with its job, or a job that the manager holds without one.
type job struct {
	*workloadRecord
	// object is nil for a Workload whose job the manager does not have.
	object       *jobRecord
	clusterQueue string
}

func newPicture(s *state, options config.Options, earlier *picture) *picture {
	p := &picture{
		version: s.version, now: s.now, taken: time.Now(), options: options, settings: s.settings,
		localQueues: map[store.Key]string{}, byNamespace: map[string][]*job{}, byQueue: map[string][]*job{},
	}
	p.outlook = outlook.New(options.Scheduling, translate.Time(s.now), s.images, cmp.Or(earlier, p).outlook)

	namespaces := sets.New[string]()
	for _, setting := range s.settings {
		if local, ok := setting.Object.(*kueue.LocalQueue); ok {
			p.localQueues[store.KeyOf(local)] = string(local.Spec.ClusterQueue)
			namespaces.Insert(local.Namespace)
		}
	}

	p.jobs = join(s.workloads, s.jobs)
	for _, j := range p.jobs {
		namespace := j.names.job.Namespace
		j.clusterQueue = p.localQueues[store.Key{Namespace: namespace, Name: j.localQueue}]
		if j.more != nil && j.more.admission != nil {
			j.clusterQueue = j.more.admission.ClusterQueue
		}
		p.byNamespace[namespace] = append(p.byNamespace[namespace], j)
		p.byQueue[j.clusterQueue] = append(p.byQueue[j.clusterQueue], j)
	}
	p.namespaces = sets.List(namespaces.Union(sets.KeySet(p.byNamespace)))
	return p
}

// join pairs Workloads with their jobs, and adds the jobs that say why they have none.
func join(workloads []*workloadRecord, objects []*jobRecord) (jobs []*job) {
	at := make(map[types.UID]int, len(objects))
	for i, object := range objects {
		at[object.uid] = i
	}
	queued := make([]bool, len(objects))
	paired := make([]job, len(workloads))
	for i, record := range workloads {
		j := &paired[i]
		j.workloadRecord = record
		for _, owner := range record.owners {
			if found, has := at[owner]; has {
				queued[found] = true
				j.object = cmp.Or(j.object, objects[found])
			}
		}
		if record.reason != kueue.WorkloadSliceReplaced { // its job goes on under another
			jobs = append(jobs, j)
		}
	}

	for i, object := range objects {
		if _, isChild := at[object.controller]; queued[i] || isChild {
			continue
		}
		if reason := workload.Parse(object.status.Value()); reason != nil {
			jobs = append(jobs, unqueued(object, reason))
		}
	}
	return jobs
}

func unqueued(object *jobRecord, reason *model.Reason) *job {
	return &job{object: object, workloadRecord: &workloadRecord{
		names: names{
			job:        snapshot.Ref{Kind: object.kind.Kind, Namespace: object.key.Namespace, Name: object.key.Name},
			apiVersion: object.kind.GroupVersion().String(),
			user:       cmp.Or(object.user, workload.NamespaceUser(object.key.Namespace)),
		},
		state: stateFor(reason.Verdict), reason: reason.Cause, message: unique.Make(reason.Message),
		localQueue:    object.labels.Get(kueue.QueueLabel),
		priorityClass: object.labels.Get(kueue.WorkloadPriorityClassLabel),
		submitted:     object.created, more: &details{},
	}}
}

func (j *job) labels() labelText {
	if j.object == nil {
		return ""
	}
	return j.object.labels
}

func (p *picture) maxChangedAge() time.Duration {
	return min(time.Duration(len(p.jobs))*changedAge, maxChangedAge)
}

// maxMemos bounds what one picture remembers of one sort.
const maxMemos = 2000

// memo works each value out once, however many ask for it at a time. The zero value is empty.
type memo[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]func() (V, error)
}

// get remembers no error.
func (m *memo[K, V]) get(key K, work func() (V, error)) (V, error) {
	m.mu.Lock()
	value := m.values[key]
	if value == nil {
		if m.values == nil || len(m.values) >= maxMemos {
			m.values = map[K]func() (V, error){}
		}
		value = sync.OnceValues(work)
		m.values[key] = value
	}
	m.mu.Unlock()

	result, err := value()
	if err != nil {
		m.forget(key)
	}
	return result, err
}

func (m *memo[K, V]) forget(key K) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.values, key)
}
