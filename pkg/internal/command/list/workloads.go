package list

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/rehearsal"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/workload"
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

	s, uncertain, err := l.readForPositions(ctx)
	if err != nil {
		return nil, err
	}
	ahead, err := positions(s, uncertain)
	if err != nil {
		return nil, err
	}
	headers := []string{
		"JOB TYPE", "JOB NAME", "LOCALQUEUE", "CLUSTERQUEUE", "STATUS", "POSITION IN QUEUE", "EXEC TIME",
	}
	table, err := tabulate(ctx, l, snapshot.KindOf[*kueue.Workload](), headers, func(wl *kueue.Workload) []string {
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
	table.user = workload.User
	return table, err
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
