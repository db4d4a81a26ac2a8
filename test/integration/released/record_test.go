//go:build integration

package released_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

var record = flag.String("record", "", "write what this checkout stores to a new folder of this name in testdata")

// lab is the namespace of all the jobs.
const lab = "team-a"

var (
	queueKinds = []string{"resourceflavors", "topologies", "cohorts", "clusterqueues", "localqueues", "workloads", "workloadpriorityclasses", "admissionchecks", "provisioningrequestconfigs"}
	otherKinds = "nodes,jobkinds,queuepolicies,usagerecords,jobs,pods,rayjobs,jobsets,pytorchjobs,renders,provisioningrequests,podtemplates"

	// questions are asked of the recorded files, by the release and by every later one.
	questions = []string{
		"queues -f ./objects.yaml -o json",
		"queues -f ./objects.v1beta1.yaml -o json",
		"explain job/urgent -f ./objects.yaml -o json",
		"explain job/huge -f ./objects.yaml -o json",
		"explain render/film -f ./objects.yaml -o json",
		"usage -f ./objects.yaml -o json",
		"usage -f ./objects.yaml --by localqueue -o csv",
		"trace -f ./objects.yaml",
		"trace -f ./objects.v1beta1.yaml",
		"simulate -f ./queues.yaml --trace ./trace.csv -o json",
		"check -f ./queues.yaml --config ./config.yaml -o json",
	}
)

// start returns a cluster that has every kind of the recording.
func start() *rig.Cluster {
	c := rig.Start(sandbox.Options{CRDs: []*sandbox.Operator{sandbox.KubeRay, sandbox.JobSet, sandbox.TrainingOperator, sandbox.Autoscaler}})
	c.Must("%s", read("testdata/render.yaml"))
	return c
}

func in(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: lab, Name: name} }

func jobNamed(c *rig.Cluster, name string) *rig.Job {
	return &rig.Job{Ref: rig.Find(c, rig.Find(c, &batchv1.Job{ObjectMeta: in(name)}).Now())}
}

// submit creates a Job with pods of one CPU.
func submit(c *rig.Cluster, queue, name string, pods int32, fields ...string) *rig.Job {
	GinkgoHelper()
	return c.Submit((&rig.Team{Name: lab}).NewJob(name, pods, "cpu=1", append(fields, rig.WithLabel(kueue.QueueLabel, queue))...))
}

// The recording has each stored format, in the states in which a later release could misread it.
func play(ctx context.Context, c *rig.Cluster) {
	c.Must("%s", read("testdata/queues.yaml"))
	c.Must(`{apiVersion: allot.dev/v1alpha1, kind: JobKind, metadata: {name: renders.example.com}, spec: {version: v1, hold: {path: spec.paused},
  podSets: [{template: spec.template, count: object.spec.frames, listedCount: "1"}], progress: {ready: "true"}}}`)
	for _, name := range []string{"a1", "a2"} {
		node := sandbox.Node(name, 0, map[string]string{"pool": "racked", "rack": "a", corev1.LabelHostname: name})
		node.Status.Allocatable = rig.Resources("cpu=2 pods=9")
		rig.Create(c, node).Edit(func(node *corev1.Node) { node.Spec.Taints = nil })
	}
	Eventually(rig.Find(c, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: lab}}).Get).Should(HaveField("Labels", HaveKey("allot.dev/manage-all-jobs")))

	done := submit(c, "main", "done", 2).RunPods()
	submit(c, "main", "limited", 1, "spec: {activeDeadlineSeconds: 7200}").RunPods()
	submit(c, "main", "huge", 1000).Says("NeverFits")
	submit(c, "racked", "placed", 3, "spec: {template: {metadata: {annotations: {kueue.x-k8s.io/podset-required-topology: rack}}}}").Starts()
	submit(c, "burst", "provisioned", 2).Says("AdmissionChecks")
	for _, name := range []string{"rayjob", "jobset", "pytorchjob", "pod-group"} {
		Expect(c.ApplyFile(ctx, "config/samples/kinds/"+name+".yaml")).To(Succeed())
	}
	c.Must(`{apiVersion: example.com/v1, kind: Render, metadata: {namespace: %s, name: film, labels: {kueue.x-k8s.io/queue-name: main}},
  spec: {paused: true, frames: 3, template: {spec: {containers: [{name: main, image: none, resources: {requests: {cpu: 500m}}}]}}}}`, lab)

	victim := submit(c, "default", "victim", 4, rig.WithPodSpec("terminationGracePeriodSeconds: 3600")).RunPods()
	urgent := submit(c, "default", "urgent", 3, rig.WithLabel("kueue.x-k8s.io/priority-class", "urgent"))
	victim.Stops()
	victim.DeletePods(3600)
	urgent.Workload().Has("allot.dev/QuotaClaimed=True")
	rig.Find(c, &kueue.WorkloadPriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "urgent"}}).Patch("value: 200")
	Eventually(urgent.Workload().Get).Should(HaveField("Spec.Priority", HaveValue(BeEquivalentTo(200))))

	Eventually(func() ([]v1alpha1.UsageRecord, error) {
		var list v1alpha1.UsageRecordList
		err := c.Client.List(ctx, &list)
		return list.Items, err
	}).WithTimeout(2 * time.Minute).Should(ContainElement(HaveField("Totals", ContainElement(HaveField("ClusterQueue", "small")))))
	done.RemovePods()
	done.Complete()
	done.Workload().Has("Finished=True")
}

var _ = It("Records a release", func(ctx context.Context) {
	if *record == "" {
		Skip("only with -record")
	}
	folder := filepath.Join("testdata", *record)
	Expect(os.Mkdir(folder, 0o750)).To(Succeed())
	c := start()
	c.Manager.LogOnFailure(GinkgoT())
	play(ctx, c)

	get := func(what ...string) string {
		return string(must(c.Kubectl(ctx, append([]string{"get", "--namespace=" + lab, "--output=yaml"}, what...)...).Output()))
	}
	dump := func(version string) string {
		suffix := "." + version + "." + kueue.GroupVersion.Group
		return get(strings.Join(queueKinds, suffix+",") + suffix)
	}
	var last string
	Eventually(func() bool { // until the manager is at rest
		before := last
		last = dump("v1beta2")
		return last == before
	}).WithPolling(3 * time.Second).Should(BeTrue())
	write(folder+"/objects.yaml", fmt.Sprint(get("namespace", lab), "---\n", last, "---\n", get(otherKinds)))
	write(folder+"/objects.v1beta1.yaml", dump("v1beta1"))
	write(folder+"/config.yaml", string(must(c.Kubectl(ctx, "get", "configmap", "allot-manager-config", "--namespace="+sandbox.ManagerNamespace,
		`--output=jsonpath={.data.controller_manager_config\.yaml}`).Output())))
	write(folder+"/queues.yaml", read("testdata/queues.yaml"))
	write(folder+"/trace.csv", allot(folder, "trace -f ./objects.yaml"))
	answers := map[string]string{}
	for _, question := range questions {
		answers[question] = allot(folder, question)
	}
	write(folder+"/answers.yaml", string(must(yaml.Marshal(answers))))
})
