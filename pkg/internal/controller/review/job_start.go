package review

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/util/json"

	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// HoldResized is the Step for the manager's own edits of a job. It keeps the job held if another webhook has changed
// the size of its pods in the write that starts it. The change is stored, so the job queues again for what it will
// really run.
func (r *Reviewer) HoldResized(ctx context.Context, request Request) (Decision, error) {
	kind, err := r.Kinds.Await(ctx, request.Kind)
	if kind == nil {
		return Decision{}, err
	}
	related, table := r.related(ctx, kind), kind.Table(nil)
	obj, old := store.Blank(table), store.Blank(table)
	if err := cmp.Or(json.Unmarshal(request.Object, obj), json.Unmarshal(request.Old, old)); err != nil {
		return Decision{}, err
	}

	job, was := kind.Job(obj, related), kind.Job(old, related)
	if !was.Held() || job.Held() || !jobs.ResizesPods(was, job) || related.err != nil {
		return Decision{}, related.err
	}

	held, _ := job.Toward(jobs.State{Held: true})
	before, err := json.Marshal(obj)
	if err != nil {
		return Decision{}, err
	}
	return patchTo(before, held)
}
