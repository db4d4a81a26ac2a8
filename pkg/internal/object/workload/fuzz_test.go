package workload_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
)

func claiming(message string) *kueue.Workload {
	return after(0, &kueue.Workload{}, func(d workload.Draft) { d.Set(workload.ClaimCondition, true, "Preempting", message) })
}

// A claim that can be read is stored again with the same meaning.
func FuzzClaim(f *testing.F) {
	for _, list := range []string{"spot/cpu=1500m", "a/nvidia.com/gpu=8, a/memory=1Ti", "a/cpu=-1", "a/cpu=1e40", "a/cpu=1e-999999999", "cpu=1", ""} {
		f.Add("Kept in ClusterQueue main: " + list)
	}
	f.Fuzz(func(t *testing.T, message string) {
		claim := workload.Claim(claiming(message))
		if claim == nil {
			return
		}
		stored := after(9, &kueue.Workload{}, func(d workload.Draft) { d.SetClaim(claim) })
		NewWithT(t).Expect(workload.Claim(stored)).To(Equal(claim))
		NewWithT(t).Expect(workload.HasClaim(stored, claim)).To(BeTrue())
	})
}

func corrected(text string) *kueue.Workload {
	return &kueue.Workload{
		ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{workload.CorrectionsAnnotation: text}},
		Spec:       kueue.WorkloadSpec{PodSets: []kueue.PodSet{{Name: "head", Count: 1}, {Name: "workers", Count: 2}}},
	}
}

// Whatever the annotation says, each pod set has a size, which is stored again with the same meaning.
func FuzzCorrections(f *testing.F) {
	for _, amount := range []string{`"500m"`, `"1e-999999999"`, `1e-999999999`, `"1e-999999999", "cpu": 1`, `"many"`} {
		f.Add(`[{"name": "head", "count": 3, "spec": {"containers": [{"resources": {"requests": {"cpu": ` + amount + `}}}]}}, {"name": "workers", "count": -1}]`)
	}
	f.Add(`[{"name": "head", "spec": {"OVERHEAD": {"cpu": "1e-999999999"}}}]`)
	f.Fuzz(func(t *testing.T, text string) {
		sizes := workload.Charged(corrected(text))
		counted := HaveField("Count", BeNumerically(">=", 0))
		NewWithT(t).Expect(sizes).To(HaveExactElements(And(counted, HaveField("Name", BeEquivalentTo("head"))), And(counted, HaveField("Name", BeEquivalentTo("workers")))))
		stored := workload.Encode(sizes)
		NewWithT(t).Expect(workload.Encode(workload.Charged(corrected(stored)))).To(Equal(stored))
	})
}

func TestANameThatLooksLikeAVastQuantityLeavesACorrectionInForce(t *testing.T) {
	text := workload.Encode([]workload.Correction{{Name: "head", Count: 7, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "1e-999999999"}}}}})
	NewWithT(t).Expect(workload.Charged(corrected(text))[0].Count).To(BeEquivalentTo(7))
}

func FuzzTimeLimit(f *testing.F) {
	for _, text := range []string{"", "3600", "-1", "99999999999999999999", "1h"} {
		f.Add(text, "60")
	}
	f.Fuzz(func(t *testing.T, deadline, byDefault string) {
		limitOf := func(deadline, byDefault string) workload.Limit {
			return workload.TimeLimit(&kueue.Workload{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{
				workload.DeadlineAnnotation: deadline, workload.DefaultLimitAnnotation: byDefault,
			}}})
		}
		limit := limitOf(deadline, byDefault)
		NewWithT(t).Expect(limit.Whole).To(And(BeNumerically(">=", 0), Equal(limit.Left)))
		NewWithT(t).Expect(limitOf("", workload.Seconds(int64(limit.Whole/time.Second))).Whole).To(Equal(limit.Whole))
	})
}

func FuzzReason(f *testing.F) {
	f.Add("Waiting (InsufficientQuota): it needs 2 cpu (as of 2030-01-02T03:04:05Z)")
	f.Add("Blocked (): \n")
	f.Fuzz(func(t *testing.T, text string) {
		if reason := workload.Parse(text); reason != nil {
			NewWithT(t).Expect(workload.Spell(reason)).To(Equal(text))
		}
	})
}
