package dispatch

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

const start = model.Time(1e18)

// A waiting job is played against clusters that never admit it, and never change their minds.
func TestNominationsKeepTheirRulesAndComeToRest(t *testing.T) {
	g := NewWithT(t)
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 0))
		policy := Policy{Strategy: Strategy(random.IntN(3)), StepSize: 1 + random.IntN(3)}
		job := &Job{Since: start}
		answers := map[string]Answer{}
		for i := range 1 + random.IntN(8) {
			c := Cluster{Name: fmt.Sprint(i), Reach: Connected, Unfit: random.IntN(8) == 0, Answer: Silent}
			c.Prospect = Unknown + Prospect(random.IntN(4))
			answers[c.Name] = []Answer{Silent, Waiting, WouldPreempt, Declined}[random.IntN(4)]
			if random.IntN(8) == 0 {
				c.Reach, answers[c.Name] = Unreachable, Silent
			} else if random.IntN(4) == 0 {
				c.Ungated, answers[c.Name] = true, Waiting
			}
			job.Clusters = append(job.Clusters, c)
		}

		var lastOpened model.Time
		for now, steps := start, 0; now != 0; steps++ {
			g.Expect(steps).To(BeNumerically("<", 100), "seed %d does not come to rest", seed)
			d := policy.Decide(job, now)
			changed := !slices.Equal(d.Nominated, job.Nominated) || d.Open != ""
			job.Nominated, job.Since = d.Nominated, d.Since

			for i := range job.Clusters {
				switch c := &job.Clusters[i]; {
				case !slices.Contains(d.Nominated, c.Name):
					c.Answer = Silent
				case c.Unfit || c.Ungated && len(d.Nominated) > 1:
					t.Fatalf("seed %d nominates %+v among %v", seed, c, d.Nominated)
				case c.Name == d.Open:
					g.Expect(lastOpened.Add(RoundTime)).To(BeNumerically("<=", now), "seed %d opens two gates", seed)
					c.Answer, c.Since, lastOpened = Preempting, now, now
				case c.Answer == Silent:
					c.Answer, c.Since = answers[c.Name], now
				}
			}
			if policy.Strategy == BestFit {
				g.Expect(len(d.Nominated)).To(BeNumerically("<=", maxCopies), "seed %d", seed)
			}
			if slices.ContainsFunc(job.Clusters, func(c Cluster) bool { return c.usable(now) }) {
				g.Expect(d.Nominated).NotTo(BeEmpty(), "seed %d", seed)
			}
			if !changed {
				now = d.Wake
			}
		}
	}
}

func TestTheEarliestAdmissionWins(t *testing.T) {
	clusters := []Cluster{
		{Name: "reserved", Reach: Connected, Answer: Reserved, Since: start - 9},
		{Name: "lost", Reach: Unreachable, Answer: Admitted, Since: start - 9},
		{Name: "barred", Reach: Connected, Answer: Admitted, Since: start - 9, BarredUntil: start + 1},
		{Name: "late", Reach: Connected, Answer: Admitted, Since: start - 1},
		{Name: "early", Reach: Connected, Answer: Admitted, Since: start - 2},
		{Name: "tied", Reach: Connected, Answer: Admitted, Since: start - 2},
	}
	g := NewWithT(t)
	g.Expect(Winner(clusters, start)).To(Equal("early"))
	g.Expect(Winner(clusters[:3], start)).To(BeEmpty())
}

func TestAGateWaitsForTheOthersToAnswer(t *testing.T) {
	g := NewWithT(t)
	for other, wait := range map[Answer]model.Duration{Waiting: 0, Declined: 0, Silent: Patience, Reserved: RoundTime} {
		job := &Job{Nominated: []string{"a", "b"}, Since: start, Clusters: []Cluster{
			{Name: "a", Reach: Connected, Answer: other, Since: start},
			{Name: "b", Reach: Connected, Answer: WouldPreempt, Since: start},
		}}
		if wait > 0 {
			g.Expect(Policy{}.Decide(job, start)).To(And(HaveField("Open", ""), HaveField("Wake", start.Add(wait))))
		}
		g.Expect(Policy{}.Decide(job, start.Add(wait)).Open).To(Equal("b"))
	}
}

func TestAStoredOutageCountsOnlyWhileTheClusterIsOutOfReach(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Absence{Reach: Unreachable, Unreached: start}.LostAt(7)).To(Equal(start + 7))
	g.Expect(Absence{Reach: Connecting, Unreached: start}.LostAt(7)).To(BeZero())
	g.Expect(Absence{Reach: Unreachable}.LostAt(7)).To(BeZero())
	g.Expect(Absence{Reach: Connected, Removed: start}.LostAt(7)).To(Equal(start + 7))
	g.Expect(Absence{Reach: Unreachable, Unreached: start + 1, Removed: start}.LostAt(7)).To(Equal(start + 7))
}

func TestTheOutlookCountsWhatWasSentAndWhatCouldBePreempted(t *testing.T) {
	g := NewWithT(t)
	gpus := func(flavor string, n int64) []Need {
		return []Need{{quota.Pair{Flavor: flavor, Resource: "gpu"}, quota.Units(n)}}
	}
	nominal := Amounts{}
	for _, flavor := range []string{"old", "new"} {
		nominal.Add(quota.Pair{Flavor: flavor, Resource: "gpu"}, quota.Units(4))
	}
	q, usage := &Queue{Nominal: nominal, Ceiling: nominal, Preempts: true}, &Usage{}
	usage.Add(Share{Stage: Running, Priority: 5, Needs: gpus("new", 3)})
	usage.Add(Share{Stage: Queued, Needs: gpus("", 100)})
	sent := Share{Stage: Sent, Needs: gpus("old", 4)}
	usage.Add(sent)

	g.Expect(q.Outlook(usage, gpus("new", 1), 0).Prospect).To(Equal(HasRoom))
	g.Expect(q.Outlook(usage, gpus("new", 2), 5).Prospect).To(Equal(MustWait))
	g.Expect(q.Outlook(usage, gpus("new", 2), 6).Prospect).To(Equal(CanPreempt))
	g.Expect(q.Outlook(usage, gpus("new", 5), 6).Prospect).To(Equal(Unlikely))
	g.Expect(q.Outlook(usage, gpus("another name", 5), 0).Prospect).To(Equal(MustWait))
	usage.Remove(sent)
	g.Expect(q.Outlook(usage, gpus("another name", 5), 0).Prospect).To(Equal(HasRoom))
}
