package jobs

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/model"
	"allot.dev/allot/pkg/internal/store"
	"allot.dev/allot/pkg/internal/workload"
)

// Priority is a value and the class that it comes from.
type Priority struct {
	class *kueue.PriorityClassRef // nil for none
	value int32
}

// Priority returns the priority of an object with those pod sets and that class of its own, or which class is missing.
func (r *Registry) Priority(obj metav1.Object, podSets []kueue.PodSet, class string) (*Priority, *model.Reason) {
	missing := func(kind kueue.PriorityClassKind, name string) *model.Reason {
		return workload.Blocked(workload.PriorityClassNotFound, fmt.Sprintf("%s %s does not exist; create it, or name another", kind, name))
	}
	if name := obj.GetLabels()[kueue.WorkloadPriorityClassLabel]; name != "" {
		class := r.cluster.WorkloadPriorityClasses.Spec(store.Key{Name: name})
		if class == nil {
			return nil, missing(kueue.WorkloadPriorityClassKind, name)
		}
		return &Priority{kueue.NewWorkloadPriorityClassRef(name), class.Value}, nil
	}
	for i := range podSets {
		if name := cmp.Or(class, podSets[i].Template.Spec.PriorityClassName); name != "" {
			class := r.cluster.PriorityClasses.Get(store.Key{Name: name})
			if class == nil {
				return nil, missing(kueue.PodPriorityClassKind, name)
			}
			return &Priority{kueue.NewPodPriorityClassRef(name), class.Value}, nil
		}
	}
	if defaults := r.globalDefaults.List(""); len(defaults) > 0 {
		class := slices.MinFunc(defaults, func(a, b *schedulingv1.PriorityClass) int { return cmp.Compare(a.Value, b.Value) })
		return &Priority{kueue.NewPodPriorityClassRef(class.Name), class.Value}, nil
	}
	return &Priority{}, nil
}

// Unpriced returns why wl must not be admitted with the priority that it has, or nil. The other arguments are Priority's.
func (r *Registry) Unpriced(wl *kueue.Workload, obj metav1.Object, podSets []kueue.PodSet, class string) *model.Reason {
	priority, missing := r.Priority(obj, podSets, class)
	if missing == nil && priority.Replaces(wl) {
		return workload.Waiting(workload.JobChanged, "the job's priority has changed, and its Workload has yet to follow")
	}
	// A class that is deleted leaves its value with the Workloads that have it.
	if named, ref := obj.GetLabels()[kueue.WorkloadPriorityClassLabel], wl.Spec.PriorityClassRef; named != "" && (ref == nil || ref.Name != named) {
		return missing
	}
	return nil
}

// Replaces reports whether p is of another class than wl has, and may take its place. Values are
// not compared, so one that was set by hand stands.
func (p *Priority) Replaces(wl *kueue.Workload) bool {
	current := wl.Spec.PriorityClassRef
	if ptr.Equal(p.class, current) {
		return false
	}
	return !workload.Reserved(wl) || isWorkloadClass(p.class) && isWorkloadClass(current)
}

// ApplyTo gives wl the priority.
func (p *Priority) ApplyTo(wl *kueue.Workload) {
	wl.Spec.PriorityClassRef, wl.Spec.Priority = p.class, new(p.value)
	if delete(wl.Annotations, workload.ClassValueAnnotation); isWorkloadClass(p.class) {
		Annotate(wl, workload.ClassValueAnnotation, strconv.Itoa(int(p.value)))
	}
}

func isWorkloadClass(ref *kueue.PriorityClassRef) bool {
	return ref != nil && ref.Kind == kueue.WorkloadPriorityClassKind
}
