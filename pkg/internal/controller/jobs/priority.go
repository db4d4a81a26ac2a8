package jobs

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// Priority is a value and the class that it comes from.
type Priority struct {
	class *kueue.PriorityClassRef // nil for none
	value int32
}

// Priority returns the priority of an object, or which class is missing. It is that of the first of these to be set:
//
//  1. the WorkloadPriorityClass in its label;
//  2. class, which is the job's own PriorityClass, if its kind has such a setting;
//  3. the PriorityClass of the first pod set that names one;
//  4. the cluster's default PriorityClass.
func (r *Registry) Priority(obj metav1.Object, podSets []kueue.PodSet, class string) (*Priority, *model.Reason) {
	if name := workloadClassName(obj); name != "" {
		class := r.cluster.WorkloadPriorityClasses.Spec(store.Key{Name: name})
		if class == nil {
			return nil, missingClass(kueue.WorkloadPriorityClassKind, name)
		}
		return &Priority{kueue.NewWorkloadPriorityClassRef(name), class.Value}, nil
	}
	for i := range podSets {
		if name := cmp.Or(class, podSets[i].Template.Spec.PriorityClassName); name != "" {
			class := r.cluster.PriorityClasses.Get(store.Key{Name: name})
			if class != nil {
				return &Priority{kueue.NewPodPriorityClassRef(name), class.Value}, nil
			}
			// A pod keeps the value that it was given while the class existed.
			if own := podSets[i].Template.Spec.Priority; own != nil && isPod(obj) {
				return &Priority{kueue.NewPodPriorityClassRef(name), *own}, nil
			}
			return nil, missingClass(kueue.PodPriorityClassKind, name)
		}
	}
	if defaults := r.globalDefaults.List(""); len(defaults) > 0 {
		byValue := func(a, b *schedulingv1.PriorityClass) int { return cmp.Compare(a.Value, b.Value) }
		class := slices.MinFunc(defaults, byValue)
		return &Priority{kueue.NewPodPriorityClassRef(class.Name), class.Value}, nil
	}
	return &Priority{}, nil
}

func workloadClassName(obj metav1.Object) string {
	return obj.GetLabels()[kueue.WorkloadPriorityClassLabel]
}

// PriorityObstacle returns why wl must not be admitted with the priority that it has, or nil.
// The other arguments are Priority's.
func (r *Registry) PriorityObstacle(
	wl *kueue.Workload, obj metav1.Object, podSets []kueue.PodSet, class string,
) *model.Reason {
	priority, missing := r.Priority(obj, podSets, class)
	if missing != nil {
		return missing
	}
	// The API server refuses a pod whose class does not exist, whichever gives the job its priority.
	for i := range podSets {
		name := podSets[i].Template.Spec.PriorityClassName
		if name != "" && !isPod(obj) && r.cluster.PriorityClasses.Get(store.Key{Name: name}) == nil {
			return missingClass(kueue.PodPriorityClassKind, name)
		}
	}
	if priority.Replaces(wl) {
		const message = "the job's priority has changed, and its Workload has yet to follow"
		return workload.Waiting(workload.JobChanged, message)
	}
	return nil
}

func missingClass(kind kueue.PriorityClassKind, name string) *model.Reason {
	message := fmt.Sprintf("%s %s does not exist; create it, or name another", kind, name)
	return workload.Blocked(workload.PriorityClassNotFound, message)
}

// MissingClass returns the name in a message of missingClass.
// That message is a stored format: a job's StatusAnnotation has the name nowhere else.
func MissingClass(message string) string {
	_, rest, _ := strings.Cut(message, " ")
	name, _, _ := strings.Cut(rest, " ")
	return name
}

func isPod(obj metav1.Object) bool {
	_, is := obj.(*corev1.Pod)
	return is
}

// Replaces reports whether p differs from the priority that wl was given, and may take its place.
// Within a class, a value that was set by hand stands. Changes to the value of a WorkloadPriorityClass
// are followed by the Workload's own task.
func (p *Priority) Replaces(wl *kueue.Workload) bool {
	if !ptr.Equal(p.class, wl.Spec.PriorityClassRef) {
		return p.mayRename(wl) || !workload.Admitted(wl) && p.value != ptr.Deref(wl.Spec.Priority, 0)
	}
	// A PriorityClass has been made anew, or wl took another's value while it could not take its name.
	given := wl.Annotations[workload.ClassValueAnnotation]
	return !isWorkloadClass(p.class) && !workload.Admitted(wl) && given != "" && given != strconv.Itoa(int(p.value))
}

// mayRename reports whether the API lets wl name p's class. If not, it can still take the value.
func (p *Priority) mayRename(wl *kueue.Workload) bool {
	return !workload.Reserved(wl) || isWorkloadClass(p.class) && isWorkloadClass(wl.Spec.PriorityClassRef)
}

// ApplyTo gives wl the priority.
func (p *Priority) ApplyTo(wl *kueue.Workload) {
	wl.Spec.Priority = new(p.value)
	if p.mayRename(wl) {
		wl.Spec.PriorityClassRef = p.class
	}
	delete(wl.Annotations, workload.ClassValueAnnotation)
	if p.class != nil || wl.Spec.PriorityClassRef != nil {
		Annotate(wl, workload.ClassValueAnnotation, strconv.Itoa(int(p.value)))
	}
}

func isWorkloadClass(ref *kueue.PriorityClassRef) bool {
	return ref != nil && ref.Kind == kueue.WorkloadPriorityClassKind
}
