package shorthand_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"allot.dev/allot/pkg/internal/command/create/shorthand"
)

func TestGroups(t *testing.T) {
	g := NewWithT(t)
	groups, err := shorthand.Quotas{
		Nominal:   []string{"spot:cpu=8;memory=1Gi;", "h100:nvidia.com/gpu=2", "reserved:memory=2Gi"},
		Borrowing: []string{"reserved:cpu=4"},
		Lending:   []string{"spot:cpu=1"},
	}.Groups()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(yaml.Marshal(groups)).To(MatchYAML(`
- coveredResources: [cpu, memory]
  flavors:
  - {name: spot, resources: [{name: cpu, nominalQuota: "8", lendingLimit: "1"}, {name: memory, nominalQuota: 1Gi}]}
  - {name: reserved, resources: [{name: cpu, nominalQuota: "0", borrowingLimit: "4"}, {name: memory, nominalQuota: 2Gi}]}
- coveredResources: [nvidia.com/gpu]
  flavors: [{name: h100, resources: [{name: nvidia.com/gpu, nominalQuota: "2"}]}]`))

	for want, items := range map[string][]string{
		"cpu=8: write FLAVOR:":         {"cpu=8"},
		"a:memory=1GB: write FLAVOR:":  {"a:memory=1GB"},
		"gives cpu in flavor a twice":  {"a:cpu=1", "a:cpu=2"},
		"a and b share some resources": {"a:cpu=1;memory=1Gi", "b:cpu=1"},
	} {
		g.Expect(shorthand.Quotas{Nominal: items}.Groups()).Error().To(MatchError(ContainSubstring(want)))
	}
}

func TestTaintsAndTolerations(t *testing.T) {
	g := NewWithT(t)
	g.Expect(shorthand.Taints([]string{"a=b:NoSchedule", "c:NoExecute"})).To(Equal([]corev1.Taint{{Key: "a", Value: "b", Effect: "NoSchedule"}, {Key: "c", Effect: "NoExecute"}}))
	g.Expect(shorthand.Tolerations([]string{"a=b:NoSchedule", "c", ":NoExecute"})).To(Equal([]corev1.Toleration{
		{Key: "a", Operator: "Equal", Value: "b", Effect: "NoSchedule"}, {Key: "c", Operator: "Exists"}, {Operator: "Exists", Effect: "NoExecute"},
	}))
	for _, item := range []string{"a=b", ":NoSchedule", "a:Never"} {
		g.Expect(shorthand.Taints([]string{item})).Error().To(MatchError(ContainSubstring("write KEY")))
	}
	for _, item := range []string{"", "=b:NoSchedule", "a:Never"} {
		g.Expect(shorthand.Tolerations([]string{item})).Error().To(MatchError(ContainSubstring("write [KEY]")))
	}
}
