//go:build e2e

// Package e2e_test runs Jobs to completion under the real Job controller and scheduler.
package e2e_test

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"allot.dev/allot/test/sandbox"
)

func TestE2E(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	SetDefaultConsistentlyDuration(2 * time.Second)
	SetDefaultConsistentlyPollingInterval(100 * time.Millisecond)
	EnforceDefaultTimeoutsWhenUsingContexts()
	RunSpecs(t, "End to end")
}

// cluster belongs to the ordered container whose specs are running.
var cluster *sandbox.Sandbox

func useCluster(options sandbox.Options) {
	BeforeAll(func(ctx SpecContext) {
		var err error
		cluster, err = sandbox.Start(ctx, options)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(cluster.Stop)
	})
	BeforeEach(func() {
		if cluster.Manager != nil {
			cluster.Manager.LogOnFailure(GinkgoT())
		}
	})
}
