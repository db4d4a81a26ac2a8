package flavor

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/quota"
)

// Exclusion is a flavor that a pod set cannot use, however much quota is free.
type Exclusion struct {
	PodSet, Flavor string
	Why            Mismatch
}

// Mismatch is why a flavor does not suit a pod set. It is one of the types in this file, and nil means that it suits.
// Callers tell the causes apart by type, and never by their text.
type Mismatch interface {
	// String completes a sentence that starts with the flavor. The text is stored in Workloads' conditions.
	String() string
}

// The mismatches between a pod set and a flavor's nodes.
type (
	// OtherPodsElsewhere means that an elastic job already runs in another flavor.
	OtherPodsElsewhere struct{}
	// NotCharged means that a manager cluster has charged another flavor of the resource group for the job.
	NotCharged struct{}
	// UntoleratedTaint is a taint of the flavor that neither the pods nor the flavor tolerate.
	UntoleratedTaint struct{ Taint *corev1.Taint }
	// SelectorConflict is a node label to which the flavor and the pods' nodeSelector give different values.
	SelectorConflict struct{ Key, FlavorValue, PodValue string }
	// AffinityConflict means that the flavor's node labels contradict every term of the required node affinity.
	AffinityConflict struct{}
)

func (OtherPodsElsewhere) String() string { return "is not where the job's other pods run" }

func (NotCharged) String() string { return "is not the one that the job's manager cluster has charged" }

func (m UntoleratedTaint) String() string {
	return fmt.Sprintf("has the taint %s, which the job does not tolerate", m.Taint.ToString())
}

func (m SelectorConflict) String() string {
	return fmt.Sprintf("has %s=%s, and the job's nodeSelector wants %s", m.Key, m.FlavorValue, m.PodValue)
}

func (AffinityConflict) String() string { return "does not match the job's required node affinity" }

// The mismatches between a pod set and the queue's quota in a flavor.
type (
	// TooSmall means that the queue could never hold the fewest pods that are of use.
	TooSmall struct {
		Resource corev1.ResourceName
		Capacity quota.Amount
	}
	// BudgetSpent means that the pods would draw on a budget that has run out.
	BudgetSpent struct{ Resource corev1.ResourceName }
)

func (m TooSmall) String() string {
	capacity := m.Capacity.Quantity(m.Resource)
	return fmt.Sprintf("can hold at most %s %s", &capacity, m.Resource)
}

func (m BudgetSpent) String() string { return "is held by a spent budget for " + string(m.Resource) }

// The mismatches between a pod set and a flavor's topology.
type (
	// NoTopology means that the pods ask for a placement, which the flavor cannot give.
	NoTopology struct{}
	// ElasticInTopology means that the flavor has a topology and the job is elastic.
	ElasticInTopology struct{}
	// MissingLevel is a level that the pods name and the flavor's topology lacks.
	MissingLevel struct {
		Level, Topology string
		Levels          []string
	}
	// LevelOutOfOrder is the level of a slice that is too wide to lie within the level named before it.
	LevelOutOfOrder struct{ Level string }
	// KeptForPlacement means that the pods ask for no placement, and a flavor without a topology can hold them.
	KeptForPlacement struct{}
	// SecondTopology means that the pods are already placed in a flavor of another resource group.
	SecondTopology struct{}
	// LabelsBeyondPlacement means that the flavor has node labels which the flavor PlacedIn lacks.
	LabelsBeyondPlacement struct{ PlacedIn string }
	// NothingToPlace means that the pods ask for a placement, and request nothing that comes in a flavor.
	// Its Exclusion names no real flavor, but NoFlavor.
	NothingToPlace struct{}
)

// NoFlavor is the Flavor of an Exclusion for NothingToPlace.
const NoFlavor = "none"

const useOneGroup = "; put the job's resources in one resource group"

func (NoTopology) String() string { return "has no topology, and the job asks for a placement" }

func (ElasticInTopology) String() string {
	return "has a topology, in which an elastic job cannot be placed"
}

func (m MissingLevel) String() string {
	return fmt.Sprintf("has no level %s in Topology %s, only %v", m.Level, m.Topology, m.Levels)
}

func (m LevelOutOfOrder) String() string {
	return fmt.Sprintf("has the level %s above the one that the job's slices must be within", m.Level)
}

func (KeptForPlacement) String() string {
	return "has a topology, and is kept for jobs that ask for a placement or fit no other flavor"
}

func (SecondTopology) String() string { return "would be its second with a topology" + useOneGroup }

func (m LabelsBeyondPlacement) String() string {
	return fmt.Sprintf("has node labels that flavor %s, in which the pods are placed, has not", m.PlacedIn) +
		useOneGroup
}

func (NothingToPlace) String() string {
	return "can be chosen: a placement goes by flavor, and the pods request nothing that has one"
}
