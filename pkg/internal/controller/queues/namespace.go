package queues

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// manageAllLabel marks the namespaces where jobs without a queue label are managed too. The job
// webhooks select on it, so that elsewhere such jobs do not depend on the manager being up.
const manageAllLabel = "allot.dev/manage-all-jobs"

// labelNamespace returns the task that keeps the manageAllLabel of a namespace right.
func (c *controller) labelNamespace(key store.Key) func(*loop.Turn, *corev1.Namespace) {
	return func(t *loop.Turn, ns *corev1.Namespace) {
		if ns == nil {
			return
		}
		all := c.jobs.Namespaces.Matches(labels.Set(ns.Labels)) && (c.jobs.ManageWithoutQueueName ||
			c.LocalQueues.Spec(store.Key{Namespace: key.Name, Name: string(kueue.DefaultLocalQueueName)}) != nil)
		if all == (ns.Labels[manageAllLabel] == "true") {
			return
		}
		t.Write(commit.Edit(commit.Releases, c.Namespaces, ns, func(next *corev1.Namespace) {
			delete(next.Labels, manageAllLabel)
			if all {
				metav1.SetMetaDataLabel(&next.ObjectMeta, manageAllLabel, "true")
			}
		}))
	}
}
