package translate_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/translate"
)

func TestDevices(t *testing.T) {
	const (
		mapped = "quota: {a: x/gpu, b: x/gpu, new: x/new, self: x/self}"
		claim  = "resourceClaims: [{name: c, resourceClaimTemplateName: t}]\n"
	)
	classes := *decode[[]*resourcev1.DeviceClass](t, `
- {metadata: {name: a}, spec: {extendedResourceName: x/a}}
- {metadata: {name: b, creationTimestamp: "2030-01-01T00:00:00Z"}, spec: {extendedResourceName: x/twice}}
- {metadata: {name: new, creationTimestamp: "2030-01-02T00:00:00Z"}, spec: {extendedResourceName: x/twice}}
- {metadata: {name: other, creationTimestamp: "2030-01-02T00:00:00Z"}, spec: {extendedResourceName: x/twice}}
- {metadata: {name: self}, spec: {extendedResourceName: x/self}}
- {metadata: {name: unmapped}, spec: {extendedResourceName: x/own}}`)
	template := decode[resourcev1.ResourceClaimTemplate](t, "spec: {spec: {devices: {requests: [{exactly: {deviceClassName: a, count: 2}}, {exactly: {deviceClassName: b}}]}}}")
	for name, c := range map[string]struct{ pod, devices, others, want, wantError string }{
		"requests and claims add up":     {pod: "resourceClaims: [{resourceClaimTemplateName: t}, {resourceClaimTemplateName: t}]", devices: mapped, want: "x/gpu=6"},
		"with extended resources":        {pod: claim + one("limits: {x/a: 1, x/gpu: 10}"), devices: mapped, want: "x/gpu=14"},
		"a class's implicit resource":    {pod: one("limits: {deviceclass.resource.kubernetes.io/b: 2}"), devices: mapped, want: "x/gpu=2"},
		"a class mapped to its own name": {pod: one("limits: {x/self: 2}"), devices: mapped, want: "x/self=2"},
		"a class without a mapping":      {pod: one("limits: {x/own: 2}"), devices: mapped, want: "x/own=2"},
		"the newest class, then by name": {pod: one("limits: {x/twice: 2}"), devices: mapped, want: "x/new=2"},
		"exclusions spare claims":        {pod: claim + one("limits: {x/a: 1}"), devices: mapped, others: "excludePrefixes: [x/]", want: "x/gpu=3"},
		"extended resources as they are": {pod: one("limits: {x/a: 1}"), devices: mapped + ", ignoreExtended: true", want: "x/a=1"},
		"claims ignored":                 {pod: claim + one("limits: {cpu: 1}"), devices: "ignoreClaims: true", want: "cpu=1"},
		"claims refused":                 {pod: claim, devices: "refuseClaims: true", wantError: "KueueDRAIntegration is false"},
		"no mappings":                    {pod: claim, wantError: "has no resources.deviceClassMappings"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			env := &translate.Environment{
				Resources:     *decode[config.Resources](t, "{devices: {"+c.devices+"}, "+c.others+"}"),
				ClaimTemplate: func(string) *resourcev1.ResourceClaimTemplate { return template },
				DeviceClasses: func(name corev1.ResourceName) []*resourcev1.DeviceClass {
					return slices.DeleteFunc(slices.Clone(classes), func(c *resourcev1.DeviceClass) bool { return *c.Spec.ExtendedResourceName != string(name) })
				},
			}
			requests, err := env.Requests(decode[corev1.PodSpec](t, c.pod))
			if c.wantError != "" {
				g.Expect(err).To(And(BeAssignableToTypeOf(translate.ClaimError{}), MatchError(ContainSubstring(c.wantError))))
				return
			}
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(spell(requests)).To(Equal(c.want))
		})
	}
}
