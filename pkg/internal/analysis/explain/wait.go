package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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
	at, err := q.comeToRest(present, wl)
	switch {
	case err != nil:
		return err
	case at.starting != nil:
		q.explainStarting(at.starting, wl)
		q.addStanding(wl, at.users)
		return nil
	case at.reason == nil:
		q.explainFromStatus(wl)
		return nil
	}

	id, reason := model.WorkloadID(wl.UID), at.reason
	q.setVerdict(Verdict(reason.Verdict), reason.Cause, reason.Message)
	x := at.engine.Explain(id)
	if reason.Verdict == model.Wait && x.Reason != nil {
		q.Position = slices.IndexFunc(at.line, func(w *model.Workload) bool { return w.ID == id }) + 1
		if q.Position > 1 && reason.Cause == model.BehindOthers {
			q.noteFirstInLine(at)
		}
	}

	q.addStanding(wl, at.users)
	q.addAgeing(wl, x.AgedBy)
	q.itemize(at.engine, wl, &x, reason.Obstacle)
	q.checkNames(reason.Cause, wl)
	if reason.Verdict == model.Wait {
		q.estimateStart(at)
	}
	return q.suggest(at, cmp.Or(snapshot.Get[*kueue.Workload](q.s, wl.Namespace, wl.Name), wl), &x)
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

func (q *explainer) explainStarting(x *engine.Explanation, wl *kueue.Workload) {
	if workload.Claim(wl) != nil && x.Reason != nil {
		q.setVerdict(Waiting, x.Reason.Cause, x.Reason.Message)
		return
	}
	message := "nothing keeps it from starting"
	switch {
	case len(x.Victims) > 0:
		message = "it can start by preempting " + spelling.Count(len(x.Victims), "job")
	case x.Reason != nil && x.Plan == nil || slices.ContainsFunc(x.Findings, awaitsRelease):
		q.setVerdict(Waiting, model.InsufficientQuota,
			"it starts once the jobs that are stopping have released their quota")
		return
	}
	q.setVerdict(Waiting, undecided,
		message+"; if it does not within seconds, the manager is not running, or is Kueue and decides differently")
}

func awaitsRelease(f flavor.Finding) bool { return f.Mode == flavor.AwaitRelease }

func (q *explainer) noteFirstInLine(at *scene) {
	reason := at.engine.Reason(at.line[0].ID)
	if reason == nil {
		return
	}
	who, why := "a job of another namespace", reason.Message
	if job, named := q.neighbour(at.line[0].ID); named {
		who = job.Short()
	} else if q.Live != nil && !q.Live.Rights.AllNamespaces { // a message may quote the job's spec
		why = string(reason.Cause)
	}
	q.Notes = append(q.Notes, fmt.Sprintf("first in line is %s: %s", who, why))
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
