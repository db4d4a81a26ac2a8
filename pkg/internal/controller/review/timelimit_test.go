package review_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/review"
	"allot.dev/allot/pkg/internal/object/config"
)

// cappedCluster has a queue with a maxTimeLimit of an hour, and the Workload of the pod group "running".
type cappedCluster struct{ emptyCluster }

func (c cappedCluster) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	switch into := into.(type) {
	case *kueue.LocalQueue:
		if key.Name == "main" {
			return nil
		}
	case *allot.QueuePolicy:
		into.Spec.MaxTimeLimit = &metav1.Duration{Duration: time.Hour}
		return nil
	case *kueue.Workload:
		if key.Name == "running" {
			return nil
		}
	}
	return c.emptyCluster.Get(ctx, key, into)
}

func TestTheMaximumTimeLimitOfPodsAndTheirParents(t *testing.T) {
	const (
		pod        = "apiVersion: v1\nkind: Pod\n"
		deployment = "apiVersion: apps/v1\nkind: Deployment\nspec: {template: {}}\n"
		long       = `kueue.x-k8s.io/max-exec-time-seconds: "3601"`
		inGroup    = `metadata: {annotations: {kueue.x-k8s.io/pod-group-total-count: "2"}, labels: {` + long + ", kueue.x-k8s.io/pod-group-name: "
	)
	options := config.Default().Jobs
	options.Frameworks = []string{"pod", "deployment"}
	reviewer := &review.Reviewer{Cached: cappedCluster{}, Live: cappedCluster{}, Options: options, Kinds: &jobs.Directory{}}

	for manifest, refusal := range map[string]string{
		pod + "spec: {activeDeadlineSeconds: 3600}":        "",
		pod + "spec: {activeDeadlineSeconds: 3601}":        "set activeDeadlineSeconds to 3600 or less",
		pod + "metadata: {labels: {pod-template-hash: a}}": "does not lift the maxTimeLimit",
		pod + inGroup + "new}}":                            "max-exec-time-seconds to 3600 or less",
		pod + inGroup + "running}}":                        "",
		deployment:                                         "",
		deployment + "metadata: {labels: {" + long + "}}":  "max-exec-time-seconds to 3600 or less",
	} {
		g := NewWithT(t)
		job := &unstructured.Unstructured{}
		g.Expect(yaml.Unmarshal([]byte(manifest), job)).To(Succeed())
		job.SetNamespace("team")
		job.SetName("job")
		jobs.Label(job, kueue.QueueLabel, "main")

		_, err := reviewer.Review(t.Context(), "", job, nil)
		if refusal == "" {
			g.Expect(err).NotTo(HaveOccurred(), manifest)
		} else {
			g.Expect(err).To(MatchError(ContainSubstring(refusal)), manifest)
		}
	}
}
