package pending

import "allot.dev/allot/pkg/internal/engine/model"

// Account is a figure by which a policy orders workloads, ahead of their priority. The zero value has used nothing.
type Account struct{ usage float64 }

// Usage returns the figure. The lowest goes first.
func (a *Account) Usage() float64 { return a.usage }

// SetUsage changes the figure. Each line with a workload of the account must then be told to Reorder.
func (a *Account) SetUsage(usage float64) { a.usage = usage }

// Rank is a workload's place in its ClusterQueue.
type Rank struct {
	// Account is set only in a queue that is ordered by usage.
	Account  *Account
	Priority int32
	QueuedAt model.Time
	ID       model.WorkloadID
}

// Precedes orders by lower usage, higher priority, earlier time, then smaller ID.
func (r *Rank) Precedes(other *Rank) bool {
	if r.usageDiffers(other) {
		return r.Account.usage < other.Account.usage
	}
	return r.Outranks(other)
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

// Peer reports whether only time and ID order the two.
func (r *Rank) Peer(other *Rank) bool { return r.Priority == other.Priority && !r.usageDiffers(other) }

func (r *Rank) usageDiffers(other *Rank) bool {
	a, b := r.Account, other.Account
	return a != b && a != nil && b != nil && a.usage != b.usage
}

// Outranks is Precedes without usage, for workloads of different ClusterQueues.
func (r *Rank) Outranks(other *Rank) bool {
	switch {
	case r.Priority != other.Priority:
		return r.Priority > other.Priority
	case r.QueuedAt != other.QueuedAt:
		return r.QueuedAt < other.QueuedAt
	}
	return r.ID < other.ID
}
