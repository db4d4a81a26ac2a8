package usage_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/usage"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/translate"
)

const gpu = "nvidia.com/gpu"

// start is a Tuesday, an hour before the month's end.
var start = time.Date(2026, 3, 31, 23, 0, 0, 0, time.UTC)

// books are a ledger and the records that it has stored.
type books struct {
	*usage.Ledger
	records map[string]*allot.UsageRecord
}

func newBooks() *books { return &books{usage.NewLedger(), map[string]*allot.UsageRecord{}} }

func (b *books) restart() {
	b.Ledger = usage.NewLedger()
	for _, record := range b.records {
		b.SetRecord(nil, record)
	}
}

// apply stores a change unless it conflicts, as the API server does.
func (b *books) apply(c usage.Change) {
	if b.records[c.New.Name] == c.Old {
		b.records[c.New.Name] = c.New
		b.SetRecord(c.Old, c.New)
	}
}

func (b *books) store(until time.Time) {
	for changes := b.Changes(until); changes != nil; changes = b.Changes(until) {
		for _, c := range changes {
			b.apply(c)
		}
	}
	b.Trim(until)
}

// seconds returns the stored totals by day and LocalQueue.
func (b *books) seconds() map[string]int64 {
	sums := map[string]int64{}
	for _, record := range b.records {
		for _, t := range record.Totals {
			sums[record.Day+" "+t.LocalQueue] += t.Seconds.Value()
		}
	}
	return sums
}

type job struct {
	*kueue.Workload
	*model.Admission
}

func newJob(name, localQueue string, at time.Time, charges ...model.Charge) job {
	return job{
		&kueue.Workload{ObjectMeta: metav1.ObjectMeta{Namespace: "lab", UID: types.UID(name)}, Spec: kueue.WorkloadSpec{QueueName: kueue.LocalQueueName(localQueue)}},
		&model.Admission{ClusterQueue: "research", At: translate.Time(at), PodSets: []model.Assignment{{Charges: charges}}},
	}
}

func gpus(flavor string, n int64) model.Charge {
	return model.Charge{Flavor: flavor, Resource: gpu, Amount: quota.Units(n)}
}

func (j job) finish(at time.Time) {
	j.Status.Conditions = []metav1.Condition{{Type: kueue.WorkloadFinished, Status: metav1.ConditionTrue, LastTransitionTime: metav1.NewTime(at)}}
}

func (b *books) see(j job, now time.Time) { b.Hold(j.Workload, j.Admission, now) }

// Clusters keep these for 13 months, so later releases must go on reading them and adding to them.
func TestTheRecordsStoredFormat(t *testing.T) {
	const format = `{"metadata": {"name": "2026-03-31.000", "labels": {"allot.dev/month": "2026-03"}}, "day": "2026-03-31", "until": %q, "totals": [
		{"clusterQueue": "research", "namespace": "lab", "localQueue": "main", "flavor": "h100", "resource": "cpu", "seconds": %q},
		{"clusterQueue": "research", "namespace": "lab", "localQueue": "main", "flavor": "h100", "resource": "memory", "seconds": %q},
		{"clusterQueue": "research", "namespace": "lab", "localQueue": "main", "flavor": "h100", "resource": "nvidia.com/gpu", "seconds": %q}]}`
	g := NewWithT(t)
	j := newJob("train", "main", start, gpus("h100", 2),
		model.Charge{Flavor: "h100", Resource: "cpu", Amount: quota.Units(250)}, model.Charge{Flavor: "h100", Resource: "memory", Amount: quota.Units(1 << 30)})
	first := fmt.Sprintf(format, "2026-03-31T23:00:10Z", "2500m", "10Gi", "20")

	b := newBooks()
	b.see(j, start)
	b.store(start.Add(10 * time.Second))
	g.Expect(json.Marshal(b.records["2026-03-31.000"])).To(MatchJSON(first))

	b.records["2026-03-31.000"] = &allot.UsageRecord{}
	g.Expect(json.Unmarshal([]byte(first), b.records["2026-03-31.000"])).To(Succeed())
	b.restart()
	b.see(j, start.Add(2*time.Hour))
	b.store(start.Add(2 * time.Hour))
	g.Expect(json.Marshal(b.records["2026-03-31.000"])).To(MatchJSON(fmt.Sprintf(format, "2026-04-01T00:00:00Z", "900", "3600Gi", "7200")))
	g.Expect(b.records).To(And(HaveLen(2), HaveKey("2026-04-01.000")))
}

// The history has jobs that end or are deleted, writes that get lost or come late, and restarts.
func TestRecordsEqualARecount(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		b, now, want := newBooks(), start, map[string]int64{}
		var jobs []job
		var late []usage.Change
		// unsaved is true while only the ledger's memory knows of a deleted job.
		unsaved := false
		for step := range 150 {
			for range random.IntN(40) {
				for _, j := range jobs {
					if j.Status.Conditions == nil {
						n, _ := j.PodSets[0].Charges[0].Amount.Int64()
						want[now.Format(time.DateOnly)+" "+string(j.Spec.QueueName)] += 600 * n
					}
				}
				now = now.Add(10 * time.Minute)
			}
			switch at := random.IntN(len(jobs) + 1); random.IntN(7) {
			case 0, 1:
				jobs = append(jobs, newJob(fmt.Sprint(step), fmt.Sprint("q", random.IntN(3)), now, gpus("h100", 1+random.Int64N(8))))
				b.see(jobs[len(jobs)-1], now)
			case 2:
				if at < len(jobs) && jobs[at].Status.Conditions == nil {
					jobs[at].finish(now)
					b.see(jobs[at], now)
				}
			case 3:
				if at < len(jobs) {
					b.Release(jobs[at].UID, now)
					jobs, unsaved = append(jobs[:at], jobs[at+1:]...), true
				}
			case 4:
				if len(late) > 0 {
					b.apply(late[random.IntN(len(late))])
				}
				late = append(late, b.Changes(now)...)
			case 5:
				b.store(now)
				unsaved = false
			case 6:
				if !unsaved {
					b.restart()
					for _, j := range jobs {
						b.see(j, now)
					}
				}
			}
		}
		b.store(now)
		NewWithT(t).Expect(b.seconds()).To(Equal(want), "seed %d", seed)
	}
}

func TestAClockThatStepsBackCountsNothingTwice(t *testing.T) {
	for _, back := range []time.Duration{time.Second, 30 * time.Minute, 90 * time.Minute, 50 * time.Hour} {
		for _, restart := range []bool{false, true} {
			g := NewWithT(t)
			b, j, turn := newBooks(), newJob("train", "main", start, gpus("h100", 1)), start.Add(2*time.Hour)
			b.see(j, start)
			b.store(turn)
			if restart {
				b.restart()
				b.see(j, turn.Add(-back))
			}
			for now := turn.Add(-back); now.Before(turn); now = now.Add(7 * time.Minute) {
				b.store(now)
				g.Expect(b.seconds()).To(Equal(map[string]int64{"2026-03-31 main": 3600, "2026-04-01 main": 3600}))
			}
			b.store(turn.Add(time.Minute))
			g.Expect(b.seconds()).To(Equal(map[string]int64{"2026-03-31 main": 3600, "2026-04-01 main": 3660}))
		}
	}
}

func TestPodsThatAreGivenBackCountUntilThen(t *testing.T) {
	b := newBooks()
	b.see(newJob("train", "main", start, gpus("h100", 4)), start)
	b.see(newJob("train", "main", start, gpus("h100", 1)), start.Add(100*time.Second))
	b.store(start.Add(110 * time.Second))
	NewWithT(t).Expect(b.seconds()).To(Equal(map[string]int64{"2026-03-31 main": 410}))
}

func TestARecordFitsTheAPIServerWhateverTheNames(t *testing.T) {
	const etcdLimit, queues = 1536 << 10, 2500
	g := NewWithT(t)
	b, long := newBooks(), strings.Repeat("x", 253)
	for i := range queues {
		j := newJob(fmt.Sprint(i), fmt.Sprintf("%0253d", i), start,
			model.Charge{Flavor: long, Resource: corev1.ResourceName(long + "/" + long[:63]), Amount: quota.Units(1<<63 - 1)})
		j.ClusterQueue, j.Namespace = long, long[:63]
		b.see(j, start)
	}
	b.store(start.Add(time.Minute))
	b.store(start.Add(time.Hour))
	totals := 0
	for _, record := range b.records {
		g.Expect(json.Marshal(record)).To(WithTransform(func(data []byte) int { return len(data) }, BeNumerically("<", etcdLimit*9/10)))
		totals += len(record.Totals)
	}
	g.Expect([]int{len(b.records), totals, len(b.seconds())}).To(Equal([]int{3, queues, queues}))
}

func TestABudgetCountsItsPeriodAndItsFlavor(t *testing.T) {
	g := NewWithT(t)
	b, sunday := newBooks(), start.AddDate(0, 0, -2)
	b.see(newJob("long", "a", sunday, gpus("h100", 2)), sunday)
	b.see(newJob("short", "b", start, gpus("a100", 10)), start)
	used := func(now time.Time) (hours []float64) {
		policy := &model.QueuePolicy{ClusterQueue: "research", Budgets: []model.Budget{
			{Resource: gpu, Period: model.Day}, {Resource: gpu, Period: model.Week}, {Resource: gpu, Period: model.Month},
			{Resource: gpu, Flavor: "a100", Period: model.Week}, {Resource: "cpu", Period: model.Week},
		}}
		g.Expect(b.Count(policy, now)).To(Equal([]float64{12, 12, 12, 10, 0}))
		for _, budget := range policy.Budgets {
			hours = append(hours, budget.Used)
		}
		return hours
	}
	for _, stored := range []time.Time{sunday, start.Add(-time.Hour), start.Add(30 * time.Minute)} {
		b.store(stored)
		g.Expect(used(start.Add(30 * time.Minute))).To(Equal([]float64{52, 100, 102, 5, 0}))
		g.Expect(used(start.Add(2 * time.Hour))).To(Equal([]float64{12, 118, 12, 20, 0}))
	}
}

func TestMonths(t *testing.T) {
	NewWithT(t).Expect(usage.Months(start.AddDate(0, -3, 0), start.Add(time.Hour))).To(Equal("allot.dev/month in (2025-12,2026-01,2026-02,2026-03,2026-04)"))
}
