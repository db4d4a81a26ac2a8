//go:build e2e

// Package story holds the story that every kind of job must live through on its
// real operator, and the vocabulary in which it is told.
package story

import (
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

// Run runs a suite, with patience enough for a busy machine.
func Run(t *testing.T, name string) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	SetDefaultConsistentlyDuration(2 * time.Second)
	SetDefaultConsistentlyPollingInterval(100 * time.Millisecond)
	EnforceDefaultTimeoutsWhenUsingContexts()
	format.RegisterCustomFormatter(inBrief)
	RunSpecs(t, name)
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
