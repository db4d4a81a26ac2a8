package pods

import (
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// reconcileWorkload makes, edits or deletes the group's Workload. It reports whether the stored one is current, so that
// pods may be started on it.
func (g *group) reconcileWorkload(podSets []kueue.PodSet, outdated bool) (current bool) {
	representative, _ := g.representative()
	needed := g.needsWorkload()
	switch {
	case representative == nil:
	case g.sentByManager() && !inUse(g.wl):
		g.obstacle = awaitsManager()
	case g.wl == nil && g.prebuilt() && g.anyPod(waiting):
		g.adopt(g.prebuiltName())
	case g.wl == nil && podSets != nil && needed:
		g.createWorkload(representative, podSets)
	case g.wl == nil || g.wl.DeletionTimestamp != nil:
	case g.onHold() && g.remote() && workload.Reserved(g.wl):
		g.deleteWorkload("the job asks for no pods") // which has its copy removed
	case !needed && !g.quotaInUse() && !g.sentByManager():
		g.deleteWorkload("the group no longer exists")
	case workload.Finished(g.wl):
		if g.finishedWorkloadIsInTheWay(outdated) {
			g.deleteWorkload("it has finished, and there are new pods")
		}
	case outdated && g.prebuilt(): // the report ends it
	case outdated && workload.Reserved(g.wl):
		// An eviction ends the reservation anyway, and then the Workload can be edited and keep its place.
		if !workload.Evicted(g.wl) {
			g.deleteWorkload("the job has changed")
		}
	default:
		usable := g.updateWorkload(representative, podSets, outdated)
		return usable && !g.onHold()
	}
	return false
}

// finishedWorkloadIsInTheWay reports whether the group needs a new Workload, which would have the same name.
func (g *group) finishedWorkloadIsInTheWay(outdated bool) bool {
	if g.parent != nil {
		// One that failed to start would fail again, until the parent is edited.
		reason := workload.True(g.wl, kueue.WorkloadFinished).Reason
		return outdated || reason != kueue.WorkloadFinishedReasonFailedToStart
	}
	// The pods of the earlier group must be gone first, or they would count towards the new one.
	isNew := func(pod *corev1.Pod) bool { return waiting(pod) && !ownedBy(g.wl, pod.UID) }
	return g.id.grouping == byName && !g.prebuilt() && !g.anyPod(ended) && g.anyPod(isNew)
}

func (g *group) createWorkload(representative client.Object, podSets []kueue.PodSet) {
	name := g.id.workloadName(representative.GetName(), representative.GetUID(), g.options.Jobs.ShortWorkloadNames)
	if g.cluster.Workloads.Get(store.Key{Namespace: g.id.namespace, Name: name}) != nil {
		g.obstacle = blockedf("WorkloadNameConflict",
			"Workload %s exists and is not this job's; delete it, or use another name", name)
		return
	}
	wl, obstacle := g.registry.DraftWorkload(name, representative, podSets, "")
	g.obstacle = obstacle
	if obstacle != nil {
		return
	}

	g.setOwners(wl, representative)
	// What a parent grows by queues from now, and not from when the parent was submitted.
	if g.id.indexed() && representative.GetGeneration() > 1 {
		delete(wl.Annotations, workload.SubmittedAnnotation)
	}
	jobs.Annotate(wl, workload.DeadlineAnnotation, workload.Seconds(g.deadline()))
	g.writeWorkload(commit.Write{
		Lane: commit.Creations, Verb: commit.Create, Table: g.cluster.Workloads, New: wl,
		Notes: g.event("CreatedWorkload", "Created Workload "+name),
	})
}

// deadline returns the longest activeDeadlineSeconds of the group's pods, or 0 if any has none.
func (g *group) deadline() int64 {
	var longest int64
	for _, pod := range g.podsThat(live) {
		if pod.Spec.ActiveDeadlineSeconds == nil {
			return 0
		}
		longest = max(longest, *pod.Spec.ActiveDeadlineSeconds)
	}
	return longest
}

// adopt makes a pod the owner of a Workload that someone else made for it.
func (g *group) adopt(name string) {
	wl := g.cluster.Workloads.Get(store.Key{Namespace: g.id.namespace, Name: name})
	// A named group finds its Workload by its id. One that it has not found is not marked as a group's.
	if wl != nil && wl.DeletionTimestamp == nil && g.id.grouping == byName {
		g.obstacle = blockedf(workload.WorkloadNotFound,
			`the prebuilt Workload %s is not a group's; give it the annotation %s: "true", and no other owner`,
			name, kueue.IsGroupWorkloadAnnotation)
		return
	}
	g.obstacle = jobs.AdoptionObstacle(g.members[0], name, wl)
	if g.obstacle != nil {
		return
	}
	g.writeWorkload(commit.Edit(commit.Creations, g.cluster.Workloads, wl, func(next *kueue.Workload) {
		g.setOwners(next, g.members[0])
		g.registry.SetUser(next, g.members[0])
	}))
}

// setOwners ties the Workload to the group, so that idOfWorkload gives the group's id.
func (g *group) setOwners(wl *kueue.Workload, representative client.Object) {
	controllerutil.AddFinalizer(wl, kueue.ResourceInUseFinalizerName)
	if g.id.grouping != byName || wl.Labels[kueue.JobUIDLabel] == "" {
		jobs.Label(wl, kueue.JobUIDLabel, string(representative.GetUID()))
	}
	if g.id.grouping == alone {
		jobs.SetController(wl, representative, Pod.Kind)
		return
	}

	wl.OwnerReferences = append(wl.OwnerReferences, g.missingOwners(wl)...)
	jobs.Annotate(wl, kueue.IsGroupWorkloadAnnotation, "true")
	if g.parent != nil {
		jobs.Annotate(wl, kueue.JobOwnerGVKAnnotation, g.parent.kind.Kind.String())
		jobs.Annotate(wl, kueue.JobOwnerNameAnnotation, g.id.name)
	}
	if g.id.indexed() {
		jobs.Annotate(wl, kueue.ComponentWorkloadIndexAnnotation, strconv.Itoa(g.id.index))
	}
}

// missingOwners returns the references that wl lacks. The garbage collector deletes it with its last owner, so a
// group's replacements must become owners before they start.
func (g *group) missingOwners(wl *kueue.Workload) []metav1.OwnerReference {
	owners := make(map[types.UID]bool, len(wl.OwnerReferences))
	for _, ref := range wl.OwnerReferences {
		owners[ref.UID] = true
	}
	var missing []metav1.OwnerReference
	add := func(kind schema.GroupVersionKind, obj metav1.Object) {
		if !owners[obj.GetUID()] {
			missing = append(missing, metav1.OwnerReference{
				APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Name: obj.GetName(), UID: obj.GetUID(),
			})
		}
	}
	if g.parent != nil {
		add(g.parent.kind.Kind, g.parent)
		return missing
	}
	for _, pod := range g.podsThat(live) {
		add(Pod.Kind, pod)
	}
	return missing
}

// updateWorkload brings edits of the group over to its Workload, and reports whether pods may start on it meanwhile.
func (g *group) updateWorkload(representative client.Object, podSets []kueue.PodSet, outdated bool) bool {
	wl := g.wl
	priority, _ := g.registry.Priority(representative, g.wantedOrStored(podSets), "")
	priorityChanged := !g.prebuilt() && priority != nil && priority.Replaces(wl)
	gates := representative.GetAnnotations()[kueue.AdmissionGatedByAnnotation]
	// The gates of a pod that comes late cannot undo a reservation.
	gatesChanged := !g.prebuilt() && gates != workload.Gates(wl) && !workload.Reserved(wl)
	count, fewer := g.shrunkCount()
	shrinks := fewer && !outdated && !g.prebuilt()

	changed := outdated || priorityChanged || gatesChanged || shrinks
	lacksOwners := len(g.missingOwners(wl)) > 0
	if !changed && !lacksOwners {
		return true
	}

	w := commit.Edit(commit.Creations, g.cluster.Workloads, wl, func(next *kueue.Workload) {
		g.setOwners(next, representative)
		if outdated {
			next.Spec.PodSets = g.registry.StoredPodSets(podSets)
			next.Spec.MaximumExecutionTimeSeconds = jobs.TimeLimit(representative)
			g.registry.SetQueue(next, jobs.QueueName(representative))
			g.registry.SetUser(next, representative)
		}
		if shrinks {
			next.Spec.PodSets[0].Count = count
		}
		if priorityChanged {
			priority.ApplyTo(next)
		}
		if gatesChanged {
			jobs.Annotate(next, kueue.AdmissionGatedByAnnotation, gates)
		}
	})
	if changed {
		w.Notes = g.event("UpdatedWorkload", "Updated Workload "+wl.Name+" to match the job")
	}
	g.writeWorkload(w)
	return !outdated && !lacksOwners
}

// wantedOrStored returns the pod sets that the group asks for, or the Workload's if those cannot be told.
func (g *group) wantedOrStored(podSets []kueue.PodSet) []kueue.PodSet {
	if podSets == nil {
		return g.wl.Spec.PodSets
	}
	return podSets
}

// shrunkCount returns how many pods a StatefulSet's Workload must still pay for, and whether it now pays for more.
func (g *group) shrunkCount() (count int32, fewer bool) {
	if g.id.grouping != byStatefulSet || g.onHold() || g.otherShareStarting || len(g.wl.Spec.PodSets) != 1 {
		return 0, false
	}
	count = max(g.replicas, g.countPods()[0].usingQuota)
	return count, count < g.wl.Spec.PodSets[0].Count
}

func (g *group) writeWorkload(w commit.Write) {
	if refusal := g.turn.Write(w); refusal != nil {
		g.obstacle = blockedf(workload.WriteRefused,
			"the API server will not store the job's Workload: %s", refusal.String())
	}
}

// deleteWorkload leaves the quota to the Workload's finalizer, which keeps it until the pods have stopped.
func (g *group) deleteWorkload(why string) {
	g.turn.Write(commit.Write{
		Lane: commit.Releases, Verb: commit.Delete, Table: g.cluster.Workloads, Old: g.wl,
		Notes: g.event("DeletedWorkload", fmt.Sprintf("Deleted Workload %s, as %s", g.wl.Name, why)),
	})
}

// event returns an Event about the group's representative, for a write to its Workload.
func (g *group) event(reason, message string) []commit.Note {
	obj, table := g.representative()
	return []commit.Note{{Table: table, Object: obj, Reason: reason, Message: message}}
}
