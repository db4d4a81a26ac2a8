package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// A bareJob makes the writes that a Job needs, and no other. After one has failed, it makes no more.
type bareJob struct {
	*stand
	job      *batchv1.Job
	workload *kueue.Workload
	err      error
}

// submitBare creates a Job and its Workload.
func (s *stand) submitBare(ctx context.Context, name string, kind shape) *bareJob {
	b := &bareJob{stand: s}
	job := kind.job(name)
	job.Spec.Suspend = new(true) // as no webhook does
	if b.job, b.err = s.jobs.Create(ctx, job, metav1.CreateOptions{}); b.err != nil {
		return b
	}
	b.workload = &kueue.Workload{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: name, Labels: map[string]string{kueue.JobUIDLabel: string(b.job.UID)},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(b.job, batchv1.SchemeGroupVersion.WithKind("Job"))},
		},
		Spec: kueue.WorkloadSpec{
			QueueName: kueue.LocalQueueName(kind.queue),
			PodSets:   []kueue.PodSet{{Name: kueue.DefaultPodSetName, Count: 1, Template: b.job.Spec.Template}},
		},
	}
	b.err = s.Client.Create(ctx, b.workload)
	return b
}

// set writes the Workload's status, with the conditions at that value.
func (b *bareJob) set(ctx context.Context, value metav1.ConditionStatus, conditions ...string) *bareJob {
	if b.err != nil {
		return b
	}
	for _, kind := range conditions {
		meta.SetStatusCondition(&b.workload.Status.Conditions, metav1.Condition{Type: kind, Status: value, Reason: kind, Message: "Set by a bare client"})
	}
	b.workload.ManagedFields, b.workload.Spec = nil, kueue.WorkloadSpec{} // a status update ignores both
	b.err = b.Client.Status().Update(ctx, b.workload)
	return b
}

func (b *bareJob) suspend(ctx context.Context, suspend bool) *bareJob {
	if b.err == nil {
		b.job, b.err = b.jobs.Patch(ctx, b.job.Name, types.MergePatchType, fmt.Appendf(nil, `{"spec":{"suspend":%t}}`, suspend), metav1.PatchOptions{})
	}
	return b
}

// start admits the Workload and unsuspends the Job.
func (b *bareJob) start(ctx context.Context) *bareJob {
	if b.err != nil {
		return b
	}
	assignment := kueue.PodSetAssignment{
		Name: kueue.DefaultPodSetName, Count: new(int32(1)), ResourceUsage: b.job.Spec.Template.Spec.Containers[0].Resources.Requests,
		Flavors: map[corev1.ResourceName]kueue.ResourceFlavorReference{corev1.ResourceCPU: flavor, corev1.ResourceMemory: flavor},
	}
	b.workload.Status.Admission = &kueue.Admission{
		ClusterQueue: kueue.ClusterQueueReference(b.job.Labels[kueue.QueueLabel]), PodSetAssignments: []kueue.PodSetAssignment{assignment},
	}
	return b.set(ctx, metav1.ConditionTrue, kueue.WorkloadQuotaReserved, kueue.WorkloadAdmitted).suspend(ctx, false)
}

// finish ends the Job and its Workload.
func (b *bareJob) finish(ctx context.Context) *bareJob {
	if b.err == nil {
		b.err = b.jobs.finish(ctx, b.job)
	}
	return b.set(ctx, metav1.ConditionTrue, kueue.WorkloadFinished)
}

// evict marks the Workload, suspends the Job, says that its pod has stopped and releases the quota.
func (b *bareJob) evict(ctx context.Context) *bareJob {
	if b.set(ctx, metav1.ConditionTrue, kueue.WorkloadEvicted, kueue.WorkloadPreempted).suspend(ctx, true).err == nil {
		b.err, b.workload.Status.Admission = b.jobs.setStatus(ctx, b.job, batchv1.JobStatus{}), nil
	}
	return b.set(ctx, metav1.ConditionFalse, kueue.WorkloadQuotaReserved, kueue.WorkloadAdmitted)
}

func bareChurn(n int) func(context.Context, *stand) error {
	return func(ctx context.Context, s *stand) error {
		return s.measureChurn(ctx, n, func() error {
			return inParallel(ctx, 2*clients, n, func(ctx context.Context, i int) error {
				return s.submitBare(ctx, fmt.Sprint("job-", i), churnShape(i)).start(ctx).finish(ctx).err
			})
		})
	}
}

func bareAtRest(ctx context.Context, s *stand) error {
	samples := delays{}
	timed := func(m *measure, writes func()) {
		time.Sleep(shortQuiet)
		began := time.Now()
		writes()
		samples.add(m, time.Since(began))
	}
	for round := range restRounds {
		submit := func(name string) *bareJob {
			return s.submitBare(ctx, fmt.Sprint(name, "-", round), shape{queue: queueName(0), cpu: 1})
		}
		var first, urgent *bareJob
		timed(submitDelay, func() { first = submit("first").start(ctx) })
		second := submit("second")
		timed(finishDelay, func() { first.finish(ctx); second.start(ctx) })
		timed(preemptDelay, func() { urgent = submit("urgent"); second.evict(ctx); urgent.start(ctx) })
		if err := errors.Join(first.err, second.err, urgent.err); err != nil {
			return err
		}
	}
	s.recordDelays(samples)
	return nil
}
