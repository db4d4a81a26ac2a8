package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/rehearsal"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine"
	"allot.dev/allot/pkg/internal/engine/flavor"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
)

// maxNamed keeps a list of names to one line.
const maxNamed = 5

// explainPending explains a Workload that has no quota.
func (q *explainer) explainPending(present *rehearsal.Rehearsal, wl *kueue.Workload) error {
	if q.s.Missing != "" {
		q.explainFromStatus(wl)
		return nil
	}
	q.s = withoutUnrelated(q.s, present, wl.Namespace)
	settled, err := rehearsal.Settle(q.s)
	if err != nil {
		return err
	}

	id := model.WorkloadID(wl.UID)
	if now := settled.Workload(wl); now != nil && workload.Reserved(now) {
		q.explainStarting(present.Engine.Explain(id), wl)
		q.addStanding(present, wl)
		return nil
	}
	reason := settled.Reason(wl)
	if reason == nil {
		q.explainFromStatus(wl)
		return nil
	}

	q.setVerdict(Verdict(reason.Verdict), reason.Cause, reason.Message)
	x := settled.Engine.Explain(id)
	if order := settled.Engine.Order(q.ClusterQueue); reason.Verdict == model.Wait && x.Reason != nil {
		q.Position = slices.Index(order, id) + 1
		if q.Position > 1 && reason.Cause == model.BehindOthers {
			q.noteFirstInLine(settled, order[0])
		}
	}

	q.addStanding(settled, wl)
	q.addAgeing(wl, x.AgedBy)
	q.itemize(settled, wl, &x, reason.Obstacle)
	q.checkNames(reason.Cause, wl)
	if reason.Verdict == model.Wait {
		q.estimateStart(settled, wl)
	}
	// What happens anyway is no doing of a suggestion's.
	q.s = settled.Snapshot()
	return q.suggest(settled, cmp.Or(snapshot.Get[*kueue.Workload](q.s, wl.Namespace, wl.Name), wl), &x)
}

// withoutUnrelated spares each rehearsal the Workloads that share no quota with any queue of the namespace.
func withoutUnrelated(s *snapshot.Snapshot, present *rehearsal.Rehearsal, namespace string) *snapshot.Snapshot {
	// Then a job of any queue can be in the way: by not being ready, or by the nodes that it is placed on.
	if s.Options.Scheduling.BlockAdmission || s.HasTopology() {
		return s
	}
	reached := map[string]bool{}
	for _, name := range snapshot.Names[*kueue.LocalQueue](s, namespace) {
		own := string(snapshot.Get[*kueue.LocalQueue](s, namespace, name).Spec.ClusterQueue)
		for _, other := range snapshot.Names[*kueue.ClusterQueue](s, "") {
			reached[other] = reached[other] || present.Engine.SameTree(own, other)
		}
	}
	var others []client.Object
	for _, wl := range snapshot.All[*kueue.Workload](s) {
		if wl.Namespace != namespace && !reached[rehearsal.ClusterQueue(s, wl)] {
			others = append(others, wl)
		}
	}
	return s.Without(others...)
}

// explainFromStatus gives the manager's own reason, which names nothing of another namespace.
func (q *explainer) explainFromStatus(wl *kueue.Workload) {
	if reason := workload.Reason(wl); reason != nil {
		q.setVerdict(Verdict(reason.Verdict), reason.Cause, reason.Message)
	} else if c := workload.False(wl, kueue.WorkloadQuotaReserved); c != nil &&
		(c.Reason == kueue.WorkloadInadmissible || !workload.Active(wl)) {
		q.setVerdict(Blocked, model.Cause(c.Reason), c.Message)
	} else if c != nil {
		q.setVerdict(Waiting, model.Cause(c.Reason), c.Message)
	} else {
		q.setVerdict(Waiting, undecided, "the manager has not said why yet; if that lasts, it is not running")
	}
	if q.s.Missing != "" {
		q.checkNames(q.Cause, wl)
		q.Notes = append(q.Notes,
			"this is what the manager last wrote; "+q.s.RequireComplete("finding what starts the job").Error())
	}
}

func (q *explainer) explainStarting(x engine.Explanation, wl *kueue.Workload) {
	if workload.Claim(wl) != nil && x.Reason != nil {
		q.setVerdict(Waiting, x.Reason.Cause, x.Reason.Message)
		return
	}
	message := "nothing keeps it from starting"
	switch {
	case len(x.Victims) > 0:
		message = "it can start by preempting " + spelling.Count(len(x.Victims), "job")
	case x.Reason != nil && x.Reason.Cause == model.VictimsProtected:
		// An engine that has decided nothing has not been told the time, so it takes no job's time to be up.
		message = "it can start by preempting, as the jobs in its way have run for long enough"
	case x.Reason != nil && x.Plan == nil || slices.ContainsFunc(x.Findings, awaitsRelease):
		q.setVerdict(Waiting, model.InsufficientQuota,
			"it starts once the jobs that are stopping have released their quota")
		return
	}
	q.setVerdict(Waiting, undecided,
		message+"; if it does not within seconds, the manager is not running, or is Kueue and decides differently")
}

func awaitsRelease(f flavor.Finding) bool { return f.Mode == flavor.AwaitRelease }

func (q *explainer) noteFirstInLine(r *rehearsal.Rehearsal, first model.WorkloadID) {
	for other := range r.Workloads.All() {
		if model.WorkloadID(other.UID) == first && r.Reason(other) != nil {
			who := "a job of another namespace"
			if other.Namespace == q.Job.Namespace {
				who = snapshot.JobOf(other).Short()
			}
			q.Notes = append(q.Notes, fmt.Sprintf("first in line is %s: %s", who, r.Reason(other).Message))
		}
	}
}

// checkNames looks for what a name that leads nowhere was meant to be.
func (q *explainer) checkNames(cause model.Cause, wl *kueue.Workload) {
	switch queue := snapshot.Get[*kueue.ClusterQueue](q.s, "", q.ClusterQueue); {
	case q.ClusterQueue == "":
		q.noteAlternatives("LocalQueues", q.LocalQueue, snapshot.Names[*kueue.LocalQueue](q.s, wl.Namespace))
	case cause == model.ClusterQueueNotFound:
		q.noteAlternatives("ClusterQueues", q.ClusterQueue, snapshot.Names[*kueue.ClusterQueue](q.s, ""))
	case cause == model.ClusterQueueInactive && queue != nil:
		flavors := snapshot.Names[*kueue.ResourceFlavor](q.s, "")
		for _, group := range translate.ClusterQueue(queue).Groups {
			for _, f := range group.Flavors {
				if !slices.Contains(flavors, f.Flavor) {
					q.noteAlternatives("ResourceFlavors", f.Flavor, flavors)
				}
			}
		}
	}
}

// noteAlternatives notes the name that is nearest to a missing one, or else those that there are.
func (q *explainer) noteAlternatives(kinds, missing string, names []string) {
	if near := spelling.Nearest(missing, names); near != "" && missing != "" {
		q.Notes = append(q.Notes, fmt.Sprintf("did you mean %q for %q?", near, missing))
	} else if len(names) > 0 {
		q.Notes = append(q.Notes, fmt.Sprintf("there are these %s: %s", kinds, listFirst(names)))
	}
}

func listFirst(items []string) string {
	if len(items) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:maxNamed], ", "), len(items)-maxNamed)
	}
	return strings.Join(items, ", ")
}
