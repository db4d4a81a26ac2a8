//go:build e2e

// Package story holds the story that every kind of job must live through on its
// real operator, and the vocabulary in which it is told.
package story

import (
	"context"
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/format"
	corev1 "k8s.io/api/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/sandbox"
)

// Run runs a Ginkgo suite, whose specs take turns.
func Run(t *testing.T, name string) {
	RegisterFailHandler(Fail)
	bePatient(Default, 100*time.Millisecond)
	format.RegisterCustomFormatter(inBrief)
	RunSpecs(t, name)
}

// bePatient allows for a busy machine. Only a failure waits to the end.
func bePatient(g Gomega, polling time.Duration) {
	g.SetDefaultEventuallyTimeout(2 * time.Minute)
	g.SetDefaultEventuallyPollingInterval(polling)
	g.SetDefaultConsistentlyDuration(2 * time.Second)
	g.SetDefaultConsistentlyPollingInterval(polling)
	g.(interface{ EnforceDefaultTimeoutsWhenUsingContexts() }).EnforceDefaultTimeoutsWhenUsingContexts()
}

// NewTeam is Scene.NewTeam for a Ginkgo spec.
func NewTeam(ctx context.Context, cluster *sandbox.Sandbox, cpus int) *Team {
	GinkgoHelper()
	return (&Scene{Gomega: Default, TB: GinkgoTB(), Cluster: cluster}).NewTeam(ctx, cpus)
}

// inBrief keeps a failure's message from ending within the first object's metadata.
func inBrief(value any) (string, bool) {
	switch object := value.(type) {
	case corev1.Pod:
		return fmt.Sprintf("%s, %s, gates %v, deleted %v", object.Name, object.Status.Phase, object.Spec.SchedulingGates, object.DeletionTimestamp), true
	case kueue.Workload:
		return fmt.Sprintf("%s, finalizers %v, conditions %v", object.Name, object.Finalizers, object.Status.Conditions), true
	}
	return "", false
}

// UseCluster keeps a sandbox in *cluster for the specs of an ordered container.
func UseCluster(cluster **sandbox.Sandbox, options sandbox.Options) {
	BeforeAll(func(ctx SpecContext) {
		var err error
		*cluster, err = sandbox.Start(ctx, options)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup((*cluster).Stop)
	})
	BeforeEach(func() {
		if manager := (*cluster).Manager; manager != nil {
			manager.LogOnFailure(GinkgoT())
		}
		for _, operator := range (*cluster).Operators {
			DeferCleanup(func() { Expect(operator.Err()).To(Succeed()) })
		}
	})
}
