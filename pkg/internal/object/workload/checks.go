package workload

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// MaxChecks is how many admission checks a Workload's status can hold.
const MaxChecks = 8

// CheckIn returns the first of wl's admission checks that is in the state, or nil.
func CheckIn(wl *kueue.Workload, state kueue.CheckState) *kueue.AdmissionCheckState {
	for i := range wl.Status.AdmissionChecks {
		if check := &wl.Status.AdmissionChecks[i]; check.State == state {
			return check
		}
	}
	return nil
}

// Unready returns the names of wl's admission checks that have not passed.
func Unready(wl *kueue.Workload) []string {
	var names []string
	for _, check := range wl.Status.AdmissionChecks {
		if check.State != kueue.CheckStateReady {
			names = append(names, string(check.Name))
		}
	}
	return names
}

// MirrorChecks makes the Workload's admission checks those of its queue that apply to it.
func (d Draft) MirrorChecks(queue *kueue.ClusterQueue) {
	var states []kueue.AdmissionCheckState
	strategy := ptr.Deref(queue.Spec.AdmissionChecksStrategy, kueue.AdmissionChecksStrategy{})
	for _, rule := range strategy.AdmissionChecks {
		if !d.subjectTo(rule, queue) {
			continue
		}
		state := kueue.AdmissionCheckState{Name: rule.Name, State: kueue.CheckStatePending, LastTransitionTime: d.now}
		same := func(s kueue.AdmissionCheckState) bool { return s.Name == rule.Name }
		if at := slices.IndexFunc(d.Status.AdmissionChecks, same); at >= 0 {
			state = d.Status.AdmissionChecks[at]
		}
		states = append(states, state)
	}

	// A queue with more checks than this is inactive; what already runs there keeps its own.
	if len(states) <= MaxChecks {
		slices.SortFunc(states, func(a, b kueue.AdmissionCheckState) int { return cmp.Compare(a.Name, b.Name) })
		d.Status.AdmissionChecks = states
	}
}

// subjectTo reports whether a check is certain to apply. With a reservation, it must cover one of the assigned
// flavors. Without one, it must cover all the queue's flavors.
func (d Draft) subjectTo(rule kueue.AdmissionCheckStrategyRule, queue *kueue.ClusterQueue) bool {
	if len(rule.OnFlavors) == 0 {
		return true
	}

	if Reserved(d.Workload) {
		for _, assignment := range d.Status.Admission.PodSetAssignments {
			for flavor := range maps.Values(assignment.Flavors) {
				if slices.Contains(rule.OnFlavors, flavor) {
					return true
				}
			}
		}
		return false
	}

	for _, group := range queue.Spec.ResourceGroups {
		for _, flavor := range group.Flavors {
			if !slices.Contains(rule.OnFlavors, flavor.Name) {
				return false
			}
		}
	}
	return true
}

// resetChecks returns every check to Pending, as its answer was about a reservation that has ended.
func (d Draft) resetChecks() {
	d.ResetChecksIn(kueue.CheckStateReady, kueue.CheckStateRetry, kueue.CheckStateRejected)
}

// ResetChecksIn returns the checks in those states to Pending. One in Retry delays the Workload as long as it asked.
func (d Draft) ResetChecksIn(states ...kueue.CheckState) {
	for i, check := range d.Status.AdmissionChecks {
		if !slices.Contains(states, check.State) {
			continue
		}
		reset := kueue.AdmissionCheckState{
			Name: check.Name, State: kueue.CheckStatePending, LastTransitionTime: d.now,
			Message: "Reset from " + string(check.State) + " when the reservation ended",
		}
		if check.State == kueue.CheckStateRetry {
			reset.RetryCount = new(ptr.Deref(check.RetryCount, 0) + 1)
			if after := check.RequeueAfterSeconds; after != nil {
				d.Delay(check.LastTransitionTime.Add(time.Duration(*after) * time.Second))
			}
		}
		d.Status.AdmissionChecks[i] = reset
	}
}

// Unplaced reports whether a pod set's placement waits for nodes that are being made.
func Unplaced(a kueue.PodSetAssignment) bool {
	return a.TopologyAssignment == nil &&
		ptr.Deref(a.DelayedTopologyRequest, "") == kueue.DelayedTopologyRequestStatePending
}

// AwaitsPlacement reports whether wl has quota, and a pod set that is Unplaced.
func AwaitsPlacement(wl *kueue.Workload) bool {
	return Reserved(wl) && slices.ContainsFunc(wl.Status.Admission.PodSetAssignments, Unplaced)
}
