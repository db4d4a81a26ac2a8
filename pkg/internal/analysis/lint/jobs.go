package lint

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/rehearsal"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/framework"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
)

// jobs finds those that will not start, however long they wait.
func (c *checker) jobs(submissions []*rehearsal.Submission) error {
	byUID := map[types.UID]*snapshot.Entry{}
	for _, e := range c.s.Entries() {
		if c.s.IsJob(e) {
			byUID[e.GetUID()] = e
		}
	}

	for _, e := range c.s.Entries(framework.KueueOnly()...) {
		if jobs.QueueName(e) != "" && c.s.Find(snapshot.JobKindKind, "", snapshot.CRDName(e.Kind)) == nil {
			c.add(Error, unsupported, location{e, "kind"},
				"Allot does not queue this kind, so nothing would hold or start it; "+
					"submit what it runs as a kind that Allot knows")
		}
	}

	for _, sub := range submissions {
		// What becomes of a child is up to its parent.
		if metav1.GetControllerOfNoCopy(sub.Job) == nil && len(sub.Workloads) == 0 {
			c.unqueued(sub)
		}
		for _, wl := range sub.Workloads {
			byUID[wl.UID] = sub.Job
		}
	}

	tooLarge, err := rehearsal.NeverFitting(c.s)
	for _, wl := range snapshot.All[*kueue.Workload](c.s) {
		job := fieldOf(c, wl, "").Entry
		if len(wl.OwnerReferences) > 0 && byUID[wl.OwnerReferences[0].UID] != nil {
			job = byUID[wl.OwnerReferences[0].UID]
		}
		if submitted := byUID[wl.UID]; submitted != nil {
			job = submitted
		}
		if c.s.FollowsWorkers(rehearsal.ClusterQueue(c.s, wl)) {
			delete(tooLarge, wl.UID)
		}
		if !workload.Finished(wl) {
			c.workload(job, wl, tooLarge[wl.UID])
		}
	}
	return err
}

func (c *checker) unqueued(sub *rehearsal.Submission) {
	switch job, class := sub.Job, sub.Job.GetLabels()[kueue.WorkloadPriorityClassLabel]; {
	case sub.Refusal != nil:
		c.add(Error, invalid, location{job, ""}, "%s", sub.Refusal)
	case sub.Reason == nil:
		f, builtin := framework.ForKind(job.Kind.GroupKind())
		if builtin && jobs.QueueName(job) != "" && !jobs.Enabled(c.s.Options.Jobs, f.Name()) {
			c.add(Warning, noEffect, location{job, "metadata.labels." + kueue.QueueLabel},
				"its queue label has no effect; add %s to the manager's integrations.frameworks", f.Name())
		}
	case sub.Reason.Cause == workload.PriorityClassNotFound && class != "":
		c.checkReference(location{job, "metadata.labels." + kueue.WorkloadPriorityClassLabel},
			snapshot.KindOf[*kueue.WorkloadPriorityClass](), "", class)
	case sub.Reason.Cause == workload.PriorityClassNotFound:
		c.checkReference(location{job, "spec"},
			snapshot.KindOf[*schedulingv1.PriorityClass](), "", jobs.MissingClass(sub.Reason.Message))
	case sub.Reason.Verdict != model.Wait:
		severity := Error
		if !c.s.Live {
			severity = Warning // it may lack only an object that the cluster has, such as a runtime
		}
		c.add(severity, blockedJob, location{job, ""}, "%s", sub.Reason.Message)
	}
}

// workload judges one of a job's Workloads. What is wrong with its queue has been said of that.
func (c *checker) workload(job *snapshot.Entry, wl *kueue.Workload, tooLarge *model.Reason) {
	for _, podSet := range wl.Spec.PodSets {
		for _, container := range podSet.Template.Spec.Containers {
			asked := corev1.ResourceList{}
			maps.Copy(asked, container.Resources.Limits)
			maps.Copy(asked, container.Resources.Requests)
			for _, name := range slices.Sorted(maps.Keys(asked)) {
				if severity, message := unitMistake(name, new(asked[name])); message != "" {
					c.add(severity, wrongUnit, location{job, "spec"},
						"in container %s, the request of %s", container.Name, message)
				}
			}
		}
	}

	if why := c.inventory.Oversized(wl); why != "" && tooLarge == nil {
		c.add(Warning, podExceedsNodes, location{job, "spec"},
			"%s, so it would hold quota and never run; ask for less, unless an autoscaler adds larger nodes", why)
	}

	queue := rehearsal.ClusterQueue(c.s, wl)
	maximum := translate.MaxLimit(snapshot.Get[*allot.QueuePolicy](c.s, "", queue))
	_, obstacle := translate.PodSets(wl, c.manager.Environment(wl.Namespace, c.s.Options.Resources))
	obstacle = cmp.Or(obstacle, workload.TooLong(workload.TimeLimit(wl), maximum, queue))
	switch {
	case tooLarge != nil && workload.HoldsQuota(wl):
		c.add(Warning, neverFits, location{job, "spec"}, "it runs, but once stopped %s", tooLarge.Message)
	case tooLarge != nil:
		c.add(Error, neverFits, location{job, "spec"}, "%s", tooLarge.Message)
	case workload.HoldsQuota(wl):
	case obstacle != nil && obstacle.Cause == workload.DeviceClaims && c.s.Configuration == nil:
		const note = "jobs with resource claims were not checked, as that takes the manager's deviceClassMappings; " +
			"name its file with --config"
		if !slices.Contains(c.Notes, note) {
			c.Notes = append(c.Notes, note)
		}
	case obstacle != nil:
		c.add(Error, blockedJob, location{job, "spec"}, "%s", obstacle.Message)
	default:
		c.checkReference(location{job, "metadata.labels." + kueue.QueueLabel},
			snapshot.KindOf[*kueue.LocalQueue](), wl.Namespace, string(wl.Spec.QueueName))
	}
}
