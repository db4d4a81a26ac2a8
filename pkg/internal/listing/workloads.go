package listing

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/display"
	"allot.dev/allot/pkg/internal/jobs"
	"allot.dev/allot/pkg/internal/rehearsal"
	"allot.dev/allot/pkg/internal/snapshot"
	"allot.dev/allot/pkg/internal/store"
	"allot.dev/allot/pkg/internal/workload"
)

// Workloads lists those.
func (l *Lister) Workloads(ctx context.Context) (*Table, error) {
	wanted := sets.New[string]()
	for _, status := range l.Statuses {
		if !slices.Contains([]string{"all", "pending", "quotareserved", "admitted", "finished"}, strings.ToLower(status)) {
			return nil, fmt.Errorf("--status %s: write all, pending, quotareserved, admitted or finished", status)
		}
		wanted.Insert(strings.ToUpper(status))
	}
	s, err := l.Cluster.ReadLines(ctx, l.Namespace)
	if err != nil {
		return nil, err
	}
	ahead, err := positions(s)
	if err != nil {
		return nil, err
	}
	headers := []string{"JOB TYPE", "JOB NAME", "LOCALQUEUE", "CLUSTERQUEUE", "STATUS", "POSITION IN QUEUE", "EXEC TIME"}
	return tabulate(ctx, l, snapshot.KindOf[*kueue.Workload](), headers, func(wl *kueue.Workload) []string {
		queue := rehearsal.ClusterQueue(s, wl)
		if !matches(l.ClusterQueue, queue) || !matches(l.LocalQueue, string(wl.Spec.QueueName)) ||
			len(wanted) > 0 && !wanted.HasAny("ALL", status(wl)) || l.JobName != "" && !slices.ContainsFunc(wl.OwnerReferences, l.isJob) {
			return nil
		}
		kinds, names := sets.New[string](), []string{}
		for _, owner := range wl.OwnerReferences {
			kinds.Insert(strings.ToLower(jobs.KindOf(&owner).String()))
			names = append(names, owner.Name)
		}
		return []string{strings.Join(sets.List(kinds), ","), strings.Join(names, ","), string(wl.Spec.QueueName), queue, status(wl), ahead[wl.UID], runTime(s, wl)}
	})
}

func (l *Lister) isJob(ref metav1.OwnerReference) bool {
	return ref.Name == l.JobName && jobs.KindOf(&ref) == l.JobKind
}

func status(wl *kueue.Workload) string {
	switch {
	case workload.Finished(wl):
		return "FINISHED"
	case workload.Admitted(wl):
		return "ADMITTED"
	case workload.Reserved(wl):
		return "QUOTARESERVED"
	}
	return "PENDING"
}

func runTime(s *snapshot.Snapshot, wl *kueue.Workload) string {
	admitted, end := workload.True(wl, kueue.WorkloadAdmitted), s.Now
	if admitted == nil {
		return ""
	}
	if finished := workload.True(wl, kueue.WorkloadFinished); finished != nil {
		end = finished.LastTransitionTime.Time
	}
	return display.Age(admitted.LastTransitionTime.Time, end)
}

// positions counts for each waiting Workload those ahead of it in its LocalQueue, for which its namespace is all that must be read.
func positions(s *snapshot.Snapshot) (map[types.UID]string, error) {
	r, err := rehearsal.Load(s)
	if err != nil {
		return nil, err
	}
	queues := sets.New[string]()
	for _, lq := range snapshot.All[*kueue.LocalQueue](s) {
		queues.Insert(string(lq.Spec.ClusterQueue))
	}
	localOf := map[types.UID]store.Key{}
	for wl := range r.Workloads.All() {
		localOf[wl.UID] = store.Key{Namespace: wl.Namespace, Name: string(wl.Spec.QueueName)}
	}
	ahead, counts := map[types.UID]string{}, map[store.Key]int{}
	for queue := range queues {
		for _, id := range r.Engine.Order(queue) {
			uid := types.UID(id)
			ahead[uid] = fmt.Sprint(counts[localOf[uid]])
			counts[localOf[uid]]++
		}
	}
	return ahead, nil
}
