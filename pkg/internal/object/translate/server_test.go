//go:build integration

package translate_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podresources "k8s.io/component-helpers/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/test/sandbox"
)

const namespaces, runtimeClasses, podsEach = 40, 8, 40

// Random templates meet random LimitRanges and RuntimeClasses, in Needs and in a dry run on a real API server.
// The two must refuse the same pods, and make the same of the others.
func TestNeedsAreThoseOfThePodThatTheServerMakes(t *testing.T) {
	g := NewWithT(t)
	box, err := sandbox.Start(t.Context(), sandbox.Options{WithoutAllot: true})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(box.Stop)
	s, d := server{t, box.Client}, dice{rand.New(rand.NewPCG(1, 2))}

	classes := map[string]*nodev1.RuntimeClass{}
	for i := range runtimeClasses {
		class := d.runtimeClass(fmt.Sprint("class-", i))
		classes[class.Name] = class
		s.create(class)
	}
	ranges := make([][]*corev1.LimitRange, namespaces)
	s.createLimitRanges(func() {
		for i := range ranges {
			ranges[i] = d.limitRanges()
			s.createNamespace(fmt.Sprint("team-", i), ranges[i]...)
		}
	})
	probe, err := s.dryRun("default", decode[corev1.PodSpec](t, "resources: {requests: {cpu: 1}}\n"+bare))
	g.Expect(err).NotTo(HaveOccurred())

	var made, refused int
	for i := range ranges {
		env := &translate.Environment{
			LimitRanges:  ranges[i],
			RuntimeClass: func(name string) *nodev1.RuntimeClass { return classes[name] },
		}
		env.Resources.PodLevelDropped = probe.Spec.Resources == nil
		for range podsEach {
			template := d.template(classes)
			input, _ := yaml.Marshal(map[string]any{"template": template, "ranges": ranges[i]})
			needs, ours := env.Needs(template)
			pod, theirs := s.dryRun(fmt.Sprint("team-", i), template)
			if apierrors.IsForbidden(theirs) || apierrors.IsInvalid(theirs) {
				g.Expect(ours).To(HaveOccurred(), "the server says %v of\n%s", theirs, input)
				refused++
				continue
			}
			g.Expect([]error{theirs, ours}).To(HaveEach(Succeed()), "%s", input)
			g.Expect(describe(needs)).To(Equal(describe(needsOf(pod))), "%s", input)
			g.Expect(env.Made().Requests(&pod.Spec)).To(Equal(needs.Requests), "%s", input)
			made++
		}
	}
	t.Logf("%d pods made, %d refused; pod-level resources dropped: %v", made, refused, probe.Spec.Resources == nil)
	g.Expect([]int{made, refused}).To(HaveEach(BeNumerically(">", namespaces*podsEach/5)))
}

const bare = "containers: [{name: c, image: none}]"

// needsOf reads a pod as the cluster's scheduler does.
func needsOf(pod *corev1.Pod) model.PodSet {
	needs := model.PodSet{
		Requests:     translate.Amounts(podresources.PodRequests(pod, podresources.PodResourcesOptions{})),
		NodeSelector: pod.Spec.NodeSelector,
		Tolerations:  pod.Spec.Tolerations,
	}
	if pod.Spec.Affinity != nil {
		needs.Affinity = pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	return needs
}

var (
	taintKeys    = []string{"gpu", "sandboxed", corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable}
	taintEffects = []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute}
)

// describe lists the taints that are tolerated, not the tolerations: the server merges those that overlap.
func describe(needs model.PodSet) string {
	var tolerated []string
	for _, key := range taintKeys {
		for _, effect := range taintEffects {
			for _, value := range []string{"a", "b"} {
				taint := corev1.Taint{Key: key, Value: value, Effect: effect}
				if model.UntoleratedTaint([]corev1.Taint{taint}, needs.Tolerations) == nil {
					tolerated = append(tolerated, taint.ToString())
				}
			}
		}
	}
	return fmt.Sprint(spell(needs.Requests), " on ", needs.NodeSelector, needs.Affinity, " despite ", tolerated)
}

type server struct {
	t      *testing.T
	client client.Client
}

func (s server) create(obj client.Object) {
	s.t.Helper()
	// The original stays as it was written, without the server's defaults, like one from a file.
	sent, _ := obj.DeepCopyObject().(client.Object)
	NewWithT(s.t).Expect(s.client.Create(s.t.Context(), sent)).To(Succeed())
}

func (s server) createNamespace(name string, ranges ...*corev1.LimitRange) {
	s.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	for _, limitRange := range ranges {
		limitRange.Namespace = name
		s.create(limitRange)
	}
}

// createLimitRanges calls create, and waits until the server's own cache of LimitRanges has caught up.
func (s server) createLimitRanges(create func()) {
	marker := func(name string) *corev1.LimitRange {
		const text = "{metadata: {namespace: marks, name: %s}, spec: {limits: [{type: Container, default: {%[1]s: 1}}]}}"
		return decode[corev1.LimitRange](s.t, fmt.Sprintf(text, name))
	}
	await := func(name corev1.ResourceName) {
		NewWithT(s.t).Eventually(s.dryRun, time.Minute).WithArguments("marks", decode[corev1.PodSpec](s.t, bare)).
			Should(HaveField("Spec.Containers", ConsistOf(HaveField("Resources.Limits", HaveKey(name)))))
	}
	s.createNamespace("marks", marker("cpu"))
	await("cpu")
	create()
	s.create(marker("memory"))
	await("memory")
}

func (s server) dryRun(namespace string, template *corev1.PodSpec) (*corev1.Pod, error) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "pod"}, Spec: *template.DeepCopy()}
	return pod, s.client.Create(s.t.Context(), pod, client.DryRunAll)
}

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, options ...T) T { return options[d.IntN(len(options))] }

var shared = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}

// steps returns an amount of cpu or memory. There are few, so that bounds are often met exactly.
func steps(name corev1.ResourceName, n int) resource.Quantity {
	if name == corev1.ResourceCPU {
		return resource.MustParse(fmt.Sprint(250*n, "m"))
	}
	return resource.MustParse(fmt.Sprint(64*n, "Mi"))
}

// limitRanges gives each resource a range of its own. Where two have defaults for one, the server picks at random.
func (d dice) limitRanges() (ranges []*corev1.LimitRange) {
	for _, name := range shared {
		maybe := func(odds int, amount resource.Quantity) corev1.ResourceList {
			if d.oneIn(odds) {
				return corev1.ResourceList{name: amount}
			}
			return nil
		}
		limitRange := &corev1.LimitRange{ObjectMeta: metav1.ObjectMeta{Name: string(name)}}
		if !d.oneIn(4) {
			limitRange.Spec.Limits = append(limitRange.Spec.Limits, corev1.LimitRangeItem{
				Type: corev1.LimitTypeContainer,
				Min:  maybe(4, steps(name, 1)), DefaultRequest: maybe(2, steps(name, 2+d.IntN(2))),
				Default: maybe(2, steps(name, 4+d.IntN(2))), Max: maybe(3, steps(name, 7+d.IntN(3))),
				MaxLimitRequestRatio: maybe(8, resource.MustParse("4")),
			})
		}
		if d.oneIn(3) {
			limitRange.Spec.Limits = append(limitRange.Spec.Limits, corev1.LimitRangeItem{
				Type: corev1.LimitTypePod,
				Min:  maybe(2, steps(name, 2+d.IntN(2))), Max: maybe(2, steps(name, 12+d.IntN(20))),
				MaxLimitRequestRatio: maybe(4, resource.MustParse("2")),
			})
		}
		ranges = append(ranges, limitRange)
	}
	return ranges
}

func (d dice) runtimeClass(name string) *nodev1.RuntimeClass {
	class := &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Handler: "vm"}
	if !d.oneIn(3) {
		name := pick(d, shared...)
		class.Overhead = &nodev1.Overhead{PodFixed: corev1.ResourceList{name: steps(name, 1+d.IntN(3))}}
	}
	if !d.oneIn(4) {
		class.Scheduling = &nodev1.Scheduling{NodeSelector: d.selector(), Tolerations: d.tolerations(d.IntN(2))}
	}
	return class
}

func (d dice) selector() map[string]string {
	if d.oneIn(3) {
		return nil
	}
	return map[string]string{pick(d, "pool", "zone", "os"): pick(d, "a", "b")}
}

func (d dice) tolerations(count int) (all []corev1.Toleration) {
	for range count {
		t := corev1.Toleration{Key: pick(d, taintKeys...), Effect: pick(d, "", taintEffects[0], taintEffects[1])}
		switch d.IntN(8) {
		case 0:
			t.Key, t.Operator = "", corev1.TolerationOpExists
		case 1, 2, 3:
			t.Operator = corev1.TolerationOpExists
		default:
			t.Operator, t.Value = pick(d, "", corev1.TolerationOpEqual), pick(d, "a", "b")
		}
		all = append(all, t)
	}
	return all
}

// resources returns a request, a limit, both or neither of cpu and of memory, in steps of the given size.
func (d dice) resources(size int) corev1.ResourceRequirements {
	r := corev1.ResourceRequirements{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}}
	for _, name := range shared {
		if d.oneIn(2) {
			r.Requests[name] = steps(name, size*(1+d.IntN(4)))
		}
		if d.oneIn(2) {
			r.Limits[name] = steps(name, size*(4+d.IntN(5)))
		}
	}
	return r
}

func (d dice) containers(prefix string, count int) (all []corev1.Container) {
	for i := range count {
		c := corev1.Container{Name: fmt.Sprint(prefix, i), Image: "none", Resources: d.resources(1)}
		if prefix == "init" && d.oneIn(2) {
			c.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		}
		if len(c.Resources.Limits) > 0 && d.oneIn(6) { // huge pages need cpu or memory beside them
			c.Resources.Limits["hugepages-2Mi"] = steps(corev1.ResourceMemory, 1)
		}
		if d.oneIn(4) {
			c.Resources.Limits["example.com/gpu"] = resource.MustParse(pick(d, "1", "2"))
		}
		if d.oneIn(30) {
			c.Resources.Requests[corev1.ResourceCPU] = resource.MustParse(pick(d, "0", "300100u", "3"))
		}
		all = append(all, c)
	}
	return all
}

func (d dice) template(classes map[string]*nodev1.RuntimeClass) *corev1.PodSpec {
	template := &corev1.PodSpec{
		InitContainers: d.containers("init", d.IntN(3)), Containers: d.containers("main", 1+d.IntN(2)),
		NodeSelector: d.selector(), Tolerations: d.tolerations(d.IntN(3)),
	}
	if d.oneIn(3) {
		template.Resources = new(d.resources(4))
	}
	if d.oneIn(2) {
		name := fmt.Sprint("class-", d.IntN(runtimeClasses+1)) // the last does not exist
		template.RuntimeClassName = &name
		if class := classes[name]; class != nil && class.Overhead != nil && d.oneIn(4) {
			template.Overhead = class.Overhead.PodFixed
		} else if d.oneIn(20) {
			template.Overhead = corev1.ResourceList{corev1.ResourceCPU: steps(corev1.ResourceCPU, 1)}
		}
	}
	if d.oneIn(4) {
		in := corev1.NodeSelectorRequirement{Key: "zone", Operator: corev1.NodeSelectorOpIn, Values: []string{"a"}}
		term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{in}}
		required := &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}
		template.Affinity = &corev1.Affinity{
			NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required},
		}
	}
	return template
}
