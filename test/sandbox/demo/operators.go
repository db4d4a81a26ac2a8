package main

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// An operated job is one that an operator runs, as its Workload shows it.
type operated struct {
	kueue.Workload
	owner *metav1.OwnerReference
	pods  []corev1.Pod
}

// operated reads the team's one job of a kind.
func (s *story) operated(team, kind string, say func(*operated) string) line {
	return func(ctx context.Context) (string, error) {
		var workloads kueue.WorkloadList
		var pods corev1.PodList
		for _, list := range []client.ObjectList{&workloads, &pods} {
			if err := s.cluster.Client.List(ctx, list, client.InNamespace(team)); err != nil {
				return "", err
			}
		}
		for _, workload := range workloads.Items {
			if owner := metav1.GetControllerOf(&workload); owner != nil && owner.Kind == kind {
				others := func(pod corev1.Pod) bool { return pod.Annotations[kueue.WorkloadAnnotation] != workload.Name }
				return say(&operated{Workload: workload, owner: owner, pods: slices.DeleteFunc(pods.Items, others)}), nil
			}
		}
		return "", nil
	}
}

func queued(job *operated) string {
	return fmt.Sprintf("%s submits the %s %s.", job.Namespace, job.owner.Kind, job.owner.Name)
}

// chargedExactly waits until the pods that have started request just what is charged.
func chargedExactly(job *operated) string {
	if job.Status.Admission == nil {
		return ""
	}
	var charged, requested resource.Quantity
	for _, podSet := range job.Status.Admission.PodSetAssignments {
		charged.Add(podSet.ResourceUsage[corev1.ResourceCPU])
	}
	for _, pod := range job.pods {
		if pod.Status.Phase == corev1.PodPending {
			return ""
		}
		requested.Add(resourcehelper.PodRequests(&pod, resourcehelper.PodResourcesOptions{})[corev1.ResourceCPU])
	}
	if !requested.Equal(charged) {
		return ""
	}
	return fmt.Sprintf("%s is charged %g CPUs. Its operator starts %d pods, which request %g.",
		job.owner.Name, charged.AsApproximateFloat64(), len(job.pods), requested.AsApproximateFloat64())
}

func succeeded(job *operated) string {
	end := meta.FindStatusCondition(job.Status.Conditions, kueue.WorkloadFinished)
	if end == nil || end.Reason != kueue.WorkloadFinishedReasonSucceeded {
		return ""
	}
	return fmt.Sprintf("%s finishes (%s), and gives back its quota.", job.owner.Name, end.Reason)
}
