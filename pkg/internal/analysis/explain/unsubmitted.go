package explain

import (
	"context"
	"errors"
	"fmt"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/rehearsal"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/object/spelling"
)

// rehearseFiles has the snapshot's new jobs submitted, after the Change has been applied to it.
func (q *explainer) rehearseFiles(ctx context.Context) error {
	present := rehearsal.Present
	if len(q.Change) > 0 {
		if err := q.apply(ctx); err != nil {
			return err
		}
		present = rehearsal.Settle
	}
	if err := q.submit(ctx); err != nil {
		return err
	}

	r, err := present(q.s)
	if err != nil {
		return err
	}
	q.s = r.Snapshot()
	if len(q.Change) > 0 && len(r.Evicted) > 0 {
		q.Notes = append(q.Notes,
			fmt.Sprintf(`%s would be evicted, which "allot what-if" names`, spelling.Count(len(r.Evicted), "job")))
	}
	return nil
}

func (q *explainer) apply(ctx context.Context) (err error) {
	if err := q.s.RequireComplete("trying files on the cluster"); err != nil {
		return fmt.Errorf("%w; once a job is submitted, explain can tell you why it waits", err)
	}
	if err := q.fetch(ctx, q.Cluster.AffectedBy(q.s, q.Change)...); err != nil {
		return err
	}
	q.s, err = q.s.Applying(q.Change, snapshot.FailOnInvalid)
	return err
}

// onlyJob returns the one job that the files have.
func (q *explainer) onlyJob(ctx context.Context) (*target, error) {
	var written []*snapshot.Entry
	var names []string
	for _, e := range q.s.Entries() {
		wl, _ := e.Object.(*kueue.Workload)
		if e.File != nil && (q.s.IsJob(e) || wl != nil && len(wl.OwnerReferences) == 0) {
			written = append(written, e)
			names = append(names, e.Ref().Short())
		}
	}
	switch len(written) {
	case 0:
		return nil, errors.New("the files have no job; name the one to explain")
	case 1:
		return q.resolve(ctx, written[0])
	}
	return nil, fmt.Errorf("the files have %d jobs, so name one: %s", len(written), listFirst(names))
}
