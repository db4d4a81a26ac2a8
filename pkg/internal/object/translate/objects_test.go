package translate_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
)

// The spec's requests differ from the admission's, which are what counts.
func TestUsageIsPerPodUsageTimesThePodsStillNeeded(t *testing.T) {
	for _, c := range []struct{ count, assigned, reclaimable, wantCPU int64 }{
		{4, 4, 0, 8}, {4, 4, 3, 2}, {4, 2, 1, 4}, {4, 2, 3, 2}, {3, 4, 0, 6}, {4, 4, 9, 0}, {0, 0, 0, 0},
	} {
		wl := decode[kueue.Workload](t, fmt.Sprintf(`
spec: {podSets: [{name: main, count: %d, template: {spec: {%s}}}]}
status:
  conditions: [{type: QuotaReserved, status: "True"}]
  admission: {podSetAssignments: [{name: main, count: %d, flavors: {cpu: f}, resourceUsage: {cpu: %d}}]}
  reclaimablePods: [{name: main, count: %d}]`, c.count, one("requests: {cpu: 99}"), c.assigned, 2*c.assigned, c.reclaimable))
		NewWithT(t).Expect(translate.Workload(wl, true).Admission.PodSets[0].Charges).
			To(Equal([]model.Charge{{Flavor: "f", Resource: "cpu", Amount: quota.Units(1000 * c.wantCPU)}}), "%+v", c)
	}
}

func TestWhatCannotBeCountedBlocksItsWorkload(t *testing.T) {
	for podSets, cause := range map[string]model.Cause{
		"": "InvalidRequests",
		"{name: ok}, {name: odd, template: {spec: {" + one("requests: {cpu: 2}, limits: {cpu: 1}") + "}}}": "InvalidRequests",
		"{name: odd, topologyRequest: {required: rack, preferred: rack}}":                                  "InvalidRequests",
	} {
		_, obstacle := translate.PodSets(decode[kueue.Workload](t, "spec: {podSets: ["+podSets+"]}"), &translate.Environment{})
		NewWithT(t).Expect(obstacle).To(And(HaveField("Verdict", model.Blocked), HaveField("Cause", cause)), podSets)
	}
}

func TestAnAbsentNamespaceSelectorMatchesNothing(t *testing.T) {
	for spec, want := range map[string]bool{"{}": false, "{namespaceSelector: {}}": true, "{namespaceSelector: {matchExpressions: [{key: a, operator: Odd}]}}": false} {
		queue := translate.ClusterQueue(decode[kueue.ClusterQueue](t, "spec: "+spec))
		NewWithT(t).Expect(queue.Namespaces.Matches(labels.Set{})).To(Equal(want), spec)
	}
}

func TestAQueueThatEscapedValidationIsReadByName(t *testing.T) {
	queue := translate.ClusterQueue(decode[kueue.ClusterQueue](t, `
spec:
  resourceGroups:
  - coveredResources: [a, b, c]
    flavors: [{name: f, resources: [{name: b, nominalQuota: 2}, {name: a, nominalQuota: -1}]}]
  - coveredResources: [a]
    flavors: [{name: g, resources: [{name: a, nominalQuota: 9}]}]`))
	NewWithT(t).Expect(queue.Groups).To(ConsistOf(HaveField("Flavors", []model.FlavorQuota{{Flavor: "f", Quotas: []model.Quota{{}, {Nominal: quota.Units(2)}, {}}}})))
}

func TestOnlyVerifiedServingIsExemptFromTimeSlices(t *testing.T) {
	const user, claim, verified = workload.UserAnnotation, workload.ServingAnnotation, workload.VerifiedServingAnnotation
	for name, c := range map[string]struct {
		annotations map[string]string
		owner       string
		user        string
		serving     bool
	}{
		"a job of 0.1.0":     {user: "system:serviceaccounts:team"},
		"a service of 0.1.0": {annotations: map[string]string{claim: "true"}, user: "system:serviceaccounts:team", serving: true},
		"a bare claim":       {annotations: map[string]string{user: "a", claim: "true"}, user: "a"},
		"a verified claim":   {annotations: map[string]string{user: "a", verified: "true"}, user: "a", serving: true},
		"a serving kind":     {annotations: map[string]string{user: "a"}, owner: "StatefulSet", user: "a", serving: true},
	} {
		wl := &kueue.Workload{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Annotations: c.annotations}}
		wl.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: c.owner}}
		NewWithT(t).Expect(translate.Workload(wl, false)).To(And(HaveField("User", c.user), HaveField("Serving", c.serving)), name)
	}
}
