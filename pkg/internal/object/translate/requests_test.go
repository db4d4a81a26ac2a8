package translate_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"sigs.k8s.io/yaml"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/translate"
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
		"a limit stands in for a request":   {pod: one("limits: {cpu: 2, memory: 1Gi}, requests: {cpu: 1}"), want: "cpu=1 memory=1Gi"},
		"amounts round up":                  {pod: one("requests: {cpu: 100u, memory: 1500m}"), want: "cpu=1m memory=2"},
		"a zero request is kept":            {pod: one("requests: {cpu: 0}"), want: "cpu=0"},
		"a class's overhead":                {pod: "runtimeClassName: vm\n" + one("requests: {cpu: 1}"), want: "cpu=1100m"},
		"another overhead than the class's": {pod: "runtimeClassName: vm\noverhead: {cpu: 1}\n" + one(""), wantError: "another overhead"},
		"a missing class":                   {pod: "runtimeClassName: other\n" + one(""), wantError: "RuntimeClass other does not exist"},
		"pod-level requests replace some totals": {
			pod:  "overhead: {cpu: 1}\nresources: {requests: {cpu: 4}, limits: {memory: 8Gi}}\n" + one("requests: {cpu: 1, memory: 1Gi, example.com/gpu: 2}"),
			want: "cpu=5 example.com/gpu=2 memory=1Gi",
		},
		"a pod-level limit stands in where no container asks": {pod: "resources: {limits: {cpu: 4}}\n" + one(""), want: "cpu=4"},
		"pod-level requests that the server drops": {
			pod: "resources: {requests: {cpu: 4}}\n" + one("requests: {cpu: 1}"), resources: "podLevelDropped: true", want: "cpu=1",
		},

		"the container's limit beats a default request": {
			pod: one("limits: {cpu: 3}"), limits: []string{"{type: Container, defaultRequest: {cpu: 1}}"}, want: "cpu=3",
		},
		"the largest default wins, for init containers too": {
			pod: "initContainers: [{name: i}]\n" + one("requests: {cpu: 1}"), want: "cpu=3",
			limits: []string{"{type: Container, default: {cpu: 2}}", "{type: Container, default: {cpu: 3}}"},
		},
		"but not one that another range refuses": {
			pod: one(""), limits: []string{"{type: Container, max: {cpu: 4}}", "{type: Container, max: {cpu: 2}}"}, want: "cpu=2",
		},
		"the ratio binds limits": {
			pod: one("requests: {cpu: 1}, limits: {cpu: 9}"), wantError: "a ratio of at most 2",
			limits: []string{"{type: Container, maxLimitRequestRatio: {cpu: 2}}"},
		},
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
		"an excluded resource is no input, but multiplies": {
			pod: one("requests: {skip/a: 3, b: 10}"), want: "b=10 z=30",
			resources: "{excludePrefixes: [skip/], transformations: [{input: skip/a, outputs: {x: 1}}, {input: b, multiplyBy: skip/a, outputs: {z: 1}}]}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			classes := map[string]*nodev1.RuntimeClass{"vm": decode[nodev1.RuntimeClass](t, "overhead: {podFixed: {cpu: 100m}}")}
			env := &translate.Environment{
				Resources:    *decode[config.Resources](t, c.resources),
				RuntimeClass: func(name string) *nodev1.RuntimeClass { return classes[name] },
			}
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
