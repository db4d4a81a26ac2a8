package pods

import (
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// keepWorkload makes, edits or deletes the group's Workload, and reports whether it is current.
func (g *group) keepWorkload(podSets []kueue.PodSet, outdated bool) bool {
	subject, _ := g.subject()
	wanted := g.wanted()
	switch {
	case subject == nil:
	case g.wl == nil && g.prebuilt() != "" && g.has(waiting):
		g.adopt(g.prebuilt())
	case g.wl == nil && podSets != nil && wanted:
		g.create(subject, podSets)
	case g.wl == nil || g.wl.DeletionTimestamp != nil:
	case !wanted && !g.occupied():
		g.discard("the group no longer exists")
	case workload.Finished(g.wl):
		if g.supersedes(outdated) {
			g.discard("it has finished, and there are new pods")
		}
	case outdated && g.prebuilt() != "": // the report ends it
	case outdated && workload.Reserved(g.wl):
		// An eviction ends the reservation anyway, and then the Workload can be edited and keep its place.
		if !workload.Evicted(g.wl) {
			g.discard("the job has changed")
		}
	default:
		return g.follow(subject, podSets, outdated) && !g.onHold()
	}
	return false
}

// supersedes reports whether a finished Workload is in the way of a new one.
func (g *group) supersedes(outdated bool) bool {
	if g.parent != nil {
		return outdated || workload.True(g.wl, kueue.WorkloadFinished).Reason != kueue.WorkloadFinishedReasonFailedToStart
	}
	// The pods of the earlier group must not count towards the new one.
	return g.id.grouping == byName && g.prebuilt() == "" && !g.has(ended) &&
		g.has(func(pod *corev1.Pod) bool { return waiting(pod) && !ownedBy(g.wl, pod.UID) })
}

func (g *group) workloadName(subject client.Object) string {
	family, name := g.id.family(), subject.GetName()
	switch g.id.grouping {
	case byName:
		return g.id.name
	case alone:
		family = Pod
	}
	if g.indexed() {
		name += "-" + strconv.Itoa(g.id.index)
	}
	return workload.Name(family.Kind.GroupKind(), name, subject.GetUID(), "", g.options.Jobs.ShortWorkloadNames)
}

// indexed reports whether the Workload states the group's index. A StatefulSet's first is as Kueue makes it.
func (g *group) indexed() bool { return g.id.grouping == byReplica || g.id.index > 0 }

func (g *group) create(subject client.Object, podSets []kueue.PodSet) {
	name := g.workloadName(subject)
	if g.cluster.Workloads.Get(store.Key{Namespace: g.id.namespace, Name: name}) != nil {
		g.obstacle = workload.Blocked("WorkloadNameConflict", fmt.Sprintf("Workload %s exists and is not this job's; delete it, or use another name", name))
		return
	}
	var wl *kueue.Workload
	if wl, g.obstacle = g.registry.DraftWorkload(name, subject, podSets, ""); wl == nil {
		return
	}
	g.own(wl, subject)
	// What a parent grows by queues from now, and not from when the parent was submitted.
	if g.indexed() && subject.GetGeneration() > 1 {
		delete(wl.Annotations, workload.SubmittedAnnotation)
	}
	jobs.Annotate(wl, workload.DeadlineAnnotation, workload.Seconds(g.deadline()))
	g.store(commit.Write{Lane: commit.Creations, Verb: commit.Create, Table: g.cluster.Workloads, New: wl,
		Notes: g.note("CreatedWorkload", "Created Workload "+name)})
}

// deadline returns the longest activeDeadlineSeconds of the group's pods, or 0 if any has none.
func (g *group) deadline() (longest int64) {
	for _, pod := range g.those(live) {
		if pod.Spec.ActiveDeadlineSeconds == nil {
			return 0
		}
		longest = max(longest, *pod.Spec.ActiveDeadlineSeconds)
	}
	return longest
}

// adopt makes the pods the owners of a Workload that someone else made for them.
func (g *group) adopt(name string) {
	wl := g.cluster.Workloads.Get(store.Key{Namespace: g.id.namespace, Name: name})
	if wl != nil && wl.DeletionTimestamp == nil && g.id.grouping == byName {
		g.obstacle = workload.Blocked(workload.WorkloadNotFound,
			fmt.Sprintf(`the prebuilt Workload %s is not a group's; give it the annotation %s: "true", and no other owner`, name, kueue.IsGroupWorkloadAnnotation))
	} else if g.obstacle = jobs.AdoptionObstacle(name, wl); g.obstacle == nil {
		g.store(commit.Edit(commit.Creations, g.cluster.Workloads, wl, func(next *kueue.Workload) { g.own(next, g.members[0]) }))
	}
}

// own ties the Workload to the group.
func (g *group) own(wl *kueue.Workload, subject client.Object) {
	controllerutil.AddFinalizer(wl, kueue.ResourceInUseFinalizerName)
	if g.id.grouping != byName || wl.Labels[kueue.JobUIDLabel] == "" {
		jobs.Label(wl, kueue.JobUIDLabel, string(subject.GetUID()))
	}
	if g.id.grouping == alone {
		wl.OwnerReferences = slices.DeleteFunc(wl.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.UID == subject.GetUID() })
		wl.OwnerReferences = append(wl.OwnerReferences, *metav1.NewControllerRef(subject, Pod.Kind))
		return
	}
	wl.OwnerReferences = append(wl.OwnerReferences, g.missingOwners(wl)...)
	jobs.Annotate(wl, kueue.IsGroupWorkloadAnnotation, "true")
	if g.parent != nil {
		jobs.Annotate(wl, kueue.JobOwnerGVKAnnotation, g.parent.family.Kind.String())
		jobs.Annotate(wl, kueue.JobOwnerNameAnnotation, g.id.name)
	}
	if g.indexed() {
		jobs.Annotate(wl, kueue.ComponentWorkloadIndexAnnotation, strconv.Itoa(g.id.index))
	}
}

// missingOwners returns the references that wl lacks. The garbage collector deletes
// it with its last owner, so a group's replacements must become owners before they start.
func (g *group) missingOwners(wl *kueue.Workload) (missing []metav1.OwnerReference) {
	owners := make(map[types.UID]bool, len(wl.OwnerReferences))
	for _, ref := range wl.OwnerReferences {
		owners[ref.UID] = true
	}
	add := func(family *GatedKind, obj metav1.Object) {
		if !owners[obj.GetUID()] {
			missing = append(missing, metav1.OwnerReference{
				APIVersion: family.Kind.GroupVersion().String(), Kind: family.Kind.Kind, Name: obj.GetName(), UID: obj.GetUID(),
			})
		}
	}
	if g.parent != nil {
		add(g.parent.family, g.parent)
		return missing
	}
	for _, pod := range g.those(live) {
		add(Pod, pod)
	}
	return missing
}

// follow brings edits of the group over to its Workload, and reports whether pods may start under it meanwhile.
func (g *group) follow(subject client.Object, podSets []kueue.PodSet, outdated bool) bool {
	wl := g.wl
	priority, _ := g.registry.Priority(subject, g.orStored(podSets), "")
	own := g.prebuilt() == ""
	repriced := own && priority != nil && priority.Replaces(wl)
	gates := subject.GetAnnotations()[kueue.AdmissionGatedByAnnotation]
	// The gates of a pod that comes late cannot undo a reservation.
	regated := own && gates != workload.Gates(wl) && !workload.Reserved(wl)
	disowned := len(g.missingOwners(wl)) > 0
	left, shrunk := g.shrunk()
	shrunk = shrunk && !outdated
	if !outdated && !repriced && !regated && !disowned && !shrunk {
		return true
	}
	w := commit.Edit(commit.Creations, g.cluster.Workloads, wl, func(next *kueue.Workload) {
		g.own(next, subject)
		if outdated {
			next.Spec.PodSets, next.Spec.MaximumExecutionTimeSeconds = g.registry.StoredPodSets(podSets), jobs.TimeLimit(subject)
			g.registry.SetQueue(next, jobs.QueueName(subject))
		}
		if shrunk {
			next.Spec.PodSets[0].Count = left
		}
		if repriced {
			priority.ApplyTo(next)
		}
		if regated {
			jobs.Annotate(next, kueue.AdmissionGatedByAnnotation, gates)
		}
	})
	if outdated || repriced || regated || shrunk {
		w.Notes = g.note("UpdatedWorkload", "Updated Workload "+wl.Name+" to match the job")
	}
	g.store(w)
	return !outdated && !disowned
}

// orStored returns the pod sets that the group asks for, or the Workload's if those cannot be told.
func (g *group) orStored(podSets []kueue.PodSet) []kueue.PodSet {
	if podSets == nil {
		return g.wl.Spec.PodSets
	}
	return podSets
}

// shrunk returns how many pods a StatefulSet's Workload must still pay for, and whether that is fewer than it does.
func (g *group) shrunk() (int32, bool) {
	if g.id.grouping != byStatefulSet || g.onHold() || g.contended || len(g.wl.Spec.PodSets) != 1 {
		return 0, false
	}
	left := max(g.replicas, g.tallies()[0].occupying)
	return left, left < g.wl.Spec.PodSets[0].Count
}

func (g *group) store(w commit.Write) {
	if refusal := g.Write(w); refusal != nil {
		g.obstacle = workload.Blocked(workload.WriteRefused, "the API server will not store the job's Workload: "+refusal.String())
	}
}

// discard deletes the Workload. Its finalizer keeps the quota until the pods have stopped.
func (g *group) discard(why string) {
	g.Write(commit.Write{Lane: commit.Releases, Verb: commit.Delete, Table: g.cluster.Workloads, Old: g.wl,
		Notes: g.note("DeletedWorkload", fmt.Sprintf("Deleted Workload %s, as %s", g.wl.Name, why))})
}

// note returns an Event about the group's subject, for a write to its Workload.
func (g *group) note(reason, message string) []commit.Note {
	subject, table := g.subject()
	return []commit.Note{{Table: table, Object: subject, Reason: reason, Message: message}}
}
