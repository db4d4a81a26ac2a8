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
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// group is one look at the pods that share a Workload. The pods' task and the Workload's
// both take it, so that they cannot disagree.
type group struct {
	*controller
	*loop.Turn
	id id
	// members are oldest first, but for those of a share.
	members []*corev1.Pod
	// parent is nil if there is none, or if unknown says why it cannot be read.
	parent  *Parent
	unknown *model.Reason
	// wl is the group's Workload, or nil. Workloads also has those of an earlier parent of the same name.
	wl        *kueue.Workload
	workloads []*kueue.Workload

	// shares are all of a StatefulSet's, and replicas is the count of this one.
	shares   []*share
	replicas int32
	// contended is true while a pod of another share is starting. Shares change, so it may be doing so under this one.
	contended bool
	// outgrown has the pod sets for which the last Workload was too small, until there is a new one.
	outgrown []kueue.PodSet

	environment *translate.Environment
	// obstacle is what only the group can say, as its Workload is missing or does not know.
	obstacle *model.Reason
	// unstartable is why a pod that has quota cannot be started. retrying is true if an older reason may still hold.
	unstartable *model.Reason
	retrying    bool
}

func (c *controller) look(t *loop.Turn, i id) *group {
	g := &group{controller: c, Turn: t, id: i, members: c.podsOf.List(i.String()), workloads: c.workloadsOf.List(i.String())}
	switch i.grouping {
	case byStatefulSet:
		g.members = c.podsOf.List(i.first().String())
	case byName:
		// These have been replaced, or belong to an earlier group of the same name.
		g.members = slices.DeleteFunc(g.members, func(pod *corev1.Pod) bool { return ended(pod) && !kept(pod) })
	}
	slices.SortStableFunc(g.members, func(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })

	if s := c.sets[i.family()]; s != nil {
		var err error
		if g.parent, err = s.managed(i.parent()); err != nil {
			g.unknown = unreadable(err)
		} else if !s.Listed() && c.installed(s) {
			g.unknown = workload.Waiting(workload.JobChanged, "the "+s.family.Kind.Kind+" has not been read yet")
		}
	}
	g.wl = g.current(g.workloads)
	if i.grouping == byStatefulSet {
		g.takeShare()
	}
	return g
}

// current returns the one that counts of the Workloads that have one id, or nil.
func (g *group) current(workloads []*kueue.Workload) (best *kueue.Workload) {
	for _, wl := range workloads {
		// A parent that is deleted without its pods and created anew takes over their Workload.
		orphan := len(wl.OwnerReferences) == 0 && open(wl)
		if g.parent != nil && !ownedBy(wl, g.parent.GetUID()) && !orphan {
			continue
		}
		if best == nil || workload.HoldsQuota(wl) && !workload.HoldsQuota(best) {
			best = wl
		}
	}
	return best
}

func unreadable(err error) *model.Reason {
	return workload.Blocked(workload.InvalidJob, "the pods' parent cannot be read: "+err.Error())
}

// open reports whether there is a Workload, and it has a future.
func open(wl *kueue.Workload) bool {
	return wl != nil && wl.DeletionTimestamp == nil && !workload.Finished(wl)
}

func ownedBy(wl *kueue.Workload, uid types.UID) bool {
	return slices.ContainsFunc(wl.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.UID == uid })
}

func (g *group) has(is func(*corev1.Pod) bool) bool { return slices.ContainsFunc(g.members, is) }

func (g *group) those(are func(*corev1.Pod) bool) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(g.members), func(pod *corev1.Pod) bool { return !are(pod) })
}

// subject returns the object whose labels speak for the group, and its table; or nil.
func (g *group) subject() (client.Object, store.Objects) {
	if g.parent != nil {
		return g.parent.Unstructured, g.sets[g.parent.family].Table
	}
	alive := g.those(live)
	if g.id.family() != nil || len(alive) == 0 {
		return nil, nil
	}
	// The group stays out of the queue for as long as any of its pods asks for that.
	at := slices.IndexFunc(alive, func(pod *corev1.Pod) bool { return pod.Annotations[kueue.AdmissionGatedByAnnotation] != "" })
	return alive[max(at, 0)], g.pods
}

// prebuilt returns the name of the Workload that someone else makes for the pods, or "".
func (g *group) prebuilt() string {
	if g.id.family() != nil || len(g.members) == 0 {
		return ""
	}
	return jobs.PrebuiltName(g.members[0])
}

// fast reports whether the group is admitted before all its pods exist.
func (g *group) fast() bool { return g.id.grouping == byName && g.has(admittedFast) }

// finishes reports whether the group's pods have work that gets done.
func (g *group) finishes() bool {
	return g.id.grouping == alone || g.id.grouping == byName && !g.has(serving)
}

// roleOf returns the index of the pod set that the pod belongs to, or -1.
func (g *group) roleOf(pod *corev1.Pod, podSets []kueue.PodSet) int {
	name := kueue.PodSetReference(pod.Annotations[kueue.RoleHashAnnotation])
	switch {
	case len(podSets) == 1 && (g.id.grouping != byName || admittedFast(pod)):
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
	if at := slices.IndexFunc(g.workloads, func(wl *kueue.Workload) bool { return wl.Name == name }); at >= 0 {
		return g.workloads[at]
	}
	return nil
}

// occupies reports whether the pod uses quota of the group's Workload, or may do so without
// the store showing it: a write that is on the wire may be the one that lifts its gate.
func (g *group) occupies(pod *corev1.Pod) bool {
	if gated(pod) {
		return g.wl != nil && workload.Reserved(g.wl) && g.starting(pod)
	}
	return g.wl != nil && g.workloadOf(pod) == g.wl && !ended(pod) && !(deleted(pod) && g.Reached(pod.DeletionTimestamp.Time))
}

// occupied reports whether any pod uses quota of the group's Workload, or may do so.
func (g *group) occupied() bool {
	return g.has(g.occupies) || g.contended && g.wl != nil && workload.Reserved(g.wl)
}

// wanted reports whether the group should have a Workload.
func (g *group) wanted() bool {
	if g.id.grouping == byStatefulSet {
		return g.replicas > 0 || g.onHold()
	}
	return g.id.index < g.declared(g.parent) || g.has(live)
}

// tally counts the members of one pod set.
type tally struct {
	live, ready, done, occupying int32
}

// tallies returns a tally for each of the Workload's pod sets.
func (g *group) tallies() []tally {
	tallies, finishes := make([]tally, len(g.wl.Spec.PodSets)), g.finishes()
	for _, pod := range g.members {
		role := g.roleOf(pod, g.wl.Spec.PodSets)
		if role < 0 {
			continue
		}
		t := &tallies[role]
		t.live += count(live(pod))
		t.ready += count(live(pod) && (workload.PodReady(pod) || workload.PartlyDone(pod)))
		t.done += count(finishes && succeeded(pod))
		t.occupying += count(g.occupies(pod))
	}
	return tallies
}

func count(is bool) int32 {
	if is {
		return 1
	}
	return 0
}

// status returns why the group's pods wait. It returns what was said before if nothing is known yet.
func (g *group) status(said string) string {
	switch {
	case g.obstacle != nil:
		return workload.Spell(g.obstacle)
	case g.wl == nil || workload.MayRun(g.wl):
		return ""
	}
	return cmp.Or(workload.Summary(g.wl), said)
}
