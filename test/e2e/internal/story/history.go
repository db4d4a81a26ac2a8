//go:build e2e

package story

import (
	"context"
	"maps"
	"slices"
	"sync"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	resourcehelper "k8s.io/component-helpers/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// Amounts are in thousandths, and leave out what is zero.
type Amounts map[corev1.ResourceName]int64

func (a Amounts) add(list corev1.ResourceList) {
	for name, quantity := range list {
		if !quantity.IsZero() {
			a[name] += quantity.MilliValue()
		}
	}
}

// Requests sums what pods request, as kube-scheduler counts it.
func Requests(pods ...corev1.Pod) Amounts {
	amounts := Amounts{}
	for i := range pods {
		amounts.add(resourcehelper.PodRequests(&pods[i], resourcehelper.PodResourcesOptions{}))
	}
	return amounts
}

func ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// A history reads every stored change to a namespace's pods and Workloads, so
// it sees the moments that polling would miss.
type history struct {
	mu        sync.Mutex
	milliCPUs map[types.UID]int64 // of the pods that may take a node
	peak      int64
	workloads map[types.UID]string
	broken    []watch.Event
}

func (t *Team) record() {
	t.Helper()
	h := &history{milliCPUs: map[types.UID]int64{}, workloads: map[types.UID]string{}}
	for _, list := range []client.ObjectList{&corev1.PodList{}, &kueue.WorkloadList{}} {
		changes, err := t.Cluster.Client.Watch(context.Background(), list, client.InNamespace(t.Name))
		t.Expect(err).NotTo(HaveOccurred())
		t.Cleanup(changes.Stop)
		go func() {
			for change := range changes.ResultChan() {
				h.add(change)
			}
		}()
	}
	t.history = h
}

func (h *history) add(change watch.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch object := change.Object.(type) {
	case *kueue.Workload:
		h.workloads[object.UID] = object.Name
	case *corev1.Pod:
		h.milliCPUs[object.UID] = Requests(*object)[corev1.ResourceCPU]
		if change.Type == watch.Deleted || ended(object) || len(object.Spec.SchedulingGates) > 0 {
			delete(h.milliCPUs, object.UID)
		}
		var sum int64
		for _, amount := range h.milliCPUs {
			sum += amount
		}
		h.peak = max(h.peak, sum)
	default:
		h.broken = append(h.broken, change)
	}
}

func (t *Team) expectWithinQuota() {
	t.history.mu.Lock()
	defer t.history.mu.Unlock()
	t.Expect(t.history.broken).To(BeEmpty(), "the history has gaps")
	t.Expect(t.history.peak).To(BeNumerically("<=", 1000*t.cpus), "the most that the team's pods requested at once")
}

// WorkloadsEver names every Workload that the team has had.
func (t *Team) WorkloadsEver() []string {
	t.history.mu.Lock()
	defer t.history.mu.Unlock()
	return slices.Sorted(maps.Values(t.history.workloads))
}
