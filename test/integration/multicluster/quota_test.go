//go:build integration

package multicluster_test

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

// nominal returns a function that spells a team's quota, as in "plain: cpu=4".
func nominal(team *rig.Team) func() string {
	return func() string {
		var words []string
		for _, flavor := range team.ClusterQueue.Now().Spec.ResourceGroups[0].Flavors {
			words = append(words, string(flavor.Name)+":")
			for _, r := range flavor.Resources {
				words = append(words, fmt.Sprintf("%s=%s", r.Name, &r.NominalQuota))
			}
		}
		return strings.Join(words, " ")
	}
}

func addFlavors(cluster *rig.Cluster, names ...string) {
	GinkgoHelper()
	for _, name := range names {
		cluster.Must("{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: %s}}", name)
	}
}

var _ = Describe("Automated quota", func() {
	const condition = "MultiKueueManagerQuotaAutomation="
	var config rig.Ref[*kueue.MultiKueueConfig]

	BeforeEach(func(ctx context.Context) {
		name := manager.Name("automated")
		Expect(manager.AddWorkersCheck(ctx, name, "worker-1", "worker-2")).To(Succeed())
		config = rig.Find(manager, &kueue.MultiKueueConfig{ObjectMeta: metav1.ObjectMeta{Name: name}})
	})

	It("is the sum over the workers' queues, by flavor if there are several", func() {
		team := fleet.TeamBehind(config.Name, "cpu=1 memory=1Gi", []string{"cpu=4 memory=8Gi", "cpu=2"})
		team.ClusterQueue.Has(condition + "False NotRequested")
		Expect(nominal(team.Team)()).To(Equal("plain: cpu=1 memory=1Gi"))

		By("counting once a queue that two LocalQueues lead to")
		team.AddQueue("second", team.Name)
		team.On[0].AddQueue("second", team.Name)
		config.Patch("spec: {quotaManagement: Automated}")
		Eventually(nominal(team.Team)).Should(Equal("plain: cpu=6 memory=8Gi"))
		team.ClusterQueue.Has(condition + "True QuotaAutomated: The nominal quota is the sum over 2 workers")
		team.ClusterQueue.Reports("Normal QuotaAutomated: Set the nominal quota to 6 cpu, 8Gi memory in plain")

		By("letting one flavor stand for all")
		team.On[1].SetQuota("cpu=3", "h100", "a100", "t4")
		Eventually(nominal(team.Team)).Should(Equal("plain: cpu=13 memory=8Gi"))

		By("matching several by name")
		team.On[0].SetQuota("cpu=4", "h100")
		team.SetQuota("cpu=0", "h100", "a100")
		Eventually(nominal(team.Team)).Should(Equal("h100: cpu=7 a100: cpu=3"))
		team.ClusterQueue.Has(condition + "True QuotaAutomated: The nominal quota is the sum over 2 workers; " +
			"the queue has no place for the workers' cpu in t4")

		team.ClusterQueue.Patch("spec: {admissionChecksStrategy: null}")
		Eventually(team.ClusterQueue.Get).ShouldNot(rig.HaveCondition(condition))
	})

	It("keeps a worker's part through an outage and a restart, until the worker is lost", func() {
		config.Patch("spec: {quotaManagement: Automated}")
		team := fleet.TeamBehind(config.Name, "cpu=0", []string{"cpu=4", "cpu=2"})
		quota := nominal(team.Team)
		Eventually(quota).Should(Equal("plain: cpu=6"))
		generation := team.ClusterQueue.Now().Generation

		a.Cut()
		clusterNamed("worker-1").Has("Active=False")
		team.On[1].SetQuota("cpu=3")
		Eventually(quota).Should(Equal("plain: cpu=7"))
		manager.Crash()
		team.On[1].SetQuota("cpu=8")
		Eventually(quota).Should(Equal("plain: cpu=8"), "it may rise while a part is unknown")
		Expect(team.ClusterQueue.Now().Generation).To(Equal(generation + 2))

		By("dating the outage back")
		team.On[1].SetQuota("cpu=3")
		clusterNamed("worker-1").EditStatus(func(cluster *kueue.MultiKueueCluster) {
			since := &cluster.Status.Conditions[0].LastTransitionTime
			since.Time = since.AddDate(0, 0, -1)
		})
		Eventually(quota).Should(Equal("plain: cpu=3"))
		team.ClusterQueue.Has(condition + "True QuotaAutomated: The nominal quota is the sum over 1 worker; worker-1 is lost")

		a.Restore()
		Eventually(quota).Should(Equal("plain: cpu=7"))
	})
})
