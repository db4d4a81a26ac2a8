package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/rehearsal"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/workload"
)

// explainUnqueued explains a job that is in no queue.
func (q *explainer) explainUnqueued(ctx context.Context, job *snapshot.Entry) error {
	q.LocalQueue = string(jobs.QueueName(job))
	if job.Stored != nil {
		q.Since = created(job)
		q.User = job.Stored.GetAnnotations()[workload.UserAnnotation]
	}
	fields := snapshot.Unstructured(job.Object).Object
	if outcome := ended(fields); outcome != "" {
		q.setVerdict(Finished, notManaged, "it has no Workload, and its own status says "+outcome)
		q.Since = nil
		return nil
	}

	if q.s.Live && q.s.Missing == "" && q.submissions == nil {
		if err := q.fetch(ctx, snapshot.Runtimes(job.GetNamespace())...); err != nil {
			return err
		}
		if err := q.submit(ctx); err != nil {
			return err
		}
	}

	sub := cmp.Or(q.submissions[job.Ref()], &rehearsal.Submission{})
	reason := cmp.Or(workload.Parse(job.GetAnnotations()[jobs.StatusAnnotation]), sub.Reason)
	switch ns := snapshot.Get[*corev1.Namespace](q.s, "", job.GetNamespace()); {
	case sub.Refusal != nil:
		q.setVerdict(Blocked, refused, "the job would be refused: "+sub.Refusal.Error())
	case reason != nil:
		q.setVerdict(Verdict(reason.Verdict), reason.Cause, reason.Message)
	case len(sub.Workloads) > 0:
		q.setVerdict(Waiting, undecided, "it has no Workload yet; if that lasts, the manager is not running")
	case q.s.Missing != "" && q.LocalQueue != "":
		return fmt.Errorf("the manager has written nothing on %s yet, and %w", q.Job.Short(),
			q.s.RequireComplete("telling whether it will"))
	case q.LocalQueue == "" && suspended(fields):
		q.setVerdict(Blocked, noQueueLabel,
			"it is suspended and has no label "+kueue.QueueLabel+", so nothing will start it")
	case q.LocalQueue == "":
		q.setVerdict(Running, noQueueLabel,
			"it has no label "+kueue.QueueLabel+", so it runs outside any queue and quota")
	default:
		why := "the manager does not queue this kind, or its owner has the quota; " +
			"see integrations.frameworks in its configuration"
		if !q.s.Options.Jobs.Namespaces.Matches(labels.Set(ns.Labels)) {
			why = "the manager leaves namespace " + ns.Name + " alone; " +
				"see managedJobsNamespaceSelector in its configuration"
		}
		q.setVerdict(Running, notManaged, "its queue label has no effect: "+why)
		if suspended(fields) {
			q.Verdict = Blocked
		}
	}
	return q.suggestLabels(ctx, job)
}

// suggestLabels tries the labels that the job lacks or has misspelt.
func (q *explainer) suggestLabels(ctx context.Context, job *snapshot.Entry) error {
	var candidates []Suggestion
	label := kueue.QueueLabel
	switch class := job.GetLabels()[kueue.WorkloadPriorityClassLabel]; {
	case q.Verdict == Blocked && q.Cause == noQueueLabel:
		queues := snapshot.Names[*kueue.LocalQueue](q.s, job.GetNamespace())
		q.noteAlternatives("LocalQueues", "", queues)
		for _, name := range queues[:min(len(queues), maxQueuesTried)] {
			candidates = append(candidates, inQueue(name))
		}
	case q.Cause == workload.PriorityClassNotFound && class != "":
		classes := snapshot.Names[*kueue.WorkloadPriorityClass](q.s, "")
		q.noteAlternatives("WorkloadPriorityClasses", class, classes)
		label = kueue.WorkloadPriorityClassLabel
		if spelling.Nearest(class, classes) != "" {
			candidates = append(candidates, withClass(spelling.Nearest(class, classes)))
		}
	case q.Cause == workload.PriorityClassNotFound:
		q.noteAlternatives("PriorityClasses", jobs.MissingClass(q.Message),
			snapshot.Names[*schedulingv1.PriorityClass](q.s, ""))
	}

	if q.s.Missing != "" {
		return nil
	}
	for _, suggestion := range candidates {
		edited := snapshot.Unstructured(job.Object)
		jobs.Label(edited, label, suggestion.Name)
		s, submissions, err := rehearsal.Submit(ctx, q.s.With(edited))
		if err != nil {
			return err
		}
		at := slices.IndexFunc(submissions, func(sub *rehearsal.Submission) bool { return sub.Job.Ref() == job.Ref() })
		if at >= 0 && len(submissions[at].Workloads) > 0 {
			t := trials{s: s, wl: submissions[at].Workloads[0], try: q.try}
			t.offer(q.Report, suggestion, s)
			if t.err != nil {
				return t.err
			}
		}
	}
	return nil
}

// suspended and ended go by the fields that most kinds share: a job that is not managed has no description.
func suspended(job map[string]any) bool {
	plain, _, _ := unstructured.NestedBool(job, "spec", "suspend")
	kubeflow, _, _ := unstructured.NestedBool(job, "spec", "runPolicy", "suspend")
	return plain || kubeflow
}

func ended(job map[string]any) string {
	phase, _, _ := unstructured.NestedString(job, "status", "phase")
	ray, _, _ := unstructured.NestedString(job, "status", "jobDeploymentStatus")
	states := []any{phase, ray}
	conditions, _, _ := unstructured.NestedSlice(job, "status", "conditions")
	for _, item := range conditions {
		if c, _ := item.(map[string]any); c["status"] == "True" {
			states = append(states, c["type"])
		}
	}
	for _, outcome := range []string{"Complete", "Completed", "Succeeded", "Failed"} {
		if slices.Contains(states, any(outcome)) {
			return outcome
		}
	}
	return ""
}
