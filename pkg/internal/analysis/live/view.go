package live

import (
	"context"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/outlook"
	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
)

// Caller is whoever has asked a question. Its methods ask the API server, and remember the reply for a few seconds.
type Caller interface {
	// Name is what the API server has authenticated.
	Name() string
	// UserIn returns the user that the caller's jobs get in a namespace.
	UserIn(namespace string) string
	// SeesAll reports whether they may see the jobs of every namespace, even of one that is gone.
	SeesAll(ctx context.Context) (bool, error)
	// Require returns a Forbidden error unless they may see the jobs of a namespace that they have named.
	Require(ctx context.Context, namespace string) error
	// Visible returns those of the namespaces whose jobs they may see, in the same order.
	Visible(ctx context.Context, namespaces []string) ([]string, error)
	// May reports whether they have any other right.
	May(ctx context.Context, right authorizationv1.ResourceAttributes) (bool, error)
}

// view is what one caller may see of a picture. All that names a job, a user or a namespace in an answer is made here.
type view struct {
	*picture
	caller Caller
	// namespaces are those whose jobs the answer may name.
	namespaces sets.Set[string]
	// queues are the ClusterQueues that those have LocalQueues for.
	queues sets.Set[string]
	// allQueues and allPolicies are true if the caller may list the objects of that kind.
	allQueues, allPolicies bool
}

// viewOf returns the view of one namespace or, for "", of all that the caller may see.
func (p *picture) viewOf(ctx context.Context, caller Caller, namespace string) (*view, error) {
	v := &view{picture: p, caller: caller, queues: sets.New[string]()}
	visible := []string{namespace}
	var err error
	if namespace == "" {
		visible, err = caller.Visible(ctx, p.namespaces)
	} else {
		err = caller.Require(ctx, namespace)
	}
	if err != nil {
		return nil, err
	}
	v.namespaces = sets.New(visible...)
	for key, queue := range p.localQueues {
		if v.namespaces.Has(key.Namespace) {
			v.queues.Insert(queue)
		}
	}

	v.allQueues, err = caller.May(ctx, right("list", kueue.GroupVersion.Group, "clusterqueues"))
	if err != nil {
		return nil, err
	}
	v.allPolicies, err = caller.May(ctx, right("list", allot.GroupName, "queuepolicies"))
	return v, err
}

func right(verb, group, resource string) authorizationv1.ResourceAttributes {
	return authorizationv1.ResourceAttributes{Verb: verb, Group: group, Resource: resource}
}

// view returns the caller's view of a recent picture.
func (m *Manager) view(ctx context.Context, caller Caller, namespace string) (*view, error) {
	p, err := m.picture(ctx)
	if err != nil {
		return nil, err
	}
	return p.viewOf(ctx, caller, namespace)
}

func (v *view) sees(j *job) bool { return v.namespaces.Has(j.names.job.Namespace) }

func (v *view) seesQueue(name string) bool { return v.allQueues || v.queues.Has(name) }

func (v *view) mine(j *job) bool { return j.names.user == v.caller.UserIn(j.names.job.Namespace) }

func (v *view) time() metav1.Time { return metav1.NewTime(v.now.UTC()) }

// visibleRows returns those of a scope that the caller may see, in queue order, in a list of the caller's own.
func (v *view) visibleRows(s scope) (rows []*row) {
	for _, r := range v.rowsOf(s) {
		if v.sees(r.job) {
			rows = append(rows, r)
		}
	}
	return rows
}

// identity returns nil for a job that the caller may not see.
func (v *view) identity(j *job) *question.Identity {
	if !v.sees(j) {
		return nil
	}
	ref := j.names.job
	return &question.Identity{
		Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name, User: j.names.user, Mine: v.mine(j),
	}
}

// ref returns the zero value for a job that the caller may not see.
func (v *view) ref(j *job) snapshot.Ref {
	if !v.sees(j) {
		return snapshot.Ref{}
	}
	return j.names.job
}

// entry describes any job. A message may quote the job's spec, so it goes with the name.
func (v *view) entry(r *row, estimate outlook.Estimate) question.Entry {
	requests := r.requests()
	e := question.Entry{
		Job: v.identity(r.job), State: r.state, Reason: r.reason, Requests: requests.list(), GPUs: requests.gpus(),
		Priority: r.priority, Place: r.place, Submitted: metav1.NewTime(r.submitted.UTC()),
		EstimatedStart: startOf(estimate),
	}
	if e.Job != nil {
		e.Message = r.message
	} else if !r.waits() { // the engine's causes are few, but a stored one may be any word
		e.Reason = ""
	}
	if r.more != nil {
		e.Flavors = flavorsOf(r.more.admission)
		e.Deadline = timeOf(r.more.deadline)
	}
	return e
}

// describe is entry in full. It has no name for a job that the caller may not see.
func (v *view) describe(r *row, estimate outlook.Estimate) question.Job {
	e := v.entry(r, estimate)
	j := question.Job{
		State: e.State, Reason: e.Reason, Message: e.Message, Requests: e.Requests, GPUs: e.GPUs, Flavors: e.Flavors,
		Priority: e.Priority, Place: e.Place, Submitted: e.Submitted, Deadline: e.Deadline,
		EstimatedStart: e.EstimatedStart, Estimating: estimate.Pending,
		TimeLimitSeconds: int64(time.Duration(r.limit) / time.Second),
	}
	if r.more != nil {
		j.Started, j.Ended, j.Cluster = timeOf(r.more.started), timeOf(r.more.ended), r.more.cluster
	}
	if id := e.Job; id != nil {
		j.Kind, j.Namespace, j.Name, j.User, j.Mine = id.Kind, id.Namespace, id.Name, id.User, id.Mine
		j.APIVersion, j.Workload = r.names.apiVersion, r.names.workload
		j.LocalQueue, j.ClusterQueue, j.PriorityClass = r.localQueue, r.clusterQueue, r.priorityClass
		j.ElementOf, j.Index = r.array, r.labels().Get(workload.ArrayIndexLabel)
	}
	return j
}

// jobOfWorkload returns a function that names the jobs of a namespace by their Workloads.
func (v *view) jobOfWorkload(namespace string) func(model.WorkloadID) snapshot.Ref {
	var refs map[model.WorkloadID]snapshot.Ref
	return func(id model.WorkloadID) snapshot.Ref {
		if refs == nil {
			refs = map[model.WorkloadID]snapshot.Ref{}
			for _, j := range v.byNamespace[namespace] {
				refs[j.id] = v.ref(j)
			}
		}
		return refs[id]
	}
}

// policyFor returns a policy with the overrides of those users only whose names the answer may have.
func (v *view) policyFor(stored *allot.QueuePolicy, users sets.Set[string]) *allot.QueuePolicy {
	policy := stored.DeepCopy()
	if v.allPolicies || policy.Spec.Users == nil {
		return policy
	}
	policy.Spec.Users.Overrides = nil
	for _, override := range stored.Spec.Users.Overrides {
		if users.Has(override.Name) || override.Name == v.caller.Name() {
			policy.Spec.Users.Overrides = append(policy.Spec.Users.Overrides, override)
		}
	}
	return policy
}

// visibleSettings returns those of the view's namespaces and queues, and those that belong to nobody.
// The policies keep only the overrides of the users.
func (v *view) visibleSettings(users sets.Set[string]) (visible []snapshot.Stored) {
	cohorts := v.cohortsAbove()
	for _, setting := range v.settings {
		name, namespace := setting.Object.GetName(), setting.Object.GetNamespace()
		shown := namespace == "" || v.namespaces.Has(namespace)
		switch object := setting.Object.(type) {
		case *kueue.ClusterQueue:
			shown = v.seesQueue(name)
		case *kueue.Cohort:
			shown = v.allQueues || cohorts.Has(name)
		case *allot.QueuePolicy:
			shown = v.seesQueue(name)
			if shown {
				setting.Object = v.policyFor(object, users)
			}
		case *corev1.Namespace:
			shown = v.namespaces.Has(name)
		}
		if shown {
			visible = append(visible, setting)
		}
	}
	return visible
}

// cohortsAbove returns the cohorts above the view's own queues.
func (v *view) cohortsAbove() sets.Set[string] {
	parents := map[string]string{}
	var below []string
	for _, setting := range v.settings {
		switch object := setting.Object.(type) {
		case *kueue.Cohort:
			parents[object.Name] = string(object.Spec.ParentName)
		case *kueue.ClusterQueue:
			if v.queues.Has(object.Name) {
				below = append(below, string(object.Spec.CohortName))
			}
		}
	}
	above := sets.New[string]()
	for _, cohort := range below {
		for ; cohort != "" && !above.Has(cohort); cohort = parents[cohort] {
			above.Insert(cohort)
		}
	}
	return above
}

// snapshot returns the visible settings and some more objects.
func (v *view) snapshot(users sets.Set[string], more ...snapshot.Stored) *snapshot.Snapshot {
	return snapshot.OfManager(v.now, v.options, append(v.visibleSettings(users), more...))
}
