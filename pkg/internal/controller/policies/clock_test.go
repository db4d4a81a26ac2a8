package policies_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/pkg/internal/controller/usage"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/loop"
)

const month = 30 * 24 * time.Hour

// machine is a world whose managers are told the time by a Clock, as the Driver does it.
type machine struct {
	*world
	clock  loop.Clock
	booted time.Time
	uptime time.Duration
}

// newMachine has a job of one GPU, and a budget that two days would spend.
func newMachine(t *testing.T) *machine {
	m := &machine{world: newWorld(t)}
	m.run(3 * time.Hour) // into the next month
	m.booted = m.now
	m.budget("hours: 48, period: Month")
	m.submit("train", 1)
	return m
}

// pass lets time go by with the wall clock so far ahead.
func (m *machine) pass(d, ahead time.Duration) {
	for range d / time.Minute {
		now, leap := m.clock.Read(m.booted.Add(m.uptime+ahead), m.uptime)
		if m.now = now; leap > 0 {
			m.managers[0].Loop.Leap(now.Add(-leap), now)
		}
		m.run(time.Minute)
		m.uptime += time.Minute
	}
}

// billed ends the job, and returns all that has been recorded.
func (m *machine) billed() time.Duration {
	m.delete("train")
	m.run(time.Minute)
	return time.Duration(m.recorded()) * time.Second
}

func TestAClockThatJumpsAMonthAndBackChangesNothing(t *testing.T) {
	for _, jump := range []time.Duration{month, -month, 20 * month} {
		m := newMachine(t)
		limited := m.workload("train").DeepCopy()
		limited.Spec.MaximumExecutionTimeSeconds = new(int32(3600))
		m.store("Workload", limited, false)
		m.pass(10*time.Minute, 0)
		m.pass(30*time.Minute, jump)
		m.pass(10*time.Minute, 0)
		m.Expect(workload.MayRun(m.workload("train"))).To(BeTrue(), "its time limit is not up")
		m.Expect(m.spent()).To(Equal(allot.QueuePolicyWithinBudget))
		m.Expect(m.billed()).To(Equal(50 * time.Minute))
		m.Expect(m.objects["UsageRecord"]).To(HaveLen(1))
	}
}

func TestAClockThatIsSetAheadForGoodBillsNothing(t *testing.T) {
	for _, jump := range []time.Duration{10 * time.Minute, 10 * time.Hour, 20 * 24 * time.Hour, 3 * month} {
		for _, meanwhile := range []func(*world){func(*world) {}, (*world).restart} {
			m := newMachine(t)
			m.pass(10*time.Minute, 0)
			m.pass(loop.ClockPatience+time.Minute, jump)
			m.Expect(m.now).To(Equal(m.booted.Add(m.uptime + jump)))
			m.submit("next", 1)
			m.Expect(workload.Admitted(m.workload("next"))).To(BeTrue(), "the budget is not spent")
			m.delete("next")
			meanwhile(m.world)
			m.pass(10*time.Minute, jump)
			lost := m.uptime - m.billed()
			if jump > usage.Horizon { // as in a crash, what was yet to be stored is beyond recall
				lost = lost.Truncate(time.Minute)
			}
			m.Expect(lost).To(BeZero(), "after a jump of %s", jump)
		}
	}
}

func TestALeapThatIsUndoneLeavesItsDaysToBeBilled(t *testing.T) {
	m := newMachine(t)
	m.pass(time.Minute, 0)
	m.pass(loop.ClockPatience+5*time.Minute, month)
	m.Expect(m.objects["UsageRecord"]["2026-05-01.000"].GetAnnotations()).To(
		HaveKeyWithValue("allot.dev/clock-leaps", "2026-04-01T02:01:00Z/2026-05-01T02:01:00Z"))
	m.now = m.booted.Add(24 * time.Hour)
	m.restart()
	before := m.recorded()
	m.run(5 * time.Hour)
	m.Expect(m.recorded() - before).To(BeNumerically(">=", 5*3600-60))
}

func TestAnOutageOfAMonthIsBilled(t *testing.T) {
	m := newMachine(t)
	m.now = m.now.Add(month - 2*time.Hour)
	m.restart()
	m.Expect(m.spent()).To(Equal(allot.QueuePolicyHolding))
	m.Expect(m.billed()).To(Equal(month - 2*time.Hour))
}
