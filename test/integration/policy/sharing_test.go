//go:build integration

package policy_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

func leader(ctx context.Context) (string, error) {
	var leases coordinationv1.LeaseList
	if err := cluster.Client.List(ctx, &leases, client.InNamespace("allot-system")); err != nil || len(leases.Items) == 0 {
		return "", err
	}
	return ptr.Deref(leases.Items[0].Spec.HolderIdentity, ""), nil
}

func consumedCPU(queue *kueue.LocalQueue) float64 {
	if queue.Status.FairSharing == nil {
		return 0
	}
	consumed := queue.Status.FairSharing.AdmissionFairSharingStatus.ConsumedResources["cpu"]
	return consumed.AsApproximateFloat64()
}

var _ = It("Under admission fair sharing, an idle LocalQueue goes first, after a failover too", func(ctx SpecContext) {
	team := cluster.Team("cpu=4 memory=1Ti", "admissionScope: {admissionMode: UsageBasedAdmissionFairSharing}")
	team.AddQueue("idle", team.Name).Has("Active=True")
	follower, err := cluster.Manager.Replica(context.Background())
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(follower.Stop)

	By("using all the cpu in one, and far more bytes in the other")
	team.Submit("brief", 1, "memory=64Gi", inQueue("idle")).Starts().Complete()
	first := team.Submit("first", 4, "cpu=1").Starts()
	Eventually(team.LocalQueue.Get).Should(WithTransform(consumedCPU, BeNumerically(">", 0)))
	second := team.Submit("second", 4, "cpu=1", high)
	other := team.Submit("other", 4, "cpu=1", inQueue("idle"))
	second.Says("InsufficientQuota")
	other.Says("InsufficientQuota")

	last, err := leader(ctx)
	Expect(err).NotTo(HaveOccurred())
	Expect(cluster.Manager.Stop()).To(Succeed())
	Eventually(leader).WithArguments(ctx).ShouldNot(BeElementOf("", last))
	Expect(cluster.Manager.Process.Start()).To(Succeed()) // which serves the webhooks
	Eventually(func() error { return first.TryPatch("metadata: {labels: {served: again}}") }).Should(Succeed())
	first.Complete()
	other.Starts()
	second.StaysHeld()
})
