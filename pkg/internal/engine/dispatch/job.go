package dispatch

import (
	"cmp"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
)

// Reach says whether a cluster can be used.
type Reach string

// The reaches.
const (
	// Connecting says nothing about the cluster: the manager has yet to hear from it.
	Connecting  Reach = "Connecting"
	Connected   Reach = "Connected"
	Unreachable Reach = "Unreachable"
)

// Answer is what a cluster has done with its copy of a Workload.
type Answer string

// The answers.
const (
	// Silent means that the cluster has no copy, or has said nothing about it.
	Silent Answer = "Silent"
	// Waiting means that the copy waits for quota.
	Waiting Answer = "Waiting"
	// WouldPreempt means that the copy could start if its preemption gate were opened.
	WouldPreempt Answer = "WouldPreempt"
	// Preempting means that its gate is open.
	Preempting Answer = "Preempting"
	// Reserved means that it has quota, and waits for the cluster's own admission checks.
	Reserved Answer = "Reserved"
	Admitted Answer = "Admitted"
	// Declined means that it will not start until somebody changes something.
	Declined Answer = "Declined"
)

// Cluster is one worker, as far as one job is concerned.
type Cluster struct {
	Name  string
	Reach Reach
	// Unfit is true if it cannot run jobs of this kind, or does not exist.
	Unfit bool
	// BarredUntil is when it may be asked again, if it has failed to start the job.
	BarredUntil model.Time
	// Ungated is true if it may preempt for a copy without asking.
	Ungated bool
	Outlook

	Answer Answer
	// Since is when the answer was given. It is needed only for WouldPreempt, Preempting, Reserved and Admitted.
	Since model.Time
}

// Job is a job that has quota on the manager, and does not run anywhere yet.
type Job struct {
	// Clusters are those that it may go to, the preferred first.
	Clusters []Cluster
	// Nominated are those that have been asked, and Since is when the last round of asking began.
	Nominated []string
	Since     model.Time
	// Dropped has the clusters that were asked earlier. It may be lost, at the cost of asking them once more.
	Dropped map[string]Drop
}

// Drop records that a cluster was asked in vain.
type Drop struct {
	At       model.Time
	Prospect Prospect
	// Declined is true if it said that it cannot run the job.
	Declined bool
	// Times counts how often that has happened.
	Times int
}

// retryAt returns when the cluster is asked again if it shows room. The first time may have been bad luck. Later
// waits double, or a job would go back and forth for ever, and lose its place in line each time.
func (d Drop) retryAt() model.Time {
	if d.Times == 1 {
		return d.At.Add(firstRetry)
	}
	return d.At.Add(RoundTime << min(max(d.Times-2, 0), 10))
}

func (c *Cluster) usable(now model.Time) bool {
	return c.Reach == Connected && !c.Unfit && c.BarredUntil <= now
}

// hopeful reports whether the cluster may yet admit its copy, with nothing mended.
func (c *Cluster) hopeful() bool { return c.Reach != Unreachable && c.Answer != Declined }

// nominees returns the nominated clusters that are still among the job's, in the order of their nomination.
func (j *Job) nominees() []*Cluster {
	var nominees []*Cluster
	for _, name := range j.Nominated {
		if at := slices.IndexFunc(j.Clusters, func(c Cluster) bool { return c.Name == name }); at >= 0 {
			nominees = append(nominees, &j.Clusters[at])
		}
	}
	return nominees
}

// best returns the cluster that can start the job soonest, of the usable ones for which wanted is true. It may be nil.
func (j *Job) best(now model.Time, wanted func(*Cluster) bool) (best *Cluster) {
	for i := range j.Clusters {
		c := &j.Clusters[i]
		sooner := best == nil || cmp.Or(cmp.Compare(c.Prospect, best.Prospect), cmp.Compare(c.Load, best.Load)) < 0
		if sooner && c.usable(now) && wanted(c) {
			best = c
		}
	}
	return best
}

// untried reports whether a cluster is worth asking: it is not nominated, and has not been dropped as it is now.
// One that shows room is asked again in the end, since what kept the job out there cannot be seen from here.
func (j *Job) untried(c *Cluster, now model.Time) bool {
	if slices.Contains(j.Nominated, c.Name) {
		return false
	}
	drop, dropped := j.Dropped[c.Name]
	if drop.Times == 1 && !drop.Declined && !slices.ContainsFunc(j.nominees(), (*Cluster).hopeful) {
		return true // to wait there is better than to wait nowhere
	}
	return !dropped || c.Prospect < drop.Prospect || c.Prospect == HasRoom && now >= drop.retryAt()
}

// Winner returns the connected cluster that admitted its copy first, or "". A tie goes to the earlier in the list.
func Winner(clusters []Cluster, now model.Time) string {
	var winner *Cluster
	for i := range clusters {
		c := &clusters[i]
		if c.usable(now) && c.Answer == Admitted && (winner == nil || c.Since < winner.Since) {
			winner = c
		}
	}
	if winner == nil {
		return ""
	}
	return winner.Name
}

// Absence is what is known about a cluster on which a job runs.
type Absence struct {
	Reach Reach
	// Unreached is when it was first found out of reach, and Removed when it was taken from the job's clusters.
	// Both are stored times, or zero.
	Unreached, Removed model.Time
}

// LostAt returns when the cluster counts as lost, or zero if it is not on its way to that.
//
// A stored time counts only while the cluster is known to be out of reach. After a restart it may be back already.
func (a Absence) LostAt(timeout model.Duration) model.Time {
	since := a.Removed
	if a.Reach == Unreachable {
		since = earliest(since, a.Unreached)
	}
	if since == 0 {
		return 0
	}
	return since.Add(timeout)
}

// earliest returns the earlier of two times, of which zero means never.
func earliest(a, b model.Time) model.Time {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}

func names(clusters []*Cluster) []string {
	var names []string
	for _, c := range clusters {
		names = append(names, c.Name)
	}
	return names
}

func answered(clusters []*Cluster, answers ...Answer) bool {
	return slices.ContainsFunc(clusters, func(c *Cluster) bool { return slices.Contains(answers, c.Answer) })
}
