package metrics

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/workloads"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// queueTotals sums up one queue's Workloads.
type queueTotals struct {
	finished, inadmissible float64
	requested              map[corev1.ResourceName]float64
	reasons                map[model.Reason]float64
	// oldest is the longest wait, in seconds, of those with the verdict Wait.
	oldest float64
}

type totalsByKey map[store.Key]*queueTotals

func (t totalsByKey) of(key store.Key) *queueTotals {
	if t[key] == nil {
		t[key] = &queueTotals{requested: map[corev1.ResourceName]float64{}, reasons: map[model.Reason]float64{}}
	}
	return t[key]
}

// totalsByQueue counts the Workloads by queue. Those that lead to no ClusterQueue are under the empty key.
func (s *scrape) totalsByQueue() (clusterQueues, localQueues totalsByKey) {
	clusterQueues, localQueues = totalsByKey{}, totalsByKey{}
	now := s.Loop.Now()
	for view := range s.Workloads.All() {
		cq, lq := s.queuesOf(view.State)
		var key store.Key
		if cq != nil {
			key.Name = cq.Name
		}
		strict := cq != nil && cq.Spec.QueueingStrategy == kueue.StrictFIFO
		clusterQueues.of(key).add(view, strict, now)
		if s.shows(lq) {
			localQueues.of(store.KeyOf(lq)).add(view, strict, now)
		}
	}
	return clusterQueues, localQueues
}

func (t *queueTotals) add(view workloads.View, strict bool, now time.Time) {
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
	// A StrictFIFO queue goes on trying its head, and a preemptor only waits for its victims.
	active := strict || why.Cause == model.VictimsStopping
	t.inadmissible += bit(view.Waits.Paused || why.Verdict == model.Blocked || !active)
	if why.Verdict == model.Wait {
		t.oldest = max(t.oldest, seconds(view.Since, now))
	}
}
