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
	if len(q.Change) > 0 {
		if err := q.apply(ctx); err != nil {
			return err
		}
	}
	if err := q.submit(ctx); err != nil {
		return err
	}

	evicted, err := q.decideOnFiles()
	if len(q.Change) > 0 && evicted > 0 {
		note := spelling.Count(evicted, "job") + " would be evicted"
		if q.Live == nil || q.Live.Rights.AllNamespaces {
			note += `, which "allot what-if" names`
		}
		q.Notes = append(q.Notes, note)
	}
	return err
}

// decideOnFiles moves the snapshot on to when its new jobs have had their turn.
func (q *explainer) decideOnFiles() (evicted int, err error) {
	if q.Live != nil {
		q.s, evicted, err = q.Live.submit(q.s)
		return evicted, err
	}
	present := rehearsal.Present
	if len(q.Change) > 0 {
		present = rehearsal.Settle
	}
	r, err := present(q.s)
	if err != nil {
		return 0, err
	}
	q.s = r.Snapshot()
	return len(r.Evicted), nil
}

func (q *explainer) apply(ctx context.Context) (err error) {
	if err := q.s.RequireComplete("trying files on the cluster"); err != nil {
		return fmt.Errorf("%w; once a job is submitted, explain can tell you why it waits", err)
	}
	if q.Cluster != nil {
		if err := q.fetch(ctx, q.Cluster.AffectedBy(q.s, q.Change)...); err != nil {
			return err
		}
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
