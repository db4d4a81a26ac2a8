package state

import (
	"fmt"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
)

// diagnose returns why a queue is inactive, or nil. ancestry is what is wrong with its cohorts, if anything.
func (c *Cache) diagnose(q *model.ClusterQueue, ancestry *model.Problem) *model.Problem {
	var first *model.Problem
	note := func(p *model.Problem) {
		if p != nil && (first == nil || precedence(p) < precedence(first)) {
			first = p
		}
	}
	notef := func(reason, format, name string) {
		note(&model.Problem{Reason: reason, Message: fmt.Sprintf(format, name)})
	}
	if q.Terminating {
		note(&model.Problem{Reason: "Terminating", Message: "it is being deleted"})
	}
	if q.Stopped {
		note(&model.Problem{Reason: "Stopped", Message: "it is stopped; set its stopPolicy to None"})
	}
	note(q.Unusable)
	for _, g := range q.Groups {
		for _, f := range g.Flavors {
			switch flavor := c.flavors[f.Flavor]; {
			case flavor == nil:
				notef("FlavorNotFound",
					"ResourceFlavor %q does not exist; create it, or remove it from the queue", f.Flavor)
			case flavor.Topology == "":
			case c.topologies[flavor.Topology] == nil:
				notef("TopologyNotFound", "Topology %q does not exist; create it", flavor.Topology)
			default:
				note(c.topologies[flavor.Topology].Unusable)
			}
		}
	}
	for _, name := range q.Checks {
		switch check := c.checks[name]; {
		case check == nil:
			notef("AdmissionCheckNotFound",
				"AdmissionCheck %q does not exist; create it, or remove it from the queue", name)
		case check.Unusable != nil:
			note(check.Unusable)
		case !check.Active:
			notef("AdmissionCheckInactive", "AdmissionCheck %q is not active; see its status and its controller", name)
		}
	}
	note(ancestry)
	return first
}

// precedence ranks the reasons of the Active condition: the lowest that applies is reported.
func precedence(p *model.Problem) int {
	order := []string{
		"Terminating", "Stopped", "FlavorNotFound", "AdmissionCheckNotFound", "AdmissionCheckInactive",
		"MultipleMultiKueueAdmissionChecks", "MultiKueueAdmissionCheckAppliedPerFlavor",
		"MultiKueueWithProvisioningRequest", "TopologyNotFound", "CohortCycle",
	}
	if i := slices.Index(order, p.Reason); i >= 0 {
		return i
	}
	return len(order)
}
