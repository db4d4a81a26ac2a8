package list

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/pods"
)

// maxOwners is how far up from a pod its job is looked for.
const maxOwners = 10

// Pods lists those that the job owns, directly or through other objects. For a pod, it lists those of its group.
func (l *Lister) Pods(ctx context.Context) (*Table, error) {
	found, err := l.Cluster.List(ctx, snapshot.Named(l.JobKind, l.Namespace, l.JobName))
	if err != nil {
		return nil, err
	} else if len(found) == 0 {
		return nil, fmt.Errorf("found no %s %s; name its namespace with -n, or search all with -A",
			l.JobKind.Kind, l.JobName)
	}

	f := ownerTree{Lister: l, roots: map[types.UID]bool{}, owners: map[schema.GroupKind]map[types.UID]*snapshot.Entry{}}
	groups := map[types.NamespacedName]bool{}
	for _, job := range found {
		f.roots[job.GetUID()] = true
		if l.JobKind == snapshot.PodKind && groupOf(job).Name != "" {
			groups[groupOf(job)] = true
		}
	}

	headers := []string{"READY", "STATUS", "RESTARTS"}
	table, err := tabulate(ctx, l, snapshot.PodKind, headers, func(content *unstructured.Unstructured) []string {
		pod := snapshot.Pod(&snapshot.Entry{Object: content, Kind: content.GroupVersionKind()})
		if pod == nil || !groups[groupOf(pod)] && !f.includes(ctx, pod) {
			return nil
		}
		return podCells(pod)
	})
	if err := cmp.Or(err, f.err); err != nil || f.denied == nil {
		return table, err
	}

	// Other pods may have owners that are none of this user's business.
	incomplete := fmt.Errorf("some pods have owners that may belong to %s %s: %w", l.JobKind.Kind, l.JobName, f.denied)
	if table.Empty() {
		return nil, incomplete
	}
	table.Notes = append(table.Notes, incomplete.Error())
	return table, nil
}

func groupOf(pod metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: pod.GetNamespace(), Name: pods.GroupName(pod)}
}

// ownerTree is some jobs and all that they own.
type ownerTree struct {
	*Lister
	roots map[types.UID]bool
	// owners has each kind that some pod has led to, listed once.
	owners map[schema.GroupKind]map[types.UID]*snapshot.Entry
	denied snapshot.Denial
	err    error
}

func (f *ownerTree) includes(ctx context.Context, object metav1.Object) bool {
	for range maxOwners {
		ref := metav1.GetControllerOfNoCopy(object)
		if f.roots[object.GetUID()] || ref == nil {
			return f.roots[object.GetUID()]
		} else if f.roots[ref.UID] {
			return true
		}
		kind := jobs.KindOf(ref)
		if f.owners[kind] == nil {
			f.owners[kind] = map[types.UID]*snapshot.Entry{}
			query := snapshot.Query{Kind: kind, Namespace: f.Namespace}
			entries, err := f.Cluster.List(ctx, query)
			if apierrors.IsForbidden(err) {
				f.denied = append(f.denied, f.Cluster.Right(query))
			} else if !meta.IsNoMatchError(err) {
				f.err = cmp.Or(f.err, err)
			}
			for _, e := range entries {
				f.owners[kind][e.GetUID()] = e
			}
		}
		owner := f.owners[kind][ref.UID]
		if owner == nil {
			break
		}
		object = owner
	}
	return false
}

func podCells(pod *corev1.Pod) []string {
	var ready, restarts int32
	status := cmp.Or(pod.Status.Reason, string(pod.Status.Phase))
	if len(pod.Spec.SchedulingGates) > 0 {
		status = corev1.PodReasonSchedulingGated
	}
	for _, c := range pod.Status.ContainerStatuses {
		restarts += c.RestartCount
		if c.Ready {
			ready++
		} else if c.State.Waiting != nil {
			status = cmp.Or(c.State.Waiting.Reason, status)
		}
	}
	if pod.DeletionTimestamp != nil {
		status = "Terminating"
	}
	return []string{fmt.Sprintf("%d/%d", ready, len(pod.Spec.Containers)), status, fmt.Sprint(restarts)}
}
