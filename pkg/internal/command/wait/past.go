package wait

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/history"
	"allot.dev/allot/pkg/internal/server/actions"
)

// A job's record is written a second or two after its end. Until then, an earlier job of its name would be the latest.
const (
	recordDelay  = 3 * time.Second
	recordWithin = 10 * time.Second
)

// past asks the history how jobs that are gone have ended. Where it has no answer, their outcome stays unknown.
type past struct {
	manager   *question.Client
	namespace string
}

// absent is a job that is gone. It is known by its UID, or else by its name and the earliest that it can be from.
type absent struct {
	*result
	uid       types.UID
	notBefore time.Time
}

// records returns the latest record of each job that has the name, or is in an array of that name.
func (p past) records(ctx context.Context, name string) (latest []history.Job, err error) {
	seen := map[[2]string]bool{}
	for query := (history.JobsQuery{Namespace: p.namespace, Name: name, Limit: history.MaxJobs}); ; {
		page, err := p.manager.AskHistory(ctx, query)
		if err != nil {
			return nil, err
		}
		for _, record := range page.Jobs {
			if key := [2]string{record.Kind, record.Name}; !seen[key] {
				seen[key] = true
				latest = append(latest, record)
			}
		}
		if page.Next == nil {
			return latest, nil
		}
		query.After = page.Next
	}
}

// settled is records, once those of the last moments have had time to arrive.
func (p past) settled(ctx context.Context, name string) ([]history.Job, error) {
	if _, err := p.records(ctx, name); err != nil {
		return nil, err
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(recordDelay):
		return p.records(ctx, name)
	}
}

// named returns the results of the job or the array that [KIND/]NAME last stood for.
func (p past) named(ctx context.Context, argument string) (results []*result) {
	word, name, qualified := strings.Cut(argument, "/")
	if !qualified {
		word, name = "", argument
	}
	if snapshot.MatchesKind(word, actions.PodGroupKind) && word != "" {
		word = "workload"
	}
	records, _ := p.settled(ctx, name)
	records = slices.DeleteFunc(records, func(record history.Job) bool {
		if record.Array == name {
			return word != "" && word != "array"
		}
		return !snapshot.MatchesKind(word, schema.FromAPIVersionAndKind(record.APIVersion, record.Kind).GroupKind())
	})

	for _, record := range records {
		// The name has since gone to another kind of job, or to an array.
		if record.Array != records[0].Array || record.Kind != records[0].Kind {
			continue
		}
		r := &result{Job: snapshot.Ref{Kind: record.Kind, Namespace: record.Namespace, Name: record.Name}}
		r.Array = record.Array
		r.take(record)
		results = append(results, r)
	}
	return results
}

// complete fills in the outcomes of jobs that are gone.
func (p past) complete(ctx context.Context, jobs []absent) {
	read := p.records
	if slices.ContainsFunc(jobs, func(job absent) bool { return job.uid == "" }) {
		read = p.settled
	}
	_ = wait.PollUntilContextTimeout(ctx, time.Second, recordWithin, true, func(ctx context.Context) (bool, error) {
		records := map[string][]history.Job{}
		var left []absent
		for _, job := range jobs {
			name := cmp.Or(job.Array, job.Job.Name)
			if _, known := records[name]; !known {
				found, err := read(ctx, name)
				if err != nil {
					return false, err
				}
				records[name] = found
				read = p.records
			}
			if at := slices.IndexFunc(records[name], job.is); at >= 0 {
				job.take(records[name][at])
			} else {
				left = append(left, job)
			}
		}
		jobs = left
		return len(jobs) == 0, nil
	})
}

func (a absent) is(record history.Job) bool {
	if a.uid != "" {
		return record.UID == a.uid && record.Outcome != history.Replaced
	}
	return record.Name == a.Job.Name && !record.Submitted.Time.Before(a.notBefore)
}

var outcomes = map[history.Outcome]outcome{
	history.Succeeded: succeeded, history.Failed: failed, history.TimedOut: timedOut, history.Cancelled: deleted,
}

func (r *result) take(record history.Job) {
	r.Outcome = cmp.Or(outcomes[record.Outcome], unknown)
	r.Recorded = &record.Ended
	if r.Outcome != deleted {
		r.Message = record.Message
	}
}
