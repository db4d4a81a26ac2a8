//go:build e2e

package chaos_test

import (
	"context"
	"maps"
	"sync"
	"time"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/chaos/audit"
	"allot.dev/allot/test/neighbour"
)

// A trick is what another webhook, which is called after Allot's, does to a job.
type trick string

const (
	// sidecar is added to each of its pods.
	sidecar trick = "sidecar"
	// lateLabel gives it the queue label that its user left out.
	lateLabel trick = "label"
	// failure and hang meet its starts for a moment, and longFailure until it has given its quota back.
	failure, hang, longFailure trick = "failure", "hang", "long-failure"

	trickLabel = "chaos.allot.dev/trick"
)

// attractTrick has the neighbour pick on the nth job, or not. Each trick but the slow one comes in a short run too.
func (j *job) attractTrick(n int) {
	switch n % 40 {
	case 1, 21:
		j.trick = lateLabel
	case 2:
		j.trick = failure
	case 3:
		j.trick = hang
	case 4, 24:
		// Its pods must last for long enough to be seen, and are made by a controller.
		j.trick, j.runFor, j.kind, j.completions = sidecar, "10s", batchJob, j.pods
	}
	if n == 50 {
		j.trick, j.kind = longFailure, batchJob
	}
}

// mischief is the neighbour's memory.
type mischief struct {
	mu sync.Mutex
	// firstStart is by job, and calls by the trick that they met.
	firstStart map[string]time.Time
	calls      map[trick]int
}

func startNeighbour(c *cluster) *mischief {
	m := &mischief{firstStart: map[string]time.Time{}, calls: map[trick]int{}}
	n, err := neighbour.Start(c.t.Context(), c.Sandbox, neighbour.Webhook{
		Namespaces: teams, Resources: []string{"pods", "jobs", "jobsets"}, Do: m.play, Timeout: 2 * time.Second,
	})
	c.must(err)
	c.t.Cleanup(func() { _ = n.Stop(context.WithoutCancel(c.t.Context())) })
	return m
}

func (m *mischief) play(ctx context.Context, call neighbour.Call) error {
	played := trick(call.Object.GetLabels()[trickLabel])
	submitted := len(call.Object.GetOwnerReferences()) == 0
	starts := submitted && neighbour.Starts(call)
	var action neighbour.Action
	switch {
	case played == sidecar && call.Old == nil && call.Object.GetKind() == "Pod":
		action = neighbour.AddSidecar("1")
	case played == lateLabel && call.Old == nil && submitted:
		action = neighbour.AddLabel(kueue.QueueLabel, "main")
	case played == failure && starts && m.sinceFirstStart(call) < 4*time.Second:
		action = neighbour.Fail
	case played == longFailure && starts && m.sinceFirstStart(call) < 45*time.Second:
		action = neighbour.Fail
	case played == hang && starts && m.sinceFirstStart(call) < 4*time.Second:
		action = neighbour.Hang
	default:
		return nil
	}
	m.mu.Lock()
	m.calls[played]++
	m.mu.Unlock()
	return action(ctx, call)
}

func (m *mischief) sinceFirstStart(call neighbour.Call) time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	name := call.Object.GetLabels()[audit.JobLabel]
	if m.firstStart[name].IsZero() {
		m.firstStart[name] = time.Now()
	}
	return time.Since(m.firstStart[name])
}

func (m *mischief) counts() map[trick]int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.calls)
}
