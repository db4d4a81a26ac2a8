package provisioning

import (
	"fmt"
	"math"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// attempt is one check's try at getting nodes for one reservation.
type attempt struct {
	*controller
	*loop.Turn
	wl    *kueue.Workload
	state *kueue.AdmissionCheckState
	// settings is nil while the check is inactive.
	settings *kueue.ProvisioningRequestConfigSpec
	// name is the request's.
	name string
}

func (a *attempt) advance(check *kueue.AdmissionCheck) {
	var active metav1.Condition
	a.settings, active = a.configOf(check)
	a.name = shorten(fmt.Sprintf("%s-%s-%d", a.wl.Name, check.Name, a.retries()+1))
	if updates := a.state.PodSetUpdates; len(updates) > 0 && updates[0].Annotations[consumeAnnotation] != "" {
		a.name = updates[0].Annotations[consumeAnnotation]
	}
	stored := a.requests.Get(store.Key{Namespace: a.wl.Namespace, Name: a.name})
	var r *request
	if stored != nil && current(stored, a.wl) {
		var err error
		if r, err = decode(stored); err != nil {
			a.say(kueue.CheckStateRejected, "ProvisioningRequest %s cannot be read: %v", a.name, err)
			return
		}
	}
	switch {
	case r != nil && a.lost(r):
	case a.state.State == kueue.CheckStateReady && (r != nil || len(a.state.PodSetUpdates) == 0 || workload.Admitted(a.wl)):
	case a.state.State == kueue.CheckStateReady:
		a.say(kueue.CheckStatePending, "ProvisioningRequest %s was deleted before the job could start", a.name)
	case workload.Admitted(a.wl):
		a.say(kueue.CheckStateReady, "the job was admitted before the check applied to it")
	case a.settings == nil:
		a.say(kueue.CheckStatePending, "the check is not active: %s", active.Message)
	default:
		a.pursue(stored, r)
	}
}

// lost reports whether the autoscaler has given up on the request or taken its nodes back, and if so says what follows.
func (a *attempt) lost(r *request) bool {
	for _, kind := range []string{"Failed", "CapacityRevoked", "BookingExpired"} {
		c := meta.FindStatusCondition(r.Status.Conditions, kind)
		if c == nil || c.Status != metav1.ConditionTrue || kind == "BookingExpired" && workload.Admitted(a.wl) {
			continue
		}
		what := fmt.Sprintf("ProvisioningRequest %s says %s", a.name, describe(kind, c))
		strategy := ptr.Deref(ptr.Deref(a.settings, kueue.ProvisioningRequestConfigSpec{}).RetryStrategy, kueue.ProvisioningRequestRetryStrategy{})
		switch limit := ptr.Deref(strategy.BackoffLimitCount, 3); {
		case kind == "CapacityRevoked":
			a.say(kueue.CheckStateRejected, "%s", what)
		case a.retries() >= limit:
			a.say(kueue.CheckStateRejected, "after %d retries, %s", a.retries(), what)
		default:
			a.say(kueue.CheckStateRetry, "%s", what)
			doubled := math.Ldexp(float64(ptr.Deref(strategy.BackoffBaseSeconds, 60)), int(a.retries()))
			a.state.RequeueAfterSeconds = new(int32(max(0, min(doubled, float64(ptr.Deref(strategy.BackoffMaxSeconds, 1800))))))
		}
		return true
	}
	return false
}

// pursue asks for the nodes, and passes the check once they are there. R is stored, if that is this attempt's.
func (a *attempt) pursue(stored *unstructured.Unstructured, r *request) {
	needs, obstacle := a.needs(a.wl, a.settings)
	spec := specOf(a.name, a.wl, a.settings, needs)
	switch {
	case obstacle != nil && obstacle.Cause == kueue.WorkloadFinishedReasonFailedToStart:
		a.say(kueue.CheckStateRejected, "%s", obstacle.Message)
	case obstacle != nil:
		a.say(kueue.CheckStatePending, "%s", obstacle.Message)
	case r != nil && meta.IsStatusConditionTrue(r.Status.Conditions, "Provisioned"):
		a.pass(r, needs)
	case r != nil && r.Annotations[specAnnotation] != "" && r.Annotations[specAnnotation] != fingerprint(spec):
		// A request's spec is immutable.
		a.Write(commit.Write{Lane: commit.Releases, Verb: commit.Delete, Table: a.requests, Old: stored})
	case len(needs) == 0:
		a.say(kueue.CheckStateReady, "no pod needs a resource that the check manages")
	case r != nil:
		a.await(r)
	case stored != nil:
		a.say(kueue.CheckStatePending, "waiting for another ProvisioningRequest called %s to be deleted", a.name)
	default:
		a.ask(spec, needs)
	}
}

func (a *attempt) await(r *request) {
	progress := "no answer yet"
	for _, kind := range []string{"Accepted", "Provisioned"} {
		if c := meta.FindStatusCondition(r.Status.Conditions, kind); c != nil {
			progress = describe(kind+"="+string(c.Status), c)
		}
	}
	a.say(kueue.CheckStatePending, "waiting for the autoscaler to provide ProvisioningRequest %s: %s", a.name, progress)
}

// ask creates the templates, and then the request: the autoscaler fails one whose templates are missing.
func (a *attempt) ask(spec map[string]any, needs []need) {
	complete := true
	for _, n := range needs {
		name := n.templateName(a.name)
		switch stored := a.templates.Get(store.Key{Namespace: a.wl.Namespace, Name: name}); {
		case stored == nil:
			if !a.create(a.templates, name, &corev1.PodTemplate{Template: *n.template}) {
				return
			}
			complete = false
		case !current(stored, a.wl):
			a.say(kueue.CheckStatePending, "waiting for another PodTemplate called %s to be deleted", name)
			return
		}
	}
	if complete {
		r := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
		r.SetGroupVersionKind(requestKind)
		jobs.Annotate(r, specAnnotation, fingerprint(spec))
		a.create(a.requests, a.name, r,
			commit.Note{Table: a.Workloads, Object: a.wl, Reason: "ProvisioningRequestCreated", Message: "Created ProvisioningRequest " + a.name})
	}
}

// create asks for an object of the reservation's, and reports whether the server has not refused it.
func (a *attempt) create(table store.Objects, name string, obj client.Object, notes ...commit.Note) bool {
	obj.SetNamespace(a.wl.Namespace)
	obj.SetName(name)
	obj.SetLabels(map[string]string{kueue.ManagedByKueueLabel: "true"})
	jobs.Annotate(obj, reservationAnnotation, reservation(a.wl))
	owner := metav1.NewControllerRef(a.wl, workloadKind)
	owner.BlockOwnerDeletion = nil
	obj.SetOwnerReferences([]metav1.OwnerReference{*owner})
	refusal := a.Write(commit.Write{Lane: commit.Creations, Verb: commit.Create, Table: table, New: obj, Notes: notes})
	if refusal == nil {
		return true
	}
	state := kueue.CheckStatePending
	if apierrors.IsInvalid(refusal.Err) && refusal.Until.After(a.Now) { // time will not cure it, and others want the quota
		state = kueue.CheckStateRejected
	}
	a.say(state, "the API server will not create %s %s: %s", table.Resource().Kind.Kind, name, refusal)
	return false
}

// pass sends the pods to the nodes that were provided.
func (a *attempt) pass(r *request, needs []need) {
	selector := map[string]string{}
	for _, rule := range ptr.Deref(a.settings.PodSetUpdates, kueue.ProvisioningRequestPodSetUpdates{}).NodeSelector {
		if value, given := r.Status.Details[rule.ValueFromProvisioningClassDetail]; given {
			if len(validation.IsValidLabelValue(value)) > 0 {
				a.say(kueue.CheckStateRejected, "ProvisioningRequest %s gives %.80q for the node label %s, which no label can have", a.name, value, rule.Key)
				return
			}
			selector[rule.Key] = value
		}
	}
	a.say(kueue.CheckStateReady, "ProvisioningRequest %s is provisioned", a.name)
	for _, n := range needs {
		for _, podSet := range n.podSets {
			a.state.PodSetUpdates = append(a.state.PodSetUpdates, kueue.PodSetUpdate{
				Name: podSet, NodeSelector: selector, Annotations: map[string]string{consumeAnnotation: a.name, classAnnotation: r.Spec.Class},
			})
		}
	}
}

func (a *attempt) retries() int32 { return ptr.Deref(a.state.RetryCount, 0) }

// say sets the check's state. A running job keeps its updates, which are the record of what it was started with.
func (a *attempt) say(state kueue.CheckState, format string, args ...any) {
	a.state.State, a.state.Message = state, fmt.Sprintf(format, args...)
	if !workload.Admitted(a.wl) {
		a.state.PodSetUpdates = nil
	}
}

func describe(what string, c *metav1.Condition) string {
	return strings.TrimSuffix(fmt.Sprintf("%s (%.100s): %.1000s", what, c.Reason, c.Message), ": ")
}
