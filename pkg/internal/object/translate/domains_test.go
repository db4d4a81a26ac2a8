package translate_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	. "github.com/onsi/gomega"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
)

func stored(p *model.Placement) *kueue.TopologyAssignment {
	var a kueue.PodSetAssignment
	translate.StorePlacement(&a, p)
	return a.TopologyAssignment
}

func TestPlacementsSurviveTheirEncoding(t *testing.T) {
	g, random := NewWithT(t), rand.New(rand.NewPCG(1, 1))
	value := func() string { return []string{"", "a", "aa", "aba", "ab", "ba"}[random.IntN(6)] }
	for range 500 {
		p := &model.Placement{Levels: []string{"block", "rack"}}
		for range 1 + random.IntN(4)*random.IntN(2)*random.IntN(100) + random.IntN(3) {
			p.Domains = append(p.Domains, model.Domain{Values: []string{value(), "rack-" + value()}, Count: 1 + random.Int32N(2)})
		}
		g.Expect(translate.Domains(stored(p))).To(Equal(p.Domains))
	}
}

func TestAPlacementOnManyNodesFitsInAnObject(t *testing.T) {
	g, p := NewWithT(t), &model.Placement{Levels: []string{"kubernetes.io/hostname"}}
	for i := range 130_000 {
		p.Domains = append(p.Domains, model.Domain{Values: []string{fmt.Sprintf("gpu-pool-%06d.cluster.example.com", i)}, Count: 1})
	}
	g.Expect(len(stored(p).Slices)).To(BeNumerically("<=", 1000))
	text, err := json.Marshal(stored(p))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(len(text)).To(BeNumerically("<", 1<<20))
}
