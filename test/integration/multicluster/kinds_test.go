//go:build integration

package multicluster_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

const (
	roomForAny = "cpu=100 ephemeral-storage=100Gi memory=100Gi nvidia.com/gpu=100"
	// sendsGadgets is the manager's configuration for the external framework below.
	sendsGadgets = "multiKueue: {externalFrameworks: [{name: Gadget.v1.example.com}]}"
)

// ownKinds has a kind that a JobKind describes, which has no status subresource, and an external framework.
const ownKinds = `
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, spec: {
  group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gadgets.example.com}, spec: {
  group: example.com, scope: Namespaced, names: {kind: Gadget, plural: gadgets}, versions: [{name: v1, served: true, storage: true,
  subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
---
{apiVersion: allot.dev/v1alpha1, kind: JobKind, metadata: {name: widgets.example.com}, spec: {
  version: v1, hold: {path: spec.suspend}, podSets: [{template: spec.template}],
  progress: {active: "object.status.phase == 'Running'", ready: "object.status.phase == 'Running'", succeeded: "object.status.phase == 'Done'"},
  dispatch: {managedBy: spec.managedBy, timeToLive: spec.ttlSecondsAfterFinished}}}
`

const rightsToOwnKinds = `
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: own-kinds}, rules: [{apiGroups: [example.com], resources: ["*"], verbs: ["*"]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: own-kinds},
  roleRef: {kind: ClusterRole, name: own-kinds}, subjects: [{kind: Group, name: "system:serviceaccounts"}]}
`

// anyJob is a stored job of any kind, or its copy.
type anyJob struct {
	rig.Ref[*unstructured.Unstructured]
	in *rig.Cluster
}

// submitAny creates the last object of a manifest on the manager, and those before it on the first worker too.
// Each further argument is YAML that is merged into the job's spec.
func submitAny(team *rig.FleetTeam, manifest string, spec ...string) (local, remote anyJob) {
	GinkgoHelper()
	objects, err := sandbox.Decode(manifest)
	Expect(err).NotTo(HaveOccurred())
	job := objects[len(objects)-1]
	for _, needed := range objects[:len(objects)-1] {
		rig.Create(manager, needed.DeepCopy())
		rig.Create(a.Cluster, needed)
	}
	job.SetNamespace(team.Name)
	for _, edit := range spec {
		path, text, _ := strings.Cut(edit, ": ")
		var value any
		Expect(yaml.Unmarshal([]byte(text), &value)).To(Succeed())
		Expect(unstructured.SetNestedField(job.Object, value, strings.Split(path, ".")...)).To(Succeed())
	}
	return anyJob{rig.Create(manager, job), manager}, anyJob{rig.Find(a.Cluster, job), a.Cluster}
}

func shippedSample(name string) string {
	GinkgoHelper()
	text, err := os.ReadFile(filepath.Join(manager.Root, "config/samples/kinds", name+".yaml"))
	Expect(err).NotTo(HaveOccurred())
	return string(text)
}

// text returns a top-level field of the job as YAML.
func (j anyJob) text(field string) (string, error) {
	obj, err := j.Get()
	text, _ := yaml.Marshal(obj.Object[field])
	return string(text), err
}

func (j anyJob) spec() (string, error)   { return j.text("spec") }
func (j anyJob) status() (string, error) { return j.text("status") }

func (j anyJob) starts() {
	GinkgoHelper()
	Eventually(j.spec).ShouldNot(ContainSubstring("suspend: true"))
}

// reports plays the operator: it replaces the status.
func (j anyJob) reports(status string) {
	GinkgoHelper()
	edit := j.EditStatus
	if j.Now().GetKind() == "Widget" {
		edit = j.Edit
	}
	edit(func(obj *unstructured.Unstructured) {
		var value map[string]any
		Expect(yaml.Unmarshal([]byte("{"+status+"}"), &value)).To(Succeed())
		obj.Object["status"] = value
	})
}

func (j anyJob) hasStatusOf(other anyJob) {
	GinkgoHelper()
	want, err := other.status()
	Expect(err).NotTo(HaveOccurred())
	Eventually(j.status).Should(Equal(want))
}

func conditionIs(name string) string {
	return fmt.Sprintf("conditions: [{type: %s, status: 'True', reason: Test, message: so it is, lastTransitionTime: '2026-01-01T00:00:00Z'}]", name)
}

// kindCase has the statuses that a kind's operator would write. A kind that never ends has none for that, and one
// whose status does not show whether it has pods has none for a stop.
type kindCase struct {
	running, stopped, ended string
	// edits are for submitAny.
	edits []string
}

var _ = Describe("Each kind of job", Ordered, ContinueOnFailure, func() {
	// The second worker goes on lacking these kinds.
	BeforeAll(func(ctx context.Context) {
		// The worker has them first, or the manager would find them missing there and be slow to look again.
		Expect(sandbox.InstallLightCRDs(ctx, []*sandbox.Sandbox{a.Sandbox, manager.Sandbox},
			sandbox.KubeRay, sandbox.JobSet, sandbox.TrainingOperator, sandbox.Trainer, sandbox.LWS)).To(Succeed())
		for _, cluster := range []*rig.Cluster{a.Cluster, manager} {
			cluster.Must(rightsToOwnKinds)
			cluster.Must(ownKinds)
		}
	})

	kubeflow := kindCase{
		running: conditionIs("Running") + ", replicaStatuses: {Worker: {active: 1}}", stopped: conditionIs("Suspended"),
		ended: conditionIs("Succeeded"), edits: []string{"spec.runPolicy.ttlSecondsAfterFinished: 3600"},
	}
	const oneJobActive = "[{name: node, active: 1, ready: 1, succeeded: 0, failed: 0, suspended: 0}]"

	DescribeTable("is copied, mirrored, stopped, run again and removed", func(name string, c kindCase) {
		team := fleet.Team(roomForAny, roomForAny)
		local, remote := submitAny(team, shippedSample(name), c.edits...)
		created, _ := local.spec()
		Expect(created).To(ContainSubstring("managedBy: " + kueue.MultiKueueControllerName))

		remote.starts()
		local.starts()
		wl := local.Workload()
		Expect(remote.spec()).NotTo(Or(ContainSubstring("managedBy: kueue"), ContainSubstring("ttlSecondsAfterFinished: 3600")))
		Expect(remote.spec()).To(ContainSubstring(kueue.MultiKueueWorkerWorkloadPodLabel))
		Expect(remote.Now().GetAnnotations()).To(HaveKeyWithValue("allot.dev/user", local.Now().GetAnnotations()["allot.dev/user"]))
		Expect(local.spec()).NotTo(ContainSubstring(kueue.PodSetLabel))
		remote.reports(c.running)
		local.hasStatusOf(remote)

		By("keeping the quota until the worker has stopped the job")
		wl.Patch("spec: {active: false}")
		Eventually(local.spec).Should(Equal(created))
		if c.stopped != "" {
			Eventually(remote.spec).Should(ContainSubstring("suspend: true"))
			Expect(wl.Now()).To(rig.HaveCondition("QuotaReserved=True"))
			remote.reports(c.stopped)
		}
		wl.Has("QuotaReserved=False")
		Eventually(remote.Gone).Should(BeTrue())
		Eventually(local.status).Should(BeElementOf("null\n", "{}\n"))

		wl.Patch("spec: {active: true}")
		remote.starts()
		local.starts()
		if c.ended == "" {
			local.Delete()
		} else {
			remote.reports(c.ended)
			wl.Has("Finished=True Succeeded")
			Expect(local.status()).To(Or(ContainSubstring("so it is"), ContainSubstring("SUCCEEDED")))
		}
		Eventually(remote.Gone).Should(BeTrue())
		Eventually(rig.Find(a.Cluster, &kueue.Workload{ObjectMeta: team.Meta(wl.Name)}).Gone).Should(BeTrue())
	},
		func(name string, _ kindCase) string { return name },
		Entry(nil, "jobset", kindCase{
			running: "replicatedJobsStatus: " + oneJobActive, stopped: conditionIs("Suspended"), ended: conditionIs("Completed"),
			edits: []string{"spec.ttlSecondsAfterFinished: 3600"},
		}),
		Entry(nil, "trainjob", kindCase{running: "jobsStatus: " + oneJobActive, stopped: conditionIs("Suspended"), ended: conditionIs("Complete")}),
		Entry(nil, "pytorchjob", kubeflow),
		Entry(nil, "tfjob", kubeflow),
		Entry(nil, "xgboostjob", kubeflow),
		Entry(nil, "paddlejob", kubeflow),
		Entry(nil, "mpijob-v1", kubeflow),
		Entry(nil, "raycluster", kindCase{running: "state: ready", stopped: "state: suspended"}),
		Entry(nil, "rayjob", kindCase{
			running: "jobDeploymentStatus: Running", stopped: "jobDeploymentStatus: Suspended", ended: "jobDeploymentStatus: Complete, jobStatus: SUCCEEDED",
		}),
		Entry(nil, "rayservice", kindCase{running: conditionIs("Ready")}),
	)

	It("keeps a JAXJob held, as its operator would run it here too, and gives it its copy's end", func() {
		team := fleet.Team(roomForAny, roomForAny)
		local, remote := submitAny(team, shippedSample("jaxjob"))
		remote.starts()
		local.Says("Dispatched (" + a.Remote.Name + "): ")
		local.Workload().Has("PodsReady=True")
		remote.reports(kubeflow.ended)
		local.Has("Succeeded=True")
		Expect(local.spec()).To(ContainSubstring("suspend: true"))
		Eventually(remote.Gone).Should(BeTrue())
	})

	It("sends a kind that a JobKind describes, and keeps its time to live", func() {
		team := fleet.Team("cpu=1", "cpu=1")
		// The kind has no webhooks here, so the manifest has what they would set.
		local, remote := submitAny(team, `{apiVersion: example.com/v1, kind: Widget, metadata: {name: w, labels: {kueue.x-k8s.io/queue-name: main}},
  spec: {suspend: true, managedBy: kueue.x-k8s.io/multikueue, ttlSecondsAfterFinished: 0, template: {spec: {containers: [{name: main, resources: {requests: {cpu: 1}}}]}}}}`)
		remote.starts()
		remote.reports("phase: Running")
		local.hasStatusOf(remote)
		wl := local.Workload()
		remote.reports("phase: Done")
		wl.Has("Finished=True Succeeded")
		Eventually(local.Gone).Should(BeTrue())
		Eventually(remote.Gone).Should(BeTrue())
	})

	It("sends an external framework as it is, and brings its status back", func() {
		team := fleet.Team("cpu=1", "cpu=1")
		local, remote := submitAny(team, `{apiVersion: example.com/v1, kind: Gadget, metadata: {name: g}, spec: {managedBy: kueue.x-k8s.io/multikueue, size: 3}}`)
		owner := local.Now()
		wl := &kueue.Workload{ObjectMeta: team.Meta("gadget"), Spec: kueue.WorkloadSpec{
			QueueName: rig.Queue, PodSets: []kueue.PodSet{{Name: kueue.DefaultPodSetName, Count: 1, Template: rig.Template("cpu=1")}},
		}}
		wl.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())}
		stored := rig.Create(manager, wl)

		Eventually(remote.spec).Should(Equal("size: 3\n"), func() string { return fmt.Sprintf("%+v", stored.Now().Status) })
		Expect(remote.Now().GetAnnotations()).To(HaveKeyWithValue(kueue.PrebuiltWorkloadAnnotation, "gadget"))
		remote.reports("phase: Running")
		local.hasStatusOf(remote)
		stored.Delete()
		Eventually(remote.Gone).Should(BeTrue())
	})

	It("sends on a RayService's applications, and an elastic RayCluster's size", func() {
		team := fleet.Team(roomForAny, roomForAny)
		service, remote := submitAny(team, shippedSample("rayservice"))
		remote.starts()
		service.starts()
		uid := remote.Now().GetUID()
		service.Patch("spec: {serveConfigV2: 'applications: [{name: new}]'}")
		Eventually(remote.spec).Should(ContainSubstring("name: new"))
		Expect(remote.Now().GetUID()).To(Equal(uid))

		team = fleet.Team(roomForAny, roomForAny)
		cluster, remote := submitAny(team, shippedSample("raycluster"), `metadata.annotations: {kueue.x-k8s.io/elastic-job: "true"}`)
		remote.starts()
		cluster.starts()
		uid = remote.Now().GetUID()
		for _, replicas := range []int64{4, 1} {
			cluster.Edit(func(obj *unstructured.Unstructured) {
				groups, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "spec", "workerGroupSpecs")
				groups.([]any)[0].(map[string]any)["replicas"] = replicas
			})
			Eventually(remote.spec).Should(ContainSubstring(" replicas: %d", replicas))
			team.On[0].Uses(fmt.Sprintf("cpu=%d ephemeral-storage=0 memory=%dGi nvidia.com/gpu=%d", 1+2*replicas, 2+8*replicas, replicas))
		}
		Expect(remote.Now().GetUID()).To(Equal(uid))
	})

	It("refuses a RayCluster whose autoscaler the manager could not follow", func(ctx context.Context) {
		objects, err := sandbox.Decode(shippedSample("raycluster"))
		Expect(err).NotTo(HaveOccurred())
		cluster := objects[0]
		cluster.SetNamespace(fleet.Team(roomForAny).Name)
		cluster.SetAnnotations(map[string]string{kueue.ElasticJobAnnotation: "true"})
		Expect(unstructured.SetNestedField(cluster.Object, true, "spec", "enableInTreeAutoscaling")).To(Succeed())
		Expect(manager.Client.Create(ctx, cluster)).To(MatchError(ContainSubstring("spec.enableInTreeAutoscaling: Forbidden: on a worker cluster")))
	})

	It("sends all the groups of a LeaderWorkerSet to one worker, as it grows and shrinks", func() {
		team := fleet.Team(roomForAny, roomForAny)
		local, remote := submitAny(team, shippedSample("leaderworkerset"), "spec.replicas: 2")
		Eventually(remote.Get).ShouldNot(BeNil())
		remote.Ref = rig.Find(a.Cluster, remote.Now())
		uid := remote.Now().GetUID()
		for _, replicas := range []int{2, 3, 1} {
			local.Patch("spec: {replicas: %d}", replicas)
			Eventually(remote.spec).Should(ContainSubstring("\nreplicas: %d", replicas))
			Eventually(remote.Workloads).Should(And(HaveLen(replicas), HaveEach(HaveField("Status.Admission", Not(BeNil())))))
		}
		Expect(remote.Now().GetUID()).To(Equal(uid))
		local.Delete()
		Eventually(remote.Gone).Should(BeTrue())
	})
})
