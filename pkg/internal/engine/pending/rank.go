package pending

import (
	"cmp"

	"allot.dev/allot/pkg/internal/engine/model"
)

// Account is a figure by which a policy orders workloads, ahead of their priority. The zero value has used nothing.
type Account struct{ usage float64 }

// Usage returns the figure. The lowest goes first.
func (a *Account) Usage() float64 { return a.usage }

// SetUsage changes the figure. Each line with a workload of the account must then be told to Reorder.
func (a *Account) SetUsage(usage float64) { a.usage = usage }

// Standing is where a policy puts a Group among those of its priority. Groups with the zero value go by age.
type Standing struct {
	// The lower Share goes first, and then the lower Size.
	Share, Size float64
	// Since makes a member that is older count as queued at that time.
	Since model.Time
	// Held, if set, is why the group is kept out of the line. It then blocks nobody.
	Held model.Cause
}

// Claimant is the Standing of a workload that has a claim. It has had its turn, so the groups of its priority come
// after it, and no boost puts another ahead of it.
var Claimant = &Standing{Share: -1}

func (s *Standing) compare(queuedAt model.Time, other *Standing, otherQueuedAt model.Time) int {
	switch {
	case s.Share != other.Share:
		return cmp.Compare(s.Share, other.Share)
	case s.Size != other.Size:
		return cmp.Compare(s.Size, other.Size)
	}
	return cmp.Compare(max(s.Since, queuedAt), max(other.Since, otherQueuedAt))
}

// Rank is a workload's place in its ClusterQueue.
type Rank struct {
	// Account is set only in a queue that is ordered by usage.
	Account *Account
	// Standing is set only for a member of a Group, and for a claimant.
	Standing *Standing
	// Boost is added to Priority within the line, and nowhere else.
	Priority, Boost int32
	QueuedAt        model.Time
	ID              model.WorkloadID
}

// Boosted returns the priority by which the workload stands in line.
func (r *Rank) Boosted() int64 { return int64(r.Priority) + int64(r.Boost) }

// Precedes is the order of a line: lower usage, higher priority, better standing, earlier time, then smaller ID.
func (r *Rank) Precedes(other *Rank) bool {
	if r.usageDiffers(other) {
		return r.Account.usage < other.Account.usage
	}

	priority, otherPriority := r.Boosted(), other.Boosted()
	if r.Standing == Claimant || other.Standing == Claimant {
		priority, otherPriority = int64(r.Priority), int64(other.Priority)
	}
	if priority != otherPriority {
		return priority > otherPriority
	}

	if r.Standing != nil && other.Standing != nil {
		if order := r.Standing.compare(r.QueuedAt, other.Standing, other.QueuedAt); order != 0 {
			return order < 0
		}
	}
	return r.Older(other)
}

// Compare is Precedes for sorting.
func (r *Rank) Compare(other *Rank) int {
	switch {
	case r == other:
		return 0
	case r.Precedes(other):
		return -1
	}
	return 1
}

// Peer reports whether the two stand in line by the same usage and priority.
func (r *Rank) Peer(other *Rank) bool {
	return r.Boosted() == other.Boosted() && !r.usageDiffers(other)
}

func (r *Rank) usageDiffers(other *Rank) bool {
	a, b := r.Account, other.Account
	return a != b && a != nil && b != nil && a.usage != b.usage
}

// Outranks orders workloads of different ClusterQueues, which no policy does: higher priority, then Older.
func (r *Rank) Outranks(other *Rank) bool {
	if r.Priority != other.Priority {
		return r.Priority > other.Priority
	}
	return r.Older(other)
}

// Older orders by earlier time, then smaller ID.
func (r *Rank) Older(other *Rank) bool {
	if r.QueuedAt != other.QueuedAt {
		return r.QueuedAt < other.QueuedAt
	}
	return r.ID < other.ID
}
