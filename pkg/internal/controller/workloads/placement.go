package workloads

import (
	"slices"
	"strings"
	"time"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/topology"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
)

// The pauses between tries to place pods on nodes that were made for them.
const firstPause, longestPause = time.Second, 30 * time.Second

// addPlacements gives the admission, which may be nil, the Workload's placements.
// Like quota, room on a node is taken as soon as the draft has it, and free only once the stored Workload does not.
func (u *update) addPlacements(admission *model.Admission) {
	if admission == nil {
		return
	}
	for _, wl := range []*kueue.Workload{u.stored, u.next.Workload} {
		placed := u.placements(wl)
		if placed == nil {
			continue
		}
		for i, a := range placed.PodSets {
			admission.PodSets[i].Placement = a.Placement.Union(admission.PodSets[i].Placement)
		}
	}
}

// placements returns the Workload's admission with its placements, or nil if it has none.
func (u *update) placements(wl *kueue.Workload) *model.Admission {
	if !workload.Reserved(wl) || !slices.ContainsFunc(wl.Status.Admission.PodSetAssignments, translate.Placed) {
		return nil
	}
	return topology.Placements(u.Cluster, wl, u.Environment(wl.Namespace, u.options.Resources))
}

// enforcePlacement places the pods that have waited for their nodes, or have lost one.
// It is the evictionRule for a job whose failed nodes cannot be replaced.
func (u *update) enforcePlacement() bool {
	admission := u.placements(u.stored)
	if admission == nil || !u.Deciding() || !u.NodesKnown() {
		return false
	}
	if !workload.Admitted(u.stored) {
		u.placeOnProvisionedNodes(admission)
		return false
	}

	lost := topology.Lost(u.Turn, u.Cluster, u.stored, admission)
	for _, node := range u.stored.Status.UnhealthyNodes {
		if !slices.Contains(lost, node.Name) {
			lost = append(lost, node.Name)
		}
	}
	if len(lost) == 0 {
		u.vacate(admission)
		return false
	}
	if len(lost) > 1 {
		u.evict(kueue.WorkloadEvictedDueToNodeFailures, "",
			"more than one of the job's nodes has failed: "+strings.Join(lost[:2], ", "))
		return true
	}

	replaced := u.completePlacement(admission, lost[0])
	if !replaced {
		u.evict(kueue.WorkloadEvictedDueToNodeFailures, "",
			"node "+lost[0]+" has failed, and no other has room within the job's placement")
		return true
	}
	u.next.Status.UnhealthyNodes = nil
	u.note("NodeReplaced", "The pods of node %s have a new place", lost[0])
	return false
}

// vacate gives back the nodes of the pods that have done their work.
func (u *update) vacate(admission *model.Admission) {
	for i, a := range admission.PodSets {
		if rest := topology.Vacated(u.Turn, u.Cluster, u.stored, a); rest != nil {
			translate.StorePlacement(&u.next.Status.Admission.PodSetAssignments[i], rest)
			u.raiseLane(commit.Releases)
		}
	}
}

// placeOnProvisionedNodes places a job whose nodes an admission check has provided. They may take a while to
// join the cluster, so it tries again after a pause that grows with the time since the check passed.
func (u *update) placeOnProvisionedNodes(admission *model.Admission) {
	if !workload.AwaitsPlacement(u.stored) || len(workload.Unready(u.stored)) > 0 {
		return
	}
	placed := u.completePlacement(admission, "")
	if placed {
		return
	}

	var since time.Time
	for _, check := range u.stored.Status.AdmissionChecks {
		if check.LastTransitionTime.After(since) {
			since = check.LastTransitionTime.Time
		}
	}
	pause := min(max(u.Now.Sub(since), firstPause), longestPause)
	u.Reached(u.Now.Add(pause)) // which has the task run again then
}

// completePlacement has the engine place the pods that have no node yet, or were on the lost one.
// It reports whether they all found room.
func (u *update) completePlacement(admission *model.Admission, lost string) bool {
	podSets := u.engine.Repair(u.id, admission.PodSets, lost)
	for i, a := range podSets {
		if a.Placement != admission.PodSets[i].Placement {
			translate.StorePlacement(&u.next.Status.Admission.PodSetAssignments[i], a.Placement)
		}
	}
	if podSets != nil {
		u.raiseLane(commit.Admissions)
	}
	return podSets != nil
}
