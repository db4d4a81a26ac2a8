package metrics

import (
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
)

// followDispatch counts what is sent to worker clusters.
func (c *counters) followDispatch() {
	if c.Dispatcher == nil {
		return
	}
	const cluster = "cluster"
	copied := c.counter("kueue_multikueue_workloads_dispatched_total", "Copies of Workloads made on a worker cluster.",
		clusterQueue, cluster)
	admitted := c.counter("kueue_multikueue_workloads_admitted_total", "Workloads that a worker cluster won.",
		clusterQueue, cluster)

	c.Dispatcher.OnCopy = func(queue, worker string) { copied.WithLabelValues(queue, worker).Inc() }
	c.Cluster.Workloads.OnChange(func(old, wl *kueue.Workload) {
		if old == nil || wl == nil || wl.Status.ClusterName == nil || !c.Loop.Deciding() {
			return
		}
		if workload.Admitted(wl) && !workload.Admitted(old) {
			admitted.WithLabelValues(string(wl.Status.Admission.ClusterQueue), *wl.Status.ClusterName).Inc()
		}
	})
}
