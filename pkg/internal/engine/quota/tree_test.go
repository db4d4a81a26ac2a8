package quota_test

import (
	"testing"

	"allot.dev/allot/pkg/internal/engine/quota"
)

func TestFreeAndCapacity(t *testing.T) {
	limit := func(n int64) *quota.Amount { return new(quota.Units(n)) }
	node := func(parent *quota.Node, nominal int64, borrowing, lending *quota.Amount) *quota.Node {
		return quota.NewNode(parent, quota.Units(1e9), []quota.Limits{{Nominal: quota.Units(nominal), Borrowing: borrowing, Lending: lending}})
	}
	for _, c := range []struct {
		name           string
		nested         bool
		free, capacity [3]int64
	}{
		{"one cohort", false, [3]int64{9, 7, 9}, [3]int64{18, 9, 12}},
		{"under a parent", true, [3]int64{14, 7, 14}, [3]int64{23, 9, 17}},
	} {
		root := node(nil, 0, nil, nil)
		cohort := root
		if c.nested {
			root = node(nil, 20, nil, nil)
			cohort = node(root, 0, limit(5), nil)
		}
		queues := []*quota.Node{node(cohort, 10, nil, limit(4)), node(cohort, 6, limit(3), nil), node(cohort, 2, nil, nil)}
		tree := quota.NewTree(root)
		queues[0].Add(quota.Held, quota.Use{{Amount: quota.Units(7)}})

		mark := tree.Mark()
		queues[0].TrySub(quota.Held, quota.Use{{Amount: quota.Units(5)}})
		queues[1].Add(quota.Held, quota.Use{{Amount: quota.Units(2)}})
		queues[2].TryAdd(quota.Held, quota.Use{{Amount: quota.Units(40)}})
		if free := queues[0].Free(quota.Held, 0); !free.IsZero() {
			t.Errorf("%s: an overdrawn cohort leaves %s free", c.name, free.Big())
		}
		tree.Undo(mark)

		for i, q := range queues {
			if free, capacity := q.Free(quota.Held, 0), q.Capacity(0); free != quota.Units(c.free[i]) || capacity != quota.Units(c.capacity[i]) {
				t.Errorf("%s: queue %d has %s free of %s, want %d of %d", c.name, i, free.Big(), capacity.Big(), c.free[i], c.capacity[i])
			}
		}
	}
}
