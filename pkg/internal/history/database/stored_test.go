package database

import (
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	"allot.dev/allot/pkg/internal/history"
	"allot.dev/allot/pkg/internal/history/outbox"
)

// Each folder of testdata has what one version of the schema stored, and is never edited:
//
//	history.db.gz  a SQLite file
//	postgres.sql   the same in PostgreSQL, by pg_dump --inserts --no-owner
//	batch.yaml     the batch that they were made from
//	answers.json   what was read from them
var recordSchema = flag.String("record", "", "write this `folder` of testdata, for a new version of the schema")

func sample() *outbox.Batch {
	victim, cancelled, timedOut := ran("lab", "train", "ada@example.com", 30, 90), ran("lab", "never", "bob@example.com", 0, 5), ran("lab", "slow", "bob@example.com", 1, 61)
	victim.Job.Array, victim.Job.Priority, victim.Job.PriorityClass, victim.Job.TimeLimitSeconds = "sweep", 10, "low", 7200
	victim.Job.Pods, victim.Job.Message = 2, "All pods have succeeded"
	victim.Job.Requests = corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("8")}
	victim.Job.PodRequests = corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("4")}
	victim.Job.Runs = append([]history.Run{{
		Reserved: at(1), Started: new(at(2)), Ended: at(12), ClusterQueue: "lab", Flavors: []string{"a100"}, Cluster: "west",
		Reason: "Preempted", Message: "preempted by a job in ClusterQueue shop", Preemptor: &history.Preemptor{ClusterQueue: "shop", UID: "job-urgent"},
	}}, victim.Job.Runs...)
	victim.Job.Started, victim.Job.RunCount, victim.Job.RunSeconds = new(at(2)), 2, 70*60
	cancelled.Job.Outcome, cancelled.Job.Started, cancelled.Job.Flavors = history.Cancelled, nil, nil
	cancelled.Job.Runs, cancelled.Job.RunCount, cancelled.Job.RunSeconds = nil, 0, 0
	timedOut.Provisional, timedOut.Job.Outcome = true, history.TimedOut
	return &outbox.Batch{
		Parts:  []outbox.Part{victim, cancelled, timedOut, ran("shop", "urgent", "cy@example.com", 12, 29)},
		Totals: []outbox.Total{grew("lab", 1, 9, share("ada@example.com", 6, 2), share("bob@example.com", 2, 0))},
		Gaps:   []history.Gap{{From: new(at(100)), To: new(at(110)), Reason: history.OutboxFull}},
	}
}

// answers leaves out the messages of gaps, which may be reworded.
func (b *bench) answers() []byte {
	jobs, usage := b.list(everything, history.JobsQuery{Runs: true}), b.march(everything, history.Dimensions...)
	for _, gaps := range [][]history.Gap{jobs.Gaps, usage.Gaps} {
		for i := range gaps {
			gaps[i].Message = ""
		}
	}
	return must(json.MarshalIndent([]any{jobs, usage}, "", "  "))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestWhatEarlierSchemasStoredIsReadWhole(t *testing.T) {
	folders := must(filepath.Glob("testdata/schema-*"))
	NewWithT(t).Expect(folders).To(HaveLen(len(must(migrations.ReadDir("migrations")))), "record the new schema with -record")
	for _, folder := range folders {
		read := func(name string) []byte { return must(os.ReadFile(filepath.Join(folder, name))) }
		for name, backend := range backends {
			t.Run(filepath.Base(folder)+"/"+name, func(t *testing.T) {
				open, raw := backend(t)
				db := must(raw())
				if name == "SQLite" {
					var path string
					NewWithT(t).Expect(db.QueryRowContext(t.Context(), "SELECT file FROM pragma_database_list").Scan(&path)).To(Succeed())
					file := must(io.ReadAll(must(gzip.NewReader(strings.NewReader(string(read("history.db.gz")))))))
					NewWithT(t).Expect(os.WriteFile(path, file, 0o600)).To(Succeed())
				} else {
					must(db.ExecContext(t.Context(), string(read("postgres.sql"))))
				}
				db.Close()
				b := newBench(t, open)
				b.Expect(b.answers()).To(MatchJSON(read("answers.json")))

				var stored corev1.ConfigMap
				b.Expect(yaml.Unmarshal(read("batch.yaml"), &stored)).To(Succeed())
				open, _ = backend(t)
				fresh := newBench(t, open)
				fresh.add(*must(outbox.Decode(&stored)))
				fresh.Expect(fresh.answers()).To(MatchJSON(read("answers.json")))
			})
		}
	}
}

// recordPostgreSQL is set under the tag integration.
var recordPostgreSQL func(*testing.T, *outbox.Batch) []byte

func TestRecordASchema(t *testing.T) {
	if *recordSchema == "" || recordPostgreSQL == nil {
		t.Skip("it takes -record and the tag integration")
	}
	open, _ := backends["SQLite"](t)
	b := newBench(t, open)
	b.add(*sample())
	copied := filepath.Join(t.TempDir(), "copy.db")
	must(b.db.ExecContext(b.ctx, "VACUUM INTO $1", copied))
	var packed strings.Builder
	packer := gzip.NewWriter(&packed)
	must(packer.Write(must(os.ReadFile(copied))))
	b.Expect(packer.Close()).To(Succeed())

	folder := filepath.Join("testdata", *recordSchema)
	b.Expect(os.Mkdir(folder, 0o755)).To(Succeed())
	for name, content := range map[string][]byte{
		"history.db.gz": []byte(packed.String()), "postgres.sql": recordPostgreSQL(t, sample()), "answers.json": b.answers(),
		"batch.yaml": must(yaml.Marshal(must(outbox.Encode("allot-system", 1, sample())))),
	} {
		b.Expect(os.WriteFile(filepath.Join(folder, name), content, 0o644)).To(Succeed())
	}
}

var benchRecords = flag.Int("records", 20_000, "how many jobs BenchmarkAMonth records")

// BenchmarkAMonth has 1,000 users in 100 teams. Each day, everyone who ends a job has held three resources.
func BenchmarkAMonth(b *testing.B) {
	for name, backend := range backends {
		b.Run(name, func(b *testing.B) {
			open, _ := backend(b)
			db := newBench(b, open)
			began := time.Now()
			fillMonth(db, *benchRecords)
			b.Logf("%d records were added in %s", *benchRecords, time.Since(began).Round(time.Millisecond))
			must(db.db.ExecContext(db.ctx, "ANALYZE"))

			for _, by := range []history.Dimension{history.User, history.Day, history.ClusterQueue} {
				b.Run("usage by "+string(by), func(b *testing.B) {
					for b.Loop() {
						q := history.UsageQuery{Since: "2026-03-01", Until: "2026-03-31", By: []history.Dimension{by, history.Flavor}}
						for more := true; more; more = q.Offset > 0 {
							q.Offset = must(db.Usage(db.ctx, everything, q)).Next
						}
					}
				})
			}
			team := history.Scope{Namespaces: map[string]time.Time{"team-7": {}}}
			for name, scope := range map[string]history.Scope{"all": everything, "one team": team} {
				b.Run("last jobs of "+name, func(b *testing.B) {
					for b.Loop() {
						must(db.Jobs(db.ctx, scope, history.JobsQuery{}))
					}
				})
			}
		})
	}
}

func fillMonth(db *bench, records int) {
	const days, users, teams, batchSize = 31, 1000, 100, 5000
	for day := range days {
		var batch outbox.Batch
		minute := (day - 9) * 24 * 60
		totals := map[string]float64{}
		for n := day; n < records; n += days {
			user := n / days % users
			team := fmt.Sprint("team-", user%teams)
			part := ran(team, fmt.Sprint("job-", n), fmt.Sprint("user-", user, "@example.com"), minute, minute+n%600)
			part.Job.ClusterQueue, part.Job.Submitted = team, at(minute-n%60)
			batch.Parts = append(batch.Parts, part)
			if n/days < users {
				for _, name := range []corev1.ResourceName{"nvidia.com/gpu", "cpu", "memory"} {
					total := grew(team, totals[team], totals[team]+2, share(part.Job.User, 2, 1))
					total.Day, total.ClusterQueue, total.Resource = dayOf(at(minute).Time), team, name
					batch.Totals = append(batch.Totals, total)
				}
				totals[team] += 2
			}
			if len(batch.Parts) == batchSize {
				db.add(batch)
				batch = outbox.Batch{}
			}
		}
		db.add(batch)
	}
}
