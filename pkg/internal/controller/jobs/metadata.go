package jobs

import (
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// QueueName returns the LocalQueue that the job names.
func QueueName(job metav1.Object) kueue.LocalQueueName {
	return kueue.LocalQueueName(job.GetLabels()[kueue.QueueLabel])
}

// TimeLimit returns the job's limit in seconds, or nil if it has none that is valid.
func TimeLimit(job metav1.Object) *int32 {
	seconds, err := strconv.ParseInt(job.GetLabels()[kueue.MaxExecTimeSecondsLabel], 10, 32)
	if err != nil || seconds <= 0 {
		return nil
	}
	return new(int32(seconds))
}

// KindOf returns the kind that a reference names.
func KindOf(ref *metav1.OwnerReference) schema.GroupKind {
	return schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()
}

// Label sets a label, or removes it if the value is empty.
func Label(obj metav1.Object, key, value string) {
	obj.SetLabels(withEntry(obj.GetLabels(), key, value))
}

// Annotate sets an annotation, or removes it if the value is empty.
func Annotate(obj metav1.Object, key, value string) {
	obj.SetAnnotations(withEntry(obj.GetAnnotations(), key, value))
}

func withEntry(m map[string]string, key, value string) map[string]string {
	switch {
	case value == "":
		delete(m, key)
	case m == nil:
		m = map[string]string{key: value}
	default:
		m[key] = value
	}
	return m
}
