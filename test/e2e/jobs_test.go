//go:build e2e

package e2e_test

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/e2e/internal/story"
	"allot.dev/allot/test/sandbox"
	"allot.dev/allot/test/sandbox/inspect"
)

var _ = Describe("With the sample queues", Ordered, ContinueOnFailure, func() {
	// That plugin is on in OpenShift, and asks more of the manager's RBAC.
	story.UseCluster(&cluster, sandbox.Options{Nodes: true, APIServerFlags: []string{"--enable-admission-plugins=OwnerReferencesPermissionEnforcement"}})
	BeforeAll(func(ctx SpecContext) {
		Expect(cluster.ApplyFile(ctx, "config/samples/1-queues.yaml")).To(Succeed())
	})
	AfterEach(func(ctx SpecContext) {
		deleteJobs(ctx, teamA)
		deleteJobs(ctx, teamB)
	})

	DescribeTable("a Job runs to completion on its flavor's nodes", func(ctx SpecContext, gpus int, pool string) {
		job := submit(ctx, newJob(teamA, "on-"+pool, 2, int64(gpus)))
		Eventually(ctx, job).Should(beRunning())
		Expect(job.now(ctx).Pods).To(HaveEach(And(
			HaveField("Spec.NodeSelector", HaveKeyWithValue(sandbox.PoolLabel, pool)),
			HaveField("Spec.NodeName", HavePrefix(pool+"-")),
		)))
		job.finish(ctx)
		Eventually(ctx, job).Should(haveCondition(kueue.WorkloadFinished))
		Eventually(ctx, gpusOf(teamA)).Should(HaveField("Used", BeZero()))
	},
		Entry("without GPUs", 0, "cpu"),
		Entry("with GPUs", 2, "gpu"),
	)

	It("a Job that names a missing queue says so, and runs once there is one", func(ctx SpecContext) {
		manifest := newJob(teamA, "early", 1, 1)
		manifest.Labels[kueue.QueueLabel] = "latecomer"
		job := submit(ctx, manifest)
		Eventually(ctx, job).Should(And(beHeld(), HaveField("Reason()", ContainSubstring("latecomer"))))
		Eventually(ctx, eventsOf(job.now(ctx))).Should(ContainElement(HaveField("Message", ContainSubstring("latecomer"))))

		Expect(cluster.Apply(ctx, `
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {namespace: team-a, name: latecomer}
spec: {clusterQueue: team-a}`)).To(Succeed())
		job.finish(ctx)
	})

	DescribeTable("borrowed GPUs are reclaimed, once the borrower's pods are gone", func(ctx SpecContext, meanwhile func(context.Context)) {
		manifest := newJob(teamA, "borrower", 2, 4)
		manifest.Spec.Template.Annotations[sandbox.StopAfter] = sandbox.Forever
		borrower := submit(ctx, manifest)
		Eventually(ctx, borrower).Should(beRunning())
		Eventually(ctx, gpusOf(teamA)).Should(Equal(inspect.Quota{Nominal: 4, Used: 8, Borrowed: 4}))

		By("evicting the borrower, whose pods are slow to stop")
		owner := submit(ctx, newJob(teamB, "owner", 1, 4))
		Eventually(ctx, borrower).Should(HaveField("Pods", HaveEach(HaveField("DeletionTimestamp", Not(BeNil())))))
		Expect(borrower.now(ctx).Condition(kueue.WorkloadPreempted)).To(HaveField("Reason", kueue.InCohortReclamationReason))
		meanwhile(ctx)
		Consistently(ctx, owner).Should(beHeld())
		Expect(gpusOf(teamA)(ctx)).To(HaveField("Used", BeEquivalentTo(8)))

		By("letting the pods stop")
		borrower.annotatePods(ctx, sandbox.StopAfter, "0s")
		Eventually(ctx, owner).Should(beRunning())
		Eventually(ctx, borrower).Should(And(
			beHeld(),
			HaveField("Reason()", Not(BeEmpty())),
			HaveField("Spec.Template.Spec.NodeSelector", BeEmpty()),
			HaveField("Spec.Template.Spec.Tolerations", BeEmpty()),
		))

		owner.finish(ctx)
		borrower.finish(ctx)
		Expect(borrower.now(ctx).Status.Failed).To(BeZero(), "preempted pods must not use up the Job's retries")
	},
		Entry("with the manager up", func(context.Context) {}),
		Entry("with the manager killed half-way", crash),
	)

	It("a killed manager catches up with what happened while it was down", func(ctx SpecContext) {
		var jobs []submitted
		for i := range 7 {
			jobs = append(jobs, submit(ctx, newJob(teamA, fmt.Sprint("job-", i), 1, 2)))
			if i < 4 {
				Eventually(ctx, jobs[i]).Should(beRunning())
			} else {
				Eventually(ctx, jobs[i]).Should(And(beHeld(), HaveField("Workloads", HaveLen(1))))
			}
		}
		survivor := jobs[3].now(ctx).Pods[0].UID

		cluster.Manager.Kill()
		jobs[0].finish(ctx)
		Expect(cluster.Client.Delete(ctx, &jobs[1].now(ctx).Job, client.PropagationPolicy("Background"))).To(Succeed())
		Expect(cluster.Manager.Start(ctx)).To(Succeed())

		running := func() (count int) {
			for _, job := range jobs[2:] {
				if !job.now(ctx).Suspended() {
					count++
				}
			}
			return count
		}
		Eventually(running).Should(Equal(4))
		Consistently(running).Should(Equal(4))
		Eventually(ctx, gpusOf(teamA)).Should(Equal(inspect.Quota{Nominal: 4, Used: 8, Borrowed: 4}))
		Expect(jobs[3].now(ctx).Pods).To(HaveExactElements(HaveField("UID", survivor)))
	})

	It("a manager killed again and again neither loses quota nor gives it twice", func(ctx SpecContext) {
		history, err := cluster.Client.Watch(ctx, &batchv1.JobList{})
		Expect(err).NotTo(HaveOccurred())
		peak := make(chan int, 1)
		go func() { peak <- mostJobsStarted(history) }()

		var jobs []submitted
		for i := range 20 {
			manifest := newJob(teamA, fmt.Sprint("churn-", i), 1, 2)
			manifest.Spec.Template.Annotations[sandbox.RunFor] = "1s"
			jobs = append(jobs, submit(ctx, manifest))
		}
		for i, job := range jobs {
			if i%5 == 0 {
				crash(ctx)
			}
			Eventually(ctx, job).Should(And(beComplete(), haveCondition(kueue.WorkloadFinished), HaveField("Pods", HaveLen(1))))
		}
		history.Stop()
		Expect(<-peak).To(Equal(4), "8 GPUs hold four of these Jobs")

		submit(ctx, newJob(teamB, "everything", 2, 4)).finish(ctx)
	})

	It("the manual's first pages work as they are written", followFirstPages)
})

func crash(ctx context.Context) {
	GinkgoHelper()
	cluster.Manager.Kill()
	Expect(cluster.Manager.Start(ctx)).To(Succeed())
}

// mostJobsStarted reads every stored change to Jobs, so it misses no moment.
func mostJobsStarted(history watch.Interface) (peak int) {
	started := map[string]bool{}
	for event := range history.ResultChan() {
		object, ok := event.Object.(*batchv1.Job)
		if !ok {
			continue
		}
		if job := (inspect.Job{Job: *object}); job.Suspended() || job.Complete() {
			delete(started, job.Name)
		} else {
			started[job.Name] = true
		}
		peak = max(peak, len(started))
	}
	return peak
}
