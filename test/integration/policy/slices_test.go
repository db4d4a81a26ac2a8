//go:build integration

package policy_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

var _ = Describe("With time slices,", func() {
	It("a job gives way after its slice, and keeps its new place through a preemption and a restart", func() {
		team := cluster.Team("cpu=1", "preemption: {withinClusterQueue: LowerPriority}")
		first := team.Submit("first", 1, "cpu=1").Starts()
		started := since(first.Workload(), kueue.WorkloadAdmitted)
		second := team.Submit("second", 1, "cpu=1")
		third := team.Submit("third", 2, "cpu=1") // which never fits, until it is shrunk below
		third.Says("NeverFits")

		policy := newPolicy(team.Name, "timeSlice: 3s")
		first.Workload().Has("Preempted=True TimeSlice: preempted by Job second in ClusterQueue " + team.Name + ", whose turn it is")
		policy.Patch("spec: {timeSlice: 1h}")
		second.Starts()
		Expect(since(first.Workload(), kueue.WorkloadPreempted)).To(BeTemporally(">=", started.Add(3*time.Second)))
		first.Says("Waiting (VictimsProtected): ", "Evicted (Preempted): ")
		first.Workload().Reports("Normal Preempted: preempted by Job second")

		second.Complete()
		first.Starts()
		urgent := team.Submit("urgent", 1, "cpu=1", high)
		urgent.Starts()
		first.Workload().Has("Preempted=True InClusterQueue")
		third.Patch("spec: {parallelism: 1}")
		third.Says("Waiting (")

		cluster.Crash(urgent.Complete)
		third.Starts()
		first.StaysHeld()
	})
})
