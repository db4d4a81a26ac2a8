package faults

import (
	"encoding/json"
	"reflect"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// These read stored objects without the product's helpers, so that a mistake there cannot hide itself.

func is(wl *kueue.Workload, condition string) bool {
	return wl != nil && meta.IsStatusConditionTrue(wl.Status.Conditions, condition)
}

func holds(wl *kueue.Workload) bool {
	return wl != nil && wl.Status.Admission != nil && !is(wl, kueue.WorkloadFinished)
}

func admitted(wl *kueue.Workload) bool { return holds(wl) && is(wl, kueue.WorkloadAdmitted) }

func jobIs(job *batchv1.Job, condition batchv1.JobConditionType) bool {
	return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == condition && c.Status == corev1.ConditionTrue })
}

func suspended(job *batchv1.Job) bool { return ptr.Deref(job.Spec.Suspend, false) }

func jobEnded(job *batchv1.Job) bool {
	return jobIs(job, batchv1.JobComplete) || jobIs(job, batchv1.JobFailed)
}

func gated(pod *corev1.Pod) bool { return len(pod.Spec.SchedulingGates) > 0 }

func ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func deleted(obj client.Object) bool { return obj.GetDeletionTimestamp() != nil }

func ownedBy(obj, owner client.Object) bool {
	return slices.ContainsFunc(obj.GetOwnerReferences(), func(ref metav1.OwnerReference) bool { return ref.UID == owner.GetUID() })
}

func cpuOf(spec *corev1.PodSpec) int64 { return spec.Containers[0].Resources.Requests.Cpu().Value() }

func cpus(n int64) resource.Quantity { return *resource.NewQuantity(n, resource.DecimalSI) }

func kindOf(obj client.Object) string { return reflect.TypeOf(obj).Elem().Name() }

func field(obj client.Object, name string) reflect.Value {
	return reflect.ValueOf(obj).Elem().FieldByName(name)
}

func clone[T client.Object](obj T) T {
	next, _ := obj.DeepCopyObject().(T)
	return next
}

func shallow(obj client.Object) client.Object {
	next := blank(obj)
	reflect.ValueOf(next).Elem().Set(reflect.ValueOf(obj).Elem())
	return next
}

func blank(like client.Object) client.Object {
	obj, _ := reflect.New(reflect.TypeOf(like).Elem()).Interface().(client.Object)
	return obj
}

// overTheWire returns a copy that has lost what JSON does not carry, such as parts of a second.
func overTheWire(obj client.Object) client.Object { return parse(obj, must(json.Marshal(obj))) }

func parse(like client.Object, data []byte) client.Object {
	obj := blank(like)
	check(json.Unmarshal(data, obj))
	return obj
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
