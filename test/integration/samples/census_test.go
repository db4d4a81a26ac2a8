//go:build integration

// Package samples_test submits the example jobs that each operator ships.
package samples_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/integration/samples"
	"allot.dev/allot/test/sandbox"
)

func TestSamples(t *testing.T) { rig.Run(t, "Samples") }

// plenty covers every resource that a sample asks for.
const plenty = "cpu=1M memory=1Pi ephemeral-storage=1Pi pods=1M nvidia.com/gpu=1M google.com/tpu=1M aws.amazon.com/neuron=1M vpc.amazonaws.com/efa=1M"

// The outcomes of a sample, other than a refusal, which is known by the field that it names.
const charged, exempt = "charged correctly", "uses another job's cluster"

const (
	autoscaling = "enableInTreeAutoscaling"
	shutdown    = "spec.shutdownAfterJobFinishes"
	metrics     = "spec.elasticPolicy.metrics"
	badName     = "metadata.name"
	noJobs      = "spec.replicatedJobs"
)

// A refusal must give its advice. Follow takes it, if there is a job to save.
var refusals = map[string]struct {
	advice string
	follow func(*unstructured.Unstructured)
}{
	autoscaling: {"add the annotation " + kueue.ElasticJobAnnotation, func(job *unstructured.Unstructured) {
		job.SetAnnotations(labels.Merge(job.GetAnnotations(), labels.Set{kueue.ElasticJobAnnotation: "true"}))
	}},
	shutdown: {"must be true", func(job *unstructured.Unstructured) {
		Expect(unstructured.SetNestedField(job.Object, true, "spec", "shutdownAfterJobFinishes")).To(Succeed())
	}},
	metrics: {"remove the metrics", func(job *unstructured.Unstructured) {
		unstructured.RemoveNestedField(job.Object, "spec", "elasticPolicy", "metrics")
	}},
	badName: {"letters, digits and '-'", func(job *unstructured.Unstructured) { job.SetName(strings.ReplaceAll(job.GetName(), ".", "-")) }},
	noJobs:  {advice: "the job has no pods"},
}

type census struct {
	operator *sandbox.Operator
	folders  []string
	// outcomes counts samples by how they fare: charged, exempt, or the fields for which they are refused.
	outcomes map[string]int
}

// Releases that define the same CRDs cannot share a cluster.
var clusters = [][]census{{
	{sandbox.KubeRay, []string{"config/samples"}, map[string]int{charged: 61, exempt: 1, autoscaling: 7, shutdown: 18}},
	{sandbox.TrainingOperator, []string{"examples"}, map[string]int{charged: 26, metrics: 1}},
	{sandbox.Trainer, []string{"examples", "manifests/base/runtimes"}, map[string]int{charged: 20}},
	{sandbox.JobSet, []string{"config/samples"}, map[string]int{noJobs: 1}},
	{sandbox.LWS, []string{"config/samples", "docs/examples"}, map[string]int{charged: 16}},
}, {
	{sandbox.OldKubeRay, []string{"config/samples", "config/security"}, map[string]int{charged: 30, autoscaling: 3, shutdown: 4, badName: 1}},
	{sandbox.MPIOperator, []string{"examples"}, map[string]int{charged: 5}},
	{sandbox.OldLWS, []string{"config/samples", "docs/examples"}, map[string]int{charged: 12}},
}}

var _ = Describe("With a queue label, each sample is charged correctly or refused for a reason", func() {
	for _, censuses := range clusters {
		Context("in", Ordered, ContinueOnFailure, func() {
			var cluster *rig.Cluster
			BeforeAll(func() {
				var options sandbox.Options
				for _, c := range censuses {
					options.CRDs = append(options.CRDs, c.operator)
				}
				cluster = rig.Start(options)
			})
			for _, c := range censuses {
				It(c.operator.Name, func(ctx SpecContext) { c.take(ctx, cluster) })
			}
		})
	}
})

func (c *census) take(ctx context.Context, cluster *rig.Cluster) {
	cluster.Manager.LogOnFailure(GinkgoT())
	all, err := samples.Of(ctx, c.operator, c.folders...)
	Expect(err).NotTo(HaveOccurred())
	team, outcomes := cluster.Team(plenty), map[string]int{}
	wanted, sources := map[string]bill{}, map[string]string{}
	for i, sample := range all {
		// Several samples have one name. A short prefix keeps all else that could be wrong with it.
		job := sample.Job
		job.SetName(fmt.Sprintf("s%d-%s", i, strings.TrimSuffix(job.GetName()+job.GetGenerateName(), "-")))
		job.SetNamespace(team.Name)
		job.SetLabels(labels.Merge(job.GetLabels(), labels.Set{kueue.QueueLabel: rig.Queue}))
		if sample.Runtime != nil {
			runtime := sample.Runtime.DeepCopy()
			runtime.SetNamespace(team.Name)
			Expect(client.IgnoreAlreadyExists(cluster.Client.Create(ctx, runtime))).To(Succeed(), sample.Source)
		}
		outcome := submit(ctx, cluster, sample)
		if outcome != charged {
			GinkgoWriter.Printf("%s: %s\n", sample.Source, outcome)
		}
		if job.GetUID() != "" {
			wanted[string(job.GetUID())], sources[string(job.GetUID())] = expected(sample), sample.Source
		}
		outcomes[outcome]++
	}
	AddReportEntry(c.operator.Name, outcomes)

	Eventually(func(g Gomega) (wrong []string) {
		var list kueue.WorkloadList
		g.Expect(cluster.Client.List(ctx, &list, client.InNamespace(team.Name))).To(Succeed())
		for uid, want := range wanted {
			if got := chargedTo(uid, list.Items); !maps.Equal(got, want) {
				wrong = append(wrong, fmt.Sprintf("%s: charged %v, runs %v", sources[uid], got, want))
			}
		}
		return wrong
	}).WithPolling(time.Second).Should(BeEmpty())
	Expect(outcomes).To(Equal(c.outcomes))
}

// submit creates a sample. One that is refused is tried again with the advice followed, so that its charge is judged too.
func submit(ctx context.Context, cluster *rig.Cluster, sample samples.Sample) string {
	job := sample.Job
	err := cluster.Client.Create(ctx, job)
	if err == nil && len(expected(sample)) == 0 {
		return exempt
	} else if err == nil {
		return charged
	}
	var fields []string
	for field, refusal := range refusals {
		if !strings.Contains(err.Error(), field) {
			continue
		}
		Expect(err).To(MatchError(ContainSubstring(refusal.advice)), sample.Source)
		if refusal.follow == nil {
			return field
		}
		fields = append(fields, field)
		refusal.follow(job)
	}
	Expect(cluster.Client.Create(ctx, job)).To(Succeed(), sample.Source)
	slices.Sort(fields)
	return strings.Join(fields, " and ")
}

func chargedTo(uid string, workloads []kueue.Workload) bill {
	b := bill{}
	for _, w := range workloads {
		if w.Status.Admission != nil && slices.ContainsFunc(w.OwnerReferences, func(ref metav1.OwnerReference) bool { return string(ref.UID) == uid }) {
			for _, assignment := range w.Status.Admission.PodSetAssignments {
				b.add(1, assignment.ResourceUsage)
			}
		}
	}
	return b
}
