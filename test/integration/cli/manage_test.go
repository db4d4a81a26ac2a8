//go:build integration

package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

func manageSpecs() {
	do := func(line string, args ...string) string {
		GinkgoHelper()
		return printed(append(strings.Fields(line), args...)...)
	}
	names := func(line string, args ...string) (found []string) {
		GinkgoHelper()
		for _, item := range decoded[metav1.PartialObjectMetadataList](append(strings.Fields(line), args...)...).Items {
			name, _, _ := strings.Cut(strings.TrimPrefix(item.Name, "job-"), "-")
			found = append(found, name)
		}
		return found
	}

	It("create a flavor and queues that admit a job", func() {
		team := live.Namespace()
		Expect(do("create rf made --node-labels zone=south --node-taints own=yes:NoSchedule --tolerations own:NoSchedule")).To(Equal("resourceflavor.kueue.x-k8s.io/made created"))
		Expect(refusal(live, "create", "lq", "main", "-c", "made", "-n", team.Name)).To(ContainSubstring(`ClusterQueue "made" does not exist`))
		Expect(do("create lq main -i -c made -n", team.Name)).To(Equal("localqueue.kueue.x-k8s.io/main created"))

		const create = "create clusterqueue made --cohort makers --queuing-strategy StrictFIFO --reclaim-within-cohort Any " +
			"--preemption-within-cluster-queue LowerPriority --nominal-quota made:cpu=2;memory=1Gi --borrowing-limit made:cpu=1 --lending-limit made:cpu=0 " +
			"--namespace-selector"
		selector, queue := corev1.LabelMetadataName+"="+team.Name, rig.Find(live, &kueue.ClusterQueue{ObjectMeta: metav1.ObjectMeta{Name: "made"}})
		Expect(do(create, selector, "--dry-run=client")).To(Equal("clusterqueue.kueue.x-k8s.io/made created (client dry run)"))
		Expect(do(create, selector, "--dry-run=server", "-o", "yaml")).To(containAll("whenCanBorrow: ", "cohortName: makers", "queueingStrategy: StrictFIFO",
			"reclaimWithinCohort: Any", "withinClusterQueue: LowerPriority", `borrowingLimit: "1"`, `lendingLimit: "0"`, "metadata.name: "+team.Name))
		Expect(refusal(live, "create", "cq", "made", "-o", "table")).To(ContainSubstring("allowed formats"))
		Expect(queue.Gone()).To(BeTrue())
		do(create, selector)
		Expect(team.Submit("train", 1, "cpu=2 memory=1Gi").Starts().Now().Spec.Template.Spec.NodeSelector).To(HaveKeyWithValue("zone", "south"))
		Expect(refusal(live, "create", "cq", "made")).To(ContainSubstring("already exists"))
		Expect(do("list rf --field-selector metadata.name=made")).To(HavePrefix("NAME NODE LABELS AGE\nmade zone=south "))
	})

	It("list queues and Workloads", func() {
		team := live.Team("cpu=1", "cohortName: listed")
		team.AddQueue("side", "nowhere")
		done := team.Submit("done", 1, "cpu=1").Starts()
		done.Complete()
		team.Submit("runs", 1, "cpu=1").Starts()
		low, high := queued(team, "low", 1, "cpu=1"), queued(team, "high", 1, "cpu=1", urgent)
		queued(team, "aside", 1, "cpu=1", rig.WithLabel(kueue.QueueLabel, "side"))
		Eventually(do).WithArguments("list lq -c", team.Name, "-A").Should(
			MatchRegexp(`^NAMESPACE NAME CLUSTERQUEUE PENDING WORKLOADS ADMITTED WORKLOADS AGE\n%[1]s main %[1]s 2 1 \w+$`, team.Name))
		Eventually(do).WithArguments("list cq --active").Should(containAll("NAME COHORT PENDING WORKLOADS ADMITTED WORKLOADS ACTIVE AGE\n", team.Name+" listed 2 1 true"))
		Expect(names("list clusterqueues --active=false --field-selector metadata.name=" + team.Name)).To(BeEmpty())

		Expect(do("list workload -n", team.Name, member(team))).To(containAll(
			"NAME JOB TYPE JOB NAME LOCALQUEUE CLUSTERQUEUE STATUS POSITION IN QUEUE EXEC TIME AGE\n",
			high.Workload().Name+" job.batch high main "+team.Name+" PENDING 0 ", low.Workload().Name+" job.batch low main "+team.Name+" PENDING 1 "))
		Expect(names("list kwl --status admitted --status finished -n", team.Name)).To(ConsistOf("done", "runs"))
		Expect(names("list kwl --status pending -A -c", team.Name)).To(ConsistOf("low", "high"))
		Expect(names("list kwl -q side -n", team.Name)).To(ConsistOf("aside"))
		Expect(names("list kwl --for jobs.batch/low -n", team.Name)).To(ConsistOf("low"))
		Expect(names("list kwl -A -l", kueue.JobUIDLabel+"="+string(high.Now().UID))).To(ConsistOf("high"))
		Expect(refusal(live, "list", "kwl", "--status", "running")).To(ContainSubstring("write all, pending"))
		Expect(refusal(live, "list", "kwl", "--for", "jbo/low")).To(ContainSubstring(`the cluster has no type "jbo"`))
	})

	It("list a job's pods, through the owners between them", func() {
		team := live.Team("cpu=3")
		parent := rig.Create(live, &batchv1.CronJob{ObjectMeta: team.Meta("nightly"), Spec: batchv1.CronJobSpec{
			Schedule: "@daily", JobTemplate: batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{Template: rig.Template("cpu=1")}},
		}})
		child := team.NewJob("child", 2, "cpu=1")
		child.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(parent.Now(), batchv1.SchemeGroupVersion.WithKind("CronJob"))}
		live.Submit(child).RunPods()
		team.Submit("other", 1, "cpu=1").RunPods()
		Expect(names("list pods --for cj/nightly -n", team.Name)).To(ConsistOf("child", "child"))
		Expect(do("list po --for job/other -n", team.Name)).To(MatchRegexp(`^NAME READY STATUS RESTARTS AGE\nother-\d+ 0/1 Pending 0 \w+$`))
		for name, group := range map[string]string{"driver": "etl", "executor": "etl", "stranger": "other"} {
			pod := &corev1.Pod{ObjectMeta: team.Meta(name), Spec: rig.Template("cpu=1").Spec}
			pod.Labels = map[string]string{kueue.PodGroupNameLabel: group}
			rig.Create(live, pod)
		}
		Expect(names("list pods --for pod/driver -A")).To(ConsistOf("driver", "executor"))
		Expect(refusal(live, "list", "pods", "--for", "job/none", "-n", team.Name)).To(ContainSubstring("found no Job none"))
	})

	It("stop a queue, with or without its running jobs", func() {
		team := live.Team("cpu=2")
		running := team.Submit("running", 1, "cpu=1").Starts()
		for _, where := range []string{"client", "server"} {
			Expect(do("stop cq", team.Name, "--dry-run="+where, "-o", "jsonpath={.spec.stopPolicy}")).To(Equal("HoldAndDrain"))
		}
		Expect(team.ClusterQueue.Now().Spec.StopPolicy).To(HaveValue(Equal(kueue.None)))

		Expect(do("stop lq main --keep-already-running -n", team.Name)).To(Equal("localqueue.kueue.x-k8s.io/main stopped"))
		team.LocalQueue.Has("Active=False")
		team.Submit("next", 1, "cpu=1").Says("LocalQueueStopped")
		Expect(running.Now()).NotTo(rig.BeSuspended())
		do("stop cq", team.Name)
		running.Stops()
		Expect(do("resume cq", team.Name)).To(HaveSuffix(" resumed"))
	})

	It("delete a Workload's job only once that is confirmed", func(ctx SpecContext) {
		team := live.Team("cpu=1")
		first, second := queued(team, "first", 1, "cpu=1"), queued(team, "second", 1, "cpu=1")
		bare := rig.Create(live, &kueue.Workload{ObjectMeta: team.Meta("bare"), Spec: kueue.WorkloadSpec{PodSets: []kueue.PodSet{{Name: "main", Count: 1, Template: rig.Template("cpu=1")}}}})
		args := []string{"delete", "workload", first.Workload().Name, "-n", team.Name, "--kubeconfig", live.Kubeconfig}
		for _, answer := range []string{"", "n\n"} {
			_, prompt, err := run(ctx, answer, args...)
			Expect(err).To(MatchError(ContainSubstring("nothing was deleted")))
			Expect(prompt).To(ContainSubstring("Job " + team.Name + "/first"))
		}
		Expect(refusal(live, append(args, "missing", "-y")...)).To(ContainSubstring(`"missing" not found`))
		Expect(printed(append(args, "--dry-run=client")...)).To(Equal("job.batch/first deleted (client dry run)"))
		Expect(printed(append(args, "--dry-run=server")...)).To(Equal("job.batch/first deleted (server dry run)"))
		Expect(first.Gone()).To(BeFalse())

		_, _, err := run(ctx, "Y\n", args...)
		Expect(err).NotTo(HaveOccurred())
		Expect(do("delete workload bare -n", team.Name)).To(Equal("workload.kueue.x-k8s.io/bare deleted"))
		Eventually(bare.Gone).Should(BeTrue())
		Expect([]bool{first.Gone(), second.Gone()}).To(Equal([]bool{true, false}))
		do("delete workload --all --yes -n", team.Name)
		Expect(second.Gone()).To(BeTrue())
	})

	It("hand the other verbs to kubectl", func(ctx SpecContext) {
		kubectl, err := sandbox.Program(ctx, GinkgoWriter, "kubectl")
		Expect(err).NotTo(HaveOccurred())
		sed, err := exec.LookPath("sed")
		Expect(err).NotTo(HaveOccurred())
		bin := GinkgoT().TempDir()
		GinkgoT().Setenv("PATH", bin)
		GinkgoT().Setenv("KUBECACHEDIR", bin)
		GinkgoT().Setenv("KUBERC", "off")
		Expect(refusal(live, "get", "cq")).To(ContainSubstring("not on the PATH"))
		Expect(os.Symlink(kubectl, filepath.Join(bin, "kubectl"))).To(Succeed())

		team := live.Team("cpu=1")
		do("patch cq", team.Name, "--type=merge", `--patch={"spec": {"cohortName": "patched"}}`)
		Expect(do("get cq", team.Name, "-o", "jsonpath={.spec.cohortName}")).To(Equal("patched"))
		editor := filepath.Join(bin, "editor")
		Expect(os.WriteFile(editor, []byte("#!/bin/sh\nedited=$("+sed+" 's/cohortName: patched/cohortName: edited/' \"$1\") && printf '%s\\n' \"$edited\" >\"$1\"\n"), 0o700)).To(Succeed())
		GinkgoT().Setenv("KUBE_EDITOR", editor)
		Expect(do("edit cq", team.Name)).To(HaveSuffix(team.Name + " edited"))
		Expect(team.ClusterQueue.Now().Spec.CohortName).To(BeEquivalentTo("edited"))
		Expect(do("-n", team.Name, "describe", "lq", "main")).To(ContainSubstring("Cluster Queue: " + team.Name))
		do("delete lq main -n", team.Name)
		_, stderr, err := execute(live, []string{"get", "lq", "main", "-n", team.Name})
		Expect(err).To(HaveField("ExitCode()", 1))
		Expect(stderr).To(MatchRegexp(`^Error from server \(NotFound\)[^\n]+\n$`))
	})
}
