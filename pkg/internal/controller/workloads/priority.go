package workloads

import (
	"cmp"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/commit"
	"allot.dev/allot/pkg/internal/store"
	"allot.dev/allot/pkg/internal/workload"
)

// followClass gives the Workload its priority class's value whenever that changes.
func (p *pass) followClass() {
	value := p.valueOfClass()
	if value == nil {
		return
	}
	if last, err := strconv.ParseInt(p.stored.Annotations[workload.ClassValueAnnotation], 10, 32); err == nil {
		p.classValue = new(int32(last))
	}
	p.classValue = cmp.Or(p.classValue, value)
	if *p.classValue == *value {
		return
	}
	p.priority = value
	p.Write(commit.Edit(commit.Creations, p.Workloads, p.stored, func(next *kueue.Workload) {
		next.Spec.Priority = value
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, workload.ClassValueAnnotation, strconv.Itoa(int(*value)))
	}))
}

// valueOfClass returns the value that the Workload's class has now, or nil if there is none to follow.
// A PriorityClass changes by being made anew, which does nothing to pods that run.
func (p *pass) valueOfClass() *int32 {
	switch ref := p.stored.Spec.PriorityClassRef; {
	case ref == nil:
	case ref.Kind == kueue.WorkloadPriorityClassKind:
		if class := p.WorkloadPriorityClasses.Spec(store.Key{Name: ref.Name}); class != nil {
			return new(class.Value)
		}
	case !workload.Admitted(p.stored):
		if class := p.PriorityClasses.Get(store.Key{Name: ref.Name}); class != nil {
			return new(class.Value)
		}
	}
	return nil
}
