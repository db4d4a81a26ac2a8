package snapshot

import (
	"time"

	mergepatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/manifest"
	"allot.dev/allot/pkg/internal/runtime/kube"
)

// OnInvalid hears of an object that the API server would not take. If it returns nil, reading goes
// on with as much of the object as can be decoded.
type OnInvalid func(o *manifest.Object, stored *unstructured.Unstructured, err error) error

// FailOnInvalid is the OnInvalid that gives up.
func FailOnInvalid(_ *manifest.Object, _ *unstructured.Unstructured, err error) error { return err }

// FromFiles returns the snapshot that the objects make up. One that has a UID was dumped from a
// cluster and is taken as stored; the others have yet to be applied.
func FromFiles(objects []*manifest.Object, given *Configuration, onInvalid OnInvalid) (*Snapshot, error) {
	s := empty(lastTime(objects))
	for _, o := range objects {
		if err := s.add(o, o.GetUID() != "", onInvalid); err != nil {
			return nil, err
		}
	}
	return s, s.complete(given)
}

// Applying returns the snapshot after the objects have been applied. A job is merged into the
// stored one, which has been edited since it was submitted; of anything else only the status is kept.
func (s *Snapshot) Applying(objects []*manifest.Object, onInvalid OnInvalid) (*Snapshot, error) {
	next := s.clone()
	for _, o := range objects {
		if err := next.add(o, false, onInvalid); err != nil {
			return nil, err
		}
	}
	if s.Configuration != nil && s.Configuration.Given {
		return next, next.complete(s.Configuration)
	}
	return next, next.complete(nil)
}

func (s *Snapshot) add(o *manifest.Object, stored bool, onInvalid OnInvalid) error {
	e := &Entry{Object: blank(o.GroupVersionKind()), Kind: o.GroupVersionKind(), File: o}
	before := s.replaced(e, o)
	var err error
	if !stored {
		err = o.ValidAfter(before)
	} else if o.GetKind() == "Workload" {
		kube.MarkMalformed(o.Object)
	}

	content := *o
	if !stored {
		content.Unstructured = applied(o.DeepCopy(), before, e.Object == nil)
	}
	var undecodable error
	if e.Object != nil {
		undecodable = content.Into(e.Object)
	} else {
		e.Object = content.Unstructured
		if s.IsJob(e) {
			undecodable = content.Into(&metav1.PartialObjectMetadata{})
		}
	}
	if err == nil {
		err = undecodable
	}
	if err != nil {
		if err := onInvalid(o, before, err); err != nil || undecodable != nil {
			return err
		}
	}

	if stored {
		e.Stored = e.Object
	} else if check, ok := e.Object.(*kueue.AdmissionCheck); ok && len(check.Status.Conditions) == 0 {
		// Its controller will say so once it has been applied.
		meta.SetStatusCondition(&check.Status.Conditions,
			metav1.Condition{Type: kueue.AdmissionCheckActive, Status: metav1.ConditionTrue})
	}
	s.put(e)
	return nil
}

// replaced returns the object that o would replace, if the API server has one.
func (s *Snapshot) replaced(e *Entry, o *manifest.Object) *unstructured.Unstructured {
	old := s.Find(e.Kind.GroupKind(), o.GetNamespace(), o.GetName())
	if old == nil || old.Assumed || old.Stored == nil && old.Kind.Kind != "Workload" {
		return nil
	}
	return Unstructured(old.Object)
}

// Unstructured returns a copy of an object as fields.
func Unstructured(object client.Object) *unstructured.Unstructured {
	// It was decoded from JSON, so it converts.
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(object.DeepCopyObject())
	result := &unstructured.Unstructured{Object: fields}
	result.SetGroupVersionKind(kindOf(object))
	return result
}

func applied(written, before *unstructured.Unstructured, merge bool) *unstructured.Unstructured {
	if before == nil {
		return written
	}
	if merge {
		written.SetCreationTimestamp(before.GetCreationTimestamp())
		base, _ := json.Marshal(before.Object)
		patch, _ := json.Marshal(written.Object)
		if merged, err := mergepatch.MergePatch(base, patch); err == nil {
			written.Object = nil
			_ = json.Unmarshal(merged, &written.Object) // both were objects
		}
		written.SetGeneration(before.GetGeneration() + 1)
	}
	delete(written.Object, "status")
	if before.Object["status"] != nil {
		written.Object["status"] = before.Object["status"]
	}
	return written
}

// lastTime returns when a dump was made, at the earliest. By the clock, every time limit in an old one would be up.
func lastTime(objects []*manifest.Object) time.Time {
	var last time.Time
	note := func(t time.Time) {
		if t.After(last) {
			last = t
		}
	}

	for _, o := range objects {
		note(o.GetCreationTimestamp().Time)
		value, _, _ := unstructured.NestedFieldNoCopy(o.Object, "status", "conditions")
		conditions, _ := value.([]any)
		for _, item := range conditions {
			condition, _ := item.(map[string]any)
			text, _ := condition["lastTransitionTime"].(string)
			at, _ := time.Parse(time.RFC3339, text)
			note(at)
		}
	}

	if last.IsZero() {
		return time.Now().Truncate(time.Second)
	}
	return last
}

// Pod returns an entry's pod, or nil if it is not one.
func Pod(e *Entry) *corev1.Pod {
	content, _ := e.Object.(*unstructured.Unstructured)
	if content == nil || e.Kind.GroupKind() != PodKind {
		return nil
	}
	pod := &corev1.Pod{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content.Object, pod); err != nil {
		return nil
	}
	return pod
}
