package workloads

import (
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// followClass gives the Workload its WorkloadPriorityClass's value whenever that changes.
func (p *pass) followClass() {
	ref := p.stored.Spec.PriorityClassRef
	if ref == nil || ref.Kind != kueue.WorkloadPriorityClassKind {
		return
	}
	class := p.WorkloadPriorityClasses.Spec(store.Key{Name: ref.Name})
	if class == nil {
		return
	}
	if last, err := strconv.ParseInt(p.stored.Annotations[workload.ClassValueAnnotation], 10, 32); err == nil {
		p.classValue = new(int32(last))
	}
	if p.classValue = new(ptr.Deref(p.classValue, class.Value)); *p.classValue == class.Value {
		return
	}
	p.priority = new(class.Value)
	p.Write(commit.Edit(commit.Creations, p.Workloads, p.stored, func(next *kueue.Workload) {
		next.Spec.Priority = new(class.Value)
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, workload.ClassValueAnnotation, strconv.Itoa(int(class.Value)))
	}))
}
