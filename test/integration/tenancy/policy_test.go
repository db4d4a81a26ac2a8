//go:build integration

package tenancy_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

// followManual runs the commands of the security page for the tenant's namespace, and waits until they are in force.
func (t tenant) followManual(ctx context.Context) {
	GinkgoHelper()
	page, err := os.ReadFile(filepath.Join(cluster.Root, "site/security.md"))
	Expect(err).NotTo(HaveOccurred())
	_, commands, _ := strings.Cut(string(page), "```sh\n")
	commands, _, _ = strings.Cut(commands, "```")
	for command := range strings.Lines(strings.ReplaceAll(commands, "team-a", t.Name)) {
		output, err := cluster.Kubectl(ctx, strings.Fields(command)[1:]...).CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), "%s", output)
	}
	Eventually(t.try).WithArguments(t.NewJob("probe", 1, "cpu=1", urgent)).Should(beRefused("priority classes"))
	Eventually(t.try).WithArguments(t.newPod("probe", longGrace)).Should(beRefused("grace period"))
}

const longGrace = "spec: {terminationGracePeriodSeconds: 86400}"

var urgent = rig.WithLabel(kueue.WorkloadPriorityClassLabel, "urgent")

var _ = Describe("The policy of the security page", func() {
	It("refuses what Kubernetes permits without it", func(ctx context.Context) {
		t := newTenant("cpu=2")
		paid, waiting, old := t.submit("paid", 1).Starts(), t.submit("waiting", 9), t.submit("old", 1, unlabelled)
		made := podOf(paid)
		made.Spec.NodeName = "node"
		pod, slow := makePod(made), rig.Create(t.user, t.newPod("older", unlabelled, longGrace, "spec: {nodeName: node}"))
		_, child, _ := t.runRayJob()
		template := `{metadata: {labels: {app: a}}, spec: {containers: [{name: main, image: none}]}}`
		replicaSet := rig.Create(t.user, t.object(`{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: bare},
			spec: {selector: {matchLabels: {app: a}}, template: `+template+`}}`)).Now()
		waiting.Says("NeverFits")

		rehearsal := client.NewDryRunClient(t.user.Client)
		create := func(who *rig.Cluster, obj client.Object) func() error {
			return func() error { return dryRun(who, obj) }
		}
		edit := func(obj client.Object, patch string) func() error {
			merge, err := yaml.YAMLToJSON([]byte(patch))
			Expect(err).NotTo(HaveOccurred())
			return func() error { return rehearsal.Patch(ctx, obj, client.RawPatch(types.MergePatchType, merge)) }
		}
		const needsLabel, unqueued, controllerOnly = "needs the label", "must be queued", "only a job's controller"
		ways := []struct {
			what, refusal string
			try           func() error
		}{
			{"a Job without the label", needsLabel, create(t.user, t.NewJob("free", 9, "cpu=1", unlabelled))},
			{"a Job with an empty label", needsLabel, create(t.user, t.NewJob("free", 9, "cpu=1", rig.WithLabel(kueue.QueueLabel, "")))},
			{"removing a waiting Job's label", needsLabel, edit(waiting.Now(), removeLabel)},
			{"growing an older Job", needsLabel, edit(old.Now(), "spec: {parallelism: 9}")},
			{"a pod without the label", unqueued, create(t.user, t.newPod("free", unlabelled))},
			{"a pod that only looks gated", unqueued, create(t.user, t.newPod("free", unlabelled, "spec: {schedulingGates: [{name: kueue.x-k8s.io/admission}]}"))},
			{"a pod of a kind that is not queued", unqueued, create(replicaSetController, t.newPod("free", unlabelled, ownedBy("apps/v1", "ReplicaSet", replicaSet)))},
			{"a pod with a forged owner", controllerOnly, create(t.user, podOf(paid))},
			{"a Job with a forged owner", controllerOnly, create(t.user, t.NewJob("free", 9, "cpu=1", unlabelled, ownedBy("batch/v1", "Job", paid.Now())))},
			{"hiding a pod from its Job", controllerOnly, edit(pod.Now(), "metadata: {labels: {batch.kubernetes.io/controller-uid: null}}")},
			{"disowning a pod", controllerOnly, edit(pod.Now(), "metadata: {ownerReferences: null}")},
			{"disowning a child", controllerOnly, edit(child.Now(), "metadata: {ownerReferences: null}")},
			{"a submitter that is not charged", "not charged", create(t.user, t.object(`{apiVersion: ray.io/v1, kind: RayJob,
				metadata: {name: guest, labels: {kueue.x-k8s.io/queue-name: main}},
				spec: {clusterSelector: {ray.io/cluster: ray}, submitterPodTemplate: `+template+`}}`))},
			{"any priority", "priority classes", edit(waiting.Now(), urgent)},
			{"a long grace period", "grace period", create(t.user, t.newPod("slow", longGrace))},
			{"a slow deletion", "grace period", func() error { return rehearsal.Delete(ctx, pod.Now(), client.GracePeriodSeconds(86400)) }},
			{"a slow eviction", "grace period", func() error {
				return rehearsal.SubResource("eviction").Create(ctx, pod.Now(), &policyv1.Eviction{DeleteOptions: metav1.NewDeleteOptions(86400)})
			}},
		}
		for _, way := range ways {
			Expect(way.try()).To(Succeed(), way.what)
		}
		t.followManual(ctx)
		for _, way := range ways {
			Expect(way.try()).To(beRefused(way.refusal), way.what)
		}
		slow.Delete()
		by(t.user, old.Ref).Patch("%s", rig.WithLabel("note", "mine"))
	})

	It("lets queued jobs and their controllers work", func(ctx context.Context) {
		t := newTenant("cpu=3")
		rig.Create(cluster, &kueue.WorkloadPriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "normal"}})
		t.followManual(ctx)
		plain := rig.Create(t.user, t.newPod("plain", rig.WithLabel(kueue.WorkloadPriorityClassLabel, "normal")))
		Eventually(plain.Get).ShouldNot(beGated())
		plain.Delete()
		Eventually(plain.Gone).Should(BeTrue())

		_, child, _ := t.runRayJob()
		by(t.user, child).Patch("spec: {rayVersion: 2.50.0}")

		job := t.submit("job", 1).Starts()
		made := podOf(job)
		made.Finalizers = []string{"batch.kubernetes.io/job-tracking"}
		pod := makePod(made)
		by(t.user, pod).Patch("%s", rig.WithLabel("note", "mine"))
		by(jobController, pod).Patch("metadata: {finalizers: null}")
		orphan(t, job.Ref, pod.Now())
		by(t.user, pod).Delete()
		t.Uses("cpu=1")
	})

	It("leaves it to a ResourceQuota to bound the pods that terminate beside their replacements", func() {
		t := newTenant("cpu=1")
		limit := rig.Resources("requests.cpu=2")
		rig.Create(cluster, &corev1.ResourceQuota{ObjectMeta: t.Meta("ceiling"), Spec: corev1.ResourceQuotaSpec{Hard: limit}}).
			EditStatus(func(quota *corev1.ResourceQuota) {
				quota.Status = corev1.ResourceQuotaStatus{Hard: limit, Used: rig.Resources("requests.cpu=0")}
			})
		job := t.submit("job", 1).Starts()
		for range 2 {
			pod := podOf(job)
			pod.Spec.NodeName = "node"
			by(t.user, makePod(pod)).Delete(client.GracePeriodSeconds(600))
		}
		Eventually(dryRun).WithArguments(jobController, podOf(job)).Should(beRefused("exceeded quota"))
	})
})
