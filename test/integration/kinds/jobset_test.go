//go:build integration

package kinds_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"allot.dev/allot/test/integration/internal/rig"
)

var _ = Describe("A JobSet", func() {
	const threeOf16 = `/spec/replicatedJobs: [{name: work, replicas: 3, template: {spec: {template: {spec: {
		containers: [{name: main, image: none, resources: {requests: {cpu: 16}}}]}}}}}]`
	progress := func(active, succeeded int) string {
		return fmt.Sprintf("restarts: 0, replicatedJobsStatus: [{name: work, active: %d, ready: %[1]d, succeeded: %d, failed: 0, suspended: 0}]", active, succeeded)
	}
	// twoSucceed starts a JobSet that fills its queue, with a Job of 32 behind it.
	twoSucceed := func(edits ...string) (*rig.Team, job, *rig.Job) {
		team := cluster.Team("cpu=48")
		j := submit(sample(team, "jobset", append(edits, threeOf16)...)).starts()
		next := team.Submit("next", 2, "cpu=16")
		next.Workload().Has("QuotaReserved=False")
		j.reports(progress(1, 2))
		j.Workload().Has("PodsReady=True")
		return team, j, next
	}

	It("starts, stops and ends", func() {
		team := cluster.Team(plenty)
		j := goesRound(team, sample(team, "jobset"), "cpu=9 ephemeral-storage=0 memory=34Gi nvidia.com/gpu=4")
		j.reports("restarts: 0, " + condition("Completed"))
		j.Workload().Has("Finished=True Succeeded: so it is")
	})

	It("keeps the quota of finished Jobs that a restart would run again", func() {
		team, j, next := twoSucceed("/spec/failurePolicy: {maxRestarts: 1}")
		next.StaysHeld()
		j.reports(progress(3, 0))
		team.Uses("cpu=48")
		Expect(j.Now()).NotTo(Satisfy(held))
		j.reports(condition("Failed"))
		j.reports(progress(0, 0))
		next.Starts()
	})

	It("gives it back if there can be no restart, and queues at its full size if they run again after all", func() {
		team, j, next := twoSucceed()
		next.Starts()
		j.reports(progress(3, 0))
		Eventually(j.Get).Should(Satisfy(held))
		j.reports(progress(0, 0))
		j.Says("Waiting", "needs 48 cpu")
		team.Uses("cpu=32")
		next.Complete()
		j.starts()
		team.Uses("cpu=48")
	})
})
