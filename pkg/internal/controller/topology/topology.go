package topology

import (
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/podgate"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// killTime is how long after its grace period a pod may take to be killed, and to be seen to have ended.
const killTime = 2 * time.Minute

type controller struct {
	*store.Cluster
	// wanted reports whether any flavor has a topology.
	wanted func() bool
}

// Setup adds the controllers to the loop.
func Setup(l *loop.Loop, cluster *store.Cluster, starter podgate.Starter) {
	byTopology := cluster.Flavors.Index(func(f *kueue.ResourceFlavor) []string {
		return []string{strconv.FormatBool(f.Spec.TopologyName != nil)}
	})
	c := controller{Cluster: cluster, wanted: func() bool { return byTopology.Has("true") }}
	l.WatchWhile(c.wanted, c.Nodes, c.Occupants)

	loop.Each(l, c.Topologies, c.topologyTask)
	loop.Each(l, c.Nodes, c.nodeTask)
	setUpUngaters(l, cluster, starter)
}

// topologyTask keeps the engine's copy of a Topology current. It is unusable until the nodes and their pods
// have been read, as the engine would otherwise place pods on room that is taken.
func (c controller) topologyTask(key store.Key) func(*loop.Turn, *kueue.Topology) {
	return func(t *loop.Turn, stored *kueue.Topology) {
		if stored == nil {
			t.Apply(model.DeleteTopology(key.Name))
			return
		}
		topology := translate.Topology(stored)
		if !c.wanted() || !c.NodesKnown() {
			topology.Unusable = &model.Problem{
				Reason:  "Unknown",
				Message: "the manager has yet to read the nodes and their pods; if this lasts, see its log",
			}
		}
		t.Apply(topology)
	}
}

// nodeTask keeps the engine's copy of a node current, with what other pods use of it.
func (c controller) nodeTask(key store.Key) func(*loop.Turn, *corev1.Node) {
	return func(t *loop.Turn, stored *corev1.Node) {
		if stored == nil {
			t.Apply(model.DeleteNode(key.Name))
			return
		}
		node := translate.Node(stored)
		node.Used = c.othersOn(t, key.Name)
		t.Apply(node)
	}
}

// othersOn adds up the pods on a node that no placement counts.
func (c controller) othersOn(t *loop.Turn, node string) []model.Request {
	total := corev1.ResourceList{}
	add := func(name corev1.ResourceName, amount resource.Quantity) {
		sum := total[name]
		sum.Add(amount)
		total[name] = sum
	}
	for _, pod := range c.OccupantsByNode.List(node) {
		if !c.countsOnNode(t, pod) {
			continue
		}
		add(corev1.ResourcePods, *resource.NewQuantity(1, resource.DecimalSI))
		for name, amount := range pod.Spec.Overhead { // where the store keeps a pod's whole request
			add(name, amount)
		}
	}
	return translate.Amounts(total)
}

// countsOnNode reports whether a pod of the Occupants takes room that no placement counts.
func (c controller) countsOnNode(t *loop.Turn, occupant *corev1.Pod) bool {
	key := workloadOf(occupant)
	if key.Name == "" || occupant.Labels[kueue.PodSetLabel] == "" {
		return true
	}

	// A placement is released by what the table of started pods shows. The Occupants have another watch, which may lag.
	// Going by that, a victim's room would seem taken just as it is freed, and its preemptor would evict a second job.
	pod := c.Pods.Get(store.KeyOf(occupant))
	if pod == nil || pod.UID != occupant.UID {
		return false
	}
	// A pod's room is free when its grace period ends, as its quota is. One that is still there much later is stuck.
	// If that were hidden in its job's next placement, a preemptor would evict the job for it again and again.
	if pod.DeletionTimestamp != nil && t.Reached(pod.DeletionTimestamp.Time) {
		return t.Reached(pod.DeletionTimestamp.Add(killTime))
	}
	return !store.Placed(pod, c.Workloads.Get(key))
}

func workloadOf(pod *corev1.Pod) store.Key {
	return store.Key{Namespace: pod.Namespace, Name: pod.Annotations[kueue.WorkloadAnnotation]}
}
