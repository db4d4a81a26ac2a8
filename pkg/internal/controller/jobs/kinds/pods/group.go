package pods

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/podgate"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// group is the pods that share a Workload, as one run of a task reads them. The pods' task and the Workload's both
// read them with readGroup, so that they cannot disagree.
type group struct {
	*controller
	turn *loop.Turn
	id   id
	// members are oldest first. Those of a StatefulSet are in the order of their share.
	members []*corev1.Pod
	// parent is nil if there is none, or if parentUnread says why it cannot be read.
	parent       *Parent
	parentUnread *model.Reason
	// wl is the group's Workload, or nil.
	wl *kueue.Workload
	// workloads also has those of an earlier parent of the same name.
	workloads []*kueue.Workload

	// shares are all of a StatefulSet's, and replicas is the count of this one.
	shares   []*share
	replicas int32
	// otherShareStarting is true while a gate is being lifted in another share. Pods move between shares, so that may
	// be on this share's Workload.
	otherShareStarting bool
	// outgrown has the pod sets for which the last Workload was too small, until there is a new one.
	outgrown []kueue.PodSet

	// cachedEnvironment is made on first use.
	cachedEnvironment *translate.Environment
	// obstacle is a reason for not running that the Workload cannot give, as it is missing or does not know.
	obstacle *model.Reason
	// unstartable is why a pod that has quota cannot be started.
	unstartable *model.Reason
	// retrying is true if the server refused a start earlier, and may do so again.
	retrying bool
}

func (c *controller) readGroup(t *loop.Turn, i id) *group {
	g := &group{
		controller: c,
		turn:       t,
		id:         i,
		members:    c.podsOf.List(i.String()),
		workloads:  c.workloadsOf.List(i.String()),
	}
	switch i.grouping {
	case byStatefulSet:
		g.members = c.podsOf.List(i.first().String())
	case byName:
		// These have been replaced, or belong to an earlier group of the same name.
		g.members = slices.DeleteFunc(g.members, func(pod *corev1.Pod) bool { return ended(pod) && !hasFinalizer(pod) })
	}
	slices.SortStableFunc(g.members, func(a, b *corev1.Pod) int {
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	})

	if i.hasParent() {
		g.parent, g.parentUnread = c.readParent(i)
	}
	g.wl = g.currentWorkload(g.workloads)
	if i.grouping == byStatefulSet {
		g.narrowToShare()
	}
	return g
}

// currentWorkload returns the one that counts of the Workloads that have one id, or nil.
func (g *group) currentWorkload(workloads []*kueue.Workload) *kueue.Workload {
	var best *kueue.Workload
	for _, wl := range workloads {
		// A parent that is deleted without its pods and created anew takes over their Workload.
		orphan := len(wl.OwnerReferences) == 0 && inUse(wl)
		if g.parent != nil && !ownedBy(wl, g.parent.GetUID()) && !orphan || !g.mayUse(wl) {
			continue
		}
		if best == nil || workload.HoldsQuota(wl) && !workload.HoldsQuota(best) {
			best = wl
		}
	}
	return best
}

// inUse reports whether there is a Workload, and it is neither finished nor being deleted.
func inUse(wl *kueue.Workload) bool {
	return wl != nil && wl.DeletionTimestamp == nil && !workload.Finished(wl)
}

func ownedBy(wl *kueue.Workload, uid types.UID) bool {
	return slices.ContainsFunc(wl.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.UID == uid })
}

func (g *group) anyPod(is func(*corev1.Pod) bool) bool { return slices.ContainsFunc(g.members, is) }

func (g *group) podsThat(are func(*corev1.Pod) bool) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(g.members), func(pod *corev1.Pod) bool { return !are(pod) })
}

// representative returns the object whose labels and annotations count for the group, and its table; or nil.
func (g *group) representative() (client.Object, store.Objects) {
	if g.parent != nil {
		return g.parent.Unstructured, g.parents[g.parent.kind].Table
	}
	candidates := g.podsThat(live)
	if g.id.hasParent() || len(candidates) == 0 {
		return nil, nil
	}
	// The group stays out of the queue for as long as any of its pods asks for that.
	for _, pod := range candidates {
		if pod.Annotations[kueue.AdmissionGatedByAnnotation] != "" {
			return pod, g.pods
		}
	}
	return candidates[0], g.pods
}

// prebuiltName returns the name of the Workload that someone else makes for the pods, or "".
func (g *group) prebuiltName() string {
	if g.id.hasParent() || len(g.members) == 0 {
		return ""
	}
	return jobs.PrebuiltName(g.members[0])
}

func (g *group) prebuilt() bool { return g.prebuiltName() != "" || g.sentByManager() }

// fastAdmission reports whether the group is admitted before all its pods exist.
func (g *group) fastAdmission() bool { return g.id.grouping == byName && g.anyPod(asksFastAdmission) }

// runsToCompletion is false for a group that serves, whose pods are replaced however they end.
func (g *group) runsToCompletion() bool {
	return g.id.grouping == alone || g.id.grouping == byName && !g.anyPod(serving)
}

// onHold reports whether the group is the first of a StatefulSet that has been scaled to nothing.
func (g *group) onHold() bool {
	return g.parent != nil && g.parent.kind == StatefulSet && g.parent.replicas == 0 && g.id.index == 0
}

// needsWorkload reports whether the group should have a Workload.
func (g *group) needsWorkload() bool {
	if g.id.grouping == byStatefulSet {
		return g.replicas > 0 || g.onHold()
	}
	return g.id.index < g.declaredGroups(g.parent) || g.anyPod(live)
}

// roleOf returns the index of the pod set that the pod belongs to, or -1.
func (g *group) roleOf(pod *corev1.Pod, podSets []kueue.PodSet) int {
	name := kueue.PodSetReference(pod.Annotations[kueue.RoleHashAnnotation])
	switch {
	case len(podSets) == 1 && (g.id.grouping != byName || asksFastAdmission(pod)):
		return 0
	case g.id.grouping == byReplica && pod.Annotations[leaderNameAnnotation] != "":
		name = workerRole
	case g.id.grouping == byReplica:
		name = leaderRole
	}
	return slices.IndexFunc(podSets, func(p kueue.PodSet) bool { return p.Name == name })
}

// workloadOf returns the Workload that a pod was started under, or nil if that is gone.
func (g *group) workloadOf(pod *corev1.Pod) *kueue.Workload {
	name := pod.Annotations[kueue.WorkloadAnnotation]
	if name == "" {
		return g.wl
	}
	for _, wl := range g.workloads {
		if wl.Name == name {
			return wl
		}
	}
	return nil
}

// starting reports whether a write that is in flight may be the one that lifts the pod's gate.
func (g *group) starting(pod *corev1.Pod) bool { return g.gate.State(g.turn, pod) == podgate.Lifting }

// usesQuota reports whether the pod uses quota of the group's Workload, or may do so without the store showing it.
func (g *group) usesQuota(pod *corev1.Pod) bool {
	if g.wl == nil {
		return false
	}
	if gated(pod) {
		return workload.Reserved(g.wl) && g.starting(pod)
	}
	if g.workloadOf(pod) != g.wl || ended(pod) {
		return false
	}
	pastGrace := deleted(pod) && g.turn.Reached(pod.DeletionTimestamp.Time)
	return !pastGrace
}

// quotaInUse reports whether any pod uses quota of the group's Workload, or may do so.
func (g *group) quotaInUse() bool {
	return g.anyPod(g.usesQuota) || g.otherShareStarting && g.wl != nil && workload.Reserved(g.wl)
}

// podCounts counts the members of one pod set.
type podCounts struct {
	live, ready, succeeded, usingQuota int32
}

// short reports whether the pod set has lost pods that are still needed.
func (c podCounts) short(podSet *kueue.PodSet) bool { return c.live+c.succeeded < podSet.Count }

// countPods returns the counts of each of the Workload's pod sets.
func (g *group) countPods() []podCounts {
	counts := make([]podCounts, len(g.wl.Spec.PodSets))
	completes := g.runsToCompletion()
	for _, pod := range g.members {
		role := g.roleOf(pod, g.wl.Spec.PodSets)
		if role < 0 {
			continue
		}
		c := &counts[role]
		c.live += oneIf(live(pod))
		c.ready += oneIf(live(pod) && (workload.PodReady(pod) || workload.PartlyDone(pod)))
		c.succeeded += oneIf(completes && succeeded(pod))
		c.usingQuota += oneIf(g.usesQuota(pod))
	}
	return counts
}

func oneIf(condition bool) int32 {
	if condition {
		return 1
	}
	return 0
}

// status returns why the group's pods wait. It returns the previous status if nothing is known yet.
func (g *group) status(previous string) string {
	switch {
	case g.obstacle != nil:
		return workload.Spell(g.obstacle)
	case g.remote() && workload.MayRun(g.wl):
		return jobs.DispatchedStatus(g.wl)
	case g.wl == nil || workload.MayRun(g.wl):
		return ""
	}
	return cmp.Or(workload.Summary(g.wl), previous)
}
