package faults

import (
	"cmp"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// An elastic Job grows by a second Workload, which takes over from the first. Together they are a chain.

const largest = 4

func elastic(obj metav1.Object) bool {
	return obj.GetAnnotations()[kueue.ElasticJobAnnotation] == "true"
}

// makeElastic gives a Job the gate that the webhook would, and enough work to grow.
func makeElastic(job *batchv1.Job) {
	job.Annotations, job.Spec.Template.Annotations = map[string]string{kueue.ElasticJobAnnotation: "true"}, nil
	job.Spec.Template.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: kueue.ElasticJobSchedulingGate}}
	job.Spec.Parallelism, job.Spec.Completions = new(min(2, *job.Spec.Parallelism)), new(int32(largest))
}

func (w *world) resize() {
	jobs := slices.DeleteFunc(all[*batchv1.Job](w.server), func(job *batchv1.Job) bool {
		return !elastic(job) || jobEnded(job) || deleted(job) || suspended(job) && w.chance(0.7)
	})
	if job := oneOf(w, jobs...); job != nil {
		edit(w, job, func(next *batchv1.Job) { next.Spec.Parallelism = new(1 + w.Int32N(largest)) })
	}
}

// tryGrowth resizes Jobs that mostly run, as they do after a rest, while things fail and other jobs come and go.
func (w *world) tryGrowth() {
	if !w.elasticJobs {
		return
	}
	w.drawWeather()
	for range 2 + w.IntN(6) {
		oneOf(w, w.resize, w.resize, w.resize, w.endPod, w.act)()
		w.pass(w.IntN(60))
	}
	w.rest()
}

func chainOf(wl *kueue.Workload) string {
	return cmp.Or(wl.Annotations[kueue.WorkloadSliceNameAnnotation], wl.Name)
}

// startedUnder returns the chain that the annotations of a pod or a template name, or "".
func startedUnder(annotations map[string]string) string {
	return cmp.Or(annotations[kueue.WorkloadSliceNameAnnotation], annotations[kueue.WorkloadAnnotation])
}

func (w *world) podsOf(wl *kueue.Workload) []*corev1.Pod {
	return slices.DeleteFunc(all[*corev1.Pod](w.server), func(pod *corev1.Pod) bool {
		return startedUnder(pod.Annotations) != chainOf(wl) || ended(pod) || deleted(pod)
	})
}

// cover returns the admitted Workload of a chain that pays for most pods, or else any, or nil.
func (w *world) cover(chain string) (cover *kueue.Workload) {
	most := int64(-1)
	for _, wl := range all[*kueue.Workload](w.server) {
		switch {
		case chainOf(wl) != chain:
		case admitted(wl):
			if pods, _ := paidFor(wl); pods > most {
				cover, most = wl, pods
			}
		case cover == nil:
			cover = wl
		}
	}
	return cover
}

// predecessor returns the Workload that wl is to take over from, if that still holds quota.
func (w *world) predecessor(wl *kueue.Workload) *kueue.Workload {
	_, name, _ := strings.Cut(wl.Annotations[kueue.WorkloadSliceReplacementForAnnotation], "/")
	if before := get[*kueue.Workload](w.server, name); holds(before) {
		return before
	}
	return nil
}

// checkGrowth checks the admission of a larger size. Its pods join those that run.
func (w *world) checkGrowth(wl *kueue.Workload) {
	before := w.predecessor(wl)
	if before == nil {
		return
	}
	w.count("admissions of growth")
	if was, is := w.held(before), w.held(wl); was.queue != is.queue || was.flavor != is.flavor {
		w.failf(unpaid, "%s takes over from %s", summary(wl), summary(before))
	}
}

// checkSize checks that, at rest, a running elastic Job has all the pods that it can, and is charged for no more.
func (w *world) checkSize(j job) {
	batch, _ := j.Object.(*batchv1.Job)
	paid, size := paidFor(j.wl)
	needed := int64(min(*batch.Spec.Parallelism, *batch.Spec.Completions-batch.Status.Succeeded))
	running := slices.DeleteFunc(w.podsOf(j.wl), gated)
	switch {
	case paid > int64(*batch.Spec.Parallelism):
		w.failf(leak, "%s is charged as %s", summary(batch), summary(j.wl))
	case int64(len(running)) != min(paid, needed):
		w.failf(stuck, "%s runs %d pods, with %s", summary(batch), len(running), summary(j.wl))
	case paid < needed && j.next == nil:
		w.failf(stuck, "%s asks for no more than %s", summary(batch), summary(j.wl))
	case j.next == nil:
		return
	case j.says() == "":
		w.failf(silence, "%s does not say why it cannot grow", summary(batch))
	}
	w.count("growths that wait")
	held, more := w.held(j.wl), least(j.next)-paid*size
	if w.takes(held.queue) && *j.next.Spec.Active && !w.mustWait(j.next, held.queue) &&
		more <= min(w.recount(every).free(held.queue, held.flavor), w.allowance(j.next, held.queue)) {
		w.failf(stuck, "%s says %q, with %s", j.GetName(), j.says(), summary(j.next))
	}
}
