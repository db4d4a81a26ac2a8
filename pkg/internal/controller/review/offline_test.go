package review_test

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/review"
	"allot.dev/allot/pkg/internal/object/config"
)

// emptyCluster has every namespace, and nothing in them.
type emptyCluster struct{ client.Reader }

func (emptyCluster) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if ns, ok := into.(*corev1.Namespace); ok {
		ns.Labels = map[string]string{corev1.LabelMetadataName: key.Name}
		return nil
	}
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

func reviewPod(t *testing.T, spec map[string]any) (*unstructured.Unstructured, error) {
	options := config.Default().Jobs
	options.Frameworks = []string{"pod"}
	reviewer := &review.Reviewer{Cached: emptyCluster{}, Live: emptyCluster{}, Options: options, Kinds: &jobs.Directory{}}
	pod := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Pod", "spec": spec}}
	pod.SetNamespace("team")
	pod.SetName("pod")
	pod.SetLabels(map[string]string{kueue.QueueLabel: "main"})
	return reviewer.Review(t.Context(), "", pod, nil)
}

func TestAQueuedPodIsStoredWithItsGate(t *testing.T) {
	g := NewWithT(t)
	stored, err := reviewPod(t, map[string]any{})
	g.Expect(err).NotTo(HaveOccurred())
	gates, _, _ := unstructured.NestedSlice(stored.Object, "spec", "schedulingGates")
	g.Expect(gates).To(ContainElement(HaveKeyWithValue("name", kueue.AdmissionSchedulingGate)))
}

func TestARefusalNamesItsField(t *testing.T) {
	_, err := reviewPod(t, map[string]any{"nodeName": "node"})
	refusal, _ := errors.AsType[review.Refusal](err)
	NewWithT(t).Expect(refusal).To(HaveExactElements(HaveField("Field", "spec.nodeName")))
}

func TestAnObjectThatCannotBeDecodedIsABadRequest(t *testing.T) {
	_, err := reviewPod(t, map[string]any{"containers": "none"})
	failure, _ := errors.AsType[*review.Error](err)
	NewWithT(t).Expect(failure).To(HaveField("Cause", review.BadRequest))
}
