package faults

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	mergepatch "github.com/evanphx/json-patch/v5"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/runtime/commit"
)

const gracePeriod = 30

// server is the model of the API server. It has one namespace, and never changes an object that it has stored.
// The contract test holds it to the real one.
type server struct {
	now     time.Time
	version int
	// uidPrefix keeps the UIDs of two clusters apart.
	uidPrefix string
	kinds     map[string]*collection
	// changed is told of each change, after it.
	changed func(change)
}

// collection is the objects of one kind, by name, and all that has happened to them.
type collection struct {
	objects []client.Object
	history []change
}

// change has no old for a creation, and no new for a removal.
type change struct {
	old, new client.Object
	version  int
}

func newServer() *server {
	// Far ahead, so that nothing in it is old by the machine's clock.
	return &server{now: time.Date(2100, 1, 1, 12, 0, 0, 0, time.UTC), version: 1, kinds: map[string]*collection{}, changed: func(change) {}}
}

func (s *server) collection(kind string) *collection {
	if s.kinds[kind] == nil {
		s.kinds[kind] = &collection{}
	}
	return s.kinds[kind]
}

func (c *collection) find(name string) (int, bool) {
	return slices.BinarySearchFunc(c.objects, name, func(obj client.Object, name string) int { return strings.Compare(obj.GetName(), name) })
}

func (s *server) lookup(kind, name string) client.Object {
	c := s.collection(kind)
	if at, found := c.find(name); found {
		return c.objects[at]
	}
	return nil
}

func get[T client.Object](s *server, name string) T {
	obj, _ := s.lookup(kindOf(*new(T)), name).(T)
	return obj
}

func all[T client.Object](s *server) []T {
	objects := s.collection(kindOf(*new(T))).objects
	typed := make([]T, len(objects))
	for i, obj := range objects {
		typed[i], _ = obj.(T)
	}
	return typed
}

// do answers one of the manager's requests, as kube.Server would.
func (s *server) do(w *commit.Write) (reply client.Object, err error) {
	kind, name := w.Table.Resource().Kind.Kind, w.Subject().GetName()
	resource, stored := schema.GroupResource{Resource: w.Table.Resource().Plural}, s.lookup(kind, name)
	switch {
	case w.Lane == commit.Events:
		return nil, nil
	case w.Verb == commit.List:
		like := labels.SelectorFromSet(w.Old.GetLabels())
		return &commit.Found{Items: slices.DeleteFunc(s.watch(w.Table.Resource()).list, func(obj client.Object) bool {
			return !like.Matches(labels.Set(s.lookup(kind, obj.GetName()).GetLabels()))
		})}, nil
	case w.Verb == commit.Create && stored != nil:
		return nil, apierrors.NewAlreadyExists(resource, name)
	case w.Verb == commit.Create:
		reply = s.create(overTheWire(w.New))
	case stored == nil:
		return nil, apierrors.NewNotFound(resource, name)
	case w.Verb == commit.Get:
		reply = stored
	case stored.GetResourceVersion() != w.Old.GetResourceVersion():
		return nil, apierrors.NewConflict(resource, name, errors.New("the object has been modified"))
	case w.Verb == commit.Delete:
		s.delete(stored)
		return nil, nil
	case w.Verb == commit.TryStatus:
		return nil, nil
	case w.Verb == commit.UpdateStatus:
		reply = s.updateStatus(stored, w.New)
	case w.Verb == commit.PatchStatus:
		reply = s.updateStatus(stored, patched(stored, w))
	case w.Verb == commit.Patch:
		if reply, err = s.update(stored, patched(stored, w)); err != nil {
			return nil, err
		}
	default:
		panic(fmt.Sprint("the model does not know verb ", w.Verb))
	}
	return decoded(w.Table.Resource(), reply), nil
}

// patched applies the difference that w asks for. Where the manager sees all of an object, that comes to w.New.
func patched(stored client.Object, w *commit.Write) client.Object {
	if w.Table.Resource().Strip == nil {
		return overTheWire(w.New)
	}
	patch := must(mergepatch.CreateMergePatch(must(json.Marshal(w.Old)), must(json.Marshal(w.New))))
	return parse(stored, must(mergepatch.MergePatch(must(json.Marshal(stored)), patch)))
}

// create takes over obj.
func (s *server) create(obj client.Object) client.Object {
	obj.SetUID(types.UID(s.uidPrefix + "uid-" + strconv.Itoa(s.version)))
	obj.SetCreationTimestamp(s.stamp(0))
	obj.SetGeneration(1)
	if status := field(obj, "Status"); status.IsValid() {
		status.SetZero()
	}
	switch obj := obj.(type) {
	case *kueue.Workload:
		obj.Spec.Active = new(ptr.Deref(obj.Spec.Active, true))
	case *corev1.Pod:
		obj.Status.Phase = corev1.PodPending
	}
	return s.put(nil, obj)
}

// update takes over next, and stores all of it but the status.
func (s *server) update(stored, next client.Object) (client.Object, error) {
	if why := forbidden(stored, next); why != "" {
		err := apierrors.NewInvalid(schema.GroupKind{Kind: kindOf(stored)}, stored.GetName(), nil)
		err.ErrStatus.Message += ": " + why
		return nil, err
	}
	if status := field(next, "Status"); status.IsValid() {
		status.Set(field(stored, "Status"))
	}
	if spec := field(next, "Spec"); spec.IsValid() && !equality.Semantic.DeepEqual(spec.Interface(), field(stored, "Spec").Interface()) {
		next.SetGeneration(stored.GetGeneration() + 1)
	} else if equality.Semantic.DeepEqual(stored, next) {
		return stored, nil
	}
	if expired(next) {
		s.put(stored, nil)
		return next, nil
	}
	return s.put(stored, next), nil
}

// forbidden returns which of Kubernetes' own rules an update breaks, of those that the manager comes near.
func forbidden(stored, next client.Object) string {
	if stored.GetDeletionTimestamp() != nil && slices.ContainsFunc(next.GetFinalizers(), func(f string) bool { return !slices.Contains(stored.GetFinalizers(), f) }) {
		return "no new finalizers can be added"
	}
	switch old := stored.(type) {
	case *batchv1.Job:
		job, _ := next.(*batchv1.Job)
		stopped := suspended(old) && old.Status.Active == 0 && (old.Status.StartTime == nil || jobIs(old, batchv1.JobSuspended))
		if !stopped && !equality.Semantic.DeepEqual(&old.Spec.Template, &job.Spec.Template) {
			return "the template is immutable"
		}
	case *corev1.Pod:
		if pod, _ := next.(*corev1.Pod); !gated(old) && (gated(pod) || !equality.Semantic.DeepEqual(old.Spec.NodeSelector, pod.Spec.NodeSelector)) {
			return "only a gated pod's placement can change"
		}
	}
	return ""
}

func (s *server) updateStatus(stored, from client.Object) client.Object {
	next := shallow(stored)
	status := field(next, "Status")
	status.SetZero()
	check(json.Unmarshal(must(json.Marshal(field(from, "Status").Addr().Interface())), status.Addr().Interface()))
	if reflect.DeepEqual(status.Interface(), field(stored, "Status").Interface()) {
		return stored
	}
	return s.put(stored, next)
}

// delete gives a pod on a node its grace period, and anything else none.
func (s *server) delete(stored client.Object) {
	if pod, ok := stored.(*corev1.Pod); ok && pod.Spec.NodeName != "" && !ended(pod) {
		s.deleteWithin(stored, gracePeriod)
	} else if !deleted(stored) {
		s.deleteWithin(stored, 0)
	}
}

func (s *server) deleteWithin(stored client.Object, seconds int64) {
	if earlier := stored.GetDeletionGracePeriodSeconds(); earlier != nil && *earlier <= seconds {
		return
	}
	next := shallow(stored)
	next.SetDeletionTimestamp(new(s.stamp(time.Duration(seconds) * time.Second)))
	next.SetDeletionGracePeriodSeconds(&seconds)
	if stored.GetDeletionTimestamp() == nil {
		next.SetGeneration(stored.GetGeneration() + 1)
	}
	// Only a pod is marked even if nothing keeps it.
	if _, pod := stored.(*corev1.Pod); pod || !expired(next) {
		stored = s.put(stored, next)
	}
	if expired(next) {
		s.put(stored, nil)
	}
}

func expired(obj client.Object) bool {
	return obj.GetDeletionTimestamp() != nil && len(obj.GetFinalizers()) == 0 && *obj.GetDeletionGracePeriodSeconds() == 0
}

// put replaces stored by next, unchecked. Either may be nil.
func (s *server) put(stored, next client.Object) client.Object {
	s.version++
	event := change{stored, next, s.version}
	c := s.collection(kindOf(event.subject()))
	at, found := c.find(event.subject().GetName())
	if found {
		c.objects = slices.Delete(c.objects, at, at+1)
	}
	if next != nil {
		next.SetResourceVersion(strconv.Itoa(s.version))
		c.objects = slices.Insert(c.objects, at, next)
	}
	c.history = append(c.history, event)
	s.changed(event)
	return next
}

func (c change) subject() client.Object {
	if c.new != nil {
		return c.new
	}
	return c.old
}

func (s *server) stamp(after time.Duration) metav1.Time {
	return metav1.NewTime(s.now.Add(after).Truncate(time.Second))
}
