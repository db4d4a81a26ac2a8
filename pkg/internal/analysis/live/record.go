package live

import (
	"cmp"
	"slices"
	"strings"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/analysis/rehearsal"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
)

// workloadRecord is what a list shows of a stored Workload.
type workloadRecord struct {
	id    model.WorkloadID
	names names
	// owners has its job, or the pods of its group.
	owners []types.UID

	state   question.State
	reason  model.Cause
	message unique.Handle[string]

	localQueue, priorityClass string
	priority                  int32
	submitted, queuedSince    model.Time
	limit                     model.Duration
	// more is nil while the Workload waits in line, as most do. The engine then knows what it asks for.
	more *details
}

// names are all that a record has which not every caller may learn.
type names struct {
	job                        snapshot.Ref
	apiVersion, workload, user string
}

// details are those of a Workload that is in no line.
type details struct {
	requests amounts
	// The rest is set if it has quota, or had it when it ended.
	admission                *model.Admission
	cluster                  string
	started, deadline, ended model.Time
}

func (r *roster) recordOf(wl *kueue.Workload) *workloadRecord {
	limit := workload.TimeLimit(wl)
	record := &workloadRecord{
		id: model.WorkloadID(wl.UID),
		names: names{
			job: snapshot.JobOf(wl), apiVersion: kueue.GroupVersion.String(),
			workload: wl.Name, user: workload.User(wl),
		},
		localQueue: string(wl.Spec.QueueName), priority: ptr.Deref(wl.Spec.Priority, 0),
		submitted: translate.Time(wl.CreationTimestamp.Time), limit: model.Duration(limit.Whole),
		queuedSince: translate.Time(workload.QueuedSince(wl).Time),
	}
	for _, owner := range wl.OwnerReferences {
		record.owners = append(record.owners, owner.UID)
		if owner.Kind == record.names.job.Kind && owner.Name == record.names.job.Name {
			record.names.apiVersion = owner.APIVersion
		}
	}
	if class := wl.Spec.PriorityClassRef; class != nil {
		record.priorityClass = class.Name
	}

	var message string
	record.state, record.reason, message = stateOf(wl)
	record.message = unique.Make(message)
	if !workload.Queued(wl) {
		record.more = r.detailsOf(wl, limit)
	}
	return record
}

func (r *roster) detailsOf(wl *kueue.Workload, limit workload.Limit) *details {
	d := &details{cluster: ptr.Deref(wl.Status.ClusterName, "")}
	if finished := workload.True(wl, kueue.WorkloadFinished); finished != nil {
		d.ended = translate.Time(finished.LastTransitionTime.Time)
	}
	if !workload.Reserved(wl) {
		podSets, _ := translate.PodSets(wl, r.controllers.Cluster.Environment(wl.Namespace, r.resources))
		d.requests = requested(podSets)
		return d
	}

	d.admission = translate.Admission(wl)
	d.requests = charged(d.admission)
	if d.admission.Started != model.Forever {
		d.started = d.admission.Started
	}
	if d.started != 0 && limit.Whole > 0 && d.ended == 0 {
		d.deadline = d.started.Add(model.Duration(limit.Left))
	}
	return d
}

// stateOf goes by what is stored. For a Workload in line, a picture puts the engine's reason in place of that.
func stateOf(wl *kueue.Workload) (state question.State, reason model.Cause, message string) {
	of := func(state question.State, c *metav1.Condition) (question.State, model.Cause, string) {
		c = cmp.Or(c, &metav1.Condition{})
		return state, model.Cause(c.Reason), c.Message
	}
	finished, evicted := workload.True(wl, kueue.WorkloadFinished), workload.True(wl, kueue.WorkloadEvicted)
	switch {
	case finished != nil && finished.Reason == kueue.WorkloadFinishedReasonSucceeded:
		return of(question.Succeeded, finished)
	case finished != nil:
		return of(question.Failed, finished)
	case workload.Reserved(wl) && workload.Stopping(wl):
		return of(question.Stopping, evicted)
	case workload.Admitted(wl):
		return of(question.Running, workload.True(wl, workload.StartRefusedCondition))
	case workload.True(wl, workload.NominatedCondition) != nil:
		answers := workload.Parse(workload.True(wl, workload.NominatedCondition).Message)
		answers = cmp.Or(answers, workload.Waiting(workload.WaitingForCluster, "the worker clusters are being asked"))
		return question.Starting, answers.Cause, answers.Message
	case workload.Reserved(wl):
		return question.Starting, workload.AdmissionChecks,
			"it has quota, and waits for these checks: " + cmp.Or(strings.Join(workload.Unready(wl), ", "), "none")
	case rehearsal.TimedOut(wl):
		return of(question.TimedOut, evicted)
	}

	state = question.Waiting
	stored := workload.Reason(wl)
	if stored != nil {
		state = stateFor(stored.Verdict)
	}
	if !workload.Queued(wl) && workload.DeactivatedByManager(wl) == nil {
		state = question.Held
	}
	if stored == nil {
		return of(state, workload.False(wl, kueue.WorkloadQuotaReserved))
	}
	return state, stored.Cause, stored.Message
}

func stateFor(verdict model.Verdict) question.State {
	switch verdict {
	case model.Blocked:
		return question.Blocked
	case model.NeverFits:
		return question.NeverFits
	}
	return question.Waiting
}

// amounts has each resource once.
type amounts []model.Request

func (a amounts) plus(name corev1.ResourceName, amount quota.Amount) amounts {
	for i := range a {
		if a[i].Resource == name {
			a[i].Amount = a[i].Amount.Add(amount)
			return a
		}
	}
	return append(a, model.Request{Resource: name, Amount: amount})
}

func (a amounts) plusAll(more amounts) amounts {
	for _, request := range more {
		a = a.plus(request.Resource, request.Amount)
	}
	return a
}

func (a amounts) list() corev1.ResourceList { return translate.ResourceList(a) }

func requested(podSets []model.PodSet) amounts { return amounts(nil).plusRequested(podSets) }

func (a amounts) plusRequested(podSets []model.PodSet) amounts {
	for i := range podSets {
		for _, request := range podSets[i].Requests {
			a = a.plus(request.Resource, request.Amount.Times(podSets[i].Count))
		}
	}
	return a
}

func charged(admission *model.Admission) (total amounts) {
	for _, podSet := range admission.PodSets {
		for _, charge := range podSet.Charges {
			total = total.plus(charge.Resource, charge.Amount)
		}
	}
	return total
}

// flavorsOf returns those of an admission, which may be nil, by name.
func flavorsOf(admission *model.Admission) (flavors []string) {
	for _, podSet := range ptr.Deref(admission, model.Admission{}).PodSets {
		for _, charge := range podSet.Charges {
			flavors = append(flavors, charge.Flavor)
		}
	}
	slices.Sort(flavors)
	return slices.Compact(flavors)
}

// labelText is labels as in "a=1,b=2", which takes a fraction of a map's memory. No label has "," or "=" in it.
type labelText string

// Lookup implements labels.Labels.
func (t labelText) Lookup(label string) (value string, exists bool) {
	for pair := range strings.SplitSeq(string(t), ",") {
		if key, value, _ := strings.Cut(pair, "="); key == label {
			return value, true
		}
	}
	return "", false
}

// Has implements labels.Labels.
func (t labelText) Has(label string) bool {
	_, exists := t.Lookup(label)
	return exists
}

// Get implements labels.Labels.
func (t labelText) Get(label string) string {
	value, _ := t.Lookup(label)
	return value
}
