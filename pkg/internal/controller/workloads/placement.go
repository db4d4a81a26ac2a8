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

// placements returns the Workload's admission with its placements, or nil if it has none.
// Like quota, a seat is taken as soon as a draft has it, and is free only once the stored Workload has it no more.
func (p *pass) placements(wl *kueue.Workload) *model.Admission {
	if !workload.Reserved(wl) || !slices.ContainsFunc(wl.Status.Admission.PodSetAssignments, translate.Placed) {
		return nil
	}
	admission := topology.Placements(p.Cluster, wl, p.Environment(wl.Namespace, p.options.Resources))
	if wl == p.stored || len(wl.Status.ReclaimablePods) == 0 {
		return admission
	}
	if stored := p.placements(p.stored); stored != nil {
		for i, a := range stored.PodSets {
			if a.Placement != nil && a.Placement.Size() > admission.PodSets[i].Placement.Size() {
				admission.PodSets[i].Placement = a.Placement
			}
		}
	}
	return admission
}

// enforceNodes places the pods that have waited for their nodes, or have lost one. It reports whether it evicted the job instead.
func (p *pass) enforceNodes() bool {
	admission := p.placements(p.stored)
	if admission == nil || !p.Deciding() || !p.NodesKnown() {
		return false
	}
	if !workload.Admitted(p.stored) {
		p.placeLate(admission)
		return false
	}
	lost := topology.Lost(p.Turn, p.Cluster, p.stored, admission)
	for _, node := range p.stored.Status.UnhealthyNodes {
		if !slices.Contains(lost, node.Name) {
			lost = append(lost, node.Name)
		}
	}
	switch {
	case len(lost) == 0:
		p.vacate(admission)
		return false
	case len(lost) > 1:
		p.stop(kueue.WorkloadEvictedDueToNodeFailures, "", "more than one of the job's nodes has failed: "+strings.Join(lost[:2], ", "))
		return true
	case !p.mend(admission, lost[0]):
		p.stop(kueue.WorkloadEvictedDueToNodeFailures, "", "node "+lost[0]+" has failed, and no other has room within the job's placement")
		return true
	}
	p.next.Status.UnhealthyNodes = nil
	p.note("NodeReplaced", "The pods of node %s have a new place", lost[0])
	return false
}

// vacate gives back the nodes of the pods whose quota has been.
func (p *pass) vacate(admission *model.Admission) {
	for i, a := range admission.PodSets {
		if rest := topology.Vacated(p.Turn, p.Cluster, p.stored, a); rest != nil {
			translate.StorePlacement(&p.next.Status.Admission.PodSetAssignments[i], rest)
			p.urge(commit.Releases)
		}
	}
}

func (p *pass) placeLate(admission *model.Admission) {
	if !workload.AwaitsPlacement(p.stored) || len(workload.Unready(p.stored)) > 0 || p.mend(admission, "") {
		return
	}
	var since time.Time
	for _, check := range p.stored.Status.AdmissionChecks {
		if check.LastTransitionTime.After(since) {
			since = check.LastTransitionTime.Time
		}
	}
	p.Reached(p.Now.Add(min(max(p.Now.Sub(since), firstPause), longestPause)))
}

func (p *pass) mend(admission *model.Admission, lost string) bool {
	podSets := p.engine.Mend(p.id, admission.PodSets, lost)
	for i, a := range podSets {
		if a.Placement != admission.PodSets[i].Placement {
			translate.StorePlacement(&p.next.Status.Admission.PodSetAssignments[i], a.Placement)
		}
	}
	if podSets != nil {
		p.urge(commit.Admissions)
	}
	return podSets != nil
}
