//go:build integration

package pods_test

import (
	"context"
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/neighbour"
	"allot.dev/allot/test/sandbox"
)

// addNeighbour registers the webhook for the team's objects of the kinds that are held by gating pods.
func addNeighbour(team *rig.Team, webhook neighbour.Webhook) {
	GinkgoHelper()
	webhook.Namespaces = []string{team.Name}
	webhook.Resources = []string{"pods", "deployments", "statefulsets", "leaderworkersets"}
	n, err := neighbour.Start(context.Background(), cluster.Sandbox, webhook)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(n.Stop)
}

// unlabelled returns an object of each kind, with no queue.
func unlabelled(ctx context.Context, team *rig.Team) []client.Object {
	GinkgoHelper()
	Expect(cluster.InstallCRDs(ctx, sandbox.LWS)).To(Succeed())
	sets, err := sandbox.Decode(fmt.Sprintf(`
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata: {namespace: %s, name: model}
spec: {leaderWorkerTemplate: {workerTemplate: {spec: {containers: [{name: main, image: none}]}}}}`, team.Name))
	Expect(err).NotTo(HaveOccurred())
	all := []client.Object{newPod(team, "pod", "cpu=1"), newDeployment(team, "web"), newStatefulSet(team, "db", 1), sets[0]}
	for _, obj := range all {
		obj.SetLabels(nil)
	}
	return all
}

var _ = Describe("Another webhook", func() {
	addQueue := neighbour.AddLabel(kueue.QueueLabel, rig.Queue)

	It("that adds the queue label before ours has the object queued", func(ctx SpecContext) {
		team := cluster.Team("cpu=4")
		addNeighbour(team, neighbour.Webhook{Do: addQueue, Early: true})
		for _, obj := range unlabelled(ctx, team) {
			Expect(try(obj)).To(Succeed())
		}
		team.Uses("cpu=2")
	})

	It("that adds it after ours has the object refused, new or edited", func(ctx SpecContext) {
		team := cluster.Team("cpu=4")
		older := newDeployment(team, "older")
		older.Labels = nil
		deployment := rig.Create(cluster, older)
		addNeighbour(team, neighbour.Webhook{Do: addQueue})
		refusal := beRefused(kueue.QueueLabel, "a webhook that runs after Allot's")
		for _, obj := range unlabelled(ctx, team) {
			Expect(try(obj)).To(refusal, obj.GetName())
		}
		Expect(deployment.TryPatch("spec: {replicas: 2}")).To(refusal)
	})

	It("that names another queue after ours has the pods wait in that one", func() {
		team := cluster.Team("cpu=1")
		addNeighbour(team, neighbour.Webhook{Do: neighbour.AddLabel(kueue.QueueLabel, "other")})
		template := rig.Create(cluster, newDeployment(team, "web")).Now().Spec.Template
		Expect(template.Labels).To(HaveKeyWithValue(kueue.QueueLabel, "other"))
	})

	It("may label the pods of a Job that pays for them", func() {
		team := cluster.Team("cpu=1")
		addNeighbour(team, neighbour.Webhook{Do: addQueue})
		Expect(team.Submit("parent", 1, "cpu=1").RunPods().Pods[0].Now()).NotTo(beGated())
	})

	// In one spec, as each takes as long to give up.
	It("that fails or hangs on a pod's start has it say so, yield its quota and back off", func() {
		failing, hanging, serving := cluster.Team("cpu=2"), cluster.Team("cpu=1"), cluster.Team("cpu=2")
		set := rig.Create(cluster, newStatefulSet(serving, "db", 2))
		healthy := podOf(set, 0).runs()
		breaks := func(action neighbour.Action) neighbour.Webhook {
			doomed := func(call neighbour.Call) bool {
				return neighbour.Starts(call) && slices.Contains([]string{"doomed", "db-1"}, call.Object.GetName())
			}
			return neighbour.Webhook{Do: neighbour.When(doomed, action), Timeout: 2 * time.Second}
		}
		addNeighbour(failing, breaks(neighbour.Fail))
		addNeighbour(hanging, breaks(neighbour.Hang))
		addNeighbour(serving, breaks(neighbour.Fail))

		late := podOf(set, 1)
		partner := submit(failing, "partner", "cpu=1", inGroup("g", 2))
		member, alone := submit(failing, "doomed", "cpu=1", inGroup("g", 2)), submit(hanging, "doomed", "cpu=1")
		for _, p := range []pod{late, member, alone} {
			p.Says("Blocked (WriteRefused)", "failed calling webhook")
		}
		nextInLine := []pod{submit(failing, "next", "cpu=2"), submit(hanging, "next", "cpu=1")}

		Eventually(partner.Gone).WithTimeout(2 * time.Minute).Should(BeTrue())
		for _, p := range nextInLine {
			p.starts()
		}
		Expect(alone.Workload().Now().Status.RequeueState).NotTo(BeNil())
		Expect(alone.Now()).To(And(beGated(), HaveField("DeletionTimestamp", BeNil())))
		Expect(set.Workload().Now()).To(rig.HaveCondition("Admitted=True"))
		healthy.runsOn()
	})

	DescribeTable("that adds a sidecar has it charged", func(early bool) {
		team := cluster.Team("cpu=12")
		set := rig.Create(cluster, newStatefulSet(team, "db", 1))
		template := rig.Create(cluster, newDeployment(team, "web")).Now().Spec.Template
		addNeighbour(team, neighbour.Webhook{Early: early, Do: neighbour.When(
			func(call neighbour.Call) bool { return call.Object.GetKind() == "Pod" }, neighbour.AddSidecar("1"))})
		served := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
		served.Namespace, served.Name = team.Name, "web-1"
		for _, p := range []pod{
			submit(team, "alone", "cpu=1"), podOf(set, 0), create(served),
			submit(team, "a", "cpu=1", inGroup("g", 2)), submit(team, "b", "cpu=2", inGroup("g", 2)),
		} {
			p.starts()
		}
		team.Uses("cpu=11")
		submit(team, "late", "cpu=1").Says("Waiting")
	}, Entry("before ours", true), Entry("after ours", false))
})
