package main

import (
	"context"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/sandbox"
	"allot.dev/allot/test/sandbox/inspect"
)

// The two members of team-b. Each signs in with a token of their own.
const sweeper, teammate = "researcher-1", "researcher-2"

// Each of their Jobs needs all 8 GPUs. With fewer, the team would borrow the rest and run two at once.
var (
	firstSweep  = client.ObjectKey{Namespace: owner.Namespace, Name: "sweep-1"}
	secondSweep = client.ObjectKey{Namespace: owner.Namespace, Name: "sweep-2"}
	evaluation  = client.ObjectKey{Namespace: owner.Namespace, Name: "evaluate"}
)

// addMembers gives both the shipped role for users in their team's namespace.
func (s *story) addMembers(ctx context.Context) error {
	return s.cluster.Client.Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: owner.Namespace, Name: "members"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "allot-batch-user-role"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: sweeper}, {Kind: rbacv1.UserKind, Name: teammate}},
	})
}

// submitAll has one of them submit a sweep, and the other one short Job after that.
func (s *story) submitAll(ctx context.Context) error {
	for _, submission := range []struct {
		user string
		job  *batchv1.Job
	}{
		{sweeper, gpuJob(firstSweep, sandbox.Forever)},
		{sweeper, gpuJob(secondSweep, sandbox.Forever)},
		{teammate, gpuJob(evaluation, "1s")},
	} {
		signedIn, err := s.cluster.SignIn(submission.user)
		if err != nil {
			return err
		}
		if err := signedIn.Create(ctx, submission.job); err != nil {
			return err
		}
	}
	return nil
}

func gpuJob(key client.ObjectKey, runFor string) *batchv1.Job {
	limits := corev1.ResourceList{sandbox.GPU: resource.MustParse("4")}
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: key.Namespace, Name: key.Name, Labels: map[string]string{kueue.QueueLabel: "main"},
		},
		Spec: batchv1.JobSpec{Parallelism: new(int32(2)), Completions: new(int32(2)), Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{sandbox.RunFor: runFor}},
			Spec: corev1.PodSpec{
				RestartPolicy: corev1.RestartPolicyNever,
				Containers: []corev1.Container{
					{Name: "train", Image: "busybox:1.37", Resources: corev1.ResourceRequirements{Limits: limits}},
				},
			},
		}},
	}
}

func (s *story) takesTurns(ctx context.Context) (string, error) {
	var policy allot.QueuePolicy
	if err := s.cluster.Client.Get(ctx, client.ObjectKey{Name: owner.Namespace}, &policy); err != nil {
		return "", err
	}
	spec := policy.Spec
	if !meta.IsStatusConditionTrue(policy.Status.Conditions, "Active") ||
		spec.TimeSlice == nil || spec.Users == nil || spec.Users.FairShare == nil {
		return "", nil
	}
	return fmt.Sprintf("%s now shares fairly between its people, in time slices of %s.",
		policy.Name, spec.TimeSlice.Duration), nil
}

// inLine says who submitted the three Jobs, once Allot has queued them all.
func (s *story) inLine(ctx context.Context) (string, error) {
	var users []string
	for _, key := range []client.ObjectKey{firstSweep, secondSweep, evaluation} {
		job, err := inspect.ReadJob(ctx, s.cluster.Client, key)
		if err != nil || job.User() == "" {
			return "", err
		}
		users = append(users, job.User())
	}
	if users[0] != users[1] || users[0] == users[2] {
		return "", fmt.Errorf("their users are %q", users)
	}
	return fmt.Sprintf("%s submits %s and %s, and then %s submits %s. Each needs all 8 GPUs.",
		users[0], firstSweep.Name, secondSweep.Name, users[2], evaluation.Name), nil
}

// passes says that the short Job has been admitted before the older one. It fails if the older was first.
func (s *story) passes(ctx context.Context) (string, error) {
	// In this order, the older cannot have been admitted only because the short one had ended.
	older, err := inspect.ReadJob(ctx, s.cluster.Client, secondSweep)
	if err != nil {
		return "", err
	}
	short, err := inspect.ReadJob(ctx, s.cluster.Client, evaluation)
	if err != nil {
		return "", err
	}

	switch {
	case short.Condition(kueue.WorkloadAdmitted) != nil:
		return fmt.Sprintf("It is %s's turn: %s is admitted ahead of the older %s.",
			short.User(), short.Name, older.Name), nil
	case older.Condition(kueue.WorkloadAdmitted) != nil:
		return "", fmt.Errorf("%s was admitted first", older.Name)
	}
	return "", nil
}

func hasTurn(job *inspect.Job) string {
	if job.Condition(kueue.WorkloadAdmitted) == nil {
		return ""
	}
	return fmt.Sprintf("It is %s's turn: %s is admitted.", job.User(), job.Name)
}

func sliceOver(job *inspect.Job) string {
	condition := job.Condition(kueue.WorkloadPreempted)
	if condition == nil || condition.Reason != "TimeSlice" {
		return ""
	}
	return fmt.Sprintf("%s has had its time slice, and is preempted (%s).", job.Name, condition.Reason)
}
