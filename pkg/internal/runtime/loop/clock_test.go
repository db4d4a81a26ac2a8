package loop_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/runtime/loop"
)

const month = 30 * 24 * time.Hour

func TestTheClockFollowsOnlySmallStepsAndLastingOnes(t *testing.T) {
	var clock loop.Clock
	for _, c := range []struct{ uptime, wallOff, nowOff, leap time.Duration }{
		{0, 0, 0, 0},
		{time.Minute, 20 * time.Second, 20 * time.Second, 0},
		{2 * time.Minute, 0, 0, 0},
		{3 * time.Minute, month, 0, 0},
		{62 * time.Minute, month, 0, 0},
		{63 * time.Minute, 0, 0, 0},
		{2 * time.Hour, month, 0, 0},
		{3 * time.Hour, -month, 0, 0},
		{4 * time.Hour, month, 0, 0},
		{5 * time.Hour, month, month, month},
		{6 * time.Hour, month, month, 0},
	} {
		now, leap := clock.Read(start.Add(c.uptime+c.wallOff), c.uptime)
		if off := now.Sub(start) - c.uptime; off != c.nowOff || leap != c.leap {
			t.Errorf("after %s it is off by %s and leaps by %s, not %s and %s", c.uptime, off, leap, c.nowOff, c.leap)
		}
	}
}

// skewedServer has a clock that is ahead of the machine's.
type skewedServer struct {
	server
	ahead atomic.Int64
}

func (s *skewedServer) Time(context.Context) (time.Time, error) {
	return time.Now().Add(time.Duration(s.ahead.Load())), nil
}

func TestTheDriverGoesByTheServersClockButNotItsJumps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, f := NewWithT(t), newFixture(t, func(*fixture, *loop.Turn, *corev1.Pod) {})
		var leaps []time.Duration
		f.OnLeap(func(from, to time.Time) { leaps = append(leaps, to.Sub(from)) })
		s, ended := &skewedServer{server: server{allow: make(chan struct{})}}, make(chan error, 1)
		s.ahead.Store(int64(-month))
		driver := loop.NewDriver(f.Loop, s, nil)
		go func() { ended <- driver.Start(t.Context()) }()
		after := func(ahead, pause time.Duration) (off time.Duration) {
			s.ahead.Store(int64(ahead))
			time.Sleep(pause)
			g.Expect(driver.Inspect(t.Context(), func() { off = time.Until(f.Now()) })).To(Succeed())
			return off
		}

		g.Expect(after(-month, 0)).To(Equal(-month), "a machine that starts a month ahead")
		g.Expect(after(month, 30*time.Minute)).To(Equal(-month))
		g.Expect(after(-month, 2*time.Hour)).To(Equal(-month))
		g.Expect(after(0, 2*time.Hour)).To(BeZero())
		g.Expect(leaps).To(Equal([]time.Duration{month}))

		s.ahead.Store(int64(-month))
		g.Expect(<-ended).To(MatchError(ContainSubstring("set back by 720h")))
	})
}
