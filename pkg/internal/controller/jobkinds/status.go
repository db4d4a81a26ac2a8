package jobkinds

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/pkg/internal/object/quantity"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
)

const (
	// listTimeout is how long the first list of a kind's objects may take before the status tells of it.
	listTimeout = 5 * time.Second
	maxMessage  = 4096
)

// problem is why a JobKind is not in force: the reason and message of its condition.
type problem struct{ reason, message string }

func problemf(reason, format string, args ...any) *problem {
	message := fmt.Sprintf(format, args...)
	return &problem{reason, spelling.Clip(message, maxMessage)}
}

// updateStatus keeps a JobKind's condition Active current.
func (k *kindTask) updateStatus(t *loop.Turn, description *unstructured.Unstructured) {
	condition := metav1.Condition{
		Type:               allot.JobKindActive,
		Status:             metav1.ConditionFalse,
		ObservedGeneration: description.GetGeneration(),
		LastTransitionTime: metav1.NewTime(t.Now),
	}
	switch {
	case k.problem != nil:
		condition.Reason = k.problem.reason
		condition.Message = k.problem.message
	case k.registry.Listed(k.name):
		condition.Status = metav1.ConditionTrue
		condition.Reason = allot.JobKindReady
		condition.Message = "Jobs of the kind " + k.name.Kind + " are queued"
	case t.Reached(k.setAt.Add(listTimeout)):
		condition.Reason = allot.JobKindUnreadable
		condition.Message = "the manager cannot list " + k.key.Name +
			"; give it the rights, as the chart's value jobKinds does, or see its log"
	default:
		return
	}

	// A status that does not decode is replaced.
	status, _ := quantity.Decode[allot.JobKindStatus](description.Object["status"], nil)
	changed := meta.SetStatusCondition(&status.Conditions, condition)
	if !changed {
		return
	}
	next := description.DeepCopy()
	next.Object["status"], _ = runtime.DefaultUnstructuredConverter.ToUnstructured(&status) // plain fields cannot fail
	t.Write(commit.Write{
		Lane: commit.Creations, Verb: commit.UpdateStatus, Table: k.descriptions, Old: description, New: next,
	})
}
