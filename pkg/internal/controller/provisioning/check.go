package provisioning

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// Stored formats. What Kueue made has neither, and stands.
const (
	// reservationAnnotation says which reservation an object was made for. A preempted Workload's
	// next request has the name of its last, whose answer may be about other flavors.
	reservationAnnotation = "allot.dev/reservation"
	// specAnnotation is a hash of a request's spec as it was sent, which a webhook may have added to since.
	specAnnotation = "allot.dev/spec-hash"
)

// advanceChecks advances a Workload's provisioning checks, and deletes what its earlier reservations
// have left. It reports whether there is anything more to look after.
func (c *controller) advanceChecks(t *loop.Turn, key store.Key) bool {
	wl := c.Workloads.Get(key)
	if c.installed() && (!c.requests.Listed() || !c.templates.Listed()) {
		return true
	}

	requests, templates := c.requestsOf.List(key.String()), c.templatesOf.List(key.String())
	deleteOutdated(t, c.requests, requests, wl)
	deleteOutdated(t, c.templates, templates, wl)
	if !checked(wl) {
		return len(requests)+len(templates) > 0
	}

	next := workload.Edit(wl, t.Now)
	write := commit.Write{
		Lane: commit.Statuses, Verb: commit.UpdateStatus, Table: c.Workloads, Old: wl, New: next.Workload,
	}
	for i, was := range wl.Status.AdmissionChecks {
		check := c.Checks.Spec(store.Key{Name: string(was.Name)})
		if !ours(check) || was.State == kueue.CheckStateRetry || was.State == kueue.CheckStateRejected {
			continue
		}
		state := &next.Status.AdmissionChecks[i]
		(&attempt{controller: c, Turn: t, wl: wl, state: state}).advance(check)
		if state.State != was.State {
			state.LastTransitionTime = metav1.NewTime(t.Now.Truncate(time.Second))
			write.Lane = commit.Admissions
			write.Notes = append(write.Notes, commit.Note{
				Reason:  "AdmissionCheckUpdated",
				Message: fmt.Sprintf("Admission check %s is %s: %s", state.Name, state.State, state.Message),
			})
		}
	}
	if !equality.Semantic.DeepEqual(next.Status.AdmissionChecks, wl.Status.AdmissionChecks) {
		t.Write(write)
	}
	return true
}

// deleteOutdated deletes those of the objects that are not for wl's present reservation.
func deleteOutdated[T client.Object](t *loop.Turn, table *store.Table[T], objects []T, wl *kueue.Workload) {
	for _, obj := range objects {
		if obj.GetDeletionTimestamp() == nil && !current(obj, wl) {
			t.Write(commit.Write{Lane: commit.Releases, Verb: commit.Delete, Table: table, Old: obj})
		}
	}
}

// current reports whether obj was made for the reservation that wl has now.
func current(obj client.Object, wl *kueue.Workload) bool {
	if wl == nil || !workload.HoldsQuota(wl) || workload.Stopping(wl) ||
		obj.GetDeletionTimestamp() != nil || !metav1.IsControlledBy(obj, wl) {
		return false
	}
	madeFor, marked := obj.GetAnnotations()[reservationAnnotation]
	return !marked || madeFor == workload.Reservation(wl)
}
