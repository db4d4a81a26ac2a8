package database

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"

	"allot.dev/allot/pkg/internal/history"
	"allot.dev/allot/pkg/internal/history/outbox"
)

func TestABatchCountsOnceHoweverOftenAndByWhomeverItIsAdded(t *testing.T) {
	onEach(t, func(b *bench) {
		batch := outbox.Batch{
			Parts:  []outbox.Part{ran("lab", "train", "ada", 5, 65), ran("lab", "tune", "ada", 15, 20)},
			Totals: []outbox.Total{grew("lab", 0, 8, share("ada", 6, 2), share("bob", 2, 0))},
		}
		other, err := b.reopen(b.ctx)
		b.Expect(err).NotTo(HaveOccurred())
		defer other.Close()
		var servers errgroup.Group
		for _, db := range []*Database{b.Database, other, b.Database, other} {
			servers.Go(func() error { return db.Add(b.ctx, &batch, noon, time.Time{}) })
		}
		b.Expect(servers.Wait()).To(Succeed())

		b.Expect(b.names(everything, history.JobsQuery{})).To(Equal([]string{"train", "tune"}))
		usage := b.march(everything, history.User)
		b.Expect(usage.Hours).To(Equal([]history.Hours{hours("ada", 4, 2), hours("bob", 2, 0)}))
		b.Expect(usage.Waits).To(Equal([]history.Waits{{Group: history.Group{User: "ada"}, Jobs: 2, Seconds: 1200, LongestSeconds: 900}}))
		b.Expect(b.march(everything).Waits).To(HaveLen(1))
	})
}

func TestHoursAddUpToTheTotalWhateverWasMissedOrSeenTwice(t *testing.T) {
	onEach(t, func(b *bench) {
		b.add(outbox.Batch{Totals: []outbox.Total{
			grew("lab", 0, 2, share("ada", 2, 0)),
			grew("lab", 0, 4, share("ada", 2, 0), share("bob", 2, 2)), // a follower saw two writes as one
		}})
		b.Expect(b.march(everything, history.User).Hours).To(Equal([]history.Hours{hours("ada", 3, 0), hours("bob", 0, 1)}))
		b.Expect(b.march(everything).Gaps).To(ConsistOf(HaveField("Reason", history.NotKept)))

		b.add(outbox.Batch{Totals: []outbox.Total{
			grew("lab", 7, 8, share("bob", 1, 0)), // 3 hours were missed
			grew("lab", 6, 6),                     // an old total
			grew("lab", 10, 10),                   // a new leader's, with 2 more
		}})
		usage := b.march(everything, history.User)
		b.Expect(usage.Hours).To(Equal([]history.Hours{hours("", 5, 0), hours("ada", 3, 0), hours("bob", 1, 1)}))
		b.Expect(usage.Gaps).To(ContainElement(HaveField("Message", HavePrefix("Some hours between 2026-03-10T00:00:00Z and 2026-03-11T00:00:00Z have no user."))))
	})
}

func TestAJobWithSeveralWorkloadsHasOneRecord(t *testing.T) {
	onEach(t, func(b *bench) {
		first, second, waiting := ran("lab", "ray", "ada", 1, 10), ran("lab", "ray", "ada", 10, 30), ran("lab", "ray", "ada", 0, 30)
		first.Job.Outcome = history.Replaced
		second.Workload, second.Job.Pods, second.Job.Submitted = "second", 4, at(9)
		waiting.Workload, waiting.Job.Pods = "waiting", 8
		waiting.Job.Started, waiting.Job.Runs, waiting.Job.RunCount, waiting.Job.RunSeconds = nil, nil, 0, 0

		b.record(first)
		b.Expect(b.list(everything, history.JobsQuery{}).Jobs).To(ConsistOf(HaveField("Outcome", history.Replaced)))
		b.record(waiting, second, first)
		b.Expect(b.list(everything, history.JobsQuery{Runs: true}).Jobs).To(ConsistOf(And(
			HaveField("Outcome", history.Succeeded), HaveField("Pods", int32(4)), HaveField("Runs", HaveLen(2)),
			HaveField("WaitSeconds", int64(60)), HaveField("RunSeconds", int64(29*60)))))
		b.Expect(b.march(everything).Waits).To(ConsistOf(HaveField("Jobs", int64(1))))
	})
}

func TestOnlyAProvisionalRecordIsReplaced(t *testing.T) {
	onEach(t, func(b *bench) {
		timedOut, resumed, repeat := ran("lab", "train", "ada", 0, 10), ran("lab", "train", "ada", 0, 30), ran("lab", "train", "ada", 0, 40)
		timedOut.Provisional, timedOut.Job.Outcome = true, history.TimedOut
		repeat.Job.Outcome = history.Cancelled
		b.record(timedOut, resumed, timedOut, repeat)
		b.Expect(b.list(everything, history.JobsQuery{}).Jobs).To(ConsistOf(And(HaveField("Outcome", history.Succeeded), HaveField("RunSeconds", int64(1800)))))
	})
}

func TestJobsAreFilteredSortedAndPaged(t *testing.T) {
	onEach(t, func(b *bench) {
		failed, element := ran("lab", "b", "Bob", 3, 20), ran("lab", "sweep-1", "ada", 2, 20)
		failed.Job.Outcome, failed.Job.Kind = history.Failed, "RayJob"
		element.Job.Array = "sweep"
		b.record(ran("lab", "a", "ada", 1, 10), failed, element, ran("shop", "d", "cy", 4, 40))

		for want, q := range map[string]history.JobsQuery{
			"d sweep-1 b a": {},
			"a b sweep-1":   {Namespace: "lab", Ascending: true},
			"sweep-1 a":     {User: "ada"},
			"b":             {Outcomes: []history.Outcome{history.Failed, history.TimedOut}, Kind: "rayjob", Search: "bO", UID: "job-b"},
			"sweep-1":       {Name: "sweep"},
			"sweep-1 b":     {Since: new(at(20)), Until: new(at(40))},
			"d b sweep-1 a": {Sort: history.ByWait},
			"b d":           {Sort: history.ByName, Ascending: true, Offset: 1, Limit: 2},
			"":              {Mine: true},
		} {
			b.Expect(strings.Join(b.names(everything, q), " ")).To(Equal(want), "%+v", q)
		}
		b.Expect(b.names(history.Scope{All: true, Users: []string{"cy"}}, history.JobsQuery{Mine: true})).To(Equal([]string{"d"}))

		page := b.list(everything, history.JobsQuery{Limit: 2})
		b.Expect(page.Total).To(Equal(4))
		b.Expect(page.Jobs[0].Runs).To(BeEmpty())
		b.record(ran("lab", "late", "ada", 1, 50))
		rest := b.list(everything, history.JobsQuery{Limit: 2, After: page.Next})
		b.Expect(rest.Jobs).To(HaveExactElements(HaveField("Name", "b"), HaveField("Name", "a")))
		b.Expect(rest.Next).To(BeNil())
	})
}

func TestUsageIsPaged(t *testing.T) {
	onEach(t, func(b *bench) {
		var users []outbox.Share
		for n := range history.UsageRows + 1 {
			users = append(users, share(fmt.Sprintf("u%05d", n), 1, 0))
		}
		b.add(outbox.Batch{Totals: []outbox.Total{grew("lab", 0, history.UsageRows+1, users...)}})
		first := b.march(everything, history.User)
		b.Expect(first.Hours).To(HaveLen(history.UsageRows))
		rest, err := b.Usage(b.ctx, everything, history.UsageQuery{Since: "2026-03-10", Until: "2026-03-10", By: []history.Dimension{history.User}, Offset: first.Next})
		b.Expect(err).NotTo(HaveOccurred())
		b.Expect(rest).To(And(HaveField("Hours", Equal([]history.Hours{hours("u02000", 1, 0)})), HaveField("Next", 0)))
	})
}

func TestAScopeHidesOtherNamespacesAndEarlierOwnersOfAName(t *testing.T) {
	onEach(t, func(b *bench) {
		b.add(outbox.Batch{
			Parts:  []outbox.Part{ran("lab", "old", "ada", 1, 2), ran("lab", "new", "ada", 11, 12), ran("shop", "other", "cy", 11, 12)},
			Totals: []outbox.Total{grew("lab", 0, 1, share("ada", 1, 0)), grew("shop", 0, 1, share("cy", 1, 0))},
		})
		lab := history.Scope{Namespaces: map[string]time.Time{"lab": at(10).Time, "empty": noon}}
		b.Expect(b.names(lab, history.JobsQuery{})).To(Equal([]string{"new"}))
		b.Expect(b.list(lab, history.JobsQuery{Namespace: "shop"})).To(And(HaveField("Jobs", BeEmpty()), HaveField("Total", 0)))
		b.Expect(b.march(lab, history.User).Hours).To(Equal([]history.Hours{hours("ada", 1, 0)}))

		for _, blind := range []history.Scope{{}, {Namespaces: map[string]time.Time{"lab": noon.AddDate(0, 0, 1)}}} {
			b.Expect(b.names(blind, history.JobsQuery{})).To(BeEmpty())
			b.Expect(b.march(blind)).To(And(HaveField("Hours", BeEmpty()), HaveField("Waits", BeEmpty())))
		}
	})
}

func TestNamesStayText(t *testing.T) {
	onEach(t, func(b *bench) {
		users := []string{`'; DROP TABLE jobs; --`, `100%`, `a_b`, `back\slash`, `$1`, `=1+1`, "nul\x00", "名前", strings.Repeat("long", 2000)}
		for n, user := range users {
			b.add(outbox.Batch{
				Parts:  []outbox.Part{ran("lab", fmt.Sprint("job", string(rune('a'+n))), user, 1, 2)},
				Totals: []outbox.Total{grew("lab", float64(n), float64(n+1), share(user, 1, 0))},
			})
		}
		for _, user := range users {
			b.Expect(b.list(everything, history.JobsQuery{User: user}).Jobs).To(ConsistOf(HaveField("User", user)))
		}
		for _, part := range []string{"%", "_", `\`, "'", "$1", "\x00"} {
			b.Expect(b.names(everything, history.JobsQuery{Search: part})).To(HaveLen(1), "%q", part)
		}
		b.Expect(b.march(everything, history.User).Hours).To(HaveLen(len(users)))
	})
}

func TestAPreemptorThatHadGoneIsNamedFromItsOwnRecord(t *testing.T) {
	onEach(t, func(b *bench) {
		victim := ran("lab", "victim", "ada", 1, 9)
		victim.Job.Runs[0].Preemptor = &history.Preemptor{ClusterQueue: "shop", UID: "job-urgent"}
		b.record(ran("shop", "urgent", "cy", 2, 3), victim)
		b.Expect(b.list(everything, history.JobsQuery{Name: "victim", Runs: true}).Jobs[0].Runs[0].Preemptor).To(Equal(
			&history.Preemptor{ClusterQueue: "shop", UID: "job-urgent", Kind: "Job", Namespace: "shop", Name: "urgent", User: "cy"}))
	})
}

func TestGapsAreShownForTheTimesThatTheyTouch(t *testing.T) {
	onEach(t, func(b *bench) {
		full := func(from, to int) history.Gap {
			return history.Gap{From: new(at(from)), To: new(at(to)), Reason: history.OutboxFull}
		}
		b.Expect(b.Add(b.ctx, &outbox.Batch{Gaps: []history.Gap{full(10, 20), full(15, 30)}}, noon, at(60).Time)).To(Succeed())
		messages := func(from, to int) (all []string) {
			for _, gap := range b.list(everything, history.JobsQuery{Since: new(at(from)), Until: new(at(to))}).Gaps {
				all = append(all, gap.Message)
			}
			return all
		}
		b.Expect(messages(-1, 5)).To(ConsistOf("The history begins at 2026-03-10T12:00:00Z."))
		b.Expect(messages(0, 40)).To(ConsistOf(HavePrefix("Jobs that ended between 2026-03-10T12:10:00Z and 2026-03-10T12:30:00Z may be missing")))
		b.Expect(messages(40, 70)).To(ConsistOf(ContainSubstring("catching up")))
		b.Expect(b.CaughtUp(b.ctx)).To(Succeed())
		b.Expect(messages(40, 70)).To(BeEmpty())
	})
}

func TestRetentionTakesBothClocks(t *testing.T) {
	onEach(t, func(b *bench) {
		batch := outbox.Batch{Parts: []outbox.Part{ran("lab", "train", "ada", 1, 2)}, Totals: []outbox.Total{grew("lab", 0, 1, share("ada", 1, 0))}}
		b.add(batch)
		prune := func(server, machine time.Time) {
			b.Expect(b.Add(b.ctx, &outbox.Batch{}, server, time.Time{})).To(Succeed())
			b.Expect(b.Prune(b.ctx, machine, 13)).To(Succeed())
		}
		lastDay, dayAfter := noon.AddDate(0, 13, 0), noon.AddDate(0, 13, 1)
		prune(noon, dayAfter)
		prune(dayAfter, noon)
		prune(lastDay, lastDay)
		b.Expect(b.names(everything, history.JobsQuery{})).To(HaveLen(1))

		prune(dayAfter, dayAfter)
		b.add(outbox.Batch{Totals: batch.Totals})
		b.Expect(b.names(everything, history.JobsQuery{})).To(BeEmpty())
		b.Expect(b.march(everything)).To(And(HaveField("Hours", BeEmpty()), HaveField("Waits", BeEmpty()),
			HaveField("Gaps", ConsistOf(HaveField("Message", "The history begins at 2026-03-11T00:00:00Z.")))))
	})
}

func TestTheSchemaOfALaterReleaseIsRefused(t *testing.T) {
	onEach(t, func(b *bench) {
		_, err := b.db.ExecContext(b.ctx, "INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, TRUE)")
		b.Expect(err).NotTo(HaveOccurred())
		_, err = b.reopen(b.ctx)
		b.Expect(err).To(MatchError(ContainSubstring("version 999 of the schema")))
	})
}

func TestAFullDatabaseTakesNothingOfABatchAndStillAnswers(t *testing.T) {
	open, _ := backends["SQLite"](t)
	b := newBench(t, open)
	b.record(ran("lab", "first", "ada", 1, 2))
	var batch outbox.Batch
	for n := range 200 {
		batch.Parts = append(batch.Parts, ran("lab", fmt.Sprint("job-", n), "ada", 1, 2))
	}
	b.db.SetMaxOpenConns(1) // The limit is a connection's.
	limit := func(pages int) {
		_, err := b.db.ExecContext(b.ctx, fmt.Sprint("PRAGMA max_page_count = ", pages))
		b.Expect(err).NotTo(HaveOccurred())
	}

	limit(1)
	b.Expect(b.Add(b.ctx, &batch, noon, time.Time{})).To(MatchError(ContainSubstring("full")))
	b.Expect(b.names(everything, history.JobsQuery{})).To(Equal([]string{"first"}))
	limit(100_000)
	b.add(batch)
	b.Expect(b.list(everything, history.JobsQuery{}).Total).To(Equal(201))
}

func TestAMistypedURLIsNotRepeated(t *testing.T) {
	for _, address := range []string{
		"postgres://allot:1/hunter2@127.0.0.1/allot", "postgres://allot:x@hunter2@127.0.0.1/allot", "postgres://allot:%hunter2@127.0.0.1/allot",
		"postgres://allot:1?hunter2@127.0.0.1/allot", "postgres://allot:1#hunter2@127.0.0.1/allot",
		"postgres://allot:hunter2@127.0.0.1:port/allot", "mysql://allot:hunter2@127.0.0.1/allot", "hunter2", "",
	} {
		_, err := OpenPostgreSQL(t.Context(), address)
		NewWithT(t).Expect(err).To(MatchError(errBadURL), address)
	}
}
