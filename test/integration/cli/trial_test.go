//go:build integration

package cli_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

// expectDeletion has what-if print the parts, deletes the object, and checks that the other jobs do as it said.
func expectDeletion(object string, teams []*rig.Team, parts ...string) {
	GinkgoHelper()
	Eventually(fates).WithArguments(teams).ShouldNot(ContainElement(""))
	expected, args := fates(teams), []string{"what-if", "--delete", object, "-n", teams[0].Name}
	Expect(printed(args...)).To(containAll(parts...))
	p := decoded[prediction](args...)
	Expect(fates(teams)).To(Equal(expected), "what-if changes nothing")
	p.foretell(expected)
	for _, job := range p.Deleted {
		delete(expected, job.Job.Name)
	}
	Expect(live.Kubectl(GinkgoT().Context(), "delete", object, "-n", teams[0].Name, "--wait=false").Run()).To(Succeed())
	Eventually(fates).WithArguments(teams).Should(Equal(expected))
}

func deletionSpecs() {
	busy := func() []*rig.Team {
		team, lender := lenders("cpu=2")
		team.Submit("running", 1, "cpu=3").Starts()
		queued(team, "waiting", 1, "cpu=3")
		return []*rig.Team{team, lender}
	}

	It("predicts who starts in a deleted job's place", func() {
		teams := busy()
		expectDeletion("job/running", teams, "1 job would be DELETED\nJob "+teams[0].Name+"/running with 3 cpu",
			"1 job would START")
	})

	It("predicts who is blocked without a LocalQueue", func() {
		expectDeletion("localqueue/main", busy(), "1 job would be BLOCKED")
	})

	It("predicts that a ClusterQueue stays for its running jobs", func() {
		teams := busy()
		expectDeletion("clusterqueue/"+teams[0].Name, teams, "1 job would be BLOCKED", "1 queue would be INACTIVE",
			"would stay until it is no longer in use")
	})

	It("predicts who never fits without a lender", func() {
		teams := busy()
		expectDeletion("clusterqueue/"+teams[1].Name, teams, "2 jobs would NEVER FIT",
			"holds 3 cpu in flavor plain, and may hold 2")
	})

	It("predicts who is blocked without a priority class, and who waits again once it is back", func() {
		const class = "{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: passing}, " +
			"value: -1}"
		live.Must(class)
		teams := busy()
		queued(teams[0], "classy", 1, "cpu=3", rig.WithLabel(kueue.WorkloadPriorityClassLabel, "passing"))
		expectDeletion("workloadpriorityclass/passing", teams, "1 job would be BLOCKED")
		expectPrediction(class, teams, "1 job would WAIT")
	})

	It("counts a pod that no spec asks for, as the manager does, until its job goes", func() {
		team := live.Team("cpu=2", withinQueue)
		job := team.Submit("lavish", 1, "cpu=1").RunPods()
		stray := job.Pods[0].Now()
		stray.Name, stray.ResourceVersion = "stray", ""
		rig.Create(live, stray)
		team.Uses("cpu=2")
		expectVerdict(queued(team, "next", 1, "cpu=1"), "Waiting", "InsufficientQuota", "uses 2 of its 2",
			"priority-class=urgent (preempts 1 job)")
		Expect(printed("queues")).To(MatchRegexp(team.Name + ` plain cpu \S+ 2/2`))
		Expect(printed("what-if", "--delete", "job/lavish", "-n", team.Name)).To(ContainSubstring("1 job would START"))
	})

	It("takes the objects of a file, and refuses a name that leads nowhere", func() {
		team := busy()[0]
		path := file(manifest(team.NewJob("running", 1, "cpu=3")) + manifest(team.NewJob("absent", 1, "cpu=1")))
		Expect(printed("what-if", "--delete", "-f", path)).To(
			containAll("1 job would be DELETED", "1 job would START", "/absent is left out"))
		Expect(refusal(live, "what-if", "--delete", "job/runnin", "-n", team.Name)).To(
			ContainSubstring("did you mean running?"))
	})
}

func unsubmittedSpecs() {
	It("tells how a job in a file would fare in the cluster, and submits nothing", func() {
		team := live.Team("cpu=2", withinQueue)
		first := team.Submit("first", 1, "cpu=2").Starts()
		path := file(manifest(team.NewJob("next", 2, "cpu=1")))
		for _, args := range [][]string{{"explain", "-f", path}, {"explain", "next", "-f", path}} {
			Expect(printed(args...)).To(containAll(
				"job/next is WAITING for quota: 1st in "+team.Name+"/main", "priority-class=urgent (preempts 1 job)",
				"has not been submitted"))
		}
		Expect(printed("explain", "-f", file(manifest(team.NewJob("next", 2, "cpu=1", urgent))))).To(
			containAll("job/next is RUNNING", "1 job would be evicted", "has not been submitted"))
		Expect(fates([]*rig.Team{team})).To(Equal(map[string]string{first.Name: "Running"}))
	})

	It("tries a queue in a file on a job in the cluster", func() {
		team := live.Team("cpu=1")
		queued(team, "large", 1, "cpu=2")
		Expect(printed("explain", "large", "-n", team.Name, "--with-cluster", "-f", file(edited(team, "cpu=2")))).To(
			containAll("job/large is RUNNING", "with the files applied"))
	})
}

func nodeSpecs() {
	// pool returns a team with quota for four nodes of 8 GPUs, which it has to itself.
	pool := func() (*rig.Team, []rig.Ref[*corev1.Node]) {
		team := live.Team("cpu=1")
		live.Must("{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: %[1]s}, "+
			"spec: {nodeLabels: {pool: %[1]s}}}", team.Name)
		team.SetQuota("nvidia.com/gpu=32", team.Name)
		var nodes []rig.Ref[*corev1.Node]
		for i := range 4 {
			nodes = append(nodes,
				rig.Create(live, sandbox.Node(fmt.Sprint(team.Name, "-", i), 8, map[string]string{"pool": team.Name})))
		}
		return team, nodes
	}
	gpus := func(count int) string {
		return rig.WithPodSpec(
			fmt.Sprintf("containers: [{name: main, image: none, resources: {limits: {nvidia.com/gpu: %d}}}]", count))
	}
	checked := func() string {
		stdout, _, _ := execute(live, []string{"check"}) // the mistakes of other specs are errors
		return stdout
	}

	It("say that half of a flavor's nodes are cordoned or not ready", func() {
		team, nodes := pool()
		nodes[0].Patch("spec: {unschedulable: true}")
		nodes[1].EditStatus(func(node *corev1.Node) { node.Status.Conditions[0].Status = corev1.ConditionUnknown })
		team.Submit("admitted", 4, "", gpus(8)).Starts()
		queued(team, "waiting", 1, "", gpus(8))
		outage := "2 of 4 nodes cannot take pods, being cordoned or not ready, such as " + nodes[0].Name +
			"; that leaves 16 of 32 nvidia.com/gpu"
		Expect(checked()).To(MatchRegexp(`warning: ResourceFlavor %s: %s.*\[unavailable-nodes\]`, team.Name, outage))
		for _, args := range [][]string{{"queues"}, {"explain", "admitted"}, {"explain", "waiting"}} {
			Expect(printed(append(args, "-n", team.Name)...)).To(
				ContainSubstring("in flavor " + team.Name + ", " + outage))
		}
	})

	It("say that a pod is larger than any node", func() {
		team, _ := pool()
		const excess = "a pod asks for 16 nvidia.com/gpu, and the largest node that it can use has 8"
		path := file(manifest(team.NewJob("wide", 1, "", gpus(16))))
		Expect(printed("explain", "-f", path)).To(containAll("ADMITTED BUT NOT RUNNING", excess))
		Expect(printed("what-if", "-f", path)).To(ContainSubstring("would get quota, but " + excess))

		team.Submit("fitting", 2, "", gpus(8)).Starts()
		expectVerdict(team.Submit("wide", 1, "", gpus(16)).Starts(), "AdmittedButNotRunning", "ExceedsNodes", excess)
		expectVerdict(queued(team, "next", 1, "", gpus(16)), "Waiting", "InsufficientQuota", "nodes "+excess)
		Expect(checked()).To(And(
			MatchRegexp(`warning: Job %s/wide: %s.*\[pod-exceeds-nodes\]`, team.Name, excess),
			Not(ContainSubstring(team.Name+"/fitting"))))
		Expect(printed("queues")).To(ContainSubstring(team.Name + " has 2 jobs too large for the nodes"))
	})

	It("count the pods on the nodes when a change brings the first topology", func() {
		team, nodes := pool()
		for _, node := range nodes {
			node.Patch("spec: {taints: null}")
			pod := &corev1.Pod{ObjectMeta: team.Meta(node.Name),
				Spec: team.NewJob("any", 1, "", gpus(5)).Spec.Template.Spec}
			pod.Spec.NodeName = node.Name
			rig.Create(live, pod)
		}
		placed := fmt.Sprintf(
			`{apiVersion: %[1]s, kind: Topology, metadata: {name: hosts}, spec: {levels: [{nodeLabel: kubernetes.io/hostname}]}}
---
{apiVersion: %[1]s, kind: ResourceFlavor, metadata: {name: %[2]s},
  spec: {topologyName: hosts, nodeLabels: {pool: %[2]s}}}
---
`, kueue.GroupVersion, team.Name)
		p := decoded[prediction]("what-if", "-f",
			file(placed+manifest(team.NewJob("four", 1, "", gpus(4)))+manifest(team.NewJob("three", 1, "", gpus(3)))))
		Expect(p.Waiting).To(ConsistOf(And(HaveField("Job.Name", "four"), HaveField("Cause", "NoRoomOnNodes"))))
		Expect(p.Started).To(ConsistOf(HaveField("Job.Name", "three")))
	})
}
