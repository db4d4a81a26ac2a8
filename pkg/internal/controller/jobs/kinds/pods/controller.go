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

	// pods has only those that are labelled as managed.
	pods *store.Table[*corev1.Pod]
	gate podgate.Gate
	// parents has a table for StatefulSets and one for LeaderWorkerSets. A Deployment's pods need none.
	parents map[*GatedKind]*parentTable

	// podsOf and workloadsOf are keyed by a group's id.
	podsOf      *store.Index[*corev1.Pod]
	workloadsOf *store.Index[*kueue.Workload]
	// workloadsOfParent is keyed by the id of a parent's first group.
	workloadsOfParent *store.Index[*kueue.Workload]

	groups *loop.Spawner
	// statuses has why each group of a parent waits, by first group and index, for the parent to repeat.
	statuses      map[id]map[int]string
	statusChanged *store.Signals[id]
}

// Setup adds the tasks to the loop, if any gated kind is enabled.
func Setup(l *loop.Loop, cluster *store.Cluster, registry *jobs.Registry, options config.Options) {
	if !AnyEnabled(options.Jobs) {
		return
	}
	c := newController(l, cluster, registry, options)
	c.groups = l.Spawner("pod group", c.groupTask)
	registry.AddReporter(c.report)
	registry.AddDispatchSource(c)

	l.Watch(c.pods)
	loop.Each(l, c.pods, func(store.Key) func(*loop.Turn, *corev1.Pod) { return c.ensureGroupOf })

	// A LeaderWorkerSet's surge shows in its StatefulSet of leaders.
	if StatefulSet.Enabled(options.Jobs) || LeaderWorkerSet.Enabled(options.Jobs) {
		l.Watch(c.parents[StatefulSet].Table)
	}
	if StatefulSet.Enabled(options.Jobs) {
		c.followParents(l, StatefulSet)
	}
	if LeaderWorkerSet.Enabled(options.Jobs) {
		c.followParents(l, LeaderWorkerSet)
		table := c.parents[LeaderWorkerSet]
		l.WatchWhile(func() bool { return c.installed(table) }, table.Table)
	}
}

func newController(l *loop.Loop, cluster *store.Cluster, registry *jobs.Registry, options config.Options) *controller {
	c := &controller{
		cluster:  cluster,
		registry: registry,
		options:  options,
		pods: store.NewTable[*corev1.Pod](l.Tracker, store.Resource{
			Kind: Pod.Kind, Plural: Pod.plural, Labels: kueue.ManagedByKueueLabel + "=true", Strip: stripPod,
		}),
		parents: map[*GatedKind]*parentTable{
			StatefulSet:     newParentTable(l, StatefulSet),
			LeaderWorkerSet: newParentTable(l, LeaderWorkerSet),
		},
		statuses:      map[id]map[int]string{},
		statusChanged: store.NewSignals[id](l.Tracker),
	}
	c.gate = podgate.Gate{Name: workload.AdmissionGate, Pods: c.pods, Workloads: cluster.Workloads, Starter: registry}

	c.podsOf = c.pods.Index(func(pod *corev1.Pod) []string { return c.indexValues(idOfPod(pod)) })
	c.workloadsOf = cluster.Workloads.Index(func(wl *kueue.Workload) []string {
		return c.indexValues(idOfWorkload(wl))
	})
	c.workloadsOfParent = cluster.Workloads.Index(func(wl *kueue.Workload) []string {
		i, ok := idOfWorkload(wl)
		return c.indexValues(i.first(), ok && i.hasParent())
	})
	return c
}

func (c *controller) groupTask(key store.Key) loop.Task {
	i := idOfKey(key)
	// The pods that showed a Workload to be too small are deleted with it, so their size is remembered for the next
	// one. A restart forgets it, and their replacements show it again.
	var outgrown []kueue.PodSet
	return func(t *loop.Turn) bool {
		g := c.readGroup(t, i)
		g.outgrown = outgrown
		exists := g.reconcile()
		outgrown = g.outgrown
		return exists
	}
}

// ensureGroupOf starts the task of a pod's group. The pod is nil once it has gone.
func (c *controller) ensureGroupOf(_ *loop.Turn, pod *corev1.Pod) {
	if pod == nil {
		return
	}
	if i, ok := idOfPod(pod); ok && c.manages(i) {
		c.groups.Ensure(i.key())
	}
}

// manages reports whether the group is ours. The pods of a kind that has been turned off are left as they are.
func (c *controller) manages(i id) bool {
	return !i.hasParent() || i.parentKind().Enabled(c.options.Jobs)
}

func (c *controller) indexValues(i id, ok bool) []string {
	if !ok || !c.manages(i) {
		return nil
	}
	return []string{i.String()}
}

// installed reports whether the cluster has the kind at all.
func (c *controller) installed(table *parentTable) bool {
	return table.kind == StatefulSet || c.cluster.Serves(table.Resource())
}
