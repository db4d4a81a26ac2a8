//go:build integration

package manager_test

import (
	"context"
	"fmt"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	allot "allot.dev/allot/apis/allot/v1alpha1"
)

const (
	shortLease = "leaderElection: {leaseDuration: 6s, renewDeadline: 5s, retryPeriod: 200ms}\n"
	// No spec lasts long enough for this one to expire.
	longLease = "leaderElection: {leaseDuration: 1h, retryPeriod: 200ms}\n"
)

// lease returns an empty Lease while there is none.
func lease(ctx context.Context) *coordinationv1.Lease {
	GinkgoHelper()
	found := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "c1f6bfd2.kueue.x-k8s.io"}}
	Expect(client.IgnoreNotFound(cluster.Client.Get(ctx, client.ObjectKeyFromObject(found), found))).To(Succeed())
	return found
}

func awaitLeaderOtherThan(ctx context.Context, last string) (holder string) {
	GinkgoHelper()
	Eventually(func() string {
		holder = ptr.Deref(lease(ctx).Spec.HolderIdentity, "")
		return holder
	}).ShouldNot(BeElementOf("", last))
	return holder
}

var _ = Describe("Two replicas", func() {
	It("agree on one certificate when they start together", func(ctx context.Context) {
		Expect(cluster.Client.Delete(ctx, secret(ctx))).To(Succeed())
		replicas := []*replica{launch(ctx, ""), launch(ctx, "")}
		for _, r := range replicas {
			r.awaitReady(ctx)
		}
		Expect(cert.ParseCertsPEM(secret(ctx).Data["ca.crt"])).To(HaveLen(1))
		for _, r := range replicas {
			Expect(r.handshake(ctx, trusting(secret(ctx).Data["ca.crt"]))).To(Succeed())
		}
	})

	It("serve webhooks from a follower, which takes over when the leader is stopped", func(ctx context.Context) {
		leader := launch(ctx, longLease)
		first := awaitLeaderOtherThan(ctx, "")
		follower := start(ctx, longLease)
		Eventually(callWebhooks).WithArguments(ctx).Should(Succeed())
		Expect(lease(ctx).Spec.HolderIdentity).To(HaveValue(Equal(first)))

		By("leaving the lease alone when a follower stops")
		third := launch(ctx, longLease)
		third.awaitReady(ctx)
		Expect(third.Stop()).To(Succeed())
		Expect(lease(ctx).Spec.LeaseTransitions).To(HaveValue(BeZero()))
		Expect(lease(ctx).Spec.HolderIdentity).To(HaveValue(Equal(first)))

		Expect(leader.Stop()).To(Succeed())
		awaitLeaderOtherThan(ctx, first)
		follower.awaitReady(ctx)
	})

	It("replace a leader that is killed", func(ctx context.Context) {
		leader := launch(ctx, shortLease)
		first := awaitLeaderOtherThan(ctx, "")
		launch(ctx, shortLease).awaitReady(ctx)
		leader.Kill()
		awaitLeaderOtherThan(ctx, first)
	})
})

var _ = Describe("A leader", func() {
	It("exits when its lease is taken", func(ctx context.Context) {
		r := launch(ctx, shortLease)
		awaitLeaderOtherThan(ctx, "")
		patch(ctx, lease(ctx), `{"spec": {"holderIdentity": "kueue", "leaseDurationSeconds": 3600}}`)
		Expect(r.failure()).To(ContainSubstring("leader election lost"))
		Expect(lease(ctx).Spec.HolderIdentity).To(HaveValue(Equal("kueue")))
	})

	It("writes nothing when it wakes from a freeze that outlasted its lease", func(ctx context.Context) {
		// No webhook is called for a policy, and the leader gives each a status.
		newPolicy := func(name string) *allot.QueuePolicy {
			policy := &allot.QueuePolicy{ObjectMeta: metav1.ObjectMeta{Name: name}}
			Expect(cluster.Client.Create(ctx, policy)).To(Succeed())
			DeferCleanup(func(ctx context.Context) error { return cluster.Client.Delete(ctx, policy) })
			return policy
		}
		r, before := launch(ctx, shortLease), newPolicy("before")
		Eventually(func() []metav1.Condition { return fetch(ctx, before).Status.Conditions }).ShouldNot(BeEmpty())

		Expect(r.Signal(syscall.SIGSTOP)).To(Succeed())
		time.Sleep(6 * time.Second) // as long as a successor would wait
		patch(ctx, lease(ctx), `{"spec": {"holderIdentity": "successor", "leaseDurationSeconds": 3600}}`)
		after := newPolicy("after")
		Expect(r.Signal(syscall.SIGCONT)).To(Succeed())
		Expect(r.failure()).To(ContainSubstring("leader election lost"))
		Expect(fetch(ctx, after).Status.Conditions).To(BeEmpty())
	})

	It("renews its lease after it has used up its requests", func(ctx context.Context) {
		const burst = 100
		r := launch(ctx, shortLease+fmt.Sprintf("clientConnection: {qps: 0.001, burst: %d}", burst))
		r.awaitReady(ctx)
		awaitLeaderOtherThan(ctx, "")

		// The manager asks the API server about each token that it has not seen.
		authorities := secret(ctx).Data["ca.crt"]
		for i := range burst {
			Expect(r.scrape(ctx, authorities, fmt.Sprint("unknown-", i))).Error().To(HaveOccurred())
		}
		Expect(r.Log()).To(ContainSubstring("client rate limiter"))

		By("holding back a client for another kind too")
		before := secret(ctx)
		patch(ctx, before, `{"data": {"tls.key": null}}`)
		renewed := lease(ctx).Spec.RenewTime.Time
		Eventually(func() time.Time { return lease(ctx).Spec.RenewTime.Time }).Should(BeTemporally(">", renewed.Add(2*time.Second)))
		Expect(secret(ctx).Data).NotTo(HaveKey("tls.key"))
	})
})
