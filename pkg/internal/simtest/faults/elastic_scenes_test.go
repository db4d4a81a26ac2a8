package faults

import (
	"testing"

	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// startElastic runs an elastic Job of one pod with one CPU, and then asks for two.
func (w *world) startElastic(name, queue string) {
	job := w.drawJob(name, w.labelsFor(queue, "high"))
	job.Spec.Parallelism, job.Spec.Template.Spec = new(int32(1)), template(1).Spec
	makeElastic(job)
	w.create(job)
	w.rest()
	edit(w, w.job(name), func(next *batchv1.Job) { next.Spec.Parallelism = new(int32(2)) })
}

func TestAGrownJobIsChargedWholeWhileAWriteToItsWorkloadIsOpen(t *testing.T) {
	scene(t, []int64{2}, func(g *WithT, w *world) {
		w.startElastic("grows", "a")
		w.stallPods() // or the pod that has started would be charged as it is seen
		first := all[*kueue.Workload](w.server)[0].Name
		admission := w.stallWrite(func(wl *kueue.Workload) bool { return wl.Name != first && holds(wl) })
		w.leader.carry(admission) // it lands, and the reply stays out
		w.submitJob("other", "a", "low", 1)
		w.pass(200)
		g.Expect(holds(get[*kueue.Workload](w.server, first))).To(BeFalse())
		g.Expect(suspended(w.job("other"))).To(BeTrue())
		w.rest()
	})
}

func TestAnOrphanThatNeverStartedHoldsNoQuota(t *testing.T) {
	scene(t, []int64{1}, func(g *WithT, w *world) {
		w.startElastic("grows", "a")
		w.rest()
		edit(w, w.job("grows"), func(next *batchv1.Job) { next.Finalizers = []string{metav1.FinalizerOrphanDependents} })
		w.delete(w.job("grows"))
		w.rest()
		g.Expect(w.running()).To(HaveLen(1))
		w.setPhase(w.running()[0], corev1.PodSucceeded)
		w.rest()
		g.Expect(w.recount(every)).To(BeEmpty())
	})
}

// The template of a Job that has grown names its first Workload, and cannot be changed while it has pods.
func TestAGrownJobThatIsSuspendedStartsAgainOnceItsPodsHaveStopped(t *testing.T) {
	scene(t, []int64{2}, func(g *WithT, w *world) {
		w.startElastic("grows", "a")
		w.rest()
		w.weather.sloth = 1
		edit(w, w.job("grows"), func(next *batchv1.Job) {
			next.Spec.Suspend = new(true)
			next.Spec.BackoffLimit = new(int32(2)) // the model counts pods that are stopped as failed
		})
		w.pass(100)
		w.rest()
		g.Expect(w.running()).To(HaveLen(2))
	})
}
