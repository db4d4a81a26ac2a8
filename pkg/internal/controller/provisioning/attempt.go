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

// The retry strategy of a ProvisioningRequestConfig that states none.
const (
	defaultRetries           = 3
	defaultBackoffSeconds    = 60
	defaultMaxBackoffSeconds = 1800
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

// advance takes the check's state one step on, from what is stored of the request.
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
		r, err = decode(stored)
		if err != nil {
			a.setState(kueue.CheckStateRejected, "ProvisioningRequest %s cannot be read: %v", a.name, err)
			return
		}
	}

	ready := a.state.State == kueue.CheckStateReady
	switch failure := a.failure(r); {
	case failure != nil:
		a.retryOrReject(failure)
	case ready && (r != nil || len(a.state.PodSetUpdates) == 0 || workload.Admitted(a.wl)): // it stays so
	case ready:
		a.setState(kueue.CheckStatePending, "ProvisioningRequest %s was deleted before the job could start", a.name)
	case workload.Admitted(a.wl):
		a.setState(kueue.CheckStateReady, "the job was admitted before the check applied to it")
	case a.settings == nil:
		a.setState(kueue.CheckStatePending, "the check is not active: %s", active.Message)
	default:
		a.provision(stored, r)
	}
}

// failure returns the condition by which the autoscaler has given up on the request or taken its nodes back, or nil.
func (a *attempt) failure(r *request) *metav1.Condition {
	if r == nil {
		return nil
	}
	for _, kind := range []string{conditionFailed, conditionCapacityRevoked, conditionBookingExpired} {
		// A booking has done its work once the job is admitted.
		harmless := kind == conditionBookingExpired && workload.Admitted(a.wl)
		if !harmless && meta.IsStatusConditionTrue(r.Status.Conditions, kind) {
			return meta.FindStatusCondition(r.Status.Conditions, kind)
		}
	}
	return nil
}

// retryOrReject answers a failure: with a retry after a pause that doubles, unless the nodes were taken back
// or the retries are used up.
func (a *attempt) retryOrReject(failure *metav1.Condition) {
	what := fmt.Sprintf("ProvisioningRequest %s says %s", a.name, describe(failure.Type, failure))
	var strategy kueue.ProvisioningRequestRetryStrategy
	if a.settings != nil && a.settings.RetryStrategy != nil {
		strategy = *a.settings.RetryStrategy
	}

	switch {
	case failure.Type == conditionCapacityRevoked:
		a.setState(kueue.CheckStateRejected, "%s", what)
	case a.retries() >= ptr.Deref(strategy.BackoffLimitCount, defaultRetries):
		a.setState(kueue.CheckStateRejected, "after %d retries, %s", a.retries(), what)
	default:
		a.setState(kueue.CheckStateRetry, "%s", what)
		base := float64(ptr.Deref(strategy.BackoffBaseSeconds, defaultBackoffSeconds))
		longest := float64(ptr.Deref(strategy.BackoffMaxSeconds, defaultMaxBackoffSeconds))
		a.state.RequeueAfterSeconds = new(int32(max(0, min(math.Ldexp(base, int(a.retries())), longest))))
	}
}

// provision asks for the nodes, and passes the check once they are there.
// Stored is the request of that name, or nil. R is the same, decoded, but nil unless it is this attempt's.
func (a *attempt) provision(stored *unstructured.Unstructured, r *request) {
	needs, obstacle := a.needs(a.wl, a.settings)
	spec := specOf(a.name, a.wl, a.settings, needs)
	switch {
	case obstacle != nil && obstacle.Cause == kueue.WorkloadFinishedReasonFailedToStart:
		a.setState(kueue.CheckStateRejected, "%s", obstacle.Message)
	case obstacle != nil:
		a.setState(kueue.CheckStatePending, "%s", obstacle.Message)
	case r != nil && meta.IsStatusConditionTrue(r.Status.Conditions, conditionProvisioned):
		a.markReady(r, needs)
	case r != nil && r.Annotations[specAnnotation] != "" && r.Annotations[specAnnotation] != fingerprint(spec):
		// A request's spec is immutable.
		a.Write(commit.Write{Lane: commit.Releases, Verb: commit.Delete, Table: a.requests, Old: stored})
	case len(needs) == 0:
		a.setState(kueue.CheckStateReady, "no pod needs a resource that the check manages")
	case r != nil:
		a.reportProgress(r)
	case stored != nil:
		a.setState(kueue.CheckStatePending, "waiting for another ProvisioningRequest called %s to be deleted", a.name)
	default:
		a.createRequest(spec, needs)
	}
}

func (a *attempt) reportProgress(r *request) {
	progress := "no answer yet"
	for _, kind := range []string{conditionAccepted, conditionProvisioned} {
		if c := meta.FindStatusCondition(r.Status.Conditions, kind); c != nil {
			progress = describe(kind+"="+string(c.Status), c)
		}
	}
	a.setState(kueue.CheckStatePending, "waiting for the autoscaler to provide ProvisioningRequest %s: %s",
		a.name, progress)
}

// createRequest creates the templates, and then the request: the autoscaler fails one whose templates are missing.
func (a *attempt) createRequest(spec map[string]any, needs []need) {
	complete := true
	for _, n := range needs {
		name := n.templateName(a.name)
		switch stored := a.templates.Get(store.Key{Namespace: a.wl.Namespace, Name: name}); {
		case stored == nil:
			accepted := a.create(a.templates, name, &corev1.PodTemplate{Template: *n.template})
			if !accepted {
				return
			}
			complete = false
		case !current(stored, a.wl):
			a.setState(kueue.CheckStatePending, "waiting for another PodTemplate called %s to be deleted", name)
			return
		}
	}
	if complete {
		r := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
		r.SetGroupVersionKind(requestKind)
		jobs.Annotate(r, specAnnotation, fingerprint(spec))
		a.create(a.requests, a.name, r, commit.Note{
			Table: a.Workloads, Object: a.wl,
			Reason: "ProvisioningRequestCreated", Message: "Created ProvisioningRequest " + a.name,
		})
	}
}

// create asks for an object of the reservation's, and reports whether the server has not refused it.
func (a *attempt) create(table store.Objects, name string, obj client.Object, notes ...commit.Note) bool {
	obj.SetNamespace(a.wl.Namespace)
	obj.SetName(name)
	obj.SetLabels(map[string]string{kueue.ManagedByKueueLabel: "true"})
	jobs.Annotate(obj, reservationAnnotation, workload.Reservation(a.wl))
	owner := metav1.NewControllerRef(a.wl, workloadKind)
	owner.BlockOwnerDeletion = nil
	obj.SetOwnerReferences([]metav1.OwnerReference{*owner})

	refusal := a.Write(commit.Write{Lane: commit.Creations, Verb: commit.Create, Table: table, New: obj, Notes: notes})
	if refusal == nil {
		return true
	}

	state := kueue.CheckStatePending
	if apierrors.IsInvalid(refusal.Err) && refusal.Until.After(a.Now) {
		state = kueue.CheckStateRejected // time will not cure it, and others want the quota
	}
	a.setState(state, "the API server will not create %s %s: %s", table.Resource().Kind.Kind, name, refusal)
	return false
}

// markReady passes the check, with the updates that send the pods to the nodes that were provided.
func (a *attempt) markReady(r *request, needs []need) {
	selector := map[string]string{}
	for _, rule := range ptr.Deref(a.settings.PodSetUpdates, kueue.ProvisioningRequestPodSetUpdates{}).NodeSelector {
		if value, given := r.Status.Details[rule.ValueFromProvisioningClassDetail]; given {
			if len(validation.IsValidLabelValue(value)) > 0 {
				a.setState(kueue.CheckStateRejected,
					"ProvisioningRequest %s gives %.80q for the node label %s, which no label can have",
					a.name, value, rule.Key)
				return
			}
			selector[rule.Key] = value
		}
	}

	a.setState(kueue.CheckStateReady, "ProvisioningRequest %s is provisioned", a.name)
	for _, n := range needs {
		for _, podSet := range n.podSets {
			a.state.PodSetUpdates = append(a.state.PodSetUpdates, kueue.PodSetUpdate{
				Name: podSet, NodeSelector: selector,
				Annotations: map[string]string{consumeAnnotation: a.name, classAnnotation: r.Spec.Class},
			})
		}
	}
}

func (a *attempt) retries() int32 { return ptr.Deref(a.state.RetryCount, 0) }

// setState sets the check's state. A running job keeps its updates, which record what it was started with.
func (a *attempt) setState(state kueue.CheckState, format string, args ...any) {
	a.state.State, a.state.Message = state, fmt.Sprintf(format, args...)
	if !workload.Admitted(a.wl) {
		a.state.PodSetUpdates = nil
	}
}

func describe(what string, c *metav1.Condition) string {
	return strings.TrimSuffix(fmt.Sprintf("%s (%.100s): %.1000s", what, c.Reason, c.Message), ": ")
}
