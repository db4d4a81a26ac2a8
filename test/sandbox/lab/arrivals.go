package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/sandbox"
)

// Pods of one size leave no unusable gaps on the nodes, which quota would know nothing of.
const gpusPerPod = 4

// A shape is a kind of work. Its limit is minutes where a real one's is hours, so that a visitor sees jobs end.
type shape struct {
	name         string
	pods         int
	limitMinutes int
	// model is the GPU that it insists on, if any.
	model, priorityClass string
}

var (
	pretrain = shape{name: "pretrain", pods: 6, limitMinutes: 5, model: "h100"}
	urgent   = shape{name: "hotfix", pods: 2, limitMinutes: 2, priorityClass: "urgent"}
	everyday = []shape{
		{name: "finetune", pods: 2, limitMinutes: 6},
		{name: "train", pods: 2, limitMinutes: 4},
		{name: "evaluate", pods: 1, limitMinutes: 1},
		{name: "ablation", pods: 1, limitMinutes: 3},
		{name: "sweep", pods: 1, limitMinutes: 2},
		{name: "distil", pods: 1, limitMinutes: 5},
	}
)

// arrivals submits the teams' jobs.
type arrivals struct {
	cluster   *sandbox.Sandbox
	random    *rand.Rand
	submitted int
}

// begin gives each team its backlog. The idlest go first, so that the others borrow only what is really left.
func (a *arrivals) begin(ctx context.Context) error {
	for _, t := range slices.Backward(teams) {
		for i := range t.backlog {
			next := everyday[i%len(everyday)]
			if i == 8 {
				next = pretrain
			}
			// Just after the start, the members' role may have yet to get its rules.
			err := sandbox.Await(ctx, func(ctx context.Context) error { return a.submit(ctx, t, next) })
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// keepUp replaces the jobs that end, until ctx does.
func (a *arrivals) keepUp(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(2 * time.Second):
		}
		t := teams[a.random.IntN(len(teams))]
		var queue kueue.ClusterQueue
		if err := a.cluster.Client.Get(ctx, client.ObjectKey{Name: t.Name}, &queue); client.IgnoreNotFound(err) != nil {
			return err
		}
		if int(queue.Status.PendingWorkloads+queue.Status.ReservingWorkloads) >= t.backlog || queue.Name == "" {
			continue
		}
		if err := a.submit(ctx, t, a.choose(t)); err != nil {
			return err
		}
	}
}

func (a *arrivals) choose(t team) shape {
	switch roll := a.random.IntN(20); {
	case roll == 0:
		return urgent
	case roll < 3 && t.H100 >= pretrain.pods*gpusPerPod:
		return pretrain
	}
	return everyday[a.random.IntN(len(everyday))]
}

func (a *arrivals) submit(ctx context.Context, t team, s shape) error {
	user, err := a.cluster.ClientFor(t.Users[a.random.IntN(len(t.Users))])
	if err != nil {
		return err
	}
	a.submitted++
	limit := s.limitMinutes * 60
	// People ask for more time than they need.
	runFor := time.Duration(limit*(50+a.random.IntN(40))/100) * time.Second
	pod := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{sandbox.RunFor: runFor.String()}},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever, TerminationGracePeriodSeconds: new(int64(1)),
			Containers: []corev1.Container{{Name: "main", Image: "busybox:1.37"}},
		},
	}
	pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{
		sandbox.GPU:           *resource.NewQuantity(gpusPerPod, resource.DecimalSI),
		corev1.ResourceCPU:    *resource.NewQuantity(4*gpusPerPod, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(16*gpusPerPod<<30, resource.BinarySI),
	}
	if s.model != "" {
		pod.Spec.NodeSelector = map[string]string{modelLabel: s.model}
	}
	labels := map[string]string{kueue.QueueLabel: "main", "kueue.x-k8s.io/max-exec-time-seconds": strconv.Itoa(limit)}
	if s.priorityClass != "" {
		labels["kueue.x-k8s.io/priority-class"] = s.priorityClass
	}
	name := fmt.Sprintf("%s-%d", s.name, a.submitted)
	return user.Create(ctx, &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: t.Name, Name: name, Labels: labels},
		Spec: batchv1.JobSpec{
			Parallelism: new(int32(s.pods)), Completions: new(int32(s.pods)), Template: pod,
			TTLSecondsAfterFinished: new(int32(60)),
		},
	})
}
