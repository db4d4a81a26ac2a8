package trace

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"allot.dev/allot/pkg/internal/history"
)

func TestAJobOfTheHistoryLastsSinceItLastStartedOver(t *testing.T) {
	run := func(from, to int64, reason string) history.Run {
		return history.Run{Started: new(metav1.Unix(from, 0)), Ended: metav1.Unix(to, 0), Reason: reason}
	}
	cpus := func(n string) corev1.ResourceList { return corev1.ResourceList{"cpu": resource.MustParse(n)} }
	job := func(name string, outcome history.Outcome, runs ...history.Run) history.Job {
		j := history.Job{
			Name: name, Namespace: "lab", LocalQueue: "main", User: "=ada", Outcome: outcome, Runs: runs,
			Submitted: metav1.Unix(0, 0), Pods: 2, Requests: cpus("4"), PodRequests: cpus("2"),
		}
		for _, r := range runs {
			j.Started = r.Started
			j.RunSeconds += r.Seconds()
		}
		return j
	}
	unlike := job("unlike", history.Failed, run(0, 5, ""))
	unlike.PodRequests, unlike.TimeLimitSeconds = nil, 60

	var out strings.Builder
	notes, err := FromHistory(&out, []history.Job{
		unlike,
		job("grown", history.Succeeded, run(0, 10, "Preempted"), run(20, 30, ""), run(30, 70, "")),
		job("dropped", history.Cancelled, run(0, 10, "Preempted"), run(20, 27, "Preempted")),
		job("slow", history.TimedOut, run(0, 10, "Preempted"), run(20, 70, "DeactivatedDueToMaximumExecutionTimeExceeded")),
		job("never", history.Cancelled), job("edited", history.Replaced, run(0, 1, "")),
	})
	g := NewWithT(t)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(out.String()).To(Equal(`name,queue,priority,pods,submit,duration,time_limit,cpu,user
dropped,lab/main,0,2,1970-01-01T00:00:00Z,7,,2,'=ada
grown,lab/main,0,2,1970-01-01T00:00:00Z,50,,2,'=ada
slow,lab/main,0,2,1970-01-01T00:00:00Z,60,,2,'=ada
unlike,lab/main,0,1,1970-01-01T00:00:00Z,5,60,4,'=ada
`))
	g.Expect(notes).To(ConsistOf(HaveSuffix("another Workload: 1"), HaveSuffix("never ran: 1"), HaveSuffix("until then: 1"), HaveSuffix("their duration: 1")))
}
