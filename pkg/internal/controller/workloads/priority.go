package workloads

import (
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// followPriorityClass gives the Workload its WorkloadPriorityClass's value whenever that changes.
func (u *update) followPriorityClass() {
	ref := u.stored.Spec.PriorityClassRef
	// A copy's class is its manager's. The one of that name here may have any value.
	if ref == nil || ref.Kind != kueue.WorkloadPriorityClassKind || workload.IsCopy(u.stored) {
		return
	}
	class := u.WorkloadPriorityClasses.Spec(store.Key{Name: ref.Name})
	if class == nil {
		return
	}

	if last, err := strconv.ParseInt(u.stored.Annotations[workload.ClassValueAnnotation], 10, 32); err == nil {
		u.classValue = new(int32(last))
	}
	if u.classValue == nil {
		u.classValue = new(class.Value)
	}
	// A priority that differs while the class has not changed was set by hand, and stands.
	if *u.classValue == class.Value {
		return
	}

	u.priority = new(class.Value)
	u.Write(commit.Edit(commit.Creations, u.Workloads, u.stored, func(next *kueue.Workload) {
		next.Spec.Priority = new(class.Value)
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, workload.ClassValueAnnotation, strconv.Itoa(int(class.Value)))
	}))
}
