package logs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/controller/multicluster/workers"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/server/actions"
)

// worker is the way to the pods of the jobs that were sent to one cluster. It has the caller's own credentials:
// the manager's may not read logs, and are not the caller's to use.
type worker struct {
	pods corev1client.PodInterface
	// suffix is what its copies have added to their names.
	suffix string
}

// noContext is the error of a worker for which the caller has no context.
type noContext struct{ error }

// wasSent reports whether a job's pods are on workers. Any that it has here only mirror those.
func wasSent(job *actions.Job) bool {
	return slices.ContainsFunc(job.Workloads, func(wl *kueue.Workload) bool { return wl.Status.ClusterName != nil })
}

// sourcesOnWorkers is sources for the jobs that were sent to workers.
func (r *reader) sourcesOnWorkers(ctx context.Context) (found []*source, err error) {
	// A copy has the name of its Workload, and each pod that is started names that.
	jobs := map[string]map[string]*actions.Job{}
	for _, job := range r.jobs {
		for _, wl := range job.Workloads {
			if wl.Status.ClusterName == nil || job.End != nil {
				continue
			}
			cluster := *wl.Status.ClusterName
			if err := r.reach(ctx, cluster, job, wl); err != nil {
				return nil, err
			}
			if jobs[cluster] == nil {
				jobs[cluster] = map[string]*actions.Job{}
			}
			jobs[cluster][workload.Chain(wl).Name+r.workers[cluster].suffix] = job
		}
	}

	for _, cluster := range slices.Sorted(maps.Keys(jobs)) {
		list, err := r.workers[cluster].pods.List(ctx, metav1.ListOptions{})
		if apierrors.IsForbidden(err) {
			return nil, snapshot.Denial{"list pods in namespace " + r.jobs[0].Namespace + " of cluster " + cluster}
		}
		if err != nil {
			return nil, fmt.Errorf("listing the pods in cluster %s: %w", cluster, err)
		}
		found = append(found, r.sourcesAmong(list.Items, jobs[cluster], r.workers[cluster])...)
	}
	return found, nil
}

func (r *reader) sourcesAmong(pods []corev1.Pod, byWorkload map[string]*actions.Job, w worker) (found []*source) {
	for i := range pods {
		job := byWorkload[workload.StartedUnder(&pods[i])]
		if job == nil || !r.wantsPod(pods[i].Name) {
			continue
		}
		for _, s := range r.sourcesOf(job, &pods[i]) {
			s.pods = w.pods
			found = append(found, s)
		}
	}
	return found
}

// reach finds the way to a cluster that runs a job, unless it is known.
func (r *reader) reach(ctx context.Context, cluster string, job *actions.Job, wl *kueue.Workload) error {
	if _, known := r.workers[cluster]; known {
		return nil
	}
	// Where the manager is its own worker, the copy is beside the original.
	beside := &kueue.Workload{}
	key := client.ObjectKey{Namespace: wl.Namespace, Name: wl.Name + workers.OwnSuffix}
	if r.client.Cluster.Get(ctx, key, beside) == nil && workload.IsCopy(beside) && workload.Admitted(beside) {
		r.workers[cluster] = worker{pods: r.pods, suffix: workers.OwnSuffix}
		return nil
	}

	config, err := r.connection.Other("", r.contextFor(cluster))
	if err != nil {
		return noContext{fmt.Errorf("%s runs in the worker cluster %s, and %w; "+
			"name your context for that cluster with --worker-context", job.Short(), cluster, err)}
	}
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return fmt.Errorf("connecting to cluster %s: %w", cluster, err)
	}
	r.workers[cluster] = worker{pods: core.Pods(wl.Namespace)}
	return nil
}

// contextFor reads --worker-context, whose values are CLUSTER=CONTEXT, or a CONTEXT for any cluster.
func (r *reader) contextFor(cluster string) string {
	var general string
	for _, value := range r.contexts {
		if context, named := strings.CutPrefix(value, cluster+"="); named {
			return context
		}
		if !strings.Contains(value, "=") {
			general = value
		}
	}
	return cmp.Or(general, cluster)
}
