package multicluster

import (
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// copierTask makes all the writes to the workers for the Workload of one name, which need not exist.
type copierTask struct {
	*Dispatcher
	key store.Key
	// seen is true once the Workload has been in the store. Until then, foundAt is when the task began.
	seen    bool
	foundAt time.Time
}

// copier is one run of a copierTask.
type copier struct {
	*copierTask
	*loop.Turn
	// wl is the stored Workload, and job its job. Either may be nil.
	wl  *kueue.Workload
	job jobs.Dispatchable
	// record is empty unless the Workload is being dispatched.
	record   *record
	refusals map[string]string
}

func (task *copierTask) run(t *loop.Turn) (alive bool) {
	task.toCopier.Await(task.key)
	r, holders := task.records[task.key], task.copies.holders(task.key)
	if r == nil && len(holders) == 0 {
		return false
	}
	c := &copier{copierTask: task, Turn: t, wl: task.cluster.Workloads.Get(task.key), record: r}
	if r == nil {
		c.record = &record{}
	}
	if c.wl == nil && !c.mayCollect() {
		return true
	}
	if c.wl != nil {
		task.seen = true
		c.job, _ = c.registry.Dispatchable(t, c.wl)
	}

	wanted := c.wanted()
	names := slices.Clone(wanted)
	for _, w := range holders {
		if !slices.Contains(names, w.Name) {
			names = append(names, w.Name)
		}
	}
	for _, name := range names {
		switch s := c.site(name, c.key, c.job); {
		case !s.connected():
		case name != c.sentTo() && c.seenThroughAlias(s, wanted):
		case slices.Contains(wanted, name) && !c.barred(name):
			c.keep(s)
		case name == c.sentTo():
			c.stop(s)
		default:
			c.remove(s)
		}
	}

	if !maps.Equal(c.refusals, c.record.copyRefusals) {
		c.record.copyRefusals = c.refusals
		c.toUpdate.Raise(c.key)
	}
	return true
}

// mayCollect reports whether the copies of a Workload that does not exist are to be deleted now. That is at once if it
// was seen to go. Copies that were found without it are garbage, which is collected after the configured time.
func (c *copier) mayCollect() bool {
	if c.seen {
		return true
	}
	if c.foundAt.IsZero() {
		c.foundAt = c.Now
	}
	return c.options.GCInterval > 0 && c.Reached(c.foundAt.Add(c.options.GCInterval))
}

// sentTo returns the cluster on which the job may be running, or "".
func (c *copier) sentTo() string {
	if c.wl == nil || workload.Finished(c.wl) {
		return ""
	}
	if name := workload.SentTo(c.wl); name != "" {
		return name
	}
	return c.record.chosen
}

// wanted returns the clusters that are to have a copy of the Workload.
func (c *copier) wanted() []string {
	wl := c.wl
	switch {
	case wl == nil || !workload.HoldsQuota(wl) || workload.Stopping(wl):
		return nil
	case workload.SentFor(wl, workload.JobStopping):
		// The others keep their copies, and their places in line.
		return slices.DeleteFunc(slices.Clone(wl.Status.NominatedClusterNames), func(name string) bool {
			return name == c.sentTo()
		})
	case wl.Status.ClusterName != nil:
		return []string{*wl.Status.ClusterName}
	case c.sentTo() != "" && !slices.Contains(wl.Status.NominatedClusterNames, c.sentTo()):
		return append([]string{c.sentTo()}, wl.Status.NominatedClusterNames...)
	}
	return wl.Status.NominatedClusterNames
}

// barred reports whether a cluster has failed the job, and is left out for now. An external dispatcher may still
// name it.
func (c *copier) barred(name string) bool {
	if name == c.sentTo() {
		return false
	}
	return slices.ContainsFunc(workload.ClusterFailures(c.wl), func(f workload.ClusterFailure) bool {
		return f.Cluster == name && !c.Reached(f.Until.Time)
	})
}

// seenThroughAlias reports whether what a worker shows may be what another one rightly has. Two MultiKueueClusters can
// lead to the same cluster, and the watches of either may be ahead.
func (c *copier) seenThroughAlias(s *site, wanted []string) bool {
	if s.workload == nil && len(s.objects) == 0 {
		return false
	}
	current := c.wl != nil && s.isFor(c.wl)
	others := wanted
	if c.sentTo() != "" {
		others = []string{c.sentTo()}
	}
	if !slices.Contains(others, c.sentTo()) && (!current || slices.Contains(wanted, s.name)) {
		return false
	}

	return slices.ContainsFunc(others, func(name string) bool {
		switch other := c.site(name, c.key, c.job); {
		case s.overlaps(other):
			return true
		case other.connected():
			return (current || s.workload == nil) && other.creating(c.Turn, c.wl, c.job)
		default:
			return current && other.workload == nil && name == c.sentTo()
		}
	})
}

// keep sees to it that a cluster has a copy of the Workload and, if it has won, of the job.
func (c *copier) keep(s *site) {
	won := s.name == c.sentTo()
	running := won && workload.Admitted(c.wl)
	hasJob := len(s.objects) > 0 && !s.sharedWith(c.wl, c.job)
	switch {
	case s.isFor(c.wl):
	case won && (running || c.wl.Status.ClusterName == nil):
		return // the Workload's task deals with a winner's copy that has gone
	case s.workload != nil || hasJob && c.predecessor(c.wl) == nil:
		c.remove(s)
		return
	default:
		c.createWorkload(s)
		return
	}

	// A job can be left on a cluster that was lost at the moment when it won.
	finished := workload.Finished(s.workload)
	if !won && (finished && failure(s.workload) == "" || hasJob && c.sentTo() != "") {
		c.remove(s)
		return
	}
	if finished {
		return
	}
	if next := updatedCopy(s.workload, c.wl, c.options.Origin); next != nil {
		c.Write(commit.Write{
			Lane: commit.Creations, Verb: commit.Patch, Table: s.worker.Workloads, Old: s.workload, New: next,
		})
	}
	if c.record.opening == s.name && (won || c.sentTo() == "") {
		c.openGate(s)
	}
	if won && c.job != nil && s.table != nil && workload.MayRun(s.workload) {
		c.keepJob(s, running)
	}
}

func (c *copier) createWorkload(s *site) {
	state, check := c.multiKueueCheck(c.wl)
	if c.job == nil || s.table == nil || check == nil || s.worker.Retired() {
		return
	}
	// An external dispatcher may nominate too early, or a cluster that is not the queue's.
	if awaitsOthers(c.wl, state) || !slices.Contains(c.configured(check), s.name) {
		return
	}

	// A job that has only one cluster to go to need not ask before it preempts.
	siblings, _ := c.job.Siblings()
	bound := c.wl.Status.ClusterName != nil || clusterOfAny(siblings) != ""
	remote := c.newCopy(c.wl, s.worker, c.options.OrchestratePreemption && !bound)

	queue, counted := string(c.wl.Status.Admission.ClusterQueue), c.OnCopy
	w := commit.Write{Lane: commit.Admissions, Verb: commit.Create, Table: s.worker.Workloads, New: remote}
	if counted != nil {
		w.Then = func(client.Object) { counted(queue, s.name) }
	}
	if refusal := c.Write(w); refusal != nil {
		c.noteRefusal(s, whyRefused(refusal, "Workload", remote))
	}
}

// noteRefusal has the Workload's task told of a refused write that is going to be tried again.
func (c *copier) noteRefusal(s *site, why string) {
	if c.refusals == nil {
		c.refusals = map[string]string{}
	}
	c.refusals[s.name] = why
}

func whyRefused(refusal *commit.Refusal, kind string, remote client.Object) string {
	if apierrors.IsAlreadyExists(refusal.Err) {
		return "it has a " + kind + " of its own that is named " + remote.GetName()
	}
	return "it will not create the " + kind + ": " + refusal.String()
}

func (c *copier) openGate(s *site) {
	next := workload.Edit(s.workload, c.Now)
	gate := gateOf(next.Workload)
	if gate == nil {
		next.Status.PreemptionGates = append(next.Status.PreemptionGates,
			kueue.PreemptionGateState{Name: kueue.MultiKueueControllerName})
		gate = gateOf(next.Workload)
	}
	if gate.Position == kueue.PreemptionGatePositionOpen {
		return
	}
	gate.Position = kueue.PreemptionGatePositionOpen
	gate.LastTransitionTime = metav1.NewTime(c.Now.Truncate(time.Second))
	c.Write(commit.Write{
		Lane: commit.Admissions, Verb: commit.PatchStatus, Table: s.worker.Workloads,
		Old: s.workload, New: next.Workload,
		Notes: []commit.Note{{
			Table: c.cluster.Workloads, Object: c.wl, Reason: eventReason,
			Message: "No cluster has room for the job, so cluster " + s.name + " may preempt for it",
		}},
	})
}

// keepJob creates the job's objects on its cluster, and sends on their edits.
func (c *copier) keepJob(s *site, running bool) {
	locals := c.job.Objects()
	wanted := make(map[store.Key]client.Object, len(locals))
	for _, local := range locals {
		wanted[s.keyFor(local)] = local
		remote := s.copyOf(local)
		switch {
		case remote != nil:
			c.followEdits(s, local, remote)
		case c.job.Renamable() && (running || c.predecessor(c.wl) != nil):
			// To make it again would start it from the beginning, on a Workload that has had its job.
		default:
			c.createObject(s, local, running)
		}
	}

	// A pod that is deleted here is deleted there.
	for _, obj := range s.objects {
		if local := wanted[store.KeyOf(obj)]; local == nil || !jobs.IsCopyOf(obj, local) {
			c.deleteObject(obj)
		}
	}
}

func (c *copier) createObject(s *site, local client.Object, running bool) {
	// An earlier job of that name may still be there. Its own copier is deleting it.
	if _, taken := s.table.Lookup(s.keyFor(local)); taken || c.record.jobRefusal != "" {
		return
	}
	remote := c.job.Copy(local, s.workload)
	if remote == nil {
		return
	}
	remote.SetName(s.keyFor(local).Name)
	jobs.Annotate(remote, suffixAnnotation, s.worker.LocalName(""))

	refusal := c.Write(commit.Write{Lane: commit.Admissions, Verb: commit.Create, Table: s.table, New: remote})
	// A refusal whose time is up is from an earlier attempt.
	if refusal != nil && refusal.Until.After(c.Now) && !running {
		c.record.jobRefusal = whyRefused(refusal, s.table.Resource().Kind.Kind, remote)
		c.toUpdate.Raise(c.key)
	}
}

func (c *copier) followEdits(s *site, local, remote client.Object) {
	if !c.options.SyncSpec && !workload.Elastic(c.wl) {
		return
	}
	// Once the job's copy has gone on to a later Workload, this one must not take it back.
	own := slices.ContainsFunc(s.objects, func(obj object) bool { return obj.GetUID() == remote.GetUID() })
	if !own && c.hasSuccessor(c.wl) {
		return
	}
	next := c.job.Follow(local, remote, s.workload)
	if next == nil {
		return
	}
	w := commit.Write{Lane: commit.Admissions, Verb: commit.Patch, Table: s.table, Old: remote, New: next}
	if refusal := c.Write(w); refusal != nil {
		c.noteRefusal(s, "it will not change the job: "+refusal.String())
	}
}
