package database

import (
	"context"
	"database/sql"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"allot.dev/allot/pkg/internal/history"
	"allot.dev/allot/pkg/internal/history/outbox"
)

// A backend makes an empty database, and returns how to open it as Allot does and how without migrating it.
type backend func(testing.TB) (open func(context.Context) (*Database, error), raw func() (*sql.DB, error))

// backends gains PostgreSQL under the tag integration.
var backends = map[string]backend{
	"SQLite": func(t testing.TB) (func(context.Context) (*Database, error), func() (*sql.DB, error)) {
		path := filepath.Join(t.TempDir(), "history.db")
		return func(ctx context.Context) (*Database, error) { return OpenSQLite(ctx, path) },
			func() (*sql.DB, error) { return sql.Open("sqlite", path) }
	},
}

var (
	noon       = time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)
	everything = history.Scope{All: true}
)

// A bench is a database under test.
type bench struct {
	*Database
	*WithT
	ctx    context.Context //nolint:containedctx // It is the test's.
	reopen func(context.Context) (*Database, error)
}

func newBench(t testing.TB, open func(context.Context) (*Database, error)) *bench {
	b := &bench{WithT: NewWithT(t), ctx: t.Context(), reopen: open}
	var err error
	b.Database, err = open(b.ctx)
	b.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = b.Close() })
	return b
}

func onEach(t *testing.T, test func(*bench)) {
	for name, backend := range backends {
		t.Run(name, func(t *testing.T) {
			open, _ := backend(t)
			test(newBench(t, open))
		})
	}
}

func (b *bench) add(batch outbox.Batch) {
	b.THelper()
	b.Expect(b.Add(b.ctx, &batch, noon, time.Time{})).To(Succeed())
}

func (b *bench) record(parts ...outbox.Part) { b.add(outbox.Batch{Parts: parts}) }

func (b *bench) list(scope history.Scope, q history.JobsQuery) *history.JobList {
	b.THelper()
	b.Expect(q.Check()).To(Succeed())
	list, err := b.Jobs(b.ctx, scope, q)
	b.Expect(err).NotTo(HaveOccurred())
	return list
}

func (b *bench) names(scope history.Scope, q history.JobsQuery) (names []string) {
	for _, job := range b.list(scope, q).Jobs {
		names = append(names, job.Name)
	}
	return names
}

func (b *bench) march(scope history.Scope, by ...history.Dimension) *history.Usage {
	b.THelper()
	usage, err := b.Usage(b.ctx, scope, history.UsageQuery{Since: "2026-03-01", Until: "2026-03-31", By: by})
	b.Expect(err).NotTo(HaveOccurred())
	return usage
}

func at(minutes int) metav1.Time {
	return metav1.NewTime(noon.Add(time.Duration(minutes) * time.Minute))
}

// ran returns the record of a job that was submitted at noon, and ran between two minutes after that.
func ran(namespace, name, user string, from, to int) outbox.Part {
	run := history.Run{Reserved: at(from), Started: new(at(from)), Ended: at(to), ClusterQueue: "lab", Flavors: []string{"h100"}}
	return outbox.Part{Workload: types.UID("workload-" + name), Job: history.Job{
		UID: types.UID("job-" + name), APIVersion: "batch/v1", Kind: "Job", Namespace: namespace, Name: name, User: user,
		LocalQueue: "main", ClusterQueue: "lab", Pods: 1, Flavors: run.Flavors,
		Submitted: at(0), Started: run.Started, Ended: run.Ended, WaitSeconds: int64(60 * from), RunSeconds: run.Seconds(),
		Outcome: history.Succeeded, Runs: []history.Run{run}, RunCount: 1,
	}}
}

// grew returns a growth between two numbers of GPU-hours.
func grew(namespace string, before, after float64, users ...outbox.Share) outbox.Total {
	return outbox.Total{
		Day: "2026-03-10", ClusterQueue: "lab", Namespace: namespace, LocalQueue: "main", Flavor: "h100", Resource: "nvidia.com/gpu",
		Before: before * 3600, After: after * 3600, Users: users,
	}
}

func share(user string, hours, borrowed float64) outbox.Share {
	return outbox.Share{User: user, Seconds: hours * 3600, Borrowed: borrowed * 3600}
}

func hours(user string, own, borrowed float64) history.Hours {
	return history.Hours{Group: history.Group{User: user}, Resource: "nvidia.com/gpu", Hours: own + borrowed, OwnHours: own, BorrowedHours: borrowed}
}
