package workloads

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// podCounts counts the pods that take room on nodes, by the Workload that they were started under.
// Like pods are counted together, so one pod's change costs the same in a job of any size.
type podCounts struct {
	// classes are keyed by workload.Chain, and then by classKey.
	classes map[store.Key]map[string]*podClass
	// classOf has the class of each counted pod, so that a change need not work out the old one again.
	classOf map[store.Key]*podClass
	changed *store.Signals[store.Key]
}

// podClass is a number of pods that are charged alike, and for as long.
type podClass struct {
	key     string
	example *corev1.Pod
	count   int32
}

// newPodCounts follows the table, and calls found with the chain of each pod that joins a class.
func newPodCounts(tracker *store.Tracker, pods *store.Table[*corev1.Pod], found func(store.Key)) *podCounts {
	c := &podCounts{
		classes: map[store.Key]map[string]*podClass{},
		classOf: map[store.Key]*podClass{},
		changed: store.NewSignals[store.Key](tracker),
	}
	pods.OnChange(func(old, pod *corev1.Pod) {
		name, key := store.KeyOf(cmp.Or(pod, old)), classKey(pod)
		if class := c.classOf[name]; class != nil {
			if class.key == key {
				return
			}
			c.remove(name, class)
		}
		if key != "" {
			c.add(pod, key)
			found(chainOf(pod))
		}
	})
	return c
}

func (c *podCounts) add(pod *corev1.Pod, key string) {
	chain := chainOf(pod)
	if c.classes[chain] == nil {
		c.classes[chain] = map[string]*podClass{}
	}
	class := c.classes[chain][key]
	if class == nil {
		class = &podClass{key: key, example: pod}
		c.classes[chain][key] = class
	}

	class.count++
	c.classOf[store.KeyOf(pod)] = class
	c.changed.Raise(chain)
}

func (c *podCounts) remove(pod store.Key, class *podClass) {
	class.count--
	delete(c.classOf, pod)

	chain := chainOf(class.example)
	if class.count == 0 {
		delete(c.classes[chain], class.key)
	}
	if len(c.classes[chain]) == 0 {
		delete(c.classes, chain)
	}
	c.changed.Raise(chain)
}

// of returns the chain's pods that are not past their grace period, and wakes the task when they change.
func (c *podCounts) of(t *loop.Turn, chain store.Key) (present []*podClass) {
	c.changed.Await(chain)
	for _, key := range slices.Sorted(maps.Keys(c.classes[chain])) {
		class := c.classes[chain][key]
		if ends := class.example.DeletionTimestamp; ends == nil || !t.Reached(ends.Time) {
			present = append(present, class)
		}
	}
	return present
}

func chainOf(pod *corev1.Pod) store.Key {
	return store.Key{Namespace: pod.Namespace, Name: workload.StartedUnder(pod)}
}

// classKey returns the text that the pods of one class share, or "" if the pod is not counted.
func classKey(pod *corev1.Pod) string {
	if pod == nil || workload.StartedUnder(pod) == "" || !store.TakesRoom(pod) {
		return ""
	}
	var text strings.Builder
	fmt.Fprintln(&text, workload.StartedUnder(pod), pod.Labels[kueue.PodSetLabel], pod.Labels[kueue.LocalQueueLabel])
	if pod.DeletionTimestamp != nil {
		fmt.Fprintln(&text, pod.DeletionTimestamp.Unix())
	}
	for _, name := range slices.Sorted(maps.Keys(pod.Spec.NodeSelector)) {
		if name != corev1.LabelHostname { // a placed pod has its own, which says nothing of its flavor
			fmt.Fprintln(&text, name, pod.Spec.NodeSelector[name])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(pod.Spec.Overhead)) {
		fmt.Fprintln(&text, name, new(pod.Spec.Overhead[name]))
	}
	for _, claim := range pod.Spec.ResourceClaims {
		fmt.Fprintln(&text, ptr.Deref(claim.ResourceClaimTemplateName, ""))
	}
	return text.String()
}
