package actions

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/batch"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/pods"
	"allot.dev/allot/pkg/internal/object/workload"
)

const leaderWorkerSetLabel = "leaderworkerset.sigs.k8s.io/name"

// Pods returns the pods of one or more jobs of a namespace, oldest first.
func (c *Client) Pods(ctx context.Context, jobs ...*Job) ([]*corev1.Pod, error) {
	if len(jobs) == 0 {
		return nil, nil
	}
	options := client.ListOptions{Namespace: jobs[0].Namespace, Limit: pageSize, LabelSelector: podSelector(jobs)}
	var found []*corev1.Pod
	err := snapshot.Pages(ctx, c.Cluster, &corev1.PodList{}, options, func(page *corev1.PodList) error {
		for i := range page.Items {
			pod := &page.Items[i]
			if slices.ContainsFunc(jobs, func(job *Job) bool { return job.Owns(pod) }) {
				found = append(found, pod)
			}
		}
		return nil
	})
	slices.SortStableFunc(found, func(a, b *corev1.Pod) int {
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	})
	return found, c.Plainly(err, "list", snapshot.PodKind, options.Namespace)
}

// mostSelected is how many jobs a selector names. For more, it would be longer than some proxies allow.
const mostSelected = 100

// podSelector leaves out the namespace's other pods, if the jobs are batch Jobs whose pods have their name in a label.
func podSelector(jobs []*Job) labels.Selector {
	var names []string
	for _, job := range jobs {
		labelled := func(wl *kueue.Workload) bool {
			return len(wl.Spec.PodSets) > 0 && wl.Spec.PodSets[0].Template.Labels[batchv1.JobNameLabel] == job.Name
		}
		if job.GroupKind != batch.GroupKind || !slices.ContainsFunc(job.Workloads, labelled) {
			return labels.Everything()
		}
		names = append(names, job.Name)
	}
	among, err := labels.NewRequirement(batchv1.JobNameLabel, selection.In, names)
	if err != nil || len(names) > mostSelected {
		return labels.Everything()
	}
	return labels.NewSelector().Add(*among)
}

// Owns reports whether a pod of the job's namespace is one of the job's. Each pod that is started names its Workload,
// so this holds for any kind, and needs no right to read the objects in between.
func (j *Job) Owns(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	switch {
	case j.GroupKind == PodGroupKind:
		return pods.GroupName(pod) == j.Name
	case pod.UID == j.UID || owner != nil && owner.UID == j.UID:
		return true
	case j.GroupKind == pods.Deployment.Kind.GroupKind():
		replicaSet := j.Name + "-" + pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
		return owner != nil && owner.Kind == "ReplicaSet" && owner.Name == replicaSet
	case j.GroupKind == pods.LeaderWorkerSet.Kind.GroupKind():
		return pod.Labels[leaderWorkerSetLabel] == j.Name
	case j.GroupKind == batch.GroupKind || j.GroupKind == snapshot.PodKind:
		return false
	}
	return slices.Contains(j.chains(), workload.StartedUnder(pod))
}

// chains returns the names that the job's pods may have been started under.
func (j *Job) chains() (names []string) {
	for _, wl := range j.Workloads {
		names = append(names, workload.Chain(wl).Name)
	}
	if len(names) > 0 {
		return names
	}
	// The pods of a job that has ended can outlast its Workload.
	for _, short := range []bool{false, true} {
		names = append(names, workload.Name(j.GroupKind, j.Name, j.UID, "", short))
	}
	return names
}
