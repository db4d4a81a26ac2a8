package jobs

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// reconcileUnmanaged is the task of a job that does not run on an admission of its own. wl is the Workload that it
// had while it was managed, or nil.
func (rc *reconciler) reconcileUnmanaged(scope Scope, wl *kueue.Workload) {
	if wl == nil && scope.TakesDefaultQueue(rc.job.Object()) && !rc.job.Traits().Exempt {
		rc.noteFirstSeen()
		if rc.missedDefaultQueue() {
			rc.joinDefaultQueue()
			return
		}
	}

	if wl != nil {
		// The Workload has the templates to restore, so it goes last.
		if carriesAdmission(rc.job) {
			stopping := rc.stop(wl)
			if stopping {
				return
			}
		}
		rc.deleteWorkload(wl, "the job is no longer managed")
	}

	switch {
	case !rc.job.Held():
		rc.reconcileChild(scope)
	case scope.Ancestor == nil: // a held child goes on saying why it was held
		rc.setStatus("")
	}
}

// firstSeen remembers how things stood when a job's task first saw it.
type firstSeen struct {
	uid types.UID
	// afterQueue is true if the job was new then, and its namespace's default queue was there.
	afterQueue bool
}

// newFor is how long a job counts as new. Creation times are cut to whole seconds.
const newFor = 2 * time.Second

func (rc *reconciler) noteFirstSeen() {
	obj := rc.job.Object()
	if rc.firstSeen.uid != obj.GetUID() {
		isNew := rc.turn.Now.Sub(obj.GetCreationTimestamp().Time) < newFor
		*rc.firstSeen = firstSeen{uid: obj.GetUID(), afterQueue: rc.defaultQueue() != nil && isNew}
	}
}

// missedDefaultQueue reports whether the job was created after its namespace's default queue.
// The webhook labels such jobs, but is only called once the namespace has been marked for it.
func (rc *reconciler) missedDefaultQueue() bool {
	queue := rc.defaultQueue()
	if queue == nil {
		return false
	}
	created := rc.job.Object().GetCreationTimestamp().Time
	// Within one second, the order in which we saw the two decides.
	if created.Equal(queue.CreationTimestamp.Time) {
		return rc.firstSeen.afterQueue
	}
	return created.After(queue.CreationTimestamp.Time)
}

func (rc *reconciler) defaultQueue() *kueue.LocalQueue {
	key := store.Key{Namespace: rc.job.Object().GetNamespace(), Name: string(kueue.DefaultLocalQueueName)}
	return rc.cluster.LocalQueues.Spec(key)
}

// joinDefaultQueue holds and labels the job in one write, as the webhook would have.
func (rc *reconciler) joinDefaultQueue() {
	w := commit.Edit(commit.Releases, rc.kind.table, rc.job.Object(), func(client.Object) {})
	if held, _ := rc.job.Toward(State{Held: true}); held != nil {
		w.New = held
	}
	Label(w.New, kueue.QueueLabel, string(kueue.DefaultLocalQueueName))
	// No webhook has seen the job, so what it says of its user is only its author's word.
	Annotate(w.New, workload.UserAnnotation, "")
	Annotate(w.New, workload.VerifiedServingAnnotation, "")
	rc.turn.Write(w)
}
