//go:build integration

package multicluster_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

var _ = Describe("The manager's account on a worker", func() {
	var account client.Client

	BeforeEach(func(ctx context.Context) {
		// A link of its own, so that breaking it does not disturb the manager.
		worker, err := a.AsWorker(ctx, "again")
		Expect(err).NotTo(HaveOccurred())
		credentials, err := worker.Credentials(ctx)
		Expect(err).NotTo(HaveOccurred())
		config, err := clientcmd.RESTConfigFromKubeConfig(credentials)
		Expect(err).NotTo(HaveOccurred())
		account, err = client.New(config, client.Options{Scheme: a.Client.Scheme()})
		Expect(err).NotTo(HaveOccurred())

		By("reaching the worker only while the link works")
		list := func(patience time.Duration) error {
			ctx, cancel := context.WithTimeout(ctx, patience)
			defer cancel()
			return account.List(ctx, &kueue.WorkloadList{})
		}
		Expect(list(time.Minute)).To(Succeed())
		for _, fail := range []func(){worker.Link.Hang, worker.Link.Cut} {
			fail()
			Expect(list(200 * time.Millisecond)).NotTo(Succeed())
			worker.Link.Restore()
			Expect(list(time.Minute)).To(Succeed())
		}
	})

	It("may create jobs, but not read Secrets or change quota", func(ctx context.Context) {
		team := a.TeamNamed(manager.Name("team"), "cpu=1")
		Expect(account.Create(ctx, team.NewJob("train", 1, "cpu=1"))).To(Succeed())
		Expect(account.List(ctx, &corev1.SecretList{})).To(MatchError(apierrors.IsForbidden, "forbidden"))
		Expect(account.Update(ctx, team.ClusterQueue.Now())).To(MatchError(apierrors.IsForbidden, "forbidden"))
	})
})
