//go:build e2e

package e2e_test

import (
	"fmt"
	"regexp"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/e2e/internal/story"
	"allot.dev/allot/test/sandbox"
)

var _ = Describe("With backfill", Ordered, func() {
	story.UseCluster(&cluster, sandbox.Options{Nodes: true})

	It("a short job passes a booked one, which still starts on time", func(ctx SpecContext) {
		Expect(cluster.ApplyFile(ctx, "config/samples/1-queues.yaml")).To(Succeed())
		Expect(cluster.Apply(ctx, "{apiVersion: allot.dev/v1alpha1, kind: QueuePolicy, metadata: {name: team-a}, spec: {backfill: {}}}")).To(Succeed())
		queue := &kueue.ClusterQueue{ObjectMeta: metav1.ObjectMeta{Name: teamA}}
		setStopPolicy := func(policy kueue.StopPolicy) {
			patch := client.RawPatch(client.Merge.Type(), fmt.Appendf(nil, `{"spec": {"cohortName": null, "stopPolicy": %q}}`, policy))
			Expect(cluster.Client.Patch(ctx, queue, patch)).To(Succeed())
		}
		// The pods stop at once, so a busy machine has their grace period to spare.
		lineUp := func(name string, gpus int64, limit int, grace int64, runFor string) submitted {
			manifest := newJob(teamA, name, 1, gpus)
			manifest.Labels[kueue.MaxExecTimeSecondsLabel], manifest.Spec.Template.Annotations[sandbox.RunFor] = strconv.Itoa(limit), runFor
			manifest.Spec.Template.Spec.TerminationGracePeriodSeconds = &grace
			job := submit(ctx, manifest)
			Eventually(ctx, job).Should(HaveField("Reason()", HavePrefix("Blocked (ClusterQueueInactive)")))
			// Stored times are whole seconds, so only a later second is later in line.
			Eventually(time.Now).Should(BeTemporally(">", job.now(ctx).Workloads[0].CreationTimestamp.Add(time.Second)))
			return job
		}
		admitted := func(job submitted) time.Time {
			Eventually(ctx, job).Should(haveCondition(kueue.WorkloadAdmitted))
			return job.now(ctx).Condition(kueue.WorkloadAdmitted).LastTransitionTime.Time
		}

		By("lining up four jobs for 4 GPUs")
		setStopPolicy(kueue.Hold)
		Eventually(ctx, func() (*kueue.ClusterQueue, error) {
			return queue, cluster.Client.Get(ctx, client.ObjectKeyFromObject(queue), queue)
		}).Should(HaveField("Status.Conditions", ContainElement(HaveField("Reason", "Stopped"))))
		first, large := lineUp("first", 2, 10, 90, sandbox.Forever), lineUp("large", 4, 3600, 30, sandbox.Forever)
		long, short := lineUp("long", 2, 3600, 30, sandbox.Forever), lineUp("short", 2, 60, 5, "1s")
		setStopPolicy(kueue.None)

		By("booking the large one behind the first, and running the short one meanwhile")
		started := admitted(first)
		var bookings []corev1.Event
		Eventually(ctx, eventsOf(large.now(ctx))).Should(ContainElement(HaveField("Message", HavePrefix("Waiting (Booked): ")), &bookings))
		booked, err := time.Parse(time.RFC3339, regexp.MustCompile(`\d{4}-\S+Z`).FindString(bookings[0].Message))
		Expect(err).NotTo(HaveOccurred())
		Expect(booked).To(BeTemporally("~", started.Add((10+90)*time.Second), 2*time.Second))
		Eventually(ctx, short).Should(beComplete())

		By("stopping the first at its limit, and starting the booked job ahead of the long one, which would have fitted all along")
		Eventually(ctx, large).Should(beRunning())
		Expect(admitted(large)).To(And(BeTemporally("<=", booked), BeTemporally(">=", started.Add(10*time.Second)), BeTemporally(">", admitted(short))))
		Expect(first.now(ctx).Reason()).To(ContainSubstring("time limit of 10s"))
		Expect(long.now(ctx)).To(beHeld())
		large.finish(ctx)
		Eventually(ctx, long).Should(beRunning())
	})
})
