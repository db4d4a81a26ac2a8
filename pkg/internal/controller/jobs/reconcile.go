package jobs

import (
	"cmp"
	"fmt"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// StatusAnnotation says on a job why it is not running.
const StatusAnnotation = "allot.dev/status"

// life is one look at one job.
type life struct {
	*Registry
	*loop.Turn
	kind     *registered
	job      Job
	sighting *sighting
	// obstacle is what only the job can say, as its Workload is missing or does not know.
	obstacle *model.Reason
}

// advance asks for the writes that take the job one step on.
//
// A job runs only while its stored Workload says that it may. Quota is released only when that
// Workload has said "stop" and the job has stopped, so the two can never cross.
func (l *life) advance() {
	obj := l.job.Object()
	if obj.GetDeletionTimestamp() != nil {
		return
	}
	Disown(l.Turn, l.kind.table, obj)
	if l.job.Progress().End != nil {
		l.say("")
		return
	}
	o := l.workloadsOf(l.job)
	wl := o.current
	for _, spare := range o.spare {
		l.discard(spare, "the job has another")
	}
	if o.next != nil && !workload.MayRun(wl) {
		l.discard(o.next, "the job is not running")
	}
	// A job that holds quota stays managed whatever its labels and owners say.
	if wl == nil || !workload.HoldsQuota(wl) {
		scope, known := l.Scope(obj)
		if !known {
			return
		}
		if !scope.Manages(obj) || l.job.Traits().Exempt {
			l.leave(scope, wl)
			return
		}
	}
	if problem := l.job.Traits().Problem; problem != nil {
		l.obstacle = workload.Blocked(workload.InvalidJob, problem.Error())
	}

	switch {
	case wl != nil && workload.MayRun(wl):
		l.run(o)
	case settling(l.job, o) || l.stop(wl):
		return
	case wl != nil:
		l.follows(wl)
	case l.obstacle == nil:
		l.enqueue()
	}
	switch {
	case l.obstacle != nil:
		l.say(workload.Spell(l.obstacle))
	case wl != nil && !workload.MayRun(wl):
		// Until the Workload has something to say, what the job says stands.
		l.say(cmp.Or(workload.Summary(wl), obj.GetAnnotations()[StatusAnnotation]))
	case o.next != nil:
		l.say(workload.Summary(o.next))
	case o.successor != nil:
		if !workload.MayRun(o.successor) {
			l.say(workload.Summary(o.successor))
		}
	case wl != nil && !l.job.Held():
		l.say("")
	}
}

// run starts a job that has been admitted.
func (l *life) run(o owned) {
	wl := o.current
	if !l.job.Held() {
		l.ForgetStart(wl.UID)
	}
	if o.successor != nil && StartedBy(l.job) == o.successor.Name {
		l.ForgetStart(o.successor.UID)
	}
	if l.upgrade(o) || !l.follows(wl) {
		return
	}
	if workload.Elastic(l.job.Object()) {
		l.resize(o)
	}
	if l.job.Held() {
		l.obstacle = cmp.Or(l.start(l.job, wl), l.obstacle)
	}
}

// start gives the job the pod sets of source as wl has admitted them, or returns why it cannot.
func (l *life) start(source Job, wl *kueue.Workload) *model.Reason {
	podSets, problem := l.placed(source, wl)
	if problem != nil {
		l.RefuseStart(wl, problem)
		return problem
	}
	note := commit.Note{Reason: "Started", Message: "Admitted by ClusterQueue " + string(wl.Status.Admission.ClusterQueue)}
	w, _ := l.move(commit.Admissions, State{PodSets: podSets}, "", note)
	if w == nil {
		return nil
	}
	refused, recent := l.Start(l.Turn, wl, *w)
	if recent {
		l.RefuseStart(wl, refused)
	}
	return refused
}

// stop holds the job and takes out what starting it put in. It reports whether that is still under way.
func (l *life) stop(wl *kueue.Workload) bool {
	state := State{Held: true}
	if injected(l.job) {
		state.PodSets = l.restored(wl)
	}
	if l.job.Held() && state.PodSets == nil {
		return false
	}
	// The API server, like most operators, lets a template change only once the pods have stopped.
	if l.job.Held() && l.job.Progress().Active {
		return true
	}
	status, why := l.job.Object().GetAnnotations()[StatusAnnotation], "The job has no admission"
	if wl != nil {
		status = workload.Summary(wl)
		if why = cmp.Or(status, why); wl.DeletionTimestamp != nil {
			why = "The job's Workload was deleted"
		}
	}
	lane := commit.Releases
	if l.job.Held() { // the quota does not wait for the rest
		lane = commit.Creations
	}
	w, moving := l.move(lane, state, status, commit.Note{Reason: "Stopped", Message: why})
	if w == nil {
		return moving
	}
	if refusal := l.Write(*w); refusal != nil {
		l.say(workload.Spell(workload.Blocked(workload.WriteRefused, "the API server will not stop the job: "+refusal.String())))
	}
	return true
}

// move returns the job's next write towards the state, or nil if it needs none or the Jobs below it go first.
// The note goes with the write that holds or frees the job.
func (l *life) move(lane commit.Lane, state State, status string, note commit.Note) (_ *commit.Write, moving bool) {
	next, statusOnly := l.job.Toward(state)
	if next == nil {
		return nil, false
	}
	if l.unplaceJobs(lane, state) {
		return nil, true
	}
	w := commit.Write{Lane: lane, Verb: commit.PatchStatus, Table: l.kind.table, Old: l.job.Object(), New: next}
	if !statusOnly {
		w.Verb = commit.Patch
		Annotate(next, StatusAnnotation, status)
		if l.kind.job(next).Held() != l.job.Held() {
			w.Notes = []commit.Note{note}
		}
	}
	return &w, true
}

func (l *life) say(status string) { Say(l.Turn, l.kind.table, l.job.Object(), status) }

// Say keeps an object's status annotation current, and tells of each change in an Event.
func Say(t *loop.Turn, table store.Objects, obj client.Object, status string) {
	if obj.GetAnnotations()[StatusAnnotation] == status {
		return
	}
	w := commit.Edit(commit.Reasons, table, obj, func(next client.Object) { Annotate(next, StatusAnnotation, status) })
	if verdict, _, found := strings.Cut(status, " "); found {
		warning := verdict == string(model.Blocked) || verdict == string(model.NeverFits)
		w.Notes = []commit.Note{{Warning: warning, Reason: verdict, Message: status}}
	}
	t.Write(w)
}

// discard deletes one of the job's Workloads. Its finalizer keeps the quota until the job has stopped.
func (l *life) discard(wl *kueue.Workload, why string) {
	if wl.DeletionTimestamp == nil {
		l.Write(commit.Write{Lane: commit.Releases, Verb: commit.Delete, Table: l.cluster.Workloads, Old: wl,
			Notes: l.note("DeletedWorkload", "Deleted Workload %s, as %s", wl.Name, why)})
	}
}

// note returns an Event about the job, for a write to its Workload.
func (l *life) note(reason, format string, args ...any) []commit.Note {
	return []commit.Note{{Table: l.kind.table, Object: l.job.Object(), Reason: reason, Message: fmt.Sprintf(format, args...)}}
}
