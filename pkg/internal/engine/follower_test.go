package engine_test

import (
	"fmt"
	"testing"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

func TestAnEngineThatNeverStepsKeepsNothingOfWhatHasGone(t *testing.T) {
	const jobs = 10_000
	s := &script{newCluster(t, model.Options{})}
	s.queue("queue", "A", []string{"in=all", "cpu=1"})
	s.submit("stays", "A", []string{"cpu=2"})
	claim := &model.Claim{ClusterQueue: "A", Charges: []model.Charge{{Flavor: "f", Resource: "cpu", Amount: quota.Units(1)}}}
	before := heapInUse()
	for i := range jobs {
		local := model.LocalQueueID{Namespace: fmt.Sprint("ns", i), Name: "main"}
		s.submit("job", "A", []string{"cpu=1"})
		s.edit("job", func(w *model.Workload) { w.Claim = claim })
		s.edit("job", func(w *model.Workload) { w.Queue, w.Claim = local, nil })
		s.send(model.DeleteWorkload("job"))
		if i%10 == 0 {
			s.queue("queue", "A", []string{"in=all", fmt.Sprint("cpu=", 2+i)})
			s.engine.ClusterQueueStatus("A")
		}
	}
	atMost(t, "bytes kept for each job", (float64(heapInUse())-float64(before))/jobs, 60)
	if decisions := s.step().Decisions; len(decisions) != 1 || decisions[0].Workload != "stays" {
		t.Errorf("as a leader, it decided %v", describe(decisions))
	}
}

func TestAnEngineThatNeverStepsStillAgesItsLines(t *testing.T) {
	s := &script{newCluster(t, model.Options{})}
	s.queue("queue", "A", []string{"cpu=0"})
	s.policy("A", []string{"ageing=1h:10:20"})
	s.submit("old", "A", []string{"cpu=1"})
	s.now = s.now.Add(model.Hour)
	s.submit("newer", "A", []string{"cpu=1", "priority=5"})

	s.engine.Follow(s.now)
	if order := s.engine.Order("A"); order[0] != "old" {
		t.Errorf("the order is %v", order)
	}
}
