package jobs

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// StatusAnnotation says on a job why it is not running.
const StatusAnnotation = "allot.dev/status"

// updateStatus says on the job what it waits for. Where nothing new is known, the annotation stays as it is.
func (rc *reconciler) updateStatus(owned ownedWorkloads) {
	wl := owned.current
	switch {
	case rc.obstacle != nil:
		rc.setStatus(workload.Spell(rc.obstacle))
	case wl != nil && !workload.MayRun(wl):
		rc.setStatus(cmp.Or(workload.Summary(wl), statusOf(rc.job.Object())))
	case owned.next != nil:
		rc.setStatus(workload.Summary(owned.next))
	case owned.successor != nil:
		if !workload.MayRun(owned.successor) {
			rc.setStatus(workload.Summary(owned.successor))
		}
	case wl != nil && !rc.job.Held():
		rc.setStatus("")
	}
}

func statusOf(obj metav1.Object) string { return obj.GetAnnotations()[StatusAnnotation] }

func (rc *reconciler) setStatus(status string) {
	SetStatus(rc.turn, rc.kind.table, rc.job.Object(), status)
}

// SetStatus keeps an object's status annotation current, and publishes each new status as an Event.
func SetStatus(t *loop.Turn, table store.Objects, obj client.Object, status string) {
	if statusOf(obj) == status {
		return
	}
	w := commit.Edit(commit.Reasons, table, obj, func(next client.Object) { Annotate(next, StatusAnnotation, status) })
	if verdict, found := workload.SummaryVerdict(status); found {
		warning := verdict == model.Blocked || verdict == model.NeverFits
		w.Notes = []commit.Note{{Warning: warning, Reason: string(verdict), Message: status}}
	}
	t.Write(w)
}

// event returns an Event about the job, for a write to its Workload.
func (rc *reconciler) event(reason, format string, args ...any) []commit.Note {
	message := fmt.Sprintf(format, args...)
	return []commit.Note{{Table: rc.kind.table, Object: rc.job.Object(), Reason: reason, Message: message}}
}

// refused returns the reason for a write that the API server has refused. The action follows "will not".
func refused(action string, refusal *commit.Refusal) *model.Reason {
	return workload.Blocked(workload.WriteRefused, "the API server will not "+action+": "+refusal.String())
}
