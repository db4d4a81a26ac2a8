package shorthand_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"allot.dev/allot/pkg/internal/command/create/shorthand"
)

// An error says what to do, and every flavor has just the resources of its group, in their order.
func FuzzQuotas(f *testing.F) {
	f.Add("a:cpu=8;memory=1Gi,b:memory=0;cpu=1;,c:nvidia.com/gpu=2", "a:cpu=1")
	f.Add("a:cpu=1e-999999999", "a:cpu=1")
	f.Fuzz(func(t *testing.T, nominal, borrowing string) {
		g := NewWithT(t)
		groups, err := shorthand.Quotas{Nominal: strings.Split(nominal, ","), Borrowing: strings.Split(borrowing, ",")}.Groups()
		if err != nil {
			g.Expect(err.Error()).To(MatchRegexp(`: write |; remove |; give `))
		}
		for _, group := range groups {
			for _, flavor := range group.Flavors {
				g.Expect(flavor.Resources).To(HaveLen(len(group.CoveredResources)))
				for i, quota := range flavor.Resources {
					g.Expect(quota.Name).To(Equal(group.CoveredResources[i]))
				}
			}
		}
	})
}
