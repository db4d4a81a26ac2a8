package explain

import (
	"fmt"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
)

// ClusterAnswer is what one worker cluster says of a job, or why it was not asked.
type ClusterAnswer struct {
	Name string `json:"name"`
	// Cause is the cluster's own, if it gives one.
	Cause   model.Cause `json:"cause,omitempty"`
	Message string      `json:"message"`
}

// explainDispatched explains a Workload that has quota here for a job on a worker cluster, and reports whether wl is
// one. This cluster's pods and nodes say nothing about it.
func (q *explainer) explainDispatched(wl *kueue.Workload) bool {
	nominated, cluster := workload.True(wl, workload.NominatedCondition), wl.Status.ClusterName
	q.Worker = workload.SentTo(wl)
	switch {
	case nominated != nil:
		if answers := workload.Parse(nominated.Message); answers != nil {
			q.setVerdict(NotRunning, answers.Cause, answers.Message)
		} else {
			q.setVerdict(NotRunning, workload.WaitingForCluster, "it has quota, and the workers are being asked")
		}
	case q.Worker == "" && q.s.SendsJobs(q.ClusterQueue) && len(workload.Unready(wl)) == 1:
		// A queue's other checks come first, so this one is left. Only a running manager asks the workers.
		q.setVerdict(NotRunning, workload.WaitingForCluster, "it has quota, and is offered to the workers next")
	case cluster == nil || !workload.Admitted(wl):
		return false
	case workload.False(wl, kueue.WorkloadPodsReady) != nil:
		q.setVerdict(NotRunning, podsNotReady, fmt.Sprintf(
			`it was admitted on cluster %s, and its pods there are not ready; "allot explain" in that cluster says why`,
			*cluster))
	default:
		q.setVerdict(Running, "", "it runs on cluster "+*cluster)
	}
	q.podsRun = true
	return true
}
