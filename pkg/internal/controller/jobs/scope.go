package jobs

import (
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/config"
)

// maxNesting is how many owners a job may have above it.
const maxNesting = 10

// ErrOwnerNotFound means that a job's owner is not there, or not yet.
var ErrOwnerNotFound = errors.New("its owner does not exist")

// Owners finds the owner that a reference names. It returns nil for a kind that it does not follow,
// and ErrOwnerNotFound if there is none. An owner that cannot be queued itself is only passed through.
type Owners func(ref *metav1.OwnerReference) (owner metav1.Object, queueable bool, err error)

// Scope says whether one job is managed. The webhook and the life cycle both ask it,
// so that one never holds a job that the other would not start.
type Scope struct {
	// Ancestor is the topmost managed job above this one, whose admission pays for it; or nil.
	Ancestor metav1.Object
	// AncestorKind is its kind.
	AncestorKind schema.GroupKind

	options  config.Jobs
	selected bool
	// nested is true if any owner above the job could be queued.
	nested bool
}

// NewScope returns the scope of a job in a namespace with those labels.
func NewScope(options config.Jobs, namespace labels.Set, job metav1.Object, owners Owners) (Scope, error) {
	s := Scope{options: options, selected: options.Namespaces.Matches(namespace)}
	for depth := 0; s.selected; depth++ {
		ref := metav1.GetControllerOfNoCopy(job)
		if ref == nil {
			break
		}
		owner, queueable, err := owners(ref)
		if err != nil {
			return s, fmt.Errorf("following the job's owners to %s %s: %w", ref.Kind, ref.Name, err)
		}
		if owner == nil || owner.GetUID() != ref.UID {
			break
		}
		if depth == maxNesting {
			return Scope{options: options, selected: true}, fmt.Errorf("the job has more than %d owners above it, or they form a cycle", maxNesting)
		}
		s.nested = s.nested || queueable
		if queueable && s.asks(owner) {
			s.Ancestor, s.AncestorKind = owner, KindOf(ref)
		}
		job = owner
	}
	return s, nil
}

// Manages reports whether the job may run only on an admission of its own.
func (s Scope) Manages(job metav1.Object) bool { return s.selected && s.Ancestor == nil && s.asks(job) }

// TakesDefaultQueue reports whether the job belongs in its namespace's default queue, if there is one.
func (s Scope) TakesDefaultQueue(job metav1.Object) bool {
	return s.selected && s.Ancestor == nil && !s.nested && QueueName(job) == ""
}

func (s Scope) asks(job metav1.Object) bool {
	return QueueName(job) != "" || s.options.ManageWithoutQueueName
}

// Enabled reports whether the configuration lists the framework.
func Enabled(options config.Jobs, framework string) bool {
	return slices.Contains(options.Frameworks, framework)
}

// KindOf returns the kind that a reference names.
func KindOf(ref *metav1.OwnerReference) schema.GroupKind {
	return schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()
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
