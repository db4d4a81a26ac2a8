package jobkinds

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/pkg/internal/object/quantity"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
)

const (
	// listPatience is how long the first list of a kind's objects may take before the status tells of it.
	listPatience = 5 * time.Second
	maxMessage   = 4096
)

var specPath = field.NewPath("spec")

// fault is why a JobKind is not in force.
type fault struct{ reason, message string }

func faultOf(reason, format string, args ...any) *fault {
	message := fmt.Sprintf(format, args...)
	return &fault{reason, spelling.Clip(message, maxMessage)}
}

// report keeps a JobKind's status current.
func (e *entry) report(t *loop.Turn, description *unstructured.Unstructured) {
	condition := metav1.Condition{
		Type: allot.JobKindActive, Status: metav1.ConditionFalse,
		ObservedGeneration: description.GetGeneration(), LastTransitionTime: metav1.NewTime(t.Now),
	}
	switch {
	case e.fault != nil:
		condition.Reason, condition.Message = e.fault.reason, e.fault.message
	case e.registry.Listed(e.name):
		condition.Status, condition.Reason, condition.Message = metav1.ConditionTrue, allot.JobKindReady, "Jobs of the kind "+e.name.Kind+" are queued"
	case t.Reached(e.setAt.Add(listPatience)):
		condition.Reason = allot.JobKindUnreadable
		condition.Message = "the manager cannot list " + e.key.Name + "; give it the rights, as the chart's value jobKinds does, or see its log"
	default:
		return
	}
	status, _ := quantity.Decode[allot.JobKindStatus](description.Object["status"], nil) // what does not decode is replaced
	if meta.SetStatusCondition(&status.Conditions, condition) {
		next := description.DeepCopy()
		next.Object["status"], _ = runtime.DefaultUnstructuredConverter.ToUnstructured(&status) // plain fields cannot fail
		t.Write(commit.Write{Lane: commit.Creations, Verb: commit.UpdateStatus, Table: e.descriptions, Old: description, New: next})
	}
}
