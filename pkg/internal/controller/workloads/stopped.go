package workloads

import (
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
)

// stopped reports whether the job makes no more pods, and has none that hold nodes. The job's own status cannot
// tell: it leaves out pods that are terminating. The task runs again when the answer may have changed.
func (u *update) stopped() bool {
	if u.dispatch != nil {
		return u.remote.Stopped && (u.job == nil || !u.job.Running)
	}
	if u.job != nil && (u.job.Running || u.job.Podless) {
		return !u.job.Running
	}
	return u.jobs.PodsGone(u.Turn, workload.Chain(u.stored)) && u.podsKnown()
}

// podsKnown reports whether the store has had all the pods of a job that was cut short, and asks the server
// if not. The watch of pods may lag behind that of jobs, and not yet show those that were made just before.
func (u *update) podsKnown() bool {
	version := u.stored.ResourceVersion
	if u.job == nil || !u.job.CutShort || u.podsRead == version || !workload.Admitted(u.stored) {
		return true
	}

	like := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		Namespace: u.stored.Namespace, Name: u.stored.Name, Labels: podLabels(u.stored),
	}}
	u.Write(commit.Write{
		Lane: commit.Releases, Verb: commit.List, Table: u.Pods, Old: like,
		Then: func(client.Object) { u.podsRead = version },
	})
	return false
}

// podLabels returns the labels that all of a Workload's pods have. For a Job, one is its name.
func podLabels(wl *kueue.Workload) (common map[string]string) {
	for i := range wl.Spec.PodSets {
		own := wl.Spec.PodSets[i].Template.Labels
		if i == 0 {
			common = maps.Clone(own)
		}
		maps.DeleteFunc(common, func(key, value string) bool { return value == "" || own[key] != value })
	}
	if len(validation.ValidateLabels(common, nil)) > 0 { // the server would refuse the selector
		return nil
	}
	return common
}
