package translate_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	podresources "k8s.io/component-helpers/resource"
	"sigs.k8s.io/yaml"

	"allot.dev/allot/pkg/internal/config"
	"allot.dev/allot/pkg/internal/model"
	"allot.dev/allot/pkg/internal/quota"
	"allot.dev/allot/pkg/internal/translate"
)

func decode[T any](t *testing.T, text string) *T {
	t.Helper()
	var value T
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return &value
}

func spell(requests []model.Request) string {
	items := make([]string, len(requests))
	for i, r := range requests {
		items[i] = fmt.Sprintf("%s=%s", r.Resource, new(r.Amount.Quantity(r.Resource)))
	}
	return strings.Join(items, " ")
}

// one returns a pod with one container.
func one(resources string) string { return "containers: [{name: c, resources: {" + resources + "}}]" }

func TestRequests(t *testing.T) {
	for name, c := range map[string]struct {
		pod string
		// Each of limits is the one item of a LimitRange.
		limits          []string
		resources       string
		want, wantError string
	}{
		"sidecars count towards later init containers": {want: "cpu=5250m", pod: `
overhead: {cpu: 250m}
initContainers:
- resources: {requests: {cpu: 3}}
- {restartPolicy: Always, resources: {requests: {cpu: 1}}}
- resources: {requests: {cpu: 4}}
containers: [{resources: {requests: {cpu: 2}}}, {resources: {requests: {cpu: 500m}}}]`},
		"a limit stands in for a request": {pod: one("limits: {cpu: 2, memory: 1Gi}, requests: {cpu: 1}"), want: "cpu=1 memory=1Gi"},
		"amounts round up":                {pod: one("requests: {cpu: 100u, memory: 1500m}"), want: "cpu=1m memory=2"},
		"a zero request is kept":          {pod: one("requests: {cpu: 0}"), want: "cpu=0"},
		"a class's overhead":              {pod: "runtimeClassName: vm\n" + one("requests: {cpu: 1}"), want: "cpu=1100m"},
		"the pod's own overhead wins":     {pod: "runtimeClassName: vm\noverhead: {cpu: 1}\n" + one("requests: {cpu: 1}"), want: "cpu=2"},
		"a missing class adds nothing":    {pod: "runtimeClassName: other\n" + one("requests: {cpu: 1}"), want: "cpu=1"},
		"pod-level requests replace some totals": {
			pod:  "overhead: {cpu: 1}\nresources: {requests: {cpu: 4}, limits: {memory: 8Gi}}\n" + one("requests: {cpu: 1, memory: 1Gi, example.com/gpu: 2}"),
			want: "cpu=5 example.com/gpu=2 memory=8Gi",
		},

		"a default request beats the container's limit": {pod: one("limits: {cpu: 2}"), limits: []string{"{type: Container, defaultRequest: {cpu: 1}}"}, want: "cpu=1"},
		"the first default wins, for init containers too": {
			pod: "initContainers: [{name: i}]\n" + one("requests: {cpu: 1}"), want: "cpu=2",
			limits: []string{"{type: Container, default: {cpu: 2}}", "{type: Container, default: {cpu: 3}}"},
		},
		"pod defaults need a pod-level block": {pod: one("requests: {cpu: 1}"), limits: []string{"{type: Pod, defaultRequest: {cpu: 3}}"}, want: "cpu=1"},
		"and fill one that exists":            {pod: "resources: {}\n" + one("requests: {cpu: 1}"), limits: []string{"{type: Pod, defaultRequest: {cpu: 3}}"}, want: "cpu=3"},
		"the ratio is not checked":            {pod: one("requests: {cpu: 1}, limits: {cpu: 9}"), limits: []string{"{type: Container, maxLimitRequestRatio: {cpu: 2}}"}, want: "cpu=1"},
		"the lowest maximum binds limits": {
			pod: one("requests: {cpu: 1}, limits: {cpu: 3}"), wantError: "at most 2",
			limits: []string{"{type: Container, max: {cpu: 4}}", "{type: Container, max: {cpu: 2}}", "{type: Container, max: {cpu: 5}}"},
		},
		"the highest minimum binds requests": {
			pod: one("requests: {cpu: 2}"), wantError: "at least 3",
			limits: []string{"{type: Container, min: {cpu: 1}}", "{type: Container, min: {cpu: 3}}", "{type: Container, min: {cpu: 2}}"},
		},
		"a pod's maximum binds the total": {
			pod: "containers: [{resources: {requests: {cpu: 2}}}, {resources: {requests: {cpu: 2}}}]", limits: []string{"{type: Pod, max: {cpu: 3}}"}, wantError: "at most 3",
		},
		"a request above a default limit": {pod: one("requests: {cpu: 2}"), limits: []string{"{type: Container, default: {cpu: 1}}"}, wantError: "above its limit of 1"},
		"a negative request":              {pod: one("requests: {cpu: -4}"), wantError: "negative"},

		"outputs are summed, add to a direct request, and do not chain": {
			pod: one("requests: {a: 2, b: 3, credits: 1}"), want: "b=5 credits=33",
			resources: "transformations: [{input: a, replace: true, outputs: {b: 1, credits: 1}}, {input: b, outputs: {credits: 10}}]",
		},
		"a negative sum takes nothing from a direct request": {
			pod: one("requests: {a: 2, b: 1, credits: 7}"), want: "a=2 b=1 credits=7",
			resources: "transformations: [{input: a, outputs: {credits: -3}}, {input: b, outputs: {credits: 1}}]",
		},
		"a multiplier counts if the pod has it": {
			pod: one("requests: {a: 100, b: 5, gpus: 2}"), want: "gpus=2 x=200 z=5",
			resources: "transformations: [{input: a, replace: true, multiplyBy: gpus, outputs: {x: 1}}, {input: b, replace: true, multiplyBy: none, outputs: {z: 1}}]",
		},
		"rounding comes last": {
			pod: one("requests: {cpu: 400m, a: 1}"), want: "credits=1",
			resources: "transformations: [{input: cpu, replace: true, outputs: {credits: 1}}, {input: a, replace: true, outputs: {credits: 500m}}]",
		},
		"an excluded resource is neither input nor multiplier": {
			pod: one("requests: {skip/a: 4, b: 1}"), want: "b=1 z=1",
			resources: "{excludePrefixes: [skip/], transformations: [{input: skip/a, outputs: {x: 1}}, {input: b, multiplyBy: skip/a, outputs: {z: 1}}]}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			env := &translate.Environment{Resources: *decode[config.Resources](t, c.resources), Overhead: func(class string) corev1.ResourceList {
				return map[string]corev1.ResourceList{"vm": {"cpu": resource.MustParse("100m")}}[class]
			}}
			for _, item := range c.limits {
				env.LimitRanges = append(env.LimitRanges, decode[corev1.LimitRange](t, "spec: {limits: ["+item+"]}"))
			}
			pod := decode[corev1.PodSpec](t, c.pod)
			requests, err := env.Requests(pod)
			g.Expect(pod).To(BeComparableTo(decode[corev1.PodSpec](t, c.pod)), "the pod must stay as it is")
			if c.wantError != "" {
				g.Expect(err).To(MatchError(ContainSubstring(c.wantError)))
				return
			}
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(spell(requests)).To(Equal(c.want))
		})
	}
}

func TestHugeRequestsSaturate(t *testing.T) {
	pod := decode[corev1.PodSpec](t, `containers: [{resources: {requests: {cpu: "1e999999999"}}}, {resources: {requests: {cpu: 1}}}]`)
	NewWithT(t).Expect((&translate.Environment{}).Requests(pod)).To(Equal([]model.Request{{Resource: "cpu", Amount: quota.Ceiling()}}))
}

// Each random pod is made twice: as a user might write it, leaving requests to limits and to the
// namespace's defaults, and as the API server would store it. The scheduler counts the second.
func TestRequestsAreWhatKubernetesCounts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	units := map[corev1.ResourceName]string{"cpu": "m", "example.com/gpu": "", "hugepages-2Mi": "Mi", "memory": "Ki"}
	amount := func(name corev1.ResourceName) resource.Quantity {
		return resource.MustParse(fmt.Sprint(random.IntN(5000), units[name]))
	}
	defaults := corev1.ResourceList{"memory": amount("memory")}
	env := &translate.Environment{LimitRanges: []*corev1.LimitRange{{Spec: corev1.LimitRangeSpec{
		Limits: []corev1.LimitRangeItem{{Type: corev1.LimitTypeContainer, DefaultRequest: defaults}},
	}}}}
	containers := func(count int, sidecars bool) (written, stored []corev1.Container) {
		for range count {
			c := corev1.Container{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}}}
			if sidecars && random.IntN(2) == 0 {
				c.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
			}
			full := corev1.Container{RestartPolicy: c.RestartPolicy, Resources: corev1.ResourceRequirements{Requests: defaults.DeepCopy()}}
			for _, name := range []corev1.ResourceName{"cpu", "example.com/gpu", "hugepages-2Mi", "memory"} {
				switch q, how := amount(name), random.IntN(3); {
				case how == 0:
					c.Resources.Requests[name], full.Resources.Requests[name] = q, q
				case how == 1 && name != "memory":
					c.Resources.Limits[name], full.Resources.Requests[name] = q, q
				}
			}
			written, stored = append(written, c), append(stored, full)
		}
		return written, stored
	}
	for range 2000 {
		var written, stored corev1.PodSpec
		written.InitContainers, stored.InitContainers = containers(random.IntN(4), true)
		written.Containers, stored.Containers = containers(1+random.IntN(3), false)
		if random.IntN(3) == 0 {
			written.Overhead = corev1.ResourceList{"cpu": amount("cpu")}
		}
		if random.IntN(3) == 0 {
			written.Resources = &corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": amount("cpu")}}
		}
		stored.Overhead, stored.Resources = written.Overhead.DeepCopy(), written.Resources.DeepCopy()

		requests, err := env.Requests(&written)
		want := podresources.PodRequests(&corev1.Pod{Spec: stored}, podresources.PodResourcesOptions{})
		same := err == nil && len(requests) == len(want)
		for _, r := range requests {
			same = same && want[r.Resource].Equal(r.Amount.Quantity(r.Resource))
		}
		if !same {
			t.Fatalf("got %s (%v), want %v for %+v", spell(requests), err, want, written)
		}
	}
}
