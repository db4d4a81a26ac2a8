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
		case !check.Active:
			notef("AdmissionCheckInactive", "AdmissionCheck %q is not active; see its status and its controller", name)
		}
	}
	note(c.diagnoseDispatch(q))
	note(ancestry)
	return first
}

// diagnoseDispatch returns what is wrong with the checks of a queue whose jobs run on other clusters, or nil.
func (c *Cache) diagnoseDispatch(q *model.ClusterQueue) *model.Problem {
	var dispatching, provisioning []string
	for _, name := range q.Checks {
		switch check := c.checks[name]; {
		case check == nil:
		case check.Dispatches:
			dispatching = append(dispatching, name)
		case check.Provisions:
			provisioning = append(provisioning, name)
		}
	}
	problem := func(reason, format string, args ...any) *model.Problem {
		return &model.Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
	}
	if len(dispatching) == 0 {
		return nil
	}
	if len(dispatching) > 1 {
		return problem("MultipleMultiKueueAdmissionChecks",
			"AdmissionChecks %q and %q both send jobs to other clusters; keep one", dispatching[0], dispatching[1])
	}

	// A job is marked for another cluster when it is created, before it has a flavor. So it must go in any flavor.
	only := q.OnFlavors[dispatching[0]]
	for _, g := range q.Groups {
		for _, f := range g.Flavors {
			if len(only) > 0 && !slices.Contains(only, f.Flavor) {
				return problem("MultiKueueAdmissionCheckAppliedPerFlavor",
					"AdmissionCheck %q must apply to every flavor, and leaves out %q; remove its onFlavors",
					dispatching[0], f.Flavor)
			}
		}
	}
	if len(provisioning) > 0 {
		return problem("MultiKueueWithProvisioningRequest",
			"AdmissionCheck %q would make nodes here for jobs that run elsewhere; move it to the workers' queues",
			provisioning[0])
	}
	return nil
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
