//go:build e2e

package story

import (
	"context"
	"flag"
	"fmt"
	"log"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/format"

	"allot.dev/allot/test/sandbox"
)

// A Stage is a cluster on which scenes play side by side. They spend most of their time waiting
// for an operator, and Ginkgo could overlap them only in separate processes.
type Stage struct {
	t       *testing.T
	cluster *sandbox.Sandbox
}

// A Scene is one test on a Stage. It keeps to its own teams.
type Scene struct {
	Gomega
	testing.TB
	Cluster *sandbox.Sandbox
}

// Main runs a suite of Stages with eight scenes at once, unless "go test -parallel" says otherwise.
// That flag cannot be given for all suites, as Ginkgo refuses it.
func Main(m *testing.M) {
	if err := flag.Set("test.parallel", "8"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

// NewStage starts a cluster with nodes and the operators, which ends with the test.
func NewStage(t *testing.T, operators ...*sandbox.Operator) *Stage {
	t.Helper()
	g := NewWithT(t)
	format.RegisterCustomFormatter(inBrief)
	cluster, err := sandbox.Start(t.Context(), sandbox.Options{Nodes: true, Operators: operators})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(cluster.Stop)
	cluster.Manager.LogOnFailure(t)
	t.Cleanup(func() {
		g.Expect(cluster.Manager.Log()).NotTo(MatchRegexp("is forbidden: User|panicked"), "the manager's rights must cover all that it does")
		for operator, process := range cluster.Operators {
			g.Expect(process.Err()).To(Succeed())
			ExpectLoopback(g, operator.Name, process)
		}
	})
	// So that no team's pods wait for another's nodes.
	for i := range 8 {
		g.Expect(cluster.Client.Create(t.Context(), sandbox.Node(fmt.Sprint("spare-", i), 8, map[string]string{sandbox.PoolLabel: "gpu"}))).To(Succeed())
	}
	return &Stage{t, cluster}
}

// Play runs a scene beside the others.
func (s *Stage) Play(name string, scene func(context.Context, *Scene)) {
	s.t.Run(name, func(t *testing.T) {
		t.Parallel()
		s.play(t, scene)
	})
}

// PlayAlone runs a scene that disturbs the whole cluster, before all those of Play.
func (s *Stage) PlayAlone(name string, scene func(context.Context, *Scene)) {
	s.t.Run(name, func(t *testing.T) { s.play(t, scene) })
}

func (s *Stage) play(t *testing.T, scene func(context.Context, *Scene)) {
	g := NewWithT(t)
	bePatient(g, 250*time.Millisecond)
	scene(t.Context(), &Scene{Gomega: g, TB: t, Cluster: s.cluster})
}
