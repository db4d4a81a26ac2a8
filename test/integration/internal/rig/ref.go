//go:build integration

package rig

import (
	"context"
	"fmt"
	"reflect"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// Ref stands for a stored object. Pass its Get to Eventually.
type Ref[T client.Object] struct {
	client.ObjectKey
	cluster *Cluster
	// like has the object's type and, if that is unstructured, its kind.
	like T
}

// Find returns a reference to the object that has the type, namespace and name of obj.
func Find[T client.Object](c *Cluster, obj T) Ref[T] {
	return Ref[T]{ObjectKey: client.ObjectKeyFromObject(obj), cluster: c, like: obj}
}

// Create stores an object.
func Create[T client.Object](c *Cluster, obj T) Ref[T] {
	GinkgoHelper()
	Expect(c.Client.Create(context.Background(), obj)).To(Succeed())
	return Find(c, obj)
}

func (r Ref[T]) blank() T {
	obj, _ := reflect.New(reflect.TypeOf(r.like).Elem()).Interface().(T)
	obj.GetObjectKind().SetGroupVersionKind(r.like.GetObjectKind().GroupVersionKind())
	obj.SetNamespace(r.Namespace)
	obj.SetName(r.Name)
	return obj
}

// Get reads the object from the API server.
func (r Ref[T]) Get() (T, error) {
	obj := r.blank()
	err := r.cluster.Client.Get(context.Background(), r.ObjectKey, obj)
	obj.SetManagedFields(nil) // they would fill a failure's message
	return obj, err
}

// Now reads an object that must exist.
func (r Ref[T]) Now() T {
	GinkgoHelper()
	obj, err := r.Get()
	Expect(err).NotTo(HaveOccurred())
	return obj
}

// Gone reports whether the object does not exist.
func (r Ref[T]) Gone() bool {
	_, err := r.Get()
	return apierrors.IsNotFound(err)
}

// TryPatch applies a merge patch that is written in YAML.
func (r Ref[T]) TryPatch(format string, args ...any) error {
	patch, err := yaml.YAMLToJSON(fmt.Appendf(nil, format, args...))
	if err != nil {
		return err
	}
	return r.cluster.Client.Patch(context.Background(), r.blank(), client.RawPatch(types.MergePatchType, patch), client.FieldValidation("Strict"))
}

// Patch is TryPatch that must succeed.
func (r Ref[T]) Patch(format string, args ...any) {
	GinkgoHelper()
	Expect(r.TryPatch(format, args...)).To(Succeed())
}

// Edit changes the object.
func (r Ref[T]) Edit(change func(T)) {
	GinkgoHelper()
	r.update(change, func(obj T) error { return r.cluster.Client.Update(context.Background(), obj) })
}

// EditStatus changes the object's status.
func (r Ref[T]) EditStatus(change func(T)) {
	GinkgoHelper()
	r.update(change, func(obj T) error { return r.cluster.Client.Status().Update(context.Background(), obj) })
}

func (r Ref[T]) update(change func(T), store func(T) error) {
	GinkgoHelper()
	Expect(retry.RetryOnConflict(wait.Backoff{Steps: 50}, func() error {
		obj := r.Now()
		change(obj)
		return store(obj)
	})).To(Succeed())
}

// Delete asks for the object's deletion, in the background unless an option says otherwise.
func (r Ref[T]) Delete(options ...client.DeleteOption) {
	GinkgoHelper()
	options = append([]client.DeleteOption{client.PropagationPolicy(metav1.DeletePropagationBackground)}, options...)
	Expect(r.cluster.Client.Delete(context.Background(), r.blank(), options...)).To(Succeed())
}

// Events returns the Events about the object, each as "Type Reason: message".
func (r Ref[T]) Events() ([]string, error) {
	var events corev1.EventList
	err := r.cluster.Client.List(context.Background(), &events, client.InNamespace(r.Namespace), client.MatchingFields{"involvedObject.name": r.Name})
	lines := make([]string, len(events.Items))
	for i, e := range events.Items {
		lines[i] = fmt.Sprintf("%s %s: %s", e.Type, e.Reason, e.Message)
	}
	return lines, err
}

// Reports waits for an Event whose line begins with the prefix.
func (r Ref[T]) Reports(prefix string) {
	GinkgoHelper()
	Eventually(r.Events).Should(ContainElement(HavePrefix("%s", prefix)))
}

// Has waits for a condition: see HaveCondition.
func (r Ref[T]) Has(condition string) {
	GinkgoHelper()
	Eventually(r.Get).Should(HaveCondition(condition))
}

// Says waits until a job's status annotation holds all the parts.
func (r Ref[T]) Says(parts ...string) {
	GinkgoHelper()
	Eventually(r.Get).Should(Say(parts...))
}
