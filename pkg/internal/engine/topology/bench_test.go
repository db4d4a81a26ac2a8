package topology_test

import (
	"fmt"
	"testing"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/topology"
)

// BenchmarkPlace places 1,024 pods, charges them and releases them, among nodes of 8 GPUs, a third of them partly in use.
// With "new", the pods are each time of a shape not seen before, so every node is looked at. With "rebuilt", a node has just come or gone.
func BenchmarkPlace(b *testing.B) {
	for _, size := range []int{5_000, 50_000} {
		m := newMap()
		for i := range size {
			n := node(fmt.Sprint("node-", i), i/2500, i/20, 8)
			n.Allocatable = append(n.Allocatable, model.Request{Resource: "memory", Amount: quota.Units(1 << 40)})
			if i%3 == 0 {
				n.Used = gpus(1 + i%7)
			}
			m.Set(n.Name, n)
		}
		m.Refresh()
		for _, request := range []model.TopologyRequest{{Level: "block", Required: true}, {Level: "rack"}, {}} {
			for _, shape := range []string{"known", "new", "rebuilt"} {
				b.Run(fmt.Sprintf("nodes=%d/level=%s/shape=%s", size, request.Level, shape), func(b *testing.B) {
					for memory := int64(1); b.Loop(); {
						switch shape {
						case "new":
							memory++
						case "rebuilt":
							m.Set("extra", nil)
							m.Set("extra", node("extra", 0, 0, 8))
							m.Refresh()
						}
						pods := &model.PodSet{Requests: append(gpus(8), model.Request{Resource: "memory", Amount: quota.Units(memory)}), Topology: &request}
						spot := m.NewAllocation([]model.Assignment{{Placement: m.Place([]topology.Want{{Pods: pods, Count: 1024}}, topology.Now)[0]}}, topology.Now)
						spot.CountIn(true, true)
						spot.CountIn(false, false)
					}
				})
			}
		}
	}
}
