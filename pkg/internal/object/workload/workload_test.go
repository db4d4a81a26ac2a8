package workload_test

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/workload"
)

var start = time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)

func after(seconds int, wl *kueue.Workload, change func(workload.Draft)) *kueue.Workload {
	draft := workload.Edit(wl, start.Add(time.Duration(seconds)*time.Second))
	change(draft)
	return draft.Workload
}

func admit(d workload.Draft) {
	d.Reserve(&kueue.Admission{ClusterQueue: "team"})
	d.Admit()
}

func TestName(t *testing.T) {
	g := NewWithT(t)
	job := schema.GroupKind{Group: "batch", Kind: "Job"}
	const uid = "11111111-2222-3333-4444-555555555555"
	g.Expect(workload.Name(job, "train", uid, "", false)).To(Equal("job-train-a24cf"))
	g.Expect(workload.Name(job, "train", uid, "2", false)).To(Equal("job-train-f0a9b"))

	long := strings.Repeat("a", 252)
	g.Expect(workload.Name(job, long, uid, "", true)).To(HaveLen(63))
	g.Expect(workload.Name(job, long+"x", uid, "", false)).To(And(HaveLen(253), Not(Equal(workload.Name(job, long+"y", uid, "", false)))))
	g.Expect(validation.IsDNS1123Subdomain(workload.Name(job, long[:242]+".b", uid, "", false))).To(BeEmpty())
}

// Clusters hold these texts, so later releases must go on reading them.
func TestTheClaimsStoredFormat(t *testing.T) {
	g := NewWithT(t)
	stored := metav1.Condition{
		Type: "allot.dev/QuotaClaimed", Status: metav1.ConditionTrue, Reason: "Preempting", LastTransitionTime: metav1.NewTime(start),
		Message: "Kept in ClusterQueue team.a: spot/cpu=1500m, spot/memory=2Gi, v100.eu/nvidia.com/gpu=8",
	}
	claim := &model.Claim{ClusterQueue: "team.a", Since: model.Time(start.UnixNano()), Charges: []model.Charge{
		{Flavor: "spot", Resource: "cpu", Amount: quota.Units(1500)},
		{Flavor: "spot", Resource: "memory", Amount: quota.Units(2 << 30)},
		{Flavor: "v100.eu", Resource: "nvidia.com/gpu", Amount: quota.Units(8)},
	}}
	holding := func(c metav1.Condition) *kueue.Workload {
		return &kueue.Workload{Status: kueue.WorkloadStatus{Conditions: []metav1.Condition{c}}}
	}
	g.Expect(workload.Claim(holding(stored))).To(Equal(claim))
	g.Expect(after(9, &kueue.Workload{}, func(d workload.Draft) { d.SetClaim(claim) })).To(BeComparableTo(holding(stored)))
	g.Expect(workload.Claim(after(9, holding(stored), admit))).To(BeNil())

	for _, stored.Message = range []string{"", "Kept in ClusterQueue a", "Kept in ClusterQueue a: cpu=1", "Kept in ClusterQueue a: f/cpu=many", "a: f/cpu=1"} {
		g.Expect(workload.Claim(holding(stored))).To(BeNil(), stored.Message)
	}
}

func TestTheCorrectionsStoredFormat(t *testing.T) {
	g := NewWithT(t)
	wl := &kueue.Workload{Spec: kueue.WorkloadSpec{PodSets: []kueue.PodSet{{Name: "main", Count: 1}}}}
	charged := func(text string) []workload.Correction {
		wl.Annotations = map[string]string{"allot.dev/charged-pod-sets": text}
		return workload.Charged(wl)
	}
	g.Expect(charged(`[{"name":"main","count":4,"spec":{"containers":[{"name":"c","resources":{"requests":{"cpu":"2"}}}]}}]`)).To(BeComparableTo(
		[]workload.Correction{{Name: "main", Count: 4, Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name: "c", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("2")}},
		}}}}}))
	for _, unusable := range []string{"", "{", `[{"name":"other","count":4}]`, `[{"name":"main","count":-1}]`} {
		g.Expect(charged(unusable)).To(ConsistOf(HaveField("Count", int32(1))), unusable)
	}
}

func TestAReasonIsReadBackAndFitsTheSchema(t *testing.T) {
	g := NewWithT(t)
	explained := func(reason *model.Reason, dated bool) *kueue.Workload {
		return after(0, &kueue.Workload{}, func(d workload.Draft) { d.SetReason(reason, dated) })
	}
	missing := workload.Blocked(model.LocalQueueNotFound, "no queue (yet): make it")
	g.Expect(workload.Reason(explained(missing, false))).To(Equal(missing))
	g.Expect(workload.Summary(explained(workload.Waiting(model.InsufficientQuota, "2 cpu short"), true))).
		To(Equal("Waiting (InsufficientQuota): 2 cpu short (as of 2030-01-02T03:04:05Z)"))

	message := explained(workload.Blocked(workload.WriteRefused, strings.Repeat("€", 20000)), false).Status.Conditions[0].Message
	g.Expect(len(message)).To(BeNumerically("~", 32767, 1))
	g.Expect(utf8.ValidString(message)).To(BeTrue())
}

func TestWhatFollowsAnEviction(t *testing.T) {
	for reason, want := range map[string]struct{ atOnce, keepsPlace bool }{
		"Preempted": {true, true}, "NodeFailures": {true, true}, "PodsReadyTimeout": {false, false}, "AdmissionCheck": {false, false},
		"ClusterQueueStopped": {false, true}, "LocalQueueStopped": {false, true}, "Deactivated": {false, true},
	} {
		t.Run(reason, func(t *testing.T) {
			g := NewWithT(t)
			admitted := after(10, &kueue.Workload{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(start)}}, admit)
			evicted := after(30, admitted, func(d workload.Draft) { d.Evict(reason, "", "") })
			g.Expect(workload.MayRun(admitted)).To(BeTrue(), "a draft must leave its original alone")
			g.Expect([]bool{workload.MayRun(evicted), workload.Admitted(evicted), workload.Queued(evicted)}).To(Equal([]bool{false, true, false}))

			released := after(35, evicted, workload.Draft.Release)
			g.Expect(workload.HoldsQuota(released)).To(BeFalse())
			g.Expect(released.Status.AccumulatedPastExecutionTimeSeconds).To(HaveValue(BeEquivalentTo(25)))
			g.Expect(workload.True(released, kueue.WorkloadRequeued) != nil).To(Equal(want.atOnce))
			g.Expect(workload.QueuedAt(released, true).Equal(start)).To(Equal(want.keepsPlace))
			g.Expect(workload.QueuedAt(released, false).Equal(start)).To(Equal(reason != "AdmissionCheck"))
		})
	}
}

func TestTheLatestRetryOfAllChecksSetsTheDelay(t *testing.T) {
	retry := func(at, delay int32) kueue.AdmissionCheckState {
		return kueue.AdmissionCheckState{State: kueue.CheckStateRetry, LastTransitionTime: metav1.NewTime(start.Add(time.Duration(at) * time.Second)), RequeueAfterSeconds: &delay}
	}
	wl := &kueue.Workload{Status: kueue.WorkloadStatus{AdmissionChecks: []kueue.AdmissionCheckState{retry(0, 60), retry(20, 50), retry(30, 5)}}}
	wl = after(31, wl, func(d workload.Draft) { d.Evict(kueue.WorkloadEvictedByAdmissionCheck, "", "") })
	NewWithT(t).Expect(wl.Status.RequeueState.RequeueAt.Time).To(Equal(start.Add(70 * time.Second)))
}

func TestTheTimeLimitsStoredFormat(t *testing.T) {
	const deadline, byDefault = "allot.dev/deadline-seconds", "allot.dev/default-time-limit-seconds"
	g := NewWithT(t)
	limit := func(own *int32, annotations map[string]string) workload.Limit {
		return workload.TimeLimit(&kueue.Workload{
			ObjectMeta: metav1.ObjectMeta{Annotations: annotations}, Spec: kueue.WorkloadSpec{MaximumExecutionTimeSeconds: own},
			Status: kueue.WorkloadStatus{AccumulatedPastExecutionTimeSeconds: new(int32(60))},
		})
	}
	both := map[string]string{deadline: "600", byDefault: "3600"}
	g.Expect(limit(new(int32(7200)), both)).To(Equal(workload.Limit{Whole: 2 * time.Hour, Left: 119 * time.Minute, Stated: true}))
	g.Expect(limit(nil, both)).To(Equal(workload.Limit{Whole: 10 * time.Minute, Left: 10 * time.Minute, Stated: true, Deadline: true}))
	for _, unusable := range []string{"", "0", "-5", "1h"} {
		g.Expect(limit(nil, map[string]string{deadline: unusable, byDefault: "3600"})).To(Equal(workload.Limit{Whole: time.Hour, Left: 59 * time.Minute}), unusable)
		g.Expect(limit(nil, map[string]string{byDefault: unusable}).Whole).To(BeZero(), unusable)
	}
	g.Expect([]string{workload.Seconds(600), workload.Seconds(0), workload.Seconds(1 << 40)}).To(Equal([]string{"600", "", "2147483647"}))
}

func TestAJobSaysWhyItStopsBeforeItsEvictionIsStored(t *testing.T) {
	g := NewWithT(t)
	wl := after(0, &kueue.Workload{}, admit)
	overran := after(1, wl, func(d workload.Draft) {
		d.Set(kueue.WorkloadDeactivationTarget, true, kueue.WorkloadMaximumExecutionTimeExceeded, "time is up")
	})
	g.Expect(workload.Summary(overran)).To(Equal("Evicted (DeactivatedDueToMaximumExecutionTimeExceeded): time is up"))
	g.Expect(workload.Evicted(overran)).To(BeFalse())
	g.Expect(workload.Summary(wl)).To(BeEmpty())
	wl.Spec.Active = new(false)
	g.Expect(workload.Summary(wl)).To(Equal("Evicted (Deactivated): spec.active of the Workload was set to false"))
}
