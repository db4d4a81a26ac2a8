//go:build integration

package cli_test

import (
	"encoding/json"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/test/integration/internal/rig"
)

const withGPUs = "cpu=8 memory=64Gi nvidia.com/gpu=4"

func submitSpecs() {
	It("makes a gang, whose Service the manager makes", func() {
		ann := join(live.Team(withGPUs), "ann")
		Expect(ann.does("submit -J gang --nodes 2 --gpus 4 --mem 8G --time 1-12 --image none -- torchrun train.py")).To(Equal(
			"job/gang submitted to queue main: 2 pods, each with 2 nvidia.com/gpu, 8Gi memory; time limit 36h"))
		job := ann.job("gang").Starts().Now()
		Expect(job.Annotations).To(HaveKeyWithValue("allot.dev/user", ann.user))
		ann.Uses("cpu=0 memory=16Gi nvidia.com/gpu=4")

		peers := rig.Find(live, &corev1.Service{ObjectMeta: ann.Meta(job.Spec.Template.Spec.Subdomain)})
		Expect(peers.Now().Spec.ClusterIP).To(Equal(corev1.ClusterIPNone))
		Expect(peers.Now().OwnerReferences).To(ConsistOf(HaveField("UID", job.UID)))
		Expect(job.Spec.Template.Labels).To(HaveKeyWithValue(batchv1.JobNameLabel, peers.Now().Spec.Selector[batchv1.JobNameLabel]))
		first := peers.Now().UID
		peers.Delete()
		Eventually(peers.Get).ShouldNot(HaveField("UID", first))

		By("taking a saved job as its base")
		saved := file(manifest(job))
		ann.does("submit --name again -f " + saved)
		again := ann.job("again").Now().Spec.Template.Spec
		Expect(again.Containers[0].Env).To(ContainElement(corev1.EnvVar{Name: "MASTER_ADDR", Value: "again-0.again-peers"}))
		Expect(ann.cannot("submit -f " + saved)).To(ContainSubstring("job/gang exists already"))
	})

	It("keeps a gang out of the queue while it cannot have its Service", func() {
		ann := join(live.Team(withGPUs), "ann")
		taken := rig.Create(live, &corev1.Service{ObjectMeta: ann.Meta("gang-peers"), Spec: corev1.ServiceSpec{ClusterIP: "None"}})
		ann.does("submit -J gang -N 2 --image none")
		job := ann.job("gang")
		job.Says("Blocked (NoPeersService)", "gang-peers")
		job.StaysHeld()
		taken.Delete()
		job.Starts()
	})

	It("says what it has made of an array that fails half way, and can go on", func() {
		team := live.Team(withGPUs)
		ann := join(team, "ann")
		inTheWay := ann.submits("sweep-3")
		const sweep = "submit --name sweep --gpus 1 --image none --hold --array "
		Expect(ann.cannot(sweep + "1-5")).To(containAll(
			"stopped at index 3: job/sweep-3 exists already", "Only 2 of its 5 jobs were submitted, and are in the queue: 1-2",
			"--name sweep --array 3-5", "allot cancel array/sweep"))
		inTheWay.Delete()
		Expect(ann.cannot(sweep + "2-5")).To(ContainSubstring("has the indexes 2 already"))
		Expect(join(team, "bob").cannot(sweep + "9")).To(ContainSubstring(ann.user + " has an array named sweep"))
		Expect(ann.does(sweep + "3-5 -o name")).To(Equal("array/sweep"))
		ann.job("sweep-5").Says("HeldByUser")
		Eventually(ann.does).WithArguments("jobs").Should(MatchRegexp(`\nJob sweep\[5\] \S+ Held HeldByUser 1 `))
	})

	It("makes nothing in a dry run, nor a job that would run outside the quota", func() {
		ann := join(live.Team(withGPUs), "ann")
		Expect(ann.does("submit -J big --gpus 8 --image none --dry-run")).To(containAll("job/big would be submitted", "NEVER FITS"))
		Expect(rig.Find(live, &batchv1.Job{ObjectMeta: ann.Meta("big")}).Gone()).To(BeTrue())
		printed := ann.start("submit", "--array=1-2", "--image=none", "--dry-run", "-o=json")
		printed.exits(0)
		var list batchv1.JobList
		Expect(json.Unmarshal(printed.out.Contents(), &list)).To(Succeed())
		Expect(list.Items).To(HaveLen(2))

		live.Must("{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gizmos.example.com}, spec: {" +
			"group: example.com, scope: Namespaced, names: {kind: Gizmo, plural: gizmos}, versions: [{name: v1, served: true, " +
			"storage: true, schema: {openAPIV3Schema: {type: object}}}]}}")
		gizmo := file("{apiVersion: example.com/v1, kind: Gizmo, metadata: {name: free}}")
		Expect(ann.cannot("submit -f " + gizmo)).To(ContainSubstring("you lack the right to create gizmos.example.com"))
		rights := editing[0].DeepCopy()
		rights.Resources = []string{"gizmos"}
		Expect(join(ann.Team, "bob", *rights).cannot("submit -f " + gizmo)).To(ContainSubstring("would not be queued"))
	})

	It("completes what is on offer, which a tenant may not list", func() {
		ann := join(live.Team(withGPUs), "ann")
		for flag, word := range map[string]string{"queue": "main", "priority": "urgent", "flavor": "plain", "gpu-resource": "nvidia.com/gpu"} {
			Expect(ann.does(fmt.Sprintf("__complete submit --%s %s", flag, word[:1]))).To(HavePrefix(word + "\n:4"))
		}
	})
}

func jobsSpecs() {
	It("show who runs and who is next, and keep a user's name as text", func() {
		team := live.Team("cpu=1")
		policy(team, "users: {fairShare: {}}")
		ann := join(team, "ann")
		running := ann.submits("train", limit(7200)).Starts()
		ann.submits("sweep-1", inSweep("1"), limit(600))
		ann.submits("sweep-2", inSweep("2"), limit(600))
		submitAs(team, `"eve\e[2J"`, "evaluate", "cpu=1")

		Eventually(ann.does).WithArguments("jobs").Should(MatchRegexp(strings.Join([]string{
			`^KIND NAME USER STATE REASON GPUS FLAVOR PRIORITY PLACE TIME`,
			`Job train ann-\S+ Running - 0 plain 0 - 1\d\dm left`,
			`Job evaluate eve\^\[\[2J Waiting \w+ 0 - 0 1 starts in 1\d\dm`,
			`Job sweep\[2\] ann-\S+ Waiting \w+ 0 - 0 2 start.*$`,
		}, "\n")))
		Expect(ann.does("jobs --mine --state waiting")).NotTo(Or(ContainSubstring("evaluate"), ContainSubstring("train")))
		Expect(ann.does("jobs sweep")).To(containAll("sweep-1", "sweep-2"))
		Expect(ann.does("jobs --limit 1")).To(HaveSuffix("... and 2 more, which --limit 0 shows"))
		Expect(ann.does("share")).To(MatchRegexp(
			`SHARE WEIGHT PLACE\neve\^\[\[2J 0 - 1 1 cpu 0% 1 1 \(next\)\nann-\S+ \(you\) 1 1 cpu 2 2 cpu 100% 1 2$`))

		By("going on watching while the manager is away")
		watch := ann.start("jobs", "--watch")
		Eventually(watch.out).Should(gbytes.Say(`evaluate .* Waiting`))
		live.Crash(func() {
			Eventually(watch.err).Should(gbytes.Say("the manager is away"))
			for _, line := range []string{"jobs", "share", "submit --image none"} {
				Expect(ann.cannot(line)).To(ContainSubstring("the manager is away"))
			}
			running.Complete()
		})
		Eventually(watch.out).Should(gbytes.Say(`(evaluate|sweep).* Running`))
		Expect(person{team, "visitor"}.cannot("jobs")).To(ContainSubstring("allot-batch-user-role"))
	})
}
