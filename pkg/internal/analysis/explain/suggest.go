package explain

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
)

// maxQueuesTried bounds the rehearsals for a namespace with many LocalQueues.
const maxQueuesTried = 5

// Suggestion is a change that, in a rehearsal, got the job its quota.
type Suggestion struct {
	// Change says which of the next fields are set.
	Change   string              `json:"change"`
	Name     string              `json:"name,omitempty"`
	PodSet   string              `json:"podSet,omitempty"`
	Count    int32               `json:"count,omitempty"`
	Flavor   string              `json:"flavor,omitempty"`
	Amounts  corev1.ResourceList `json:"amounts,omitempty"`
	Seconds  int32               `json:"seconds,omitempty"`
	Preempts int                 `json:"preempts"`
	Message  string              `json:"message"`
	// Administrator is true if the reader may not make the change.
	Administrator bool `json:"administrator,omitempty"`
}

func inQueue(name string) Suggestion {
	return Suggestion{
		Change: "LocalQueue", Name: name,
		Message: fmt.Sprintf("with the label %s=%s", kueue.QueueLabel, name),
	}
}

func withClass(name string) Suggestion {
	return Suggestion{
		Change: "PriorityClass", Name: name,
		Message: fmt.Sprintf("with the label %s=%s", kueue.WorkloadPriorityClassLabel, name),
	}
}

// suggest tries what a user or an administrator could change.
func (q *explainer) suggest(at *scene, wl *kueue.Workload, x *engine.Explanation) error {
	t := &trials{s: q.s, wl: wl, try: q.try}
	q.tryResuming(t)
	if short := cmp.Or(q.limitedResource(at, wl), q.scarcest()); short != "" && len(q.PodSets) > 0 {
		q.tryFewerPods(t, short)
		q.trySmallerPods(t, short)
	}

	if q.Verdict == Waiting {
		q.tryClasses(t)
		q.tryTimeLimits(t)
	}
	q.tryMaxTimeLimit(t)
	if len(x.Excluded) > 0 {
		q.tryPlacements(t, x)
	}

	queues := snapshot.Names[*kueue.LocalQueue](q.s, wl.Namespace)
	if near := spelling.Nearest(q.LocalQueue, queues); near != "" && q.ClusterQueue == "" {
		queues = []string{near}
	}
	queues = slices.DeleteFunc(queues, func(name string) bool { return name == q.LocalQueue })
	for _, name := range queues[:min(len(queues), maxQueuesTried)] {
		moved := t.edited(func(wl *kueue.Workload) { wl.Spec.QueueName = kueue.LocalQueueName(name) })
		t.offer(q.Report, inQueue(name), moved)
	}

	q.tryHigherLimit(t, at)
	if q.Verdict == NeverFits {
		q.tryMoreQuota(t)
	}
	return t.err
}

// tryClasses offers the lowest priority class that is enough.
func (q *explainer) tryClasses(t *trials) {
	classes := snapshot.All[*kueue.WorkloadPriorityClass](q.s)
	classes = slices.DeleteFunc(classes, func(class *kueue.WorkloadPriorityClass) bool {
		return class.Value <= ptr.Deref(t.wl.Spec.Priority, 0)
	})
	slices.SortStableFunc(classes, func(a, b *kueue.WorkloadPriorityClass) int { return cmp.Compare(a.Value, b.Value) })
	with := func(i int) *snapshot.Snapshot {
		return t.edited(func(wl *kueue.Workload) {
			wl.Spec.PriorityClassRef = kueue.NewWorkloadPriorityClassRef(classes[i].Name)
			wl.Spec.Priority = &classes[i].Value
			delete(wl.Annotations, workload.ClassValueAnnotation)
		})
	}

	i := sort.Search(len(classes), func(i int) bool {
		started, _ := t.starts(with(i))
		return started
	})
	if i < len(classes) {
		t.offer(q.Report, withClass(classes[i].Name), with(i))
	}
}

// timeLimits are in seconds. A limit that only just fits a gap would no longer do by the time it was set.
var timeLimits = []int32{
	5 * 60, 10 * 60, 15 * 60, 30 * 60,
	3600, 2 * 3600, 4 * 3600, 8 * 3600, 12 * 3600,
	24 * 3600, 48 * 3600, 7 * 24 * 3600,
}

// tryTimeLimits offers the longest limit with which the job fits a gap before a booking.
func (q *explainer) tryTimeLimits(t *trials) {
	// A manager's snapshot lacks the policies of other teams, whose bookings count too.
	if q.Live == nil && len(snapshot.Names[*allot.QueuePolicy](q.s, "")) == 0 {
		return
	}
	limit := func(wl *kueue.Workload, n int) { wl.Spec.MaximumExecutionTimeSeconds = new(timeLimits[n-1]) }
	allowed := len(timeLimits)
	if maximum := q.maxTimeLimit(); maximum > 0 {
		allowed = sort.Search(len(timeLimits), func(i int) bool { return timeLimits[i] > maximum })
	}
	if n := t.largest(allowed, limit); n > 0 {
		q.offerTimeLimit(t, timeLimits[n-1])
	}
}

func (q *explainer) offerTimeLimit(t *trials, seconds int32) {
	message := fmt.Sprintf("with a time limit of %s: the label %s=%d",
		spelling.Length(time.Duration(seconds)*time.Second), kueue.MaxExecTimeSecondsLabel, seconds)
	limited := t.edited(func(wl *kueue.Workload) { wl.Spec.MaximumExecutionTimeSeconds = &seconds })
	t.offer(q.Report, Suggestion{Change: "TimeLimit", Seconds: seconds, Message: message}, limited)
}

// tryPlacements lifts each thing that keeps the job out of a flavor.
func (q *explainer) tryPlacements(t *trials, x *engine.Explanation) {
	try := func(suggestion Suggestion, change func(*corev1.PodSpec)) {
		t.offerPodChange(q.Report, suggestion, func(wl *kueue.Workload) {
			for i := range wl.Spec.PodSets {
				change(&wl.Spec.PodSets[i].Template.Spec)
			}
		})
	}

	has := func(test func(*corev1.PodSpec) bool) bool {
		return slices.ContainsFunc(t.wl.Spec.PodSets, func(p kueue.PodSet) bool { return test(&p.Template.Spec) })
	}
	if has(func(spec *corev1.PodSpec) bool { return len(spec.NodeSelector) > 0 }) {
		try(Suggestion{Change: "NoNodeSelector", Message: "without the nodeSelector"},
			func(spec *corev1.PodSpec) { spec.NodeSelector = nil })
	}

	if has(func(spec *corev1.PodSpec) bool { return spec.Affinity != nil && spec.Affinity.NodeAffinity != nil }) {
		try(Suggestion{Change: "NoNodeAffinity", Message: "without the node affinity"},
			func(spec *corev1.PodSpec) { spec.Affinity = nil })
	}
	if slices.ContainsFunc(t.wl.Spec.PodSets, asksForTopology) {
		anywhere := Suggestion{Change: "NoPlacement", Message: "without the annotations that ask for a topology"}
		t.offerPodChange(q.Report, anywhere, func(wl *kueue.Workload) {
			for i := range wl.Spec.PodSets {
				wl.Spec.PodSets[i].TopologyRequest = nil
			}
		})
	}

	tried := map[string]bool{}
	for _, e := range x.Excluded {
		// It is nil for pods that ask for nothing that comes in a flavor.
		stored := snapshot.Get[*kueue.ResourceFlavor](q.s, "", e.Flavor)
		if stored == nil || len(stored.Spec.NodeTaints) == 0 || tried[e.Flavor] {
			continue
		}
		tried[e.Flavor] = true
		var spelled []string
		var tolerations []corev1.Toleration
		for _, taint := range stored.Spec.NodeTaints {
			spelled = append(spelled, taint.ToString())
			tolerations = append(tolerations, corev1.Toleration{
				Key: taint.Key, Value: taint.Value, Effect: taint.Effect,
			})
		}
		message := "with a toleration of " + strings.Join(spelled, " and ")
		try(Suggestion{Change: "Tolerations", Flavor: e.Flavor, Message: message},
			func(spec *corev1.PodSpec) { spec.Tolerations = append(spec.Tolerations, tolerations...) })
	}
}

// tryResuming undoes an "allot stop".
func (q *explainer) tryResuming(t *trials) {
	resume := func(kind, name, flags string, s *snapshot.Snapshot) {
		message := fmt.Sprintf(`after "allot resume %s %s%s"`, strings.ToLower(kind), name, flags)
		t.offer(q.Report, Suggestion{Change: "Resume" + kind, Name: name, Message: message}, s)
	}
	if !workload.Active(t.wl) {
		active := t.edited(func(wl *kueue.Workload) { wl.Spec.Active = nil })
		resume("Workload", t.wl.Name, " -n "+t.wl.Namespace, active)
	}
	local := snapshot.Get[*kueue.LocalQueue](q.s, t.wl.Namespace, q.LocalQueue).DeepCopy()
	if local != nil && translate.Stopped(local.Spec.StopPolicy) {
		local.Spec.StopPolicy = nil
		resume("LocalQueue", local.Name, " -n "+local.Namespace, q.s.With(local))
	}
	queue := snapshot.Get[*kueue.ClusterQueue](q.s, "", q.ClusterQueue).DeepCopy()
	if queue != nil && translate.Stopped(queue.Spec.StopPolicy) {
		queue.Spec.StopPolicy = nil
		resume("ClusterQueue", queue.Name, "", q.s.With(queue))
	}
}

// tryMoreQuota gives the queue what a flavor lacks, in the first flavor where that is enough.
func (q *explainer) tryMoreQuota(t *trials) {
	flavors := slices.DeleteFunc(slices.Clone(q.Flavors), func(f Flavor) bool { return f.Excluded })
	if len(flavors) < len(q.Flavors) {
		// The job is kept out of the flavor that has what it needs. Quota in one that has none would lead to no nodes.
		flavors = slices.DeleteFunc(flavors, func(f Flavor) bool { return f.Shortages[0].Maximum.IsZero() })
	}
	// Best is a flavor that has some of what is missing already.
	slices.SortStableFunc(flavors, func(a, b Flavor) int {
		return b.Shortages[0].Maximum.Sign() - a.Shortages[0].Maximum.Sign()
	})

	for _, f := range flavors {
		queue := snapshot.Get[*kueue.ClusterQueue](q.s, "", q.ClusterQueue).DeepCopy()
		amounts := corev1.ResourceList{}
		for flavor, quota := range snapshot.Quotas(queue.Spec.ResourceGroups) {
			at := slices.IndexFunc(f.Shortages, func(s Shortage) bool { return s.Resource == quota.Name })
			if at >= 0 && flavor.Name == f.Name {
				quota.NominalQuota.Add(f.Shortages[at].Needed)
				quota.NominalQuota.Sub(f.Shortages[at].Free)
				amounts[quota.Name] = quota.NominalQuota
			}
		}
		message := fmt.Sprintf("if ClusterQueue %s gets a nominalQuota of %s in flavor %s",
			queue.Name, spelling.Resources(amounts), f.Name)
		more := Suggestion{Change: "MoreQuota", Name: queue.Name, Flavor: f.Name, Amounts: amounts, Message: message}
		offered := t.offer(q.Report, more, q.s.With(queue))
		if offered {
			return
		}
	}
}

// asksForTopology is false for a pod set whose request only names the labels that number its pods.
func asksForTopology(podSet kueue.PodSet) bool {
	request := ptr.Deref(podSet.TopologyRequest, kueue.PodSetTopologyRequest{})
	placement, err := translate.TopologyRequest(&request, podSet.Count)
	return placement != nil || err != nil || request.PodSetGroupName != nil
}
