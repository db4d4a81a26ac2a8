package live

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/analysis/explain"
	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/controller"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// administrator may see and do everything.
type administrator struct{}

func (administrator) Name() string                          { return "root" }
func (administrator) UserIn(string) string                  { return "root" }
func (administrator) SeesAll(context.Context) (bool, error) { return true, nil }
func (administrator) Require(context.Context, string) error { return nil }

func (administrator) Visible(_ context.Context, all []string) ([]string, error) { return all, nil }

func (administrator) May(context.Context, authorizationv1.ResourceAttributes) (bool, error) {
	return true, nil
}

// withoutNodes is an API server that has none.
type withoutNodes struct{ client.Client }

func (withoutNodes) RESTMapper() meta.RESTMapper {
	mapper := meta.NewDefaultRESTMapper(snapshot.Scheme.PrioritizedVersionsAllGroups())
	for kind := range snapshot.Scheme.AllKnownTypes() {
		mapper.Add(kind, meta.RESTScopeRoot)
	}
	return mapper
}

func (withoutNodes) List(context.Context, client.ObjectList, ...client.ListOption) error { return nil }

// follower is a manager that does not lead, in one cohort of full queues of 8 CPUs with a backlog of varied shapes.
type follower struct {
	*Manager
	now     time.Time
	objects []snapshot.Stored
}

const podSets = `"podSets": [{"name": "main", "count": %d, "template": {"spec": {"containers": [{"name": "c",
	"resources": {"requests": {"cpu": %d, "memory": "%dMi"}}}]}}}]`

func newFollower(t testing.TB, queues, waiting, sizes int) *follower {
	f := &follower{now: time.Unix(1.8e9, 0)}
	c := controller.New(logr.Discard(), config.Default(), &jobs.Directory{})
	f.Manager = New(c, config.Default(), withoutNodes{}, func(_ context.Context, read func()) error {
		read()
		return nil
	})
	lists := map[store.Objects][]client.Object{}
	add := func(table store.Objects, namespace, name, format string, args ...any) {
		object := store.Blank(table)
		NewWithT(t).Expect(json.Unmarshal(fmt.Appendf(nil, "{"+format+"}", args...), object)).To(Succeed())
		object.SetNamespace(namespace)
		object.SetName(name)
		object.SetUID(types.UID(fmt.Sprintf("%08d", len(f.objects))))
		object.SetResourceVersion("1")
		object.SetCreationTimestamp(metav1.NewTime(f.now.Add(time.Duration(len(f.objects)-1e5) * time.Second)))
		lists[table] = append(lists[table], object)
		f.objects = append(f.objects, snapshot.Stored{Kind: table.Resource().Kind, Object: object})
	}

	random := rand.New(rand.NewPCG(1, 1))
	add(c.Cluster.Flavors, "", "plain", "")
	add(c.Cluster.WorkloadPriorityClasses, "", "urgent", `"value": 10`)
	for q := range queues {
		team := fmt.Sprint("team-", q)
		add(c.Cluster.Namespaces, "", team, "")
		add(c.Cluster.LocalQueues, team, "main", `"spec": {"clusterQueue": %q}`, team)
		add(c.Cluster.ClusterQueues, "", team, `"spec": {"cohortName": "all", "namespaceSelector": {},
			"queueingStrategy": %q, "preemption": {"withinClusterQueue": "LowerPriority"},
			"resourceGroups": [{"coveredResources": ["cpu", "memory"], "flavors": [{"name": "plain", "resources": [
				{"name": "cpu", "nominalQuota": 8}, {"name": "memory", "nominalQuota": "1Ti"}]}]}]}`,
			[]string{"BestEffortFIFO", "StrictFIFO"}[q%2])
		if q%4 == 2 {
			add(c.Cluster.QueuePolicies, "", team, `"spec": {"backfill": {}, "users": {"fairShare": {}}}`)
		}
		cpu := 8
		if q == 0 { // which leaves one free
			cpu = 7
		}
		add(c.Cluster.Workloads, team, "runs", `"spec": {"queueName": "main", "maximumExecutionTimeSeconds": %d, `+podSets+`},
			"status": {"admission": {"clusterQueue": %q, "podSetAssignments": [{"name": "main", "count": 1,
				"flavors": {"cpu": "plain"}, "resourceUsage": {"cpu": %d}}]},
			"conditions": [{"type": "QuotaReserved", "status": "True", "lastTransitionTime": %[7]q},
				{"type": "Admitted", "status": "True", "lastTransitionTime": %[7]q}]}`,
			3600+random.IntN(3600), 1, cpu, 0, team, cpu, f.now.UTC().Format(time.RFC3339))
	}
	for i := range waiting {
		add(c.Cluster.Workloads, fmt.Sprint("team-", i%queues), fmt.Sprint("waits-", i),
			`"metadata": {"annotations": {"allot.dev/user": "user-%d"}},
			"spec": {"queueName": "main", "maximumExecutionTimeSeconds": %d, `+podSets+`}`,
			random.IntN(3), 600+60*random.IntN(600), 1, 2+random.IntN(7), 256*(1+random.IntN(sizes)))
	}

	for _, table := range c.Loop.Tables() {
		c.Loop.Listed(table, lists[table], "1")
	}
	c.Loop.Advance(f.now)
	return f
}

// The backlog is large enough for the manager to leave most of it out of its trials.
func TestAManagerExplainsAsARehearsalOfTheWholeClusterDoes(t *testing.T) {
	const queues, waiting = 4, 600
	g := NewWithT(t)
	f := newFollower(t, queues, waiting, 2)
	whole := snapshot.OfManager(f.now, config.Default(), f.objects)
	whole.Live = false

	for _, i := range []int{0, 1, 2, 5, 300, 301, 598} {
		query := question.JobQuery{Namespace: fmt.Sprint("team-", i%queues), Name: fmt.Sprint("waits-", i)}
		expected, err := explain.Question{Namespace: query.Namespace}.About(t.Context(), whole, query.Name)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(expected.Suggestions).NotTo(BeEmpty())

		var got *explain.Report
		g.Eventually(func(g Gomega) {
			detail, err := f.Job(t.Context(), administrator{}, query)
			g.Expect(err).NotTo(HaveOccurred())
			got = &detail.Explanation
			g.Expect(got.Start.Pending).To(BeFalse())
		}, time.Minute).Should(Succeed())
		want, _ := json.Marshal(expected)
		g.Expect(json.Marshal(got)).To(MatchJSON(want), query.Name)
	}
}

// Each answer is the first since a change.
func BenchmarkAnswers(b *testing.B) {
	f := newFollower(b, 100, 30_000, 64)
	for name, ask := range map[string]func(*WithT){
		"on the loop": func(*WithT) { f.roster.copyState() },
		"explain": func(g *WithT) {
			_, err := f.Job(b.Context(), administrator{}, question.JobQuery{Namespace: "team-0", Name: "waits-500"})
			g.Expect(err).NotTo(HaveOccurred())
		},
		"jobs": func(g *WithT) {
			_, err := f.Jobs(b.Context(), administrator{}, question.JobsQuery{})
			g.Expect(err).NotTo(HaveOccurred())
		},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				f.roster.version.Add(1)
				if f.latest != nil {
					f.latest.taken = time.Time{}
				}
				ask(NewWithT(b))
			}
		})
	}
}
