package trace

import (
	"io"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
)

const stoppedAtLimit = "jobs that were stopped at their time limit, which stands as their duration"

// FromWorkloads writes the CSV form of the Workloads that have run, oldest first.
// The notes say which were left out, and which durations fall short.
func FromWorkloads(w io.Writer, workloads []*kueue.Workload, now time.Time) (notes []string, err error) {
	var rows []pastJob
	remarks := map[string]int{}
	for _, wl := range workloads {
		duration, ran, remark := runOf(wl, now)
		if remark != "" {
			remarks[remark]++
		}
		if !ran {
			continue
		}
		rows = append(rows, pastJob{
			name: jobName(wl), namespace: wl.Namespace, queue: string(wl.Spec.QueueName), user: workload.User(wl),
			priority: ptr.Deref(wl.Spec.Priority, 0), size: translate.SizeOf(wl),
			submitted: wl.CreationTimestamp.Time, duration: duration, limit: ownLimit(wl), workload: wl.Name,
		})
	}
	hasUsers := slices.ContainsFunc(workloads, func(wl *kueue.Workload) bool {
		return wl.Annotations[workload.UserAnnotation] != ""
	})
	return spellRemarks(remarks), writeJobs(w, rows, hasUsers)
}

func jobName(wl *kueue.Workload) string {
	if owner := metav1.GetControllerOfNoCopy(wl); owner != nil {
		return owner.Name
	}
	return wl.Name
}

// runOf returns the length of a Workload's last run.
func runOf(wl *kueue.Workload, now time.Time) (duration time.Duration, ran bool, remark string) {
	admitted, finished := workload.True(wl, kueue.WorkloadAdmitted), workload.True(wl, kueue.WorkloadFinished)
	switch stopped := workload.DeactivatedByManager(wl); {
	case stopped != nil && strings.HasSuffix(stopped.Reason, kueue.WorkloadMaximumExecutionTimeExceeded):
		return workload.TimeLimit(wl).Whole, true, stoppedAtLimit
	case admitted == nil:
		return 0, false, "jobs left out because they have not run, or wait to run again"
	case finished == nil:
		return max(0, now.Sub(admitted.LastTransitionTime.Time).Truncate(time.Second)), true,
			"jobs that still run, whose duration is their time so far"
	}
	return max(0, finished.LastTransitionTime.Sub(admitted.LastTransitionTime.Time)), true, ""
}

// ownLimit leaves out a queue's default, which belongs to the set-up that is tried.
func ownLimit(wl *kueue.Workload) time.Duration {
	if limit := workload.TimeLimit(wl); limit.Stated {
		return limit.Whole
	}
	return 0
}
