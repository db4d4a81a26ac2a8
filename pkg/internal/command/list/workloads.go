package list

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/rehearsal"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

var statuses = []string{"all", "pending", "quotareserved", "admitted", "finished", "timedout", "deactivated"}

// Workloads lists Workloads with their jobs, and the places of those that wait.
func (l *Lister) Workloads(ctx context.Context) (*Table, error) {
	wanted := sets.New[string]()
	for _, status := range l.Statuses {
		if !slices.Contains(statuses, strings.ToLower(status)) {
			return nil, fmt.Errorf("--status %s: write %s", status, strings.Join(statuses, ", "))
		}
		wanted.Insert(strings.ToUpper(status))
	}

	s, err := l.Cluster.ReadQueued(ctx, l.Namespace)
	if err != nil {
		return nil, err
	}
	uncertain := withUncertainOrder(s)
	if len(uncertain) > 0 {
		whole, err := l.Cluster.Read(ctx, nil)
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
		if err == nil && whole.Missing == "" {
			s = whole
			uncertain = nil
		}
	}

	ahead, err := positions(s, uncertain)
	if err != nil {
		return nil, err
	}
	headers := []string{
		"JOB TYPE", "JOB NAME", "LOCALQUEUE", "CLUSTERQUEUE", "STATUS", "POSITION IN QUEUE", "EXEC TIME",
	}
	return tabulate(ctx, l, snapshot.KindOf[*kueue.Workload](), headers, func(wl *kueue.Workload) []string {
		queue := rehearsal.ClusterQueue(s, wl)
		if !matches(l.ClusterQueue, queue) || !matches(l.LocalQueue, string(wl.Spec.QueueName)) ||
			len(wanted) > 0 && !wanted.HasAny("ALL", status(wl)) ||
			l.JobName != "" && !slices.ContainsFunc(wl.OwnerReferences, l.isJob) {
			return nil
		}
		kinds, names := sets.New[string](), []string{}
		for _, owner := range wl.OwnerReferences {
			kinds.Insert(strings.ToLower(jobs.KindOf(&owner).String()))
			names = append(names, owner.Name)
		}
		return []string{
			strings.Join(sets.List(kinds), ","), strings.Join(names, ","), string(wl.Spec.QueueName), queue,
			status(wl), ahead[wl.UID], runTime(s, wl),
		}
	})
}

func (l *Lister) isJob(ref metav1.OwnerReference) bool {
	return ref.Name == l.JobName && jobs.KindOf(&ref) == l.JobKind
}

func status(wl *kueue.Workload) string {
	switch {
	case workload.Finished(wl):
		return "FINISHED"
	case rehearsal.TimedOut(wl):
		return "TIMEDOUT"
	case workload.Admitted(wl):
		return "ADMITTED"
	case workload.Reserved(wl):
		return "QUOTARESERVED"
	case !workload.Active(wl):
		return "DEACTIVATED"
	}
	return "PENDING"
}

func runTime(s *snapshot.Snapshot, wl *kueue.Workload) string {
	admitted := workload.True(wl, kueue.WorkloadAdmitted)
	end := s.Now
	if admitted == nil {
		return ""
	}
	if finished := workload.True(wl, kueue.WorkloadFinished); finished != nil {
		end = finished.LastTransitionTime.Time
	}
	return spelling.Age(admitted.LastTransitionTime.Time, end)
}

// withUncertainOrder returns the LocalQueues whose order depends on the manager's configuration: on where it puts
// a job that did not get ready, or on whether it can count a job's devices.
func withUncertainOrder(s *snapshot.Snapshot) sets.Set[store.Key] {
	queues := sets.New[store.Key]()
	claims := func(podSet kueue.PodSet) bool { return len(podSet.Template.Spec.ResourceClaims) > 0 }
	for _, wl := range snapshot.All[*kueue.Workload](s) {
		requeued := !workload.QueuedAt(wl, true).Equal(workload.QueuedAt(wl, false))
		if workload.Queued(wl) && (requeued || slices.ContainsFunc(wl.Spec.PodSets, claims)) {
			queues.Insert(store.Key{Namespace: wl.Namespace, Name: string(wl.Spec.QueueName)})
		}
	}
	return queues
}

// positions counts for each waiting Workload those ahead of it in its LocalQueue, or has "?" if that is uncertain.
func positions(s *snapshot.Snapshot, uncertain sets.Set[store.Key]) (map[types.UID]string, error) {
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
			if uncertain.Has(localOf[uid]) {
				ahead[uid] = "?"
			}
		}
	}
	return ahead, nil
}
