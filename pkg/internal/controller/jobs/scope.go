package jobs

import (
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// maxNesting is how many owners a job may have above it.
const maxNesting = 10

// ErrOwnerNotFound means that a job's owner is not there, or not yet.
var ErrOwnerNotFound = errors.New("its owner does not exist")

// Owners finds the owner that a reference names. It returns nil for a kind that it does not follow, and
// ErrOwnerNotFound if there is none. The search goes on above an owner that cannot be queued itself.
type Owners func(ref *metav1.OwnerReference) (owner metav1.Object, queueable bool, err error)

// Scope says whether one job is managed. The webhook and the life cycle both ask it, so that one never holds a job
// that the other would not start.
type Scope struct {
	// Ancestor is the topmost managed job above this one, whose admission pays for it; or nil.
	Ancestor metav1.Object
	// AncestorKind is its kind.
	AncestorKind schema.GroupKind

	options config.Jobs
	// selected is true if the job's namespace is managed.
	selected bool
	// nested is true if any owner above the job could be queued.
	nested bool
}

// NewScope returns the scope of a job in a namespace with those labels.
func NewScope(options config.Jobs, namespace labels.Set, job metav1.Object, owners Owners) (Scope, error) {
	s := Scope{options: options, selected: options.Namespaces.Matches(namespace)}
	if !s.selected {
		return s, nil
	}
	for depth := 0; ; depth++ {
		ref := metav1.GetControllerOfNoCopy(job)
		if ref == nil {
			return s, nil
		}
		owner, queueable, err := owners(ref)
		if err != nil {
			return s, fmt.Errorf("following the job's owners to %s %s: %w", ref.Kind, ref.Name, err)
		}
		if owner == nil || owner.GetUID() != ref.UID {
			return s, nil
		}
		if depth == maxNesting {
			err := fmt.Errorf("the job has more than %d owners above it, or they form a cycle", maxNesting)
			return Scope{options: options, selected: true}, err
		}

		s.nested = s.nested || queueable
		if queueable && s.wantsQueue(owner) {
			s.Ancestor = owner
			s.AncestorKind = KindOf(ref)
		}
		job = owner
	}
}

// Manages reports whether the job may run only on an admission of its own.
func (s Scope) Manages(job metav1.Object) bool {
	return s.selected && s.Ancestor == nil && s.wantsQueue(job)
}

// TakesDefaultQueue reports whether the job belongs in its namespace's default queue, if there is one.
func (s Scope) TakesDefaultQueue(job metav1.Object) bool {
	return s.selected && s.Ancestor == nil && !s.nested && QueueName(job) == ""
}

func (s Scope) wantsQueue(job metav1.Object) bool {
	return QueueName(job) != "" || s.options.ManageWithoutQueueName
}

// Scope returns the object's scope as the store shows it, following the owners that are of a Kind.
// It is not known while the object's namespace or one of those owners is missing from the store.
func (r *Registry) Scope(obj metav1.Object) (scope Scope, known bool) {
	namespace := r.cluster.Namespaces.Spec(store.Key{Name: obj.GetNamespace()})
	if namespace == nil {
		return Scope{}, false
	}
	owners := func(ref *metav1.OwnerReference) (metav1.Object, bool, error) {
		kind := r.lookup(KindOf(ref))
		if kind == nil {
			return nil, false, nil
		}
		owner, exists := kind.table.Lookup(store.Key{Namespace: namespace.Name, Name: ref.Name})
		if !exists {
			return nil, false, ErrOwnerNotFound
		}
		return owner, true, nil
	}
	scope, err := NewScope(r.options, namespace.Labels, obj, owners)
	return scope, !errors.Is(err, ErrOwnerNotFound)
}

// Enabled reports whether the configuration lists the framework.
func Enabled(options config.Jobs, framework string) bool {
	return slices.Contains(options.Frameworks, framework)
}
