package jobs

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// siblings adds up the children of each owner, as each may fit its ancestor's admission while all together do not.
// That takes a task per owner: were each child to read its siblings, one change would cost their number squared.
type siblings struct {
	*Registry
	tasks *loop.Spawner
	// excesses says, by owner and child, how a child exceeds what its older siblings leave.
	excesses map[types.UID]map[types.UID]string
	changed  *store.Signals[types.UID]
}

func newSiblings(r *Registry) *siblings {
	s := &siblings{
		Registry: r,
		excesses: map[types.UID]map[types.UID]string{},
		changed:  store.NewSignals[types.UID](r.loop.Tracker),
	}
	s.tasks = r.loop.Spawner("family", func(key store.Key) loop.Task {
		return func(*loop.Turn) bool { return s.count(key.Namespace, types.UID(key.Name)) }
	})
	return s
}

// excess says how a running child is one too many, or returns "". It starts the owner's task if need be, and wakes the
// reader when the answer changes.
func (s *siblings) excess(child metav1.Object) string {
	owner := metav1.GetControllerOfNoCopy(child).UID
	s.tasks.Ensure(store.Key{Namespace: child.GetNamespace(), Name: string(owner)})
	s.changed.Await(child.GetUID())
	return s.excesses[owner][child.GetUID()]
}

// count finds which of the owner's children are too many, and reports whether it has any that run.
func (s *siblings) count(namespace string, owner types.UID) bool {
	children := s.running(namespace, owner)
	excesses := map[types.UID]string{}
	if allowance := s.allowance(children); allowance != nil {
		for _, child := range children {
			excess := allowance.Count(child)
			if excess != "" {
				excesses[child.Object().GetUID()] = excess
			}
		}
	}

	for _, child := range children {
		if uid := child.Object().GetUID(); excesses[uid] != s.excesses[owner][uid] {
			s.changed.Raise(uid)
		}
	}
	if len(excesses) == 0 {
		delete(s.excesses, owner)
	} else {
		s.excesses[owner] = excesses
	}
	return len(children) > 0
}

// running returns the owner's children of every kind that may make pods, oldest first.
func (s *siblings) running(namespace string, owner types.UID) []Job {
	s.kindChanged.Await(anyKind)
	var children []Job
	for _, kind := range s.kinds {
		if isExternal(kind.Kind) {
			continue
		}
		for _, obj := range kind.table.Owned(owner) {
			if child := kind.job(obj); obj.GetNamespace() == namespace && Runs(child) {
				children = append(children, child)
			}
		}
	}
	slices.SortFunc(children, func(x, y Job) int {
		a, b := x.Object(), y.Object()
		return cmp.Or(
			a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time),
			cmp.Compare(a.GetName(), b.GetName()),
			cmp.Compare(a.GetUID(), b.GetUID()),
		)
	})
	return children
}

// allowance returns what the children share, or nil if there is nothing to share.
func (s *siblings) allowance(children []Job) *Allowance {
	if len(children) < 2 {
		return nil
	}
	scope, _ := s.Scope(children[0].Object())
	if scope.Ancestor == nil {
		return nil
	}
	wl := s.ownedBy(scope.Ancestor).current
	if wl == nil {
		return nil
	}
	return NewAllowance(wl)
}
