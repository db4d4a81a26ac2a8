package jobs

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// families adds up the children of each owner, as each may fit its ancestor's admission while all do not.
// That takes a task per owner: were each child to read its siblings, one change would cost their number squared.
type families struct {
	*Registry
	tasks *loop.Spawner
	// surplus says, by owner and child, how a child exceeds what its older siblings leave.
	surplus map[types.UID]map[types.UID]string
	changed *store.Signals[types.UID]
}

func newFamilies(r *Registry) *families {
	f := &families{Registry: r, surplus: map[types.UID]map[types.UID]string{}, changed: store.NewSignals[types.UID](r.loop.Tracker)}
	f.tasks = r.loop.Spawner("family", func(key store.Key) loop.Task {
		return func(*loop.Turn) bool { return f.count(key.Namespace, types.UID(key.Name)) }
	})
	return f
}

// excess says how a running child is one too many, or "".
func (f *families) excess(child metav1.Object) string {
	owner := metav1.GetControllerOfNoCopy(child).UID
	f.tasks.Ensure(store.Key{Namespace: child.GetNamespace(), Name: string(owner)})
	f.changed.Await(child.GetUID())
	return f.surplus[owner][child.GetUID()]
}

// count finds the owner's surplus children, and reports whether it has any children that run.
func (f *families) count(namespace string, owner types.UID) bool {
	children, surplus := f.running(namespace, owner), map[types.UID]string{}
	if allowance := f.allowance(children); allowance != nil {
		for _, child := range children {
			if excess := allowance.Count(child); excess != "" {
				surplus[child.Object().GetUID()] = excess
			}
		}
	}
	for _, child := range children {
		if uid := child.Object().GetUID(); surplus[uid] != f.surplus[owner][uid] {
			f.changed.Raise(uid)
		}
	}
	if f.surplus[owner] = surplus; len(surplus) == 0 {
		delete(f.surplus, owner)
	}
	return len(children) > 0
}

// running returns the owner's children of every kind that may make pods, oldest first.
func (f *families) running(namespace string, owner types.UID) (children []Job) {
	f.kindChanged.Await(anyKind)
	for _, kind := range f.kinds {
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
		return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), cmp.Compare(a.GetName(), b.GetName()), cmp.Compare(a.GetUID(), b.GetUID()))
	})
	return children
}

// allowance returns what siblings share, or nil if there is nothing to share.
func (f *families) allowance(siblings []Job) *Allowance {
	if len(siblings) < 2 {
		return nil
	}
	if scope, _ := f.Scope(siblings[0].Object()); scope.Ancestor != nil {
		if wl := f.ownedBy(scope.Ancestor).current; wl != nil {
			return NewAllowance(wl)
		}
	}
	return nil
}
