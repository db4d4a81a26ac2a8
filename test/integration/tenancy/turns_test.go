//go:build integration

package tenancy_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/test/integration/internal/rig"
)

func (l lab) setPolicy(spec string) {
	GinkgoHelper()
	cluster.Must("{apiVersion: allot.dev/v1alpha1, kind: QueuePolicy, metadata: {name: %s}, spec: %s}", l.Name, spec)
	rig.Find(cluster, &allot.QueuePolicy{ObjectMeta: metav1.ObjectMeta{Name: l.Name}}).Has("Active=True")
}

func (l lab) submitAs(author *rig.Cluster, name string, fields ...string) *rig.Job {
	GinkgoHelper()
	return &rig.Job{Ref: made(author, l.job(name, fields...))}
}

var _ = Describe("Two people in one queue", func() {
	It("has one job start ahead of the other's 300, also after a restart", func() {
		l := newLab("cpu=2")
		l.setPolicy("{users: {fairShare: {}}}")
		sweep := make([]*rig.Job, 300)
		for i := range sweep {
			sweep[i] = l.submitAs(l.first, fmt.Sprint("sweep-", i))
		}
		sweep[0].Starts()
		sweep[1].Starts()
		pending := func(count int) {
			GinkgoHelper()
			Eventually(l.ClusterQueue.Get, "2m").Should(HaveField("Status.PendingWorkloads", BeEquivalentTo(count)))
		}

		one := l.submitAs(l.second, "one")
		pending(299)
		sweep[0].Complete()
		one.Starts()
		Expect(sweep[2].Now()).To(rig.BeSuspended())
		one.Complete()
		sweep[2].Starts()

		By("restarting the manager while a further one waits")
		another := l.submitAs(l.second, "another")
		pending(298)
		cluster.Crash()
		sweep[1].Complete()
		another.Starts()
		Expect(sweep[3].Now()).To(rig.BeSuspended())
	})

	It("holds each to the limit, whatever name their jobs carry", func() {
		l := newLab("cpu=9")
		l.setPolicy("{users: {limits: {cpu: 1}}}")
		l.submitAs(l.second, "within").Starts()
		l.submitAs(l.second, "beyond", asFirst).Says("UserLimitReached")
		l.submitAs(l.first, "theirs").Starts()
	})

	It("takes a time slice from a job that only claims to serve", func() {
		l := newLab("cpu=2")
		l.grant("allot-serving-role", person(first))
		l.setPolicy("{users: {fairShare: {}}, timeSlice: 1s}")
		claim := rig.WithAnnotation(servingKey, "true")
		claims := l.submitAs(l.second, "claims", claim).Starts()
		serves := l.submitAs(l.first, "serves", claim).Starts()

		l.submit("waits", 1).Starts()
		Eventually(claims.Workload().Get).Should(HaveField("Status.SchedulingStats.Evictions", Not(BeEmpty())))
		Consistently(serves.Workload().Get, "3s").Should(HaveField("Status.SchedulingStats", BeNil()))
	})
})
