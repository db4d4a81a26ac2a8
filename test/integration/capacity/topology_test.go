//go:build integration

package capacity_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

// site is a team whose flavor has a topology, and nodes of its own.
type site struct{ *rig.Team }

func newSite(levels string, spec ...string) site {
	GinkgoHelper()
	s := site{cluster.Team("cpu=100", spec...)}
	cluster.Must("{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: %s}, spec: {topologyName: %[1]s, nodeLabels: {site: %[1]s}}}", s.Name)
	s.SetQuota("cpu=100", s.Name)
	s.ClusterQueue.Has("Active=False TopologyNotFound")
	cluster.Must("{apiVersion: kueue.x-k8s.io/v1beta2, kind: Topology, metadata: {name: %s}, spec: {levels: [%s]}}", s.Name, levels)
	s.ClusterQueue.Has("Active=True")
	return s
}

const byHost = "{nodeLabel: rack}, {nodeLabel: kubernetes.io/hostname}"

// node has 4 CPUs, and is in the rack of its name's first letter.
func (s site) node(name string) *corev1.Node {
	node := sandbox.Node(s.Name+"-"+name, 0, map[string]string{"site": s.Name, "rack": name[:1], corev1.LabelHostname: s.Name + name})
	node.Status.Allocatable = rig.Resources("cpu=4 pods=9")
	return node
}

// add lifts the taint that the API server gives a new node, as the absent controller manager would.
func (s site) add(names ...string) {
	GinkgoHelper()
	for _, name := range names {
		rig.Create(cluster, s.node(name)).Edit(func(node *corev1.Node) { node.Spec.Taints = nil })
	}
}

func (s site) placement(wl workloadRef) func(Gomega) []string {
	return func(g Gomega) (domains []string) {
		admission := wl.Now().Status.Admission
		g.Expect(admission).NotTo(BeNil())
		for _, slice := range ptr.Deref(admission.PodSetAssignments[0].TopologyAssignment, kueue.TopologyAssignment{}).Slices {
			if v := slice.ValuesPerLevel[0]; v.Universal != nil {
				domains = append(domains, strings.TrimPrefix(*v.Universal, s.Name))
			} else {
				for _, root := range v.Individual.Roots {
					domains = append(domains, strings.TrimPrefix(ptr.Deref(v.Individual.Prefix, "")+root+ptr.Deref(v.Individual.Suffix, ""), s.Name))
				}
			}
		}
		return domains
	}
}

func asking(annotations string) string {
	return "spec: {template: {metadata: {annotations: {" + strings.ReplaceAll(annotations, "K/", "kueue.x-k8s.io/podset-") + "}}}}"
}

var oneRack = asking("K/required-topology: rack")

// pod plays the Job controller, which makes a pod from the template.
func pod(job *rig.Job, name string) rig.Ref[*corev1.Pod] {
	template := job.Now().Spec.Template
	template.Namespace, template.Name = job.Namespace, name
	return rig.Create(cluster, &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec})
}

func save(text string) string {
	file := filepath.Join(GinkgoT().TempDir(), "file")
	Expect(os.WriteFile(file, []byte(text), 0o600)).To(Succeed())
	return file
}

var _ = Describe("A flavor with a topology", func() {
	It("refuses what cannot be placed, at creation or with a reason", func(ctx SpecContext) {
		s := newSite(byHost)
		s.add("a1")
		for annotations, want := range map[string]string{
			"K/slice-required-topology: rack, K/slice-size: '2'": "3 pods cannot be cut into slices of 2",
			"K/slice-size: '3'": "come with kueue.x-k8s.io/podset-slice-required-topology",
			"K/required-topology: rack, K/preferred-topology: rack":       "keep one",
			"K/unconstrained-topology: maybe":                             `must be "true" or "false"`,
			`K/slice-required-topology-constraints: '[{"topology": ""}]'`: "must list 1 to 3 levels",
		} {
			Expect(cluster.Client.Create(ctx, s.NewJob("odd", 3, "cpu=1", asking(annotations)))).To(MatchError(ContainSubstring(want)))
		}
		s.Submit("row", 1, "cpu=1", asking("K/required-topology: row")).Says("NeverFits (NoMatchingFlavor)", "has no level row")
		s.Submit("elastic", 1, "cpu=1", rig.WithAnnotation(kueue.ElasticJobAnnotation, "true")).Says("an elastic job cannot be placed")
		cluster.Team("cpu=1").Submit("flat", 1, "cpu=1", oneRack).Says("NeverFits (NoMatchingFlavor)", "has no topology")
	})

	It("starts no more pods than a domain was given, and leaves no trace when the job stops", func() {
		s := newSite("{nodeLabel: rack}")
		s.add("a1", "b1", "b2")
		job := s.Submit("train", 2, "cpu=4", oneRack).Starts()
		Eventually(s.placement(job.Workload())).Should(Equal([]string{"b"}))
		pods := []rig.Ref[*corev1.Pod]{pod(job, "one"), pod(job, "two")}
		for _, p := range pods {
			Eventually(p.Get).Should(And(HaveField("Spec.SchedulingGates", BeEmpty()), HaveField("Spec.NodeSelector", HaveKeyWithValue("rack", "b"))))
		}
		extra := pod(job, "three")
		cluster.Crash()
		s.Submit("next", 2, "cpu=4", oneRack).Says("NoRoomOnNodes", "only 4 are free")
		Expect(extra.Now().Spec.SchedulingGates).To(HaveLen(1))
		pods[0].Delete()
		Eventually(extra.Get).Should(HaveField("Spec.SchedulingGates", BeEmpty()))

		job.Workload().Patch(`{"spec": {"active": false}}`)
		Eventually(job.Get).Should(HaveField("Spec.Template.Spec.SchedulingGates", BeEmpty()))
	})

	It("replaces a node that is not ready, but only once a pod needs it", func() {
		s := newSite(byHost)
		s.add("a1", "a2")
		job := s.Submit("train", 1, "cpu=4", oneRack).Starts()
		wl := job.Workload()
		rig.Find(cluster, s.node("a1")).EditStatus(func(node *corev1.Node) { node.Status.Conditions[0].Status = corev1.ConditionUnknown })
		Consistently(s.placement(wl)).Should(Equal([]string{"a1"}))
		first := pod(job, "first")
		Eventually(first.Get).Should(HaveField("Spec.NodeSelector", HaveKeyWithValue(corev1.LabelHostname, s.Name+"a2")))
		wl.Reports("Normal NodeReplaced")

		By("deleting a pod that would wait for a tainted node for ever")
		s.add("a3")
		rig.Find(cluster, s.node("a2")).Edit(func(node *corev1.Node) { node.Spec.Taints = []corev1.Taint{{Key: "repair", Effect: "NoSchedule"}} })
		Eventually(s.placement(wl)).Should(Equal([]string{"a3"}))
		Eventually(first.Gone).Should(BeTrue())
		Expect(wl.Now()).NotTo(rig.HaveCondition("Evicted=True"))
	})

	It("is explained, previewed and checked by the command line", func() {
		s := newSite(byHost)
		s.add("a1", "a2", "b1", "c1")
		cluster.Must("{apiVersion: v1, kind: Pod, metadata: {namespace: %s, name: agent}, spec: {nodeName: %[1]s-a1, "+
			"containers: [{name: main, image: none, resources: {limits: {cpu: 4}}}]}}", s.Name)
		job := s.Submit("train", 2, "cpu=4", oneRack)
		job.Says("NoRoomOnNodes")
		Expect(allot("explain", "train", "-n", s.Name)).To(ContainSubstring("12 are free, but at most 4 in one rack"))

		node := fmt.Sprintf("{apiVersion: v1, kind: Node, metadata: {name: new, labels: {site: %s, %%s: b, kubernetes.io/hostname: new}}, "+
			"status: {allocatable: {cpu: 4, pods: 9}}}", s.Name)
		Expect(allot("what-if", "-f", save(fmt.Sprintf(node, "rack")))).To(ContainSubstring("would START\n  Job " + s.Name + "/train"))
		Expect(allot("check", "--with-cluster", "-f", save(fmt.Sprintf(node, "Rack")))).To(ContainSubstring("the label rack is missing on 1 node, such as new"))
	})
})
