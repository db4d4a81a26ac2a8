package topology_test

import (
	"errors"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/topology"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// placedJob returns an admitted Workload that is placed in one rack, and its one gated pod.
func placedJob() (*kueue.Workload, *corev1.Pod) {
	assignment := kueue.PodSetAssignment{Name: "main", Count: new(int32(1))}
	translate.StorePlacement(&assignment, &model.Placement{
		Levels: []string{"rack"}, Domains: []model.Domain{{Values: []string{"r1"}, Count: 1}},
	})
	wl := &kueue.Workload{ObjectMeta: metav1.ObjectMeta{Name: "job", UID: "job", ResourceVersion: "1"}}
	wl.Spec.PodSets = []kueue.PodSet{{Name: "main", Count: 1}}
	wl.Status.Admission = &kueue.Admission{PodSetAssignments: []kueue.PodSetAssignment{assignment}}
	wl.Status.Conditions = []metav1.Condition{
		{Type: kueue.WorkloadQuotaReserved, Status: metav1.ConditionTrue},
		{Type: kueue.WorkloadAdmitted, Status: metav1.ConditionTrue},
	}

	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Name: "pod", UID: "pod", ResourceVersion: "1",
		Labels:      map[string]string{kueue.PodSetLabel: "main"},
		Annotations: map[string]string{kueue.WorkloadAnnotation: "job"},
	}}
	workload.TopologyGate.Put(&pod.Spec)
	return wl, pod
}

func TestAPodIsNotSentToItsDomainAgainAfterAnEviction(t *testing.T) {
	g := NewWithT(t)
	l := loop.New(logr.Discard(), model.Options{})
	cluster := store.NewCluster(l.Tracker)
	topology.Setup(l, cluster, jobs.NewRegistry(l, cluster, config.Jobs{}, &jobs.Directory{}))
	l.Lead()
	wl, pod := placedJob()
	cluster.Workloads.Observe(wl, false)
	cluster.Pods.Observe(pod, false)

	now := time.Unix(1e9, 0)
	sent, _ := l.Advance(now)
	g.Expect(sent).To(HaveExactElements(HaveField("New.Spec", And(
		HaveField("SchedulingGates", BeEmpty()), HaveField("NodeSelector", HaveKeyWithValue("rack", "r1"))))))
	l.Answered(now, sent[0], nil, errors.New("connection reset"))

	evicted := workload.Edit(wl, now)
	evicted.Evict(kueue.WorkloadEvictedByPreemption, "", "preempted")
	evicted.ResourceVersion = "2"
	cluster.Workloads.Observe(evicted.Workload, false)

	sent, _ = l.Advance(now.Add(time.Second))
	g.Expect(sent).To(HaveExactElements(HaveField("New.Spec.SchedulingGates", HaveLen(1))))
}
