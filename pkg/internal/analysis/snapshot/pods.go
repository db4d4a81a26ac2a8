package snapshot

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// Pods are those that were started under an admission, stripped as the manager has them, by their workload.Chain.
// It charges them where they take more than their Workloads do.
type Pods map[types.NamespacedName][]*corev1.Pod

// Add adds a pod.
func (p Pods) Add(pod *corev1.Pod) {
	chain := types.NamespacedName{Namespace: pod.Namespace, Name: workload.StartedUnder(pod)}
	p[chain] = append(p[chain], pod)
}

// podsTable says which pods the manager reads, and what it keeps of them.
var podsTable = sync.OnceValue(func() store.Resource { return store.NewCluster(&store.Tracker{}).Pods.Resource() })

// StartedPods selects the Pods of a namespace, or of all for "".
func StartedPods(namespace string) Query {
	return Query{Kind: PodKind, Namespace: namespace, Labels: podsTable().Labels, Fields: podsTable().Fields}
}

func podsOf(entries []*Entry) Pods {
	pods := Pods{}
	for _, e := range entries {
		if pod := Pod(e); pod != nil {
			podsTable().Strip(pod)
			pods.Add(pod)
		}
	}
	return pods
}

// WithPods returns the snapshot with other Pods.
func (s *Snapshot) WithPods(pods Pods) *Snapshot {
	next := *s
	next.Pods = pods
	return &next
}
