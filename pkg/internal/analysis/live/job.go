package live

import (
	"cmp"
	"context"
	"errors"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/explain"
	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/object/workload"
)

// explanationKey is all that the explanation of a job in line depends on, besides the picture.
type explanationKey struct {
	job       snapshot.Ref
	workload  string
	rights    explain.Rights
	allQueues bool
}

// Job answers question.JobTopic.
func (m *Manager) Job(ctx context.Context, caller Caller, query question.JobQuery) (*question.JobDetail, error) {
	v, s, err := m.findCurrent(ctx, caller, query)
	if err != nil {
		return nil, err
	}
	// An explanation names nothing outside its job's namespace, so that all who may see the job can share it.
	v, err = v.viewOf(ctx, caller, s.ref.Namespace)
	if err != nil {
		return nil, err
	}
	first := &job{workloadRecord: &workloadRecord{}}
	if len(s.jobs) > 0 {
		first = s.jobs[0]
		v.queues.Insert(first.clusterQueue)
	}
	rights, rightsErr := m.rightsOver(ctx, caller, s.ref.Namespace, first)
	may, mayErr := m.mayAct(ctx, caller, s.kind, s.ref)
	seesPods, podsErr := m.may(ctx, caller, "list", snapshot.PodKind.WithVersion("v1"), s.ref.Namespace, "")
	if err := cmp.Or(rightsErr, mayErr, podsErr); err != nil {
		return nil, err
	}

	work := func() (*question.JobDetail, error) { return m.explain(ctx, v, s, rights, seesPods) }
	var shared *question.JobDetail
	if first.id != "" && first.more == nil && len(s.jobs) == 1 {
		key := explanationKey{job: s.ref, workload: first.names.workload, rights: rights, allQueues: v.allQueues}
		shared, err = v.explanations.get(key, work)
		if err == nil && shared.Explanation.Start != nil && shared.Explanation.Start.Pending {
			v.explanations.forget(key)
		}
	} else {
		shared, err = work()
	}
	if err != nil {
		return nil, err
	}

	detail := *shared
	detail.May = may
	m.addAnswers(ctx, &detail.Explanation)
	if seesPods {
		detail.Pods, detail.PodCount = describePods(s.pods), len(s.pods)
	}
	explained := func(j *job) bool { return j.names.workload == detail.Explanation.Workload }
	if at := slices.IndexFunc(s.jobs, explained); at >= 0 {
		r := new(v.rowOf(s.jobs[at]))
		detail.Job = new(v.describe(r, v.estimates([]*row{r})[r]))
	}
	return &detail, nil
}

// findCurrent returns a job, with a view whose picture has the job as it is now: it may have been submitted or edited
// a moment ago.
func (m *Manager) findCurrent(ctx context.Context, caller Caller, query question.JobQuery) (*view, *subject, error) {
	p, err := m.picture(ctx)
	for attempt := 0; err == nil; attempt++ {
		v, viewErr := p.viewOf(ctx, caller, query.Namespace)
		if viewErr != nil {
			return nil, nil, viewErr
		}
		s, findErr := m.find(ctx, v, query)
		switch {
		case findErr != nil:
			return nil, nil, findErr
		case s != nil && len(s.objects) > 0 && (!s.outdated || attempt > 0):
			return v, s, nil
		case attempt > 0 && query.Namespace == "":
			return nil, nil, question.Errorf(question.NotFound, "found no job %.300s among those that you may see",
				query.Name)
		case attempt > 0:
			return nil, nil, question.Errorf(question.NotFound, "found no job, Workload or pod %.300s in namespace %s",
				query.Name, query.Namespace)
		}
		p, err = m.pictureAfter(ctx, p)
	}
	return nil, nil, err
}

func (m *Manager) explain(
	ctx context.Context, v *view, s *subject, rights explain.Rights, seesPods bool,
) (*question.JobDetail, error) {
	objects := slices.Concat(m.nodes.get(ctx, m.cluster), m.podsToExplain(ctx, v, s.pods, seesPods))
	users := sets.New[string]()
	for _, o := range s.objects {
		users.Insert(workload.User(o.Object))
		objects = append(objects, inSnapshotForm(o))
	}
	state := v.snapshot(users, objects...)
	state.Caller = rehearsedCaller{v.caller, m.cluster.RESTMapper()}

	argument := s.ref.Short()
	if s.byWorkload {
		argument = "workload/" + s.jobs[0].names.workload
	}
	return m.report(ctx, v, state, explain.Question{Namespace: s.ref.Namespace}, argument, rights)
}

// report runs an explanation on the view's picture.
func (m *Manager) report(
	ctx context.Context, v *view, s *snapshot.Snapshot, q explain.Question, argument string, rights explain.Rights,
) (*question.JobDetail, error) {
	q.Live = &explain.Live{Outlook: v.outlook, Job: v.jobOfWorkload(q.Namespace), Rights: rights}
	var report *explain.Report
	err := m.withinBudget(ctx, v.picture, func() (err error) {
		report, err = q.About(ctx, s, argument)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &question.JobDetail{
		Time: v.time(), Explanation: *report, Itemized: report.Itemized, Pods: []question.Pod{},
	}, nil
}

// inSnapshotForm makes a job unstructured, as a snapshot has all jobs.
func inSnapshotForm(o snapshot.Stored) snapshot.Stored {
	if o.Kind != workloadKind {
		fields := snapshot.Unstructured(o.Object)
		fields.SetGroupVersionKind(o.Kind)
		o.Object = fields
	}
	return o
}

// podsToExplain returns a job's pods. The store does not keep why one is pending, so that is read for one of them.
func (m *Manager) podsToExplain(ctx context.Context, v *view, stripped []*corev1.Pod, read bool) []snapshot.Stored {
	pods := make([]*corev1.Pod, len(stripped))
	telling := -1
	for i, pod := range stripped {
		pods[i] = pod.DeepCopy()
		pods[i].CreationTimestamp = metav1.NewTime(v.now)
		noNode := markUnschedulable(pods[i])
		if pod.Status.Phase == corev1.PodPending && (telling < 0 || noNode) {
			telling = i
		}
	}
	if telling >= 0 {
		pods[0], pods[telling] = pods[telling], pods[0]
		whole := &corev1.Pod{}
		if read && m.cluster.Get(ctx, client.ObjectKeyFromObject(pods[0]), whole) == nil {
			pods[0].Status = whole.Status
		}
	}

	objects := make([]snapshot.Stored, len(pods))
	for i, pod := range pods {
		objects[i] = inSnapshotForm(snapshot.Stored{Kind: snapshot.PodKind.WithVersion("v1"), Object: pod})
	}
	return objects
}

// markUnschedulable gives a stripped pod that has found no node the reason again, and reports whether it is one.
func markUnschedulable(pod *corev1.Pod) bool {
	for i := range pod.Status.Conditions {
		c := &pod.Status.Conditions[i]
		if c.Type != corev1.PodScheduled || c.Status != corev1.ConditionFalse {
			continue
		}
		c.Message = "the pod's status says why"
		if len(pod.Spec.SchedulingGates) == 0 {
			c.Reason = corev1.PodReasonUnschedulable
			return true
		}
	}
	return false
}

func describePods(pods []*corev1.Pod) []question.Pod {
	described := []question.Pod{}
	for _, pod := range pods[:min(len(pods), question.MaxRows)] {
		described = append(described, question.Pod{
			Name: pod.Name, PodSet: pod.Labels[kueue.PodSetLabel], Phase: pod.Status.Phase, Node: pod.Spec.NodeName,
		})
	}
	return described
}

// may reports whether the caller may do something to an object or, without a name, to all of a kind.
func (m *Manager) may(
	ctx context.Context, caller Caller, verb string, kind schema.GroupVersionKind, namespace, name string,
) (bool, error) {
	mapping, err := m.cluster.RESTMapper().RESTMapping(kind.GroupKind())
	if meta.IsNoMatchError(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return caller.May(ctx, authorizationv1.ResourceAttributes{
		Verb: verb, Group: kind.Group, Resource: mapping.Resource.Resource, Namespace: namespace, Name: name,
	})
}

// mayAct goes by the job's kind, and not by its name, which would cost three more requests for each job.
func (m *Manager) mayAct(
	ctx context.Context, caller Caller, kind schema.GroupVersionKind, job snapshot.Ref,
) (question.Rights, error) {
	submit, submitErr := m.may(ctx, caller, "create", kind, job.Namespace, "")
	hold, holdErr := m.may(ctx, caller, "patch", kind, job.Namespace, "")
	cancel, cancelErr := m.may(ctx, caller, "delete", kind, job.Namespace, "")
	return question.Rights{Submit: submit, Hold: hold, Cancel: cancel}, errors.Join(submitErr, holdErr, cancelErr)
}

func (m *Manager) rightsOver(ctx context.Context, caller Caller, namespace string, j *job) (explain.Rights, error) {
	all, failure := caller.SeesAll(ctx)
	mayEdit := func(kind schema.GroupVersionKind, namespace, name string) bool {
		allowed, err := m.may(ctx, caller, "patch", kind, namespace, name)
		failure = cmp.Or(failure, err)
		return allowed
	}
	rights := explain.Rights{
		AllNamespaces: all,
		Workload:      mayEdit(workloadKind, namespace, ""),
		LocalQueue:    mayEdit(kueue.GroupVersion.WithKind("LocalQueue"), namespace, j.localQueue),
		ClusterQueue:  mayEdit(kueue.GroupVersion.WithKind("ClusterQueue"), "", j.clusterQueue),
		QueuePolicy:   mayEdit(allot.GroupVersion.WithKind("QueuePolicy"), "", j.clusterQueue),
	}
	return rights, failure
}

// rehearsedCaller is a Caller as the webhooks of a rehearsal ask about one.
type rehearsedCaller struct {
	Caller
	kinds meta.RESTMapper
}

// Name implements snapshot.Caller.
func (c rehearsedCaller) Name(context.Context) (string, error) { return c.Caller.Name(), nil }

// Kinds implements snapshot.Caller.
func (c rehearsedCaller) Kinds() meta.RESTMapper { return c.kinds }
