package workload_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
)

func TestAPodIsPartlyDoneOnlyIfNothingElseIsWrongWithIt(t *testing.T) {
	const done, ready = "{state: {terminated: {exitCode: 0}}}", "{ready: true}"
	const failed, starting = "{state: {terminated: {exitCode: 1}}}", "{ready: false}"
	running := func(containers string) string {
		return "status: {phase: Running, containerStatuses: [" + containers + "]}"
	}
	for text, want := range map[string]bool{
		running(done + ", " + ready):                                 true,
		running(failed + ", " + ready):                               false,
		running(done + ", " + starting):                              false,
		running(ready):                                               false,
		running(done+", "+ready) + "\nspec: {restartPolicy: Always}": false,
		"status: {phase: Running, containerStatuses: [" + done + "], initContainerStatuses: [" + failed + "]}": false,
		"status: {phase: Pending, initContainerStatuses: [" + done + "]}":                                      false,
	} {
		g, pod := NewWithT(t), &corev1.Pod{}
		g.Expect(yaml.UnmarshalStrict([]byte(text), pod)).To(Succeed())
		g.Expect(workload.PartlyDone(pod)).To(Equal(want), text)
		g.Expect(workload.PartlyDone(&corev1.Pod{Status: workload.Vitals(pod)})).To(Equal(want), "the vitals of %s", text)
	}
}

// The first release gave these a default limit, and clusters still hold them.
func TestServingIgnoresAStoredDefaultLimit(t *testing.T) {
	for owner, want := range map[string]time.Duration{
		"apiVersion: apps/v1, kind: StatefulSet":                         0,
		"apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet": 0,
		"apiVersion: ray.io/v1, kind: RayService":                        0,
		"apiVersion: ray.io/v1, kind: RayCluster":                        time.Minute,
		"apiVersion: batch/v1, kind: Job":                                time.Minute,
	} {
		g, wl := NewWithT(t), &kueue.Workload{}
		text := `metadata: {annotations: {allot.dev/default-time-limit-seconds: "60"}, ownerReferences: [{` + owner + `}]}`
		g.Expect(yaml.UnmarshalStrict([]byte(text), wl)).To(Succeed())
		g.Expect(workload.TimeLimit(wl).Whole).To(Equal(want), owner)
		wl.Spec.MaximumExecutionTimeSeconds = new(int32(30))
		g.Expect(workload.TimeLimit(wl).Whole.Seconds()).To(BeEquivalentTo(30), owner)
	}
}
