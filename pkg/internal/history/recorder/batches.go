package recorder

import (
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/history"
	"allot.dev/allot/pkg/internal/history/outbox"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

const (
	// interval is the least time between two batches, so that a busy cluster pays one write for many jobs.
	// urgentInterval is that while a deletion waits.
	interval, urgentInterval = time.Second, 100 * time.Millisecond
	// maxParts and maxTotals bound a batch, and so the time for which making it holds up the loop.
	maxParts, maxTotals = 500, 2000
	// overhead is about what etcd keeps for a ConfigMap beside its data.
	overhead = 1 << 10

	// gapLength is how far ahead a gap is announced. That one small write lets all deletions in that time go ahead.
	gapLength = 10 * time.Minute
	// refusalPatience is how long the API server may refuse a batch before deletions go ahead without it.
	refusalPatience = 30 * time.Second

	// sizeAnnotation stands, in memory only, in place of a batch's data.
	sizeAnnotation = "size"
)

// batches is the outbox, and what waits to go into it. One batch is written at a time.
type batches struct {
	stored *store.Table[*corev1.ConfigMap]
	// bytes is the size of all that are stored, and number the highest that any has had.
	bytes  atomic.Int64
	number int64
	// refused is true while the API server refuses the open batch.
	refused atomic.Bool
	// work is raised when there may be something to write.
	work *store.Signals[struct{}]

	// queue has the entries that are in no batch, oldest first.
	queue []*entry
	// open is the batch that is being written, or nil. It was made at madeAt.
	open   *batch
	madeAt time.Time
	// gap is the last one that has been announced, or nil.
	gap *history.Gap
}

type batch struct {
	object  *corev1.ConfigMap
	entries []*entry
	gap     *history.Gap
	landed  bool
}

func (r *Recorder) setUpBatches() {
	r.work = store.NewSignals[struct{}](r.Loop.Tracker)
	r.stored = store.NewTable[*corev1.ConfigMap](r.Loop.Tracker, store.Resource{
		Kind: corev1.SchemeGroupVersion.WithKind("ConfigMap"), Plural: "configmaps",
		Namespace: r.options.Namespace, Labels: outbox.Selector, Strip: stripBatch,
	})
	r.stored.OnChange(r.batchChanged)
	r.Loop.WatchOptional(r.stored)
	r.Loop.Spawner("History", func(store.Key) loop.Task { return r.writeBatches }).Ensure(store.Key{})
}

func stripBatch(obj client.Object) {
	if stored, ok := obj.(*corev1.ConfigMap); ok && stored.BinaryData != nil {
		stored.Annotations = map[string]string{sizeAnnotation: strconv.Itoa(outbox.Size(stored))}
		stored.BinaryData = nil
	}
}

func sizeOf(stored *corev1.ConfigMap) int {
	if stored == nil {
		return 0
	}
	stripped, _ := strconv.Atoi(stored.Annotations[sizeAnnotation]) // 0 if it still has its data
	return overhead + stripped + outbox.Size(stored)
}

func (r *Recorder) batchChanged(old, stored *corev1.ConfigMap) {
	r.bytes.Add(int64(sizeOf(stored) - sizeOf(old)))
	if stored != nil {
		r.number = max(r.number, outbox.Number(stored))
		// The reply to the write may be lost, and the batch be deleted again before the task next runs.
		if r.open != nil && r.open.object.Name == stored.Name {
			r.open.landed = true
		}
	}
	r.work.Raise(struct{}{})
}

// Fullness returns the part of its limit that the outbox takes, or 1 while the API server refuses to add to it.
// Any goroutine may call it.
func (r *Recorder) Fullness() float64 {
	if r.refused.Load() {
		return 1
	}
	return float64(r.bytes.Load()) / float64(r.options.Limit)
}

func (r *Recorder) enqueue(part *outbox.Part) *entry {
	e := &entry{workload: part.Workload, part: part, provisional: part.Provisional, ended: part.Job.Ended.Time}
	r.queue = append(r.queue, e)
	r.work.Raise(struct{}{})
	return e
}

// writeBatches is the task that fills the outbox.
func (r *Recorder) writeBatches(t *loop.Turn) bool {
	r.work.Await(struct{}{})
	if !t.Deciding() {
		return true
	}

	r.recordUnrecorded(t.Now)
	if r.open != nil && r.open.landed {
		r.closeBatch()
	}
	switch {
	case r.open != nil:
	case r.bytes.Load() >= int64(r.options.Limit):
		r.overflow(t.Now)
	default:
		r.beginBatch(t)
	}
	if r.open == nil {
		return true
	}

	open := r.open
	refusal := t.Write(commit.Write{
		Lane: commit.Releases, Verb: commit.Create, Table: r.stored, New: open.object,
		Then: func(client.Object) {
			open.landed = true
			r.work.Raise(struct{}{})
		},
	})
	r.refused.Store(refusal != nil)
	if refusal.Lasting() && t.Reached(r.madeAt.Add(refusalPatience)) {
		r.releaseUnrecorded(refusal)
	}
	return true
}

func (r *Recorder) closeBatch() {
	for _, e := range r.open.entries {
		e.part = nil
		r.release(e)
	}
	if r.open.gap != nil {
		r.gap = r.open.gap
	}
	r.open = nil
	r.refused.Store(false)
}

// beginBatch makes the next batch, if there is anything to put in it and the last was long enough ago.
func (r *Recorder) beginBatch(t *loop.Turn) {
	if r.resync {
		r.resync = false
		r.addEveryTotal(t.Now)
	}
	if len(r.queue)+len(r.totals) == 0 {
		return
	}
	pause := interval
	if len(r.queue) >= maxParts || len(r.totals) >= maxTotals || slices.ContainsFunc(r.queue, isUrgent) {
		pause = urgentInterval
	}
	if !r.madeAt.After(t.Now) && !t.Reached(r.madeAt.Add(pause)) { // unless the clock has stepped back
		return
	}

	parts, totals := min(len(r.queue), maxParts), min(len(r.totals), maxTotals)
	object := r.encode(t.Now, r.contents(parts, totals))
	for outbox.Size(object) > outbox.MaxBytes && parts+totals > 1 {
		if parts > 0 && totals > 0 {
			totals = 0
		} else {
			parts, totals = (parts+1)/2, (totals+1)/2
		}
		object = r.encode(t.Now, r.contents(parts, totals))
	}
	r.open = &batch{object: object, entries: slices.Clone(r.queue[:parts])}
	r.queue = slices.Delete(r.queue, 0, parts)
	r.totals = slices.Delete(r.totals, 0, totals)
}

// contents returns a batch of the oldest that wait.
func (r *Recorder) contents(parts, totals int) *outbox.Batch {
	contents := &outbox.Batch{}
	for _, e := range r.queue[:parts] {
		contents.Parts = append(contents.Parts, *e.part)
	}
	for _, total := range r.totals[:totals] {
		contents.Totals = append(contents.Totals, total.Total)
	}
	return contents
}

func (r *Recorder) encode(now time.Time, contents *outbox.Batch) *corev1.ConfigMap {
	r.number = max(r.number+1, now.UnixNano())
	r.madeAt = now
	object, err := outbox.Encode(r.options.Namespace, r.number, contents)
	if err != nil {
		panic(err) // only a number that is not finite fails to encode, and the ledger has none
	}
	return object
}

// overflow deals with a full outbox. Hours are dropped, and a Workload that can stay keeps its finalizer until there
// is room. One that is being deleted must go without a record, but only once the outbox tells of the gap.
func (r *Recorder) overflow(now time.Time) {
	r.totals, r.resync = nil, true
	if !slices.ContainsFunc(r.queue, isUrgent) {
		return
	}

	from := now
	for _, e := range r.queue {
		from = earlier(from, e.ended)
	}
	if r.gap == nil || from.Before(r.gap.From.Time) || !now.Before(r.gap.To.Time) {
		r.log.Info("The history's outbox is full, so deleted jobs go unrecorded; bring its database back")
		gap := history.Gap{
			From: new(metav1.NewTime(from)), To: new(metav1.NewTime(now.Add(gapLength))), Reason: history.OutboxFull,
		}
		r.open = &batch{object: r.encode(now, &outbox.Batch{Gaps: []history.Gap{gap}}), gap: &gap}
		return
	}

	for _, e := range r.queue {
		if e.urgent {
			e.part = nil
			r.release(e)
		}
	}
	r.queue = slices.DeleteFunc(r.queue, isUrgent)
}

// releaseUnrecorded lets deletions go ahead although the API server refuses the batch. Their records stay in memory,
// and are written once it takes them.
func (r *Recorder) releaseUnrecorded(refusal *commit.Refusal) {
	released := 0
	for _, e := range slices.Concat(r.open.entries, r.queue) {
		if e.urgent && !e.released {
			r.release(e)
			released++
		}
	}
	if released > 0 {
		r.log.Info("The API server refuses the history's ConfigMaps, so a restart would lose records",
			"deleted", released, "refusal", refusal.String())
	}
}

func isUrgent(e *entry) bool { return e.urgent }
