package jobs

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/model"
	"allot.dev/allot/pkg/internal/store"
	"allot.dev/allot/pkg/internal/workload"
)

type priority struct {
	class *kueue.PriorityClassRef // nil for none
	value int32
}

// priorityOf returns the job's priority, or which class is missing.
func (r *Registry) priorityOf(job Job) (*priority, *model.Reason) {
	missing := func(kind kueue.PriorityClassKind, name string) *model.Reason {
		return workload.Blocked(workload.PriorityClassNotFound, fmt.Sprintf("%s %s does not exist; create it, or name another", kind, name))
	}
	if name := job.Object().GetLabels()[kueue.WorkloadPriorityClassLabel]; name != "" {
		class := r.cluster.WorkloadPriorityClasses.Spec(store.Key{Name: name})
		if class == nil {
			return nil, missing(kueue.WorkloadPriorityClassKind, name)
		}
		return &priority{kueue.NewWorkloadPriorityClassRef(name), class.Value}, nil
	}
	for _, podSet := range job.PodSets() {
		if name := podSet.Template.Spec.PriorityClassName; name != "" {
			class := r.cluster.PriorityClasses.Get(store.Key{Name: name})
			if class == nil {
				return nil, missing(kueue.PodPriorityClassKind, name)
			}
			return &priority{kueue.NewPodPriorityClassRef(name), class.Value}, nil
		}
	}
	if defaults := r.globalDefaults.List(""); len(defaults) > 0 {
		class := slices.MinFunc(defaults, func(a, b *schedulingv1.PriorityClass) int { return cmp.Compare(a.Value, b.Value) })
		return &priority{kueue.NewPodPriorityClassRef(class.Name), class.Value}, nil
	}
	return &priority{}, nil
}

// replaces reports whether p is of another class than wl has, and may take its place. Values are
// not compared, so one that was set by hand stands.
func (p *priority) replaces(wl *kueue.Workload) bool {
	current := wl.Spec.PriorityClassRef
	if ptr.Equal(p.class, current) {
		return false
	}
	return !workload.Reserved(wl) || isWorkloadClass(p.class) && isWorkloadClass(current)
}

func (p *priority) applyTo(wl *kueue.Workload) {
	wl.Spec.PriorityClassRef, wl.Spec.Priority = p.class, new(p.value)
	if delete(wl.Annotations, workload.ClassValueAnnotation); isWorkloadClass(p.class) {
		Annotate(wl, workload.ClassValueAnnotation, strconv.Itoa(int(p.value)))
	}
}

func isWorkloadClass(ref *kueue.PriorityClassRef) bool {
	return ref != nil && ref.Kind == kueue.WorkloadPriorityClassKind
}
