package pods

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// On a manager, the pods of a dispatched group keep their gates for life. Plain pods are copied one by one, and take
// the status of their copies. A StatefulSet or LeaderWorkerSet is copied whole, and its pods here only wait.

// originGenerationAnnotation is, on a parent's copy, the generation of the original that it was last made from.
const originGenerationAnnotation = "allot.dev/origin-generation"

// ranElsewhere reports whether a pod has the status of a copy that started. Like any pod, it cannot start again.
func ranElsewhere(pod *corev1.Pod) bool { return gated(pod) && pod.Status.StartTime != nil }

// remote reports whether the group's pods run on a worker cluster, or are to.
func (g *group) remote() bool { return g.wl != nil && g.registry.Remote(g.wl) }

// DispatchedTables implements jobs.DispatchSource.
func (c *controller) DispatchedTables() []store.Objects {
	tables := []store.Objects{c.pods}
	for _, kind := range []*GatedKind{StatefulSet, LeaderWorkerSet} {
		if kind.Enabled(c.options.Jobs) && c.installed(c.parents[kind]) {
			tables = append(tables, c.parents[kind].Table)
		}
	}
	return tables
}

// WorkloadOfCopy implements jobs.DispatchSource.
func (c *controller) WorkloadOfCopy(remote client.Object) string {
	uid := types.UID(remote.GetAnnotations()[kueue.MultiKueueOriginUIDAnnotation])
	kind := remote.GetObjectKind().GroupVersionKind()
	if uid == "" || kind != StatefulSet.Kind && kind != LeaderWorkerSet.Kind {
		return ""
	}
	first := id{grouping: grouping(kind.Kind)}
	return first.workloadName(remote.GetName(), uid, c.options.Jobs.ShortWorkloadNames)
}

// Dispatchable implements jobs.DispatchSource.
func (c *controller) Dispatchable(t *loop.Turn, wl *kueue.Workload) (jobs.Dispatchable, bool) {
	i, ok := idOfWorkload(wl)
	if !ok || !c.manages(i) {
		return nil, false
	}
	switch g := c.readGroup(t, i); {
	case g.wl != wl || i.hasParent() && g.parent == nil:
		return nil, true
	case i.hasParent():
		return dispatchedParent{g}, true
	default:
		return dispatchedPods{g}, true
	}
}

// dispatchedPods is the jobs.Dispatchable of a plain pod or a named group.
type dispatchedPods struct{ *group }

func (d dispatchedPods) Table() store.Objects                { return d.pods }
func (d dispatchedPods) Renamable() bool                     { return false }
func (d dispatchedPods) Siblings() ([]*kueue.Workload, bool) { return nil, true }

func (d dispatchedPods) Follow(_, _ client.Object, _ *kueue.Workload) client.Object { return nil }

func (d dispatchedPods) Objects() []client.Object {
	var objects []client.Object
	for _, pod := range d.members {
		if gated(pod) && !deleted(pod) {
			objects = append(objects, pod)
		}
	}
	return objects
}

func (d dispatchedPods) Copy(local client.Object, wlCopy *kueue.Workload) client.Object {
	pod, _ := local.(*corev1.Pod)
	if !waiting(pod) || !d.hasPlaceFor(pod) {
		return nil
	}
	remote := &corev1.Pod{ObjectMeta: pod.ObjectMeta, Spec: *pod.Spec.DeepCopy()}
	// The worker's API server works these out from its own classes, and refuses a pod that states other values.
	remote.Spec.Priority = nil
	remote.Spec.PreemptionPolicy = nil
	remote.Spec.Overhead = nil
	jobs.MarkCopy(remote, wlCopy)
	if d.id.grouping == byName {
		jobs.Annotate(remote, kueue.PodGroupNameAnnotation, wlCopy.Name)
	}
	// A Deployment's pod serves by its owner, which the copy lacks.
	if pod.Annotations[workload.VerifiedServingAnnotation] == "true" {
		jobs.Annotate(remote, workload.ServingAnnotation, "true")
	}
	return remote
}

// hasPlaceFor reports whether the pod is among the oldest of its role that the Workload pays for.
// Any other is about to be deleted as one too many.
func (d dispatchedPods) hasPlaceFor(pod *corev1.Pod) bool {
	podSets := d.wl.Spec.PodSets
	role := d.roleOf(pod, podSets)
	if role < 0 {
		return false
	}
	vacancies := podSets[role].Count
	older := true
	for _, other := range d.members {
		older = older && other.UID != pod.UID
		takesPlace := running(other) || older && waiting(other) || d.runsToCompletion() && succeeded(other)
		vacancies -= oneIf(takesPlace && d.roleOf(other, podSets) == role)
	}
	return vacancies > 0
}

func (d dispatchedPods) ProgressOf(remote client.Object) jobs.Progress {
	if pod, _ := remote.(*corev1.Pod); ended(pod) {
		return jobs.Progress{End: &jobs.End{Reason: string(pod.Status.Phase)}}
	}
	return jobs.Progress{}
}

func (d dispatchedPods) Stopped(remote client.Object) bool {
	pod, _ := remote.(*corev1.Pod)
	return gated(pod) || ended(pod)
}

func (d dispatchedPods) Mirror(t *loop.Turn, local, remote client.Object) bool {
	pod, _ := local.(*corev1.Pod)
	source, exists := remote.(*corev1.Pod)
	switch {
	case !live(pod) || toldToStop(pod):
		return true
	case !exists && !ranElsewhere(pod):
		return true
	case !exists:
		// The group's task deletes it, as the same pod would otherwise run twice.
		return jobs.WriteMirror(t, d.markForDeletion(pod, copyLost, copyLostMessage))
	case !jobs.IsCopyOf(source, pod):
		return true
	case toldToStop(source) || deleted(source) && !succeeded(source):
		return true // a pod that is being stopped may exit cleanly, and has not done its work
	}

	next := pod.DeepCopy()
	next.Status = mirroredStatus(pod, source)
	if equality.Semantic.DeepEqual(&next.Status, &pod.Status) {
		return true
	}
	w := commit.Write{Lane: commit.Statuses, Verb: commit.PatchStatus, Table: d.pods, Old: pod, New: next}
	if ended(source) {
		w.Lane = commit.Releases
	}
	return jobs.WriteMirror(t, w)
}

// The reason and message of the condition terminationTarget in a pod whose copy has gone.
const (
	copyLost        = "CopyLost"
	copyLostMessage = "The pod's copy on the worker cluster is gone"
)

// mirroredStatus returns the part of a copy's status that holds in this cluster too. Addresses do not: a Service here
// would send its traffic to whatever has the same address in this network.
func mirroredStatus(pod, source *corev1.Pod) corev1.PodStatus {
	status, from := *pod.Status.DeepCopy(), source.Status.DeepCopy()
	if from.StartTime == nil && !ended(source) {
		return status // it has not reached a node, so the pod goes on saying that it is gated
	}
	status.Phase = from.Phase
	status.Reason = from.Reason
	status.Message = from.Message
	status.StartTime = from.StartTime
	status.Conditions = from.Conditions
	status.InitContainerStatuses = from.InitContainerStatuses
	status.ContainerStatuses = from.ContainerStatuses
	// The API server refuses the health of a device claim that the pod's own status does not list, and a worker's
	// generations mean nothing here.
	for _, containers := range [][]corev1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for i := range containers {
			containers[i].AllocatedResourcesStatus = nil
		}
	}
	for i := range status.Conditions {
		status.Conditions[i].ObservedGeneration = 0
	}
	return status
}

// dispatchedParent is the jobs.Dispatchable of a StatefulSet's share, or of a LeaderWorkerSet's group.
type dispatchedParent struct{ *group }

func (d dispatchedParent) Table() store.Objects       { return d.parents[d.parent.kind].Table }
func (d dispatchedParent) Objects() []client.Object   { return []client.Object{d.parent.Unstructured} }
func (d dispatchedParent) Renamable() bool            { return false }
func (d dispatchedParent) Stopped(client.Object) bool { return true }

func (d dispatchedParent) ProgressOf(client.Object) jobs.Progress { return jobs.Progress{} }

// Mirror does nothing, as the parent's controller here keeps writing a status of its own.
func (d dispatchedParent) Mirror(*loop.Turn, client.Object, client.Object) bool { return true }

func (d dispatchedParent) Siblings() (all []*kueue.Workload, complete bool) {
	first := d.id.first()
	complete = true
	for _, index := range d.groupIndexes(first, d.parent) {
		wl := d.currentWorkload(d.workloadsOf.List(first.withIndex(index).String()))
		if wl != nil {
			all = append(all, wl)
		} else if index < d.declaredGroups(d.parent) {
			complete = false
		}
	}
	return all, complete
}

func (d dispatchedParent) Copy(_ client.Object, wlCopy *kueue.Workload) client.Object {
	remote := d.parent.DeepCopy()
	delete(remote.Object, "status")
	jobs.MarkCopy(remote, wlCopy)
	jobs.Annotate(remote, originGenerationAnnotation, d.generation())
	if d.parent.kind == LeaderWorkerSet { // each of its groups has a Workload
		jobs.Annotate(remote, kueue.PrebuiltWorkloadAnnotation, "")
	}
	return remote
}

func (d dispatchedParent) generation() string { return strconv.FormatInt(d.parent.GetGeneration(), 10) }

// Follow sends on the size and the templates. It goes by the generation, since a worker's webhooks may have edited the
// copy's templates. A copy that Kueue made states none, and is left alone until the size differs.
func (d dispatchedParent) Follow(_, remote client.Object, _ *kueue.Workload) client.Object {
	old, _ := remote.(*unstructured.Unstructured)
	madeFrom := old.GetAnnotations()[originGenerationAnnotation]
	replicas, _, _ := unstructured.NestedInt64(old.Object, "spec", "replicas")
	if madeFrom == d.generation() || madeFrom == "" && replicas == int64(d.parent.replicas) {
		return nil
	}

	next := old.DeepCopy()
	jobs.Annotate(next, originGenerationAnnotation, d.generation())
	paths := [][]string{{"spec", "replicas"}}
	for i := range d.parent.roles {
		paths = append(paths, d.parent.roles[i].path)
	}
	for _, path := range paths {
		if value, set, _ := unstructured.NestedFieldNoCopy(d.parent.Object, path...); set {
			_ = unstructured.SetNestedField(next.Object, value, path...) // the schema makes objects of those above it
		}
	}
	return next
}
