package model

import (
	"cmp"
	"slices"
)

// UserPolicy is how a ClusterQueue treats the people who submit to it (site/users.md). The zero value is not at all.
type UserPolicy struct {
	// FairShare orders the workloads of one priority by what their users hold.
	FairShare bool
	// Limits is the most that one user may hold, over all flavors. It is sorted by resource.
	Limits []Request
	// Overrides is sorted by name.
	Overrides []UserOverride
}

// UserOverride is where one user's terms differ from the others'.
type UserOverride struct {
	Name string
	// Weight divides the user's share. A user of weight 0 goes after all others.
	Weight Weight
	// Limits is sorted by resource. For a resource that it does not list, the policy's limit holds.
	Limits []Request
}

// Of returns one user's weight and limits, with the policy's own filled in.
func (p *UserPolicy) Of(user string) (Weight, []Request) {
	i, found := slices.BinarySearchFunc(p.Overrides, user, func(o UserOverride, name string) int {
		return cmp.Compare(o.Name, name)
	})
	if !found {
		return DefaultWeight(), p.Limits
	}
	byResource := func(a, b Request) int { return cmp.Compare(a.Resource, b.Resource) }
	limits := slices.Concat(p.Overrides[i].Limits, p.Limits)
	slices.SortStableFunc(limits, byResource)
	return p.Overrides[i].Weight, slices.CompactFunc(limits, func(a, b Request) bool { return byResource(a, b) == 0 })
}

// Ageing moves a workload up its line as it waits. It never changes whom it may preempt. The zero value is off.
type Ageing struct {
	// Each Every since its QueuedAt adds By to the priority by which it stands in line, and UpTo at most.
	Every    Duration
	By, UpTo int32
}

// UserStatus is one user's standing in a ClusterQueue.
type UserStatus struct {
	Name   string
	Weight Weight
	// Held is what the user's admissions and claims hold, over all flavors. It and Limits are sorted by resource.
	Held, Limits []Request
	// Share is the largest part that the user holds of a resource that the queue is short of, divided by Weight.
	Share float64
	// Running counts the user's admissions, and Waiting the workloads in line.
	Running, Waiting int
}
