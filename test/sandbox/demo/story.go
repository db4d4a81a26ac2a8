package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/sandbox"
	"allot.dev/allot/test/sandbox/inspect"
)

// patience is the longest wait for one step.
const patience = 45 * time.Second

// Each team's namespace and ClusterQueue have the team's name.
var (
	borrower = client.ObjectKey{Namespace: "team-a", Name: "pretrain"}
	owner    = client.ObjectKey{Namespace: "team-b", Name: "finetune"}
)

type story struct {
	cluster *sandbox.Sandbox
	samples string
	began   time.Time
}

// A step applies a manifest or acts, if it has either to do, and waits until its line can be said.
type step struct {
	apply  string
	act    func(context.Context) error
	expect string
	line   line
}

// A line reads the cluster, and returns what to say or "" for not yet.
type line func(context.Context) (string, error)

func (s *story) tell(ctx context.Context) error {
	return s.playAll(ctx, []step{
		{expect: "the nodes have GPUs", line: s.nodes},
		{apply: "1-queues.yaml", expect: "team-a's queue is active", line: s.queue(borrower.Namespace, active)},
		{act: s.addMembers, expect: "team-b's queue is active", line: s.queue(owner.Namespace, active)},

		{apply: "2-pretrain.yaml", expect: "pretrain is queued", line: s.job(borrower, submitted)},
		{expect: "pretrain runs", line: s.job(borrower, running)},
		{expect: "team-a borrows", line: s.queue(borrower.Namespace, borrowing)},

		{apply: "3-finetune.yaml", expect: "finetune is queued", line: s.job(owner, submitted)},
		{expect: "pretrain is preempted", line: s.job(borrower, preempted)},
		{expect: "finetune runs", line: s.job(owner, running)},
		{expect: "pretrain says why it waits", line: s.job(borrower, waiting)},
		{expect: "finetune finishes", line: s.job(owner, finished)},

		{expect: "pretrain runs again", line: s.job(borrower, running)},

		{apply: "operators/rayjob.yaml", expect: "the RayJob is queued", line: s.operated(borrower.Namespace, "RayJob", queued)},
		{expect: "the RayJob's pods request what is charged", line: s.operated(borrower.Namespace, "RayJob", chargedExactly)},
		{apply: "operators/pytorchjob.yaml", expect: "the PyTorchJob is queued", line: s.operated(owner.Namespace, "PyTorchJob", queued)},
		{expect: "the PyTorchJob's pods request what is charged", line: s.operated(owner.Namespace, "PyTorchJob", chargedExactly)},
		{expect: "the RayJob succeeds", line: s.operated(borrower.Namespace, "RayJob", succeeded)},
		{expect: "the PyTorchJob succeeds", line: s.operated(owner.Namespace, "PyTorchJob", succeeded)},

		{expect: "pretrain finishes", line: s.job(borrower, finished)},
		{expect: "team-a's quota is free", line: s.queue(borrower.Namespace, idle)},
		{expect: "team-b's quota is free", line: s.queue(owner.Namespace, idle)},

		{apply: "policy/team-b.yaml", expect: "team-b's policy is in force", line: s.takesTurns},
		{act: s.submitAll, expect: "each job has its user", line: s.inLine},
		{expect: "sweep-1 is admitted", line: s.job(firstSweep, hasTurn)},
		{expect: "sweep-1's time slice ends", line: s.job(firstSweep, sliceOver)},
		{expect: "evaluate passes sweep-2", line: s.passes},
		{expect: "evaluate finishes", line: s.job(evaluation, finished)},
		{expect: "sweep-2 is admitted", line: s.job(secondSweep, hasTurn)},
	})
}

func (s *story) playAll(ctx context.Context, steps []step) error {
	for _, step := range steps {
		if err := s.play(ctx, step); err != nil {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return fmt.Errorf("the story did not happen: expected that %s, but %w", step.expect, err)
		}
	}
	return nil
}

func (s *story) play(ctx context.Context, step step) error {
	if step.apply != "" {
		fmt.Println()
		if err := s.cluster.ApplyFile(ctx, filepath.Join(s.samples, step.apply)); err != nil {
			return err
		}
	}
	if step.act != nil {
		if err := step.act(ctx); err != nil {
			return err
		}
	}
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		text, err := step.line(ctx)
		if err := errors.Join(err, s.cluster.Manager.Err()); err != nil {
			return err
		}
		if text != "" {
			fmt.Printf("%5.1fs  %s\n", time.Since(s.began).Seconds(), text)
			return nil
		}
	}
	return fmt.Errorf("%s went by", patience)
}

func (s *story) nodes(ctx context.Context) (string, error) {
	var nodes corev1.NodeList
	if err := s.cluster.Client.List(ctx, &nodes); err != nil {
		return "", err
	}
	var gpus int64
	for _, node := range nodes.Items {
		count := node.Status.Allocatable[sandbox.GPU]
		gpus += count.Value()
	}
	return fmt.Sprintf("The cluster runs Kubernetes %s, and has %d simulated nodes and %d GPUs.",
		s.cluster.Version, len(nodes.Items), gpus), nil
}

func (s *story) queue(name string, say func(*kueue.ClusterQueue, inspect.Quota) string) line {
	return func(ctx context.Context) (string, error) {
		var queue kueue.ClusterQueue
		if err := s.cluster.Client.Get(ctx, client.ObjectKey{Name: name}, &queue); err != nil {
			return "", err
		}
		return say(&queue, inspect.QuotaOf(&queue, sandbox.GPU)), nil
	}
}

func active(queue *kueue.ClusterQueue, gpus inspect.Quota) string {
	if !meta.IsStatusConditionTrue(queue.Status.Conditions, kueue.ClusterQueueActive) {
		return ""
	}
	return fmt.Sprintf("%s owns %d GPUs, and shares them in the cohort %q.", queue.Name, gpus.Nominal, queue.Spec.CohortName)
}

func borrowing(queue *kueue.ClusterQueue, gpus inspect.Quota) string {
	if gpus.Borrowed == 0 {
		return ""
	}
	return fmt.Sprintf("%s uses %d GPUs: %d of its own and %d borrowed.", queue.Name, gpus.Used, gpus.Used-gpus.Borrowed, gpus.Borrowed)
}

func idle(queue *kueue.ClusterQueue, gpus inspect.Quota) string {
	if gpus.Used > 0 || queue.Status.PendingWorkloads > 0 {
		return ""
	}
	return fmt.Sprintf("%s has all its %d GPUs free, and no job waiting.", queue.Name, gpus.Nominal)
}

func (s *story) job(key client.ObjectKey, say func(*inspect.Job) string) line {
	return func(ctx context.Context) (string, error) {
		job, err := inspect.ReadJob(ctx, s.cluster.Client, key)
		if err != nil {
			return "", err
		}
		text := say(job)
		if text == "" && job.Condition(kueue.WorkloadFinished) != nil && job.Complete() {
			return "", fmt.Errorf("%s has already finished", job.Name)
		}
		return text, nil
	}
}

func submitted(job *inspect.Job) string {
	if len(job.Workloads) == 0 {
		return ""
	}
	var gpus int64
	for _, podSet := range job.Workloads[0].Spec.PodSets {
		for _, container := range podSet.Template.Spec.Containers {
			count := container.Resources.Limits[sandbox.GPU]
			gpus += count.Value() * int64(podSet.Count)
		}
	}
	return fmt.Sprintf("%s submits the Job %s, which needs %d GPUs.", job.Namespace, job.Name, gpus)
}

func running(job *inspect.Job) string {
	if !job.Running() || job.Condition(kueue.WorkloadAdmitted) == nil {
		return ""
	}
	return fmt.Sprintf("%s is admitted, and runs on %s.", job.Name, strings.Join(job.Nodes(), " and "))
}

func preempted(job *inspect.Job) string {
	condition := job.Condition(kueue.WorkloadPreempted)
	if condition == nil || condition.Reason != kueue.InCohortReclamationReason || !job.Suspended() || len(job.Nodes()) > 0 {
		return ""
	}
	return fmt.Sprintf("%s is preempted to give back what it borrowed (%s). Its pods are gone.", job.Name, condition.Reason)
}

func waiting(job *inspect.Job) string {
	if !job.Suspended() || job.Reason() == "" {
		return ""
	}
	return fmt.Sprintf("%s waits, and says why: %s", job.Name, job.Reason())
}

func finished(job *inspect.Job) string {
	if !job.Complete() || job.Condition(kueue.WorkloadFinished) == nil {
		return ""
	}
	return fmt.Sprintf("%s finishes: %d of %d pods succeeded.", job.Name, job.Status.Succeeded, len(job.Pods))
}
