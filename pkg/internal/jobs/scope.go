package jobs

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/config"
)

// Scope says which jobs are managed. The webhook and the life cycle both ask it,
// so that one never holds a job that the other would not start.
type Scope struct {
	Options config.Jobs
	// Namespace has the labels of the job's namespace.
	Namespace labels.Set
}

// Covers reports whether the job would be managed if it named a queue.
func (s Scope) Covers(job metav1.Object) bool {
	if owner := metav1.GetControllerOfNoCopy(job); owner != nil {
		kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
		if slices.ContainsFunc(s.Options.ExternalFrameworks, func(k schema.GroupVersionKind) bool { return k.GroupKind() == kind }) {
			return false
		}
	}
	return s.Options.Namespaces.Matches(s.Namespace)
}

// Manages reports whether the job may run only on an admission of its own.
func (s Scope) Manages(job metav1.Object) bool {
	return (QueueName(job) != "" || s.Options.ManageWithoutQueueName) && s.Covers(job)
}

// QueueName returns the LocalQueue that the job names.
func QueueName(job metav1.Object) kueue.LocalQueueName {
	return kueue.LocalQueueName(job.GetLabels()[kueue.QueueLabel])
}

// PrebuiltName returns the name of the existing Workload that the job is to use, if any.
func PrebuiltName(job metav1.Object) string {
	if name := job.GetAnnotations()[kueue.PrebuiltWorkloadAnnotation]; name != "" {
		return name
	}
	return job.GetLabels()[kueue.PrebuiltWorkloadLabel]
}

// Label sets a label.
func Label(obj metav1.Object, key, value string) { obj.SetLabels(with(obj.GetLabels(), key, value)) }

// Annotate sets an annotation, or removes it if the value is empty.
func Annotate(obj metav1.Object, key, value string) {
	obj.SetAnnotations(with(obj.GetAnnotations(), key, value))
}

func with(m map[string]string, key, value string) map[string]string {
	switch {
	case value == "":
		delete(m, key)
	case m == nil:
		m = map[string]string{key: value}
	default:
		m[key] = value
	}
	return m
}
