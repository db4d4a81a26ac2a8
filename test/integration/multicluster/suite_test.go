//go:build integration

// Package multicluster_test runs a manager and two workers, each a real control plane without nodes.
package multicluster_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"

	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

var (
	fleet   *rig.Fleet
	manager *rig.Cluster
	// a and b are the workers, in the order of their config.
	a, b *rig.Worker
)

// The specs share three clusters, in which the CRDs that they install stay. So they run in one fixed order.
func TestMultiCluster(t *testing.T) {
	suite, _ := GinkgoConfiguration()
	suite.RandomSeed = 7
	rig.Run(t, "Many clusters", suite)
}

var _ = BeforeSuite(func() {
	fleet = rig.StartFleet(sandbox.Options{ManagerConfig: sendsGadgets}, sandbox.Options{}, sandbox.Options{})
	manager, a, b = fleet.Manager, fleet.Workers[0], fleet.Workers[1]
})

var _ = BeforeEach(func() {
	for _, cluster := range []*rig.Cluster{manager, a.Cluster, b.Cluster} {
		cluster.Manager.LogOnFailure(GinkgoT())
	}
})
