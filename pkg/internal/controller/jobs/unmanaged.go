package jobs

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// leave lets go of a job that is not managed, unless its namespace's default queue takes it.
func (l *life) leave(scope Scope, wl *kueue.Workload) {
	obj := l.job.Object()
	if wl == nil && scope.TakesDefaultQueue(obj) && !l.job.Traits().Exempt && l.missedDefaultQueue() {
		w := commit.Edit(commit.Releases, l.kind.table, obj, func(client.Object) {})
		if held, _ := l.job.Toward(State{Held: true}); held != nil {
			w.New = held
		}
		Label(w.New, kueue.QueueLabel, string(kueue.DefaultLocalQueueName))
		l.Write(w)
		return
	}
	if wl != nil {
		if injected(l.job) && l.stop(wl) {
			return
		}
		l.discard(wl, "the job is no longer managed")
	}
	if scope.Ancestor != nil || !l.job.Held() {
		l.restrain(scope)
		return
	}
	l.say("")
}

// sighting remembers whether a job was first seen, new, with its namespace's default queue in place.
type sighting struct {
	uid        types.UID
	afterQueue bool
}

// missedDefaultQueue reports whether the job was created after its namespace's default queue.
// The webhook labels such jobs, but is only called once the namespace has been marked for it.
func (l *life) missedDefaultQueue() bool {
	obj := l.job.Object()
	created := obj.GetCreationTimestamp().Time
	queue := l.cluster.LocalQueues.Spec(store.Key{Namespace: obj.GetNamespace(), Name: string(kueue.DefaultLocalQueueName)})
	if l.sighting.uid != obj.GetUID() {
		*l.sighting = sighting{uid: obj.GetUID(), afterQueue: queue != nil && l.Now.Sub(created) < 2*time.Second}
	}
	// Creation times are whole seconds. Within one, the order in which we saw the two decides.
	return queue != nil && (created.After(queue.CreationTimestamp.Time) || created.Equal(queue.CreationTimestamp.Time) && l.sighting.afterQueue)
}
