package metrics

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/workloads"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// tally sums up one queue's Workloads.
type tally struct {
	finished, parked float64
	requested        map[corev1.ResourceName]float64
	reasons          map[model.Reason]float64
	oldest           float64
}

type tallies map[store.Key]*tally

func (t tallies) of(key store.Key) *tally {
	if t[key] == nil {
		t[key] = &tally{requested: map[corev1.ResourceName]float64{}, reasons: map[model.Reason]float64{}}
	}
	return t[key]
}

// census counts the Workloads by queue. Those that lead to no ClusterQueue are under the empty key.
func (s *scrape) census() (clusterQueues, localQueues tallies) {
	clusterQueues, localQueues = tallies{}, tallies{}
	now := s.Loop.Now()
	for view := range s.Workloads.All() {
		cq, lq := s.queuesOf(view.State)
		var key store.Key
		if cq != nil {
			key.Name = cq.Name
		}
		strict := cq != nil && cq.Spec.QueueingStrategy == kueue.StrictFIFO
		if clusterQueues.of(key).add(view, strict, now); s.shows(lq) {
			localQueues.of(store.KeyOf(lq)).add(view, strict, now)
		}
	}
	return clusterQueues, localQueues
}

func (t *tally) add(view workloads.View, strict bool, now time.Time) {
	t.finished += bit(view.Finished)
	if view.Waits == nil {
		return
	}
	for _, podSet := range view.Waits.PodSets {
		for _, r := range podSet.Requests {
			t.requested[r.Resource] += amount(r.Resource, r.Amount) * float64(podSet.Count)
		}
	}
	why := model.Reason{Verdict: view.Verdict, Cause: view.Cause}
	if why.Verdict == "" {
		return
	}
	t.reasons[why]++
	t.parked += bit(view.Waits.Paused || why.Verdict == model.Blocked || !strict && why.Cause != model.VictimsStopping)
	if why.Verdict == model.Wait {
		t.oldest = max(t.oldest, seconds(view.Since, now))
	}
}
