//go:build integration

package rig

import (
	"context"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"allot.dev/allot/test/sandbox"
)

// Fleet is a manager and its workers, which specs share. Each keeps to its own teams, and restores any link it breaks.
type Fleet struct {
	Manager *Cluster
	Workers []*Worker
	// Kubeconfig has a context for each cluster.
	Kubeconfig string
}

// Worker is a cluster of a Fleet.
type Worker struct {
	*Cluster
	// Remote has its name on the manager, its link and its credentials.
	Remote *sandbox.Worker
}

// StartFleet starts a joined fleet that ends with the calling BeforeSuite or BeforeAll.
func StartFleet(manager sandbox.Options, workers ...sandbox.Options) *Fleet {
	GinkgoHelper()
	started, err := sandbox.StartFleet(context.Background(), manager, workers...)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(started.Stop)
	f := &Fleet{Manager: &Cluster{Sandbox: started.Manager}, Kubeconfig: started.Kubeconfig}
	for _, w := range started.Workers {
		f.Workers = append(f.Workers, &Worker{Cluster: &Cluster{Sandbox: w.Sandbox}, Remote: w})
	}
	return f
}

// Cut breaks the manager's link to the worker until the spec ends, or until Restore.
func (w *Worker) Cut() {
	w.Remote.Link.Cut()
	DeferCleanup(w.Restore)
}

// Hang has the worker accept the manager's connections and answer nothing until the spec ends, or until Restore.
func (w *Worker) Hang() {
	w.Remote.Link.Hang()
	DeferCleanup(w.Restore)
}

// Restore ends Cut or Hang.
func (w *Worker) Restore() { w.Remote.Link.Restore() }

// FleetTeam is a team on the manager, and its namesakes on the workers.
type FleetTeam struct {
	*Team
	// On is in the order of the fleet's workers. It has nil for a worker that lacks the team.
	On []*Team
}

// Team sets up a team whose jobs go to the workers. It has the first quota on the manager, and the others on the
// workers in their order. A worker whose quota is "" or is not given has no such team.
func (f *Fleet) Team(quota string, onWorkers ...string) *FleetTeam {
	GinkgoHelper()
	return f.TeamBehind(sandbox.WorkersCheck, quota, onWorkers)
}

// TeamBehind is Team with another AdmissionCheck. Each further argument is YAML that sets fields of the spec of every
// ClusterQueue.
func (f *Fleet) TeamBehind(check, quota string, onWorkers []string, spec ...string) *FleetTeam {
	GinkgoHelper()
	name := f.Manager.Name("team")
	t := &FleetTeam{On: make([]*Team, len(f.Workers))}
	for i, quota := range onWorkers {
		if quota != "" {
			t.On[i] = f.Workers[i].TeamNamed(name, quota, spec...)
		}
	}
	behind := "admissionChecksStrategy: {admissionChecks: [{name: " + check + "}]}"
	t.Team = f.Manager.TeamNamed(name, quota, slices.Concat([]string{behind}, spec)...)
	return t
}
