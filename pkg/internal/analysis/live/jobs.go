package live

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// maxSelector bounds a label selector, which is tried on every job.
const maxSelector = 1024

// listed is a row of a list, which may stand for an array.
type listed struct {
	*row
	// elements is nil for a single job. next is the first of them that waits, or nil.
	elements *question.Array
	next     *row
	gpus     float64
}

func (l *listed) name() string {
	if l.elements != nil {
		return l.array
	}
	return l.names.job.Name
}

// orders has all but queue order, in which the rows are to begin with.
var orders = map[question.Sort]func(a, b *listed) int{
	question.ByName:      func(a, b *listed) int { return cmp.Compare(a.name(), b.name()) },
	question.ByUser:      func(a, b *listed) int { return cmp.Compare(a.names.user, b.names.user) },
	question.ByPriority:  func(a, b *listed) int { return cmp.Compare(a.priority, b.priority) },
	question.ByGPUs:      func(a, b *listed) int { return cmp.Compare(a.gpus, b.gpus) },
	question.BySubmitted: func(a, b *listed) int { return cmp.Compare(a.submitted, b.submitted) },
}

// Jobs answers question.JobsTopic.
func (m *Manager) Jobs(ctx context.Context, caller Caller, query question.JobsQuery) (*question.JobList, error) {
	selector, err := checkJobsQuery(&query)
	if err != nil {
		return nil, err
	}
	v, err := m.view(ctx, caller, query.Namespace)
	if err != nil {
		return nil, err
	}
	// One namespace takes less work than all, and is all that most callers see.
	in := scope{namespace: query.Namespace}
	if len(v.namespaces) == 1 {
		in.namespace = v.namespaces.UnsortedList()[0]
	}

	list := &question.JobList{Time: v.time(), Jobs: []question.Job{}, States: map[question.State]int{}}
	if len(v.namespaces) == 0 {
		return list, nil
	}
	rows := slices.DeleteFunc(v.visibleRows(in), func(r *row) bool { return !v.passes(r, &query, selector) })
	for _, r := range rows {
		list.States[r.state]++
	}
	all := fold(rows, &query)
	v.sort(all, &query)

	list.Total = len(all)
	all = all[min(query.Offset, len(all)):]
	list.Jobs = v.page(all[:min(cmp.Or(query.Limit, question.DefaultRows), len(all))])
	return list, nil
}

func checkJobsQuery(query *question.JobsQuery) (labels.Selector, error) {
	invalid := func(format string, args ...any) (labels.Selector, error) {
		return nil, question.Errorf(question.Invalid, format, args...)
	}
	for _, state := range query.States {
		if !slices.Contains(question.States, state) {
			return invalid("there is no state %.63q; there are %v", state, question.States)
		}
	}
	switch {
	case query.Limit < 0 || query.Limit > question.MaxRows:
		return invalid("a page has at most %d jobs, and not %d", question.MaxRows, query.Limit)
	case query.Offset < 0:
		return invalid("the offset is below 0")
	case query.Sort != "" && query.Sort != question.ByQueueOrder && orders[query.Sort] == nil:
		return invalid("jobs cannot be sorted by %.63q", query.Sort)
	case len(query.Selector) > maxSelector:
		return invalid("a label selector has at most %d characters", maxSelector)
	}

	query.Text = strings.ToLower(query.Text)
	query.States = slices.Compact(slices.Sorted(slices.Values(query.States)))
	selector, err := labels.Parse(query.Selector)
	if err != nil {
		return invalid("the label selector is invalid: %v", err)
	}
	return selector, nil
}

// passes tries every filter but that on states.
func (v *view) passes(r *row, query *question.JobsQuery, selector labels.Selector) bool {
	switch ref := r.names.job; {
	case query.User != "" && r.names.user != query.User,
		query.Mine && !v.mine(r.job),
		query.Queue != "" && r.localQueue != query.Queue && r.clusterQueue != query.Queue,
		query.Name != "" && ref.Name != query.Name && r.array != query.Name,
		!selector.Matches(r.labels()):
		return false
	case query.Text == "":
		return true
	default:
		texts := []string{ref.Name, r.array, ref.Namespace, r.names.user, ref.Kind, r.localQueue, r.clusterQueue}
		return slices.ContainsFunc(texts, func(s string) bool {
			return strings.Contains(strings.ToLower(s), query.Text)
		})
	}
}

// fold keeps the rows in the states that are asked for, and makes one of each array unless its elements are asked for.
func fold(rows []*row, query *question.JobsQuery) []listed {
	all := make([]listed, 0, len(rows))
	arrays := map[store.Key]*question.Array{}
	shown := map[store.Key]int{}
	for _, r := range rows {
		wanted := slices.Contains(query.States, r.state) || len(query.States) == 0 && !r.state.Ended()
		if r.array == "" || query.Elements {
			if wanted {
				all = append(all, listed{row: r})
			}
			continue
		}

		key := store.Key{Namespace: r.names.job.Namespace, Name: r.array}
		if arrays[key] == nil {
			arrays[key] = &question.Array{States: map[question.State]int{}}
		}
		arrays[key].Size++
		arrays[key].States[r.state]++
		if _, has := shown[key]; wanted && !has {
			shown[key] = len(all)
			all = append(all, listed{row: r, elements: arrays[key]})
		}
		if at, has := shown[key]; has && all[at].next == nil && r.waits() {
			all[at].next = r
		}
	}
	return all
}

func (v *view) sort(all []listed, query *question.JobsQuery) {
	order := orders[query.Sort]
	if query.Sort == question.ByGPUs {
		for i := range all {
			all[i].gpus = all[i].requests().gpus()
		}
	}
	switch {
	case order == nil && query.Descending:
		slices.Reverse(all)
	case order != nil:
		slices.SortFunc(all, func(a, b listed) int {
			by := order(&a, &b)
			if query.Descending {
				by = -by
			}
			if by != 0 {
				return by
			}
			return inQueueOrder(a.row, b.row)
		})
	}
	if !query.MineFirst {
		return
	}

	var others []listed
	mine := all[:0]
	for _, l := range all {
		if v.mine(l.job) {
			mine = append(mine, l)
		} else {
			others = append(others, l)
		}
	}
	copy(all[len(mine):], others)
}

func (v *view) page(page []listed) []question.Job {
	var rows []*row
	for _, l := range page {
		rows = append(rows, cmp.Or(l.next, l.row))
	}
	estimates := v.estimates(rows)

	jobs := make([]question.Job, len(page))
	for i, l := range page {
		j := v.describe(l.row, estimates[l.row])
		if l.elements != nil {
			j.Name, j.Array = j.ElementOf, l.elements
			j.ElementOf, j.Index, j.Workload = "", "", ""
		}
		if l.next != nil {
			j.Array.NextPlace, j.Array.NextStart = l.next.place, startOf(estimates[l.next])
			j.Estimating = estimates[l.next].Pending
		}
		jobs[i] = j
	}
	return jobs
}
