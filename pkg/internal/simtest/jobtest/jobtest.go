// Package jobtest checks a kind of job against the contract of jobs.Job. It is only for tests.
package jobtest

import (
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
)

// maxWrites is how often Toward may be called before it must have arrived.
const maxWrites = 4

// Check holds for any object, however misshapen: it is not changed, and it is either refused or can be counted, started
// and stopped.
func Check(t *testing.T, kind jobs.Kind, obj client.Object, related jobs.Related) {
	t.Helper()
	before := obj.DeepCopyObject()
	job := kind.Job(obj, related)
	traits := job.Traits()
	refusals := job.Validate()
	podSets := job.PodSets()
	// These need only not panic.
	job.Progress()
	job.Charged()
	job.ValidateUpdate(job)
	stopped := reach(t, kind, obj, related, jobs.State{Held: true})
	if !reflect.DeepEqual(before, obj) {
		t.Error("the object was changed")
	}
	if traits.Exempt || traits.Problem != nil || len(refusals) > 0 {
		return
	}

	names := sets.New[kueue.PodSetReference]()
	for _, podSet := range podSets {
		names.Insert(podSet.Name)
		if podSet.Count < 0 {
			t.Errorf("pod set %s has %d pods", podSet.Name, podSet.Count)
		}
	}
	if len(podSets) == 0 || len(podSets) > jobs.MaxPodSets || len(names) != len(podSets) {
		t.Errorf("no Workload can hold %d pod sets named %v", len(podSets), sets.List(names))
	}
	if !stopped.Held() {
		t.Error("the job cannot be stopped")
	}
	if reach(t, kind, stopped.Object(), related, jobs.State{PodSets: stopped.PodSets()}).Held() {
		t.Error("the job cannot be started")
	}
	checkCopy(t, kind, stopped, related)
}

// checkCopy holds a held job to the contract of jobs.Portable. Each write that a method asks for must be its last, or
// a manager would write for ever.
func checkCopy(t *testing.T, kind jobs.Kind, held jobs.Job, related jobs.Related) {
	t.Helper()
	view := func(obj client.Object) jobs.Portable {
		job, portable := kind.Job(obj, related).(jobs.Portable)
		if !portable {
			t.Fatal("the job cannot be sent to a worker")
		}
		return job
	}
	job := view(held.Object())
	if job.Portability().Field != nil {
		job = view(job.HandOver())
		if !jobs.HandedOver(job) {
			t.Error("the job cannot be handed over")
		}
	}

	before := job.Object().DeepCopyObject()
	remote := job.ForWorker()
	if sent := view(remote); jobs.HandedOver(sent) || sent.Portability().TimeToLive != nil {
		t.Error("the copy would be ignored by the worker's operator, or deleted by it")
	}
	if job.Follow(remote, true) != nil {
		t.Error("a new copy is already out of date")
	}
	for _, source := range []client.Object{remote, nil} {
		if next := job.Mirror(source); next != nil && view(next).Mirror(source) != nil {
			t.Error("the writes of the mirrored status do not end")
		}
	}
	if !reflect.DeepEqual(before, job.Object()) {
		t.Error("the object was changed")
	}
}

// reach applies the writes that Toward asks for, and returns the job after the last.
func reach(t *testing.T, kind jobs.Kind, obj client.Object, related jobs.Related, state jobs.State) jobs.Job {
	t.Helper()
	for range maxWrites {
		job := kind.Job(obj, related)
		obj, _ = job.Toward(state)
		if obj == nil {
			return job
		}
	}
	t.Fatalf("the writes towards held=%t do not end", state.Held)
	return nil
}
