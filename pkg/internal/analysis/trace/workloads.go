package trace

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
)

// FromWorkloads writes the CSV form of the Workloads that have run, oldest first.
// The notes say which were left out, and which durations fall short.
func FromWorkloads(w io.Writer, workloads []*kueue.Workload, now time.Time) (notes []string, err error) {
	type row struct {
		cells    []string
		requests requests
		user     string
	}
	var rows []row
	asked, remarks := requests{}, map[string]int{}
	for _, wl := range slices.SortedStableFunc(slices.Values(workloads), bySubmission) {
		duration, ran, remark := runOf(wl, now)
		if remark != "" {
			remarks[remark]++
		}
		if !ran {
			continue
		}
		pods, each := sizeOf(wl)
		maps.Copy(asked, each)
		rows = append(rows, row{requests: each, user: workload.User(wl), cells: []string{
			Guard(jobName(wl)), Guard(wl.Namespace + "/" + string(wl.Spec.QueueName)),
			strconv.Itoa(int(ptr.Deref(wl.Spec.Priority, 0))), strconv.Itoa(int(pods)),
			wl.CreationTimestamp.UTC().Format(time.RFC3339), Seconds(duration), ownLimit(wl),
		}})
	}

	for _, remark := range slices.Sorted(maps.Keys(remarks)) {
		notes = append(notes, fmt.Sprintf("%s: %d", remark, remarks[remark]))
	}

	out := csv.NewWriter(w)
	header := []string{Name, Queue, Priority, Pods, Submit, Duration, TimeLimit}
	resources := slices.Sorted(maps.Keys(asked))
	for _, name := range resources {
		header = append(header, Guard(string(name)))
	}
	// The user comes last, for the programs that find the other columns by their places.
	hasUsers := slices.ContainsFunc(workloads, func(wl *kueue.Workload) bool {
		return wl.Annotations[workload.UserAnnotation] != ""
	})
	if hasUsers {
		header = append(header, User)
	}

	_ = out.Write(header) // Error reports it
	for _, r := range rows {
		for _, name := range resources {
			r.cells = append(r.cells, amountCell(name, r.requests[name].Quantity(name)))
		}
		if hasUsers {
			r.cells = append(r.cells, Guard(r.user))
		}
		_ = out.Write(r.cells)
	}
	out.Flush()
	return notes, out.Error()
}

func bySubmission(a, b *kueue.Workload) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time),
		cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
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
		return workload.TimeLimit(wl).Whole, true,
			"jobs that were stopped at their time limit, which stands as their duration"
	case admitted == nil:
		return 0, false, "jobs left out because they have not run, or wait to run again"
	case finished == nil:
		return max(0, now.Sub(admitted.LastTransitionTime.Time).Truncate(time.Second)), true,
			"jobs that still run, whose duration is their time so far"
	}
	return max(0, finished.LastTransitionTime.Sub(admitted.LastTransitionTime.Time)), true, ""
}

// ownLimit leaves out a queue's default, which belongs to the set-up that is tried.
func ownLimit(wl *kueue.Workload) string {
	if limit := workload.TimeLimit(wl); limit.Deadline || wl.Spec.MaximumExecutionTimeSeconds != nil {
		return Seconds(limit.Whole)
	}
	return ""
}

type requests map[corev1.ResourceName]quota.Amount

// sizeOf returns a Workload's pods and what each asks for, before a set-up's LimitRanges and transformations.
// A row has one kind of pod, so unlike pods become one that asks for all.
func sizeOf(wl *kueue.Workload) (pods int32, each requests) {
	total, alike := requests{}, true
	for _, podSet := range workload.Charged(wl) {
		if assigned := workload.Assignment(wl, podSet.Name); assigned != nil {
			podSet.Count = ptr.Deref(assigned.Count, podSet.Count)
		}
		if podSet.Count == 0 {
			continue
		}
		charged, _ := new(translate.Environment).Requests(&podSet.Spec) // the pods did run
		one := requests{}
		for _, r := range charged {
			one[r.Resource] = r.Amount
			total[r.Resource] = total[r.Resource].Add(r.Amount.Times(podSet.Count))
		}
		alike = alike && (pods == 0 || maps.Equal(one, each))
		pods += podSet.Count
		each = one
	}

	if !alike || pods <= 0 {
		return 1, total
	}
	return pods, each
}
