//go:build integration

// Package lifecycle_test follows batch Jobs and Workloads through their lives on a real API server.
package lifecycle_test

import (
	"context"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

func TestLifeCycle(t *testing.T) { rig.Run(t, "Life cycle") }

var (
	cluster *rig.Cluster
	// configuration is what the running manager has on top of the shipped one.
	configuration string
)

var _ = BeforeSuite(func() {
	cluster = rig.Start(sandbox.Options{})
	for name, value := range map[string]int32{"low": -10, "high": 10} {
		rig.Create(cluster, &kueue.WorkloadPriorityClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Value: value})
	}
})

// under has a container's specs run with an addition to the manager's configuration.
func under(addition string) {
	BeforeEach(func() {
		cluster.Manager.LogOnFailure(GinkgoT())
		if configuration != addition {
			configuration = addition
			cluster.Reconfigure(addition)
		}
	})
}

const shipped = ""

// Every spec also shows that, whatever state it leaves its jobs in, no finalizer is stuck.
var _ = AfterEach(func(ctx context.Context) {
	Eventually(func(g Gomega) {
		var left []string
		for _, list := range []client.ObjectList{&corev1.PodList{}, &batchv1.JobList{}, &kueue.WorkloadList{}} {
			g.Expect(cluster.Client.List(ctx, list)).To(Succeed())
			g.Expect(meta.EachListItem(list, func(item runtime.Object) error {
				obj, _ := item.(client.Object)
				left = append(left, obj.GetName())
				return client.IgnoreNotFound(cluster.Client.Delete(ctx, obj, client.GracePeriodSeconds(0), client.PropagationPolicy(metav1.DeletePropagationBackground)))
			})).To(Succeed())
		}
		g.Expect(left).To(BeEmpty())
	}).Should(Succeed())
})

var _ = AfterSuite(func() {
	Expect(cluster.Manager.Log()).NotTo(ContainSubstring("panic"))
})

const (
	waitingForQuota = "Waiting (InsufficientQuota): "
	reclaims        = "preemption: {reclaimWithinCohort: Any}"
	preemptsLower   = "preemption: {withinClusterQueue: LowerPriority}"
)

var (
	low        = rig.WithLabel(kueue.WorkloadPriorityClassLabel, "low")
	high       = rig.WithLabel(kueue.WorkloadPriorityClassLabel, "high")
	unlabelled = "metadata: {labels: null}"
)

type workloadRef = rig.Ref[*kueue.Workload]

func newCohort() string { return "cohortName: " + cluster.Name("cohort") }

func inQueue(name string) string { return rig.WithLabel(kueue.QueueLabel, name) }

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

// newFlavor makes a flavor whose nodes have the label pool=NAME, and returns that name.
func newFlavor(change ...func(*kueue.ResourceFlavorSpec)) string {
	GinkgoHelper()
	flavor := &kueue.ResourceFlavor{ObjectMeta: named(cluster.Name("pool"))}
	flavor.Spec.NodeLabels = map[string]string{"pool": flavor.Name}
	for _, f := range change {
		f(&flavor.Spec)
	}
	return rig.Create(cluster, flavor).Name
}

// teamOn returns a team that has the quota in each of the flavors.
func teamOn(quota string, flavors ...string) *rig.Team {
	GinkgoHelper()
	team := cluster.Team(quota)
	team.SetQuota(quota, flavors...)
	Eventually(team.ClusterQueue.Get).Should(HaveField("Status.FlavorsReservation", ContainElement(HaveField("Name", BeEquivalentTo(flavors[0])))))
	return team
}

// newWorkload returns a Workload that no job owns.
func newWorkload(team *rig.Team, name string, pods int32, requests string) *kueue.Workload {
	return &kueue.Workload{ObjectMeta: team.Meta(name), Spec: kueue.WorkloadSpec{
		QueueName: rig.Queue, PodSets: []kueue.PodSet{{Name: "main", Count: pods, Template: rig.Template(requests)}},
	}}
}

func assignment(wl workloadRef) kueue.PodSetAssignment {
	GinkgoHelper()
	wl.Has("QuotaReserved=True")
	return wl.Now().Status.Admission.PodSetAssignments[0]
}

func evictions(wl workloadRef) (count int) {
	GinkgoHelper()
	if stats := wl.Now().Status.SchedulingStats; stats != nil {
		for _, e := range stats.Evictions {
			count += int(e.Count)
		}
	}
	return count
}

func deactivate(wl workloadRef) { GinkgoHelper(); wl.Patch("spec: {active: false}") }
func reactivate(wl workloadRef) { GinkgoHelper(); wl.Patch("spec: {active: true}") }

func transition(wl workloadRef, condition string) metav1.Time {
	GinkgoHelper()
	c := meta.FindStatusCondition(wl.Now().Status.Conditions, condition)
	Expect(c).NotTo(BeNil())
	return c.LastTransitionTime
}

// tryCreate asks whether the API server would store the object.
func tryCreate(obj client.Object) error {
	return cluster.Client.Create(context.Background(), obj, client.DryRunAll)
}
