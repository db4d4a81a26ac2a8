package live

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"allot.dev/allot/pkg/internal/analysis/outlook"
	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/controller/usage"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/workload"
)

// row is a job with what the engine says of it.
type row struct {
	*job
	state   question.State
	reason  model.Cause
	message string
	// rank is the state's place in question.States.
	rank  int
	place int
	// spec is nil unless the job is in a line.
	spec *model.Workload
	// array is the name of its array, if it has one.
	array string
}

// scope is the jobs of a namespace, of a ClusterQueue or, with neither, all.
type scope struct{ namespace, clusterQueue string }

// rowsOf returns the jobs of a scope in queue order. The caller must not change the list.
func (p *picture) rowsOf(s scope) []*row {
	rows, _ := p.rows.get(s, func() ([]*row, error) {
		jobs := p.jobs
		if s.namespace != "" {
			jobs = p.byNamespace[s.namespace]
		} else if s.clusterQueue != "" {
			jobs = p.byQueue[s.clusterQueue]
		}
		all, rows := make([]row, len(jobs)), make([]*row, len(jobs))
		for i, j := range jobs {
			all[i] = p.rowOf(j)
			rows[i] = &all[i]
		}
		slices.SortFunc(rows, inQueueOrder)
		return rows, nil
	})
	return rows
}

func (p *picture) rowOf(j *job) row {
	r := row{job: j, state: j.state, reason: j.reason, message: j.message.Value()}
	r.array = j.labels().Get(workload.ArrayLabel)
	if j.more == nil {
		part := p.outlook.Part(j.clusterQueue)
		rest := part.Rest()
		r.spec = part.Workload(j.id)
		switch reason := rest.Reasons[j.id]; {
		case r.spec == nil || r.spec.Paused:
		case reason != nil:
			r.state, r.reason, r.message = stateFor(reason.Verdict), reason.Cause, reason.Message
		case rest.Started[j.id] != nil:
			r.state, r.reason, r.message = question.Waiting, "", "it is about to start"
		}
		if r.state == question.Waiting {
			r.place = rest.Places[j.id]
		}
	}
	r.rank = slices.Index(question.States, r.state)
	return r
}

func inQueueOrder(a, b *row) int {
	if order := cmp.Or(a.rank-b.rank, a.place-b.place, cmp.Compare(a.submitted, b.submitted)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.names.job.Namespace, b.names.job.Namespace),
		// Shorter names go first, so that the elements of an array are in the order of their indexes.
		len(a.names.job.Name)-len(b.names.job.Name), cmp.Compare(a.names.job.Name, b.names.job.Name),
		cmp.Compare(a.id, b.id))
}

func (r *row) requests() amounts {
	switch {
	case r.more != nil:
		return r.more.requests
	case r.spec != nil:
		return requested(r.spec.PodSets)
	}
	return nil
}

func (r *row) holdsQuota() bool { return r.more != nil && r.more.admission != nil && !r.state.Ended() }

// waits reports whether the job is in line, and so may have an estimate.
func (r *row) waits() bool { return r.state == question.Waiting && r.spec != nil && !r.spec.Paused }

// gpus adds up the accelerators.
func (a amounts) gpus() (total float64) {
	for _, request := range a {
		if spelling.IsAccelerator(request.Resource) {
			total += usage.Units(request.Resource, request.Amount)
		}
	}
	return total
}

// estimates returns those of the rows that wait.
func (p *picture) estimates(rows []*row) map[*row]outlook.Estimate {
	byPart := map[*outlook.Part][]*row{}
	for _, r := range rows {
		if r.waits() {
			part := p.outlook.Part(r.clusterQueue)
			byPart[part] = append(byPart[part], r)
		}
	}

	estimates := map[*row]outlook.Estimate{}
	for part, waiting := range byPart {
		ids := make([]model.WorkloadID, len(waiting))
		for i, r := range waiting {
			ids[i] = r.id
		}
		for i, estimate := range part.Estimates(ids) {
			estimates[waiting[i]] = estimate
		}
	}
	return estimates
}

func startOf(estimate outlook.Estimate) *metav1.Time {
	if estimate.Admission == nil {
		return nil
	}
	return timeOf(estimate.Admission.At)
}

// timeOf returns nil for 0.
func timeOf(t model.Time) *metav1.Time {
	if t == 0 {
		return nil
	}
	return &metav1.Time{Time: t.UTC()}
}
