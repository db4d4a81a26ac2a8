package multicluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/dispatch"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// Reply is what one cluster has answered about a job, or why it was not asked.
type Reply struct {
	Cluster string
	Reach   dispatch.Reach
	Answer  dispatch.Answer
	// Since is when it answered, if it says.
	Since time.Time
	// Cause and Message are the cluster's own reason for Waiting or Declined. Kueue gives no Cause.
	Cause   model.Cause
	Message string
}

// The causes for which the manager does not ask a cluster.
const (
	ClusterNotFound model.Cause = "ClusterNotFound"
	LacksKind       model.Cause = "LacksKind"
	FailedBefore    model.Cause = "FailedBefore"
)

const (
	// tellDelay spares a job that waits only for a moment the writes that say so.
	tellDelay = time.Second
	// tellSilenceDelay is longer, as a busy cluster is about to answer, and more writes would only slow it.
	tellSilenceDelay = 3 * time.Second
	// The stored text names at most maxTold clusters, with at most maxQuote bytes of the words of each.
	maxTold, maxQuote = 8, 450
)

// Replies returns what the clusters last answered about a Workload that has quota and no cluster yet.
func (d *Dispatcher) Replies(key store.Key) []Reply {
	r, wl := d.records[key], d.cluster.Workloads.Get(key)
	if r == nil || wl == nil || workload.True(wl, workload.NominatedCondition) == nil {
		return nil
	}
	return slices.Clone(r.replies)
}

// replyOf reads a cluster's answer from its copy of a Workload.
func replyOf(cluster string, remote *kueue.Workload) Reply {
	reply := Reply{Cluster: cluster, Reach: dispatch.Connected, Answer: dispatch.Silent}
	since := func(kind string) time.Time { return workload.True(remote, kind).LastTransitionTime.Time }
	unreserved := workload.False(remote, kueue.WorkloadQuotaReserved)

	switch gate := gateOf(remote); {
	case workload.MayRun(remote):
		reply.Answer, reply.Since = dispatch.Admitted, since(kueue.WorkloadAdmitted)
	case workload.HoldsQuota(remote):
		reply.Answer, reply.Since = dispatch.Reserved, since(kueue.WorkloadQuotaReserved)
	case gate != nil && gate.Position == kueue.PreemptionGatePositionOpen:
		reply.Answer, reply.Since = dispatch.Preempting, gate.LastTransitionTime.Time
	case workload.True(remote, kueue.WorkloadBlockedOnPreemptionGates) != nil:
		reply.Answer, reply.Since = dispatch.WouldPreempt, since(kueue.WorkloadBlockedOnPreemptionGates)
	case unreserved != nil:
		reply.Answer, reply.Since = dispatch.Waiting, unreserved.LastTransitionTime.Time
		reply.Message = unreserved.Message
		if unreserved.Reason == kueue.WorkloadInadmissible {
			reply.Answer = dispatch.Declined
		}
		if reason := workload.Reason(remote); reason != nil {
			reply.Cause, reply.Message = reason.Cause, reason.Message
			if reason.Verdict != model.Wait {
				reply.Answer = dispatch.Declined
			}
		}
	}
	return reply
}

// repliesOf returns the replies of the nominees, and then of the clusters that cannot be asked.
func (s survey) repliesOf(nominated []string) []Reply {
	var asked, others []Reply
	for _, r := range s.replies {
		if slices.Contains(nominated, r.Cluster) {
			asked = append(asked, r)
		} else if r.Reach != dispatch.Connected || r.Answer == dispatch.Declined {
			others = append(others, r)
		}
	}
	return append(asked, others...)
}

// String returns the reply as a clause.
func (r Reply) String() string {
	quote := spelling.Clip(r.Message, maxQuote)
	if r.Cause != "" {
		quote = fmt.Sprintf("%s: %s", r.Cause, quote)
	}
	switch {
	case r.Answer == dispatch.Declined:
		return fmt.Sprintf("%s cannot run it (%s)", r.Cluster, quote)
	case r.Reach == dispatch.Connecting:
		return r.Cluster + " is being connected to"
	case r.Reach == dispatch.Unreachable:
		return r.Cluster + " cannot be reached"
	case r.Answer == dispatch.Waiting:
		return fmt.Sprintf("%s has it waiting (%s)", r.Cluster, quote)
	case r.Answer == dispatch.WouldPreempt:
		return r.Cluster + " could run it by preempting"
	case r.Answer == dispatch.Preempting:
		return r.Cluster + " is preempting for it"
	case r.Answer == dispatch.Reserved:
		return r.Cluster + " has quota for it, and waits for its own checks"
	case r.Answer == dispatch.Admitted:
		return r.Cluster + " has admitted it"
	}
	return r.Cluster + " has not answered"
}

// tell stores what the clusters have answered. Amounts in their words change all the time, so the text is written
// again only when an answer or its cause does.
func (u *update) tell(replies []Reply) {
	u.replies = replies
	stored := workload.True(u.next.Workload, workload.NominatedCondition)
	if stored == nil {
		u.next.Set(workload.NominatedCondition, true, workload.Asked, "The worker clusters are being asked")
		u.told = ""
		return
	}

	var gist strings.Builder
	reason := u.reasonFor(replies)
	gist.WriteString(string(reason.Cause))
	for _, r := range replies[:min(len(replies), maxTold)] {
		fmt.Fprintln(&gist, r.Cluster, r.Reach, r.Answer, r.Cause)
	}
	text := workload.Spell(reason)
	if stored.Message == text {
		u.told = gist.String()
	}
	if u.told == gist.String() {
		u.staleSince = time.Time{}
		return
	}

	u.staleSince = cmp.Or(u.staleSince, u.Now)
	delay := tellDelay
	if slices.ContainsFunc(replies, func(r Reply) bool { return r.Answer == dispatch.Silent }) {
		delay = tellSilenceDelay
	}
	if u.Reached(u.staleSince.Add(delay)) {
		u.next.Set(workload.NominatedCondition, true, workload.Answered, text)
		u.setCheck(kueue.CheckStatePending, reason.Message)
	}
}

func (u *update) reasonFor(replies []Reply) *model.Reason {
	if u.leaving && u.at != nil {
		return workload.Waiting(workload.StopUnconfirmed,
			"quota is reserved, and the job is being taken off cluster "+u.at.name)
	}
	if len(replies) == 0 {
		return workload.Waiting(workload.WaitingForCluster, "quota is reserved, and no cluster has been nominated yet")
	}

	var clauses []string
	for _, r := range replies[:min(len(replies), maxTold)] {
		clauses = append(clauses, r.String())
	}
	if more := len(replies) - maxTold; more > 0 {
		clauses = append(clauses, fmt.Sprintf("and %d more", more))
	}
	list := strings.Join(clauses, "; ")
	if slices.ContainsFunc(replies, func(r Reply) bool { return r.Answer != dispatch.Declined }) {
		return workload.Waiting(workload.WaitingForCluster, "quota is reserved, and no cluster has started it: "+list)
	}
	return workload.Blocked(workload.NoUsableCluster, "quota is reserved, and no cluster can run it: "+list)
}
