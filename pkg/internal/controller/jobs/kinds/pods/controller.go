// Package pods manages the kinds that have no suspend field: plain pods, groups of them, Deployments,
// StatefulSets and LeaderWorkerSets. Their pods are created behind a scheduling gate, which is lifted
// on admission. A gate cannot be put back, so to stop a job is to delete its pods.
//
// All of them come down to one thing, a group of pods that share a Workload. They differ only in
// who says what the group should be: the pods themselves, or their parent.
package pods

import (
	corev1 "k8s.io/api/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/podgate"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

type controller struct {
	cluster  *store.Cluster
	registry *jobs.Registry
	options  config.Options

	pods *store.Table[*corev1.Pod]
	gate podgate.Gate
	// sets has a table for StatefulSets and one for LeaderWorkerSets. A Deployment's pods need none.
	sets map[*GatedKind]*sets
	// podsOf and workloadsOf are keyed by id; workloadsOfSet, by the id of a parent's first group.
	podsOf                      *store.Index[*corev1.Pod]
	workloadsOf, workloadsOfSet *store.Index[*kueue.Workload]

	groups *loop.Spawner
	// statuses has what each waiting group of a parent says, by first group and index, for the parent to repeat.
	statuses      map[id]map[int]string
	statusChanged *store.Signals[id]
}

// Setup adds the controllers to the loop, if any of their kinds is enabled.
func Setup(l *loop.Loop, cluster *store.Cluster, registry *jobs.Registry, options config.Options) {
	if !AnyEnabled(options.Jobs) {
		return
	}
	c := &controller{
		cluster: cluster, registry: registry, options: options,
		pods: store.NewTable[*corev1.Pod](l.Tracker, store.Resource{
			Kind: Pod.Kind, Plural: Pod.plural, Labels: kueue.ManagedByKueueLabel + "=true", Strip: stripPod,
		}),
		sets:     map[*GatedKind]*sets{StatefulSet: newSets(l, StatefulSet), LeaderWorkerSet: newSets(l, LeaderWorkerSet)},
		statuses: map[id]map[int]string{}, statusChanged: store.NewSignals[id](l.Tracker),
	}
	c.gate = podgate.Gate{Name: workload.AdmissionGate, Pods: c.pods, Workloads: cluster.Workloads, Starter: registry}
	c.podsOf = c.pods.Index(func(pod *corev1.Pod) []string { return c.valuesOf(idOfPod(pod)) })
	c.workloadsOf = cluster.Workloads.Index(func(wl *kueue.Workload) []string { return c.valuesOf(idOfWorkload(wl)) })
	c.workloadsOfSet = cluster.Workloads.Index(func(wl *kueue.Workload) []string {
		i, ok := idOfWorkload(wl)
		return c.valuesOf(i.first(), ok && i.family() != nil)
	})
	c.groups = l.Spawner("pod group", func(key store.Key) loop.Task {
		i := idOfKey(key)
		// The pods that showed a Workload to be too small go with it. A restart forgets them, and they show it again.
		var outgrown []kueue.PodSet
		return func(t *loop.Turn) bool {
			g := c.look(t, i)
			g.outgrown = outgrown
			alive := g.advance()
			outgrown = g.outgrown
			return alive
		}
	})
	registry.AddReporter(c.report)

	l.Watch(c.pods)
	loop.Each(l, c.pods, func(store.Key) func(*loop.Turn, *corev1.Pod) {
		return func(_ *loop.Turn, pod *corev1.Pod) {
			if pod == nil {
				return
			}
			if i, ok := idOfPod(pod); ok && c.serves(i) {
				c.groups.Ensure(i.key())
			}
		}
	})
	// A LeaderWorkerSet's surge shows in its StatefulSet of leaders.
	if StatefulSet.Enabled(options.Jobs) || LeaderWorkerSet.Enabled(options.Jobs) {
		l.Watch(c.sets[StatefulSet].Table)
	}
	for _, family := range []*GatedKind{StatefulSet, LeaderWorkerSet} {
		if family.Enabled(options.Jobs) {
			c.followSets(l, family)
		}
	}
	if s := c.sets[LeaderWorkerSet]; LeaderWorkerSet.Enabled(options.Jobs) {
		l.WatchWhile(func() bool { return c.installed(s) }, s.Table)
	}
}

// serves reports whether the group is ours. The pods of a kind that has been turned off are left as they are.
func (c *controller) serves(i id) bool {
	return i.family() == nil || i.family().Enabled(c.options.Jobs)
}

func (c *controller) valuesOf(i id, ok bool) []string {
	if !ok || !c.serves(i) {
		return nil
	}
	return []string{i.String()}
}

// installed reports whether the cluster has the kind at all.
func (c *controller) installed(s *sets) bool {
	return s.family == StatefulSet || c.cluster.Serves(s.Resource())
}
