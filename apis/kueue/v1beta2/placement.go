package v1beta2

// PodSetTopologyRequest says how close together a pod set's pods must be. A level is named by its node label.
type PodSetTopologyRequest struct {
	// required is a level of which one domain must hold all the pods.
	// +kubebuilder:validation:MaxLength=63
	Required *string `json:"required,omitempty"`

	// preferred is a level of which one domain should hold all the pods. Wider levels are tried next.
	// +kubebuilder:validation:MaxLength=63
	Preferred *string `json:"preferred,omitempty"`

	// unconstrained places the pods wherever there is room.
	Unconstrained *bool `json:"unconstrained,omitempty"`

	// podIndexLabel is the pod label that holds a pod's rank.
	// +kubebuilder:validation:MaxLength=317
	PodIndexLabel *string `json:"podIndexLabel,omitempty"`

	// subGroupIndexLabel is the pod label that holds the rank of a pod's group, such as a replicated Job.
	// +kubebuilder:validation:MaxLength=317
	SubGroupIndexLabel *string `json:"subGroupIndexLabel,omitempty"`

	// subGroupCount is the number of such groups.
	SubGroupCount *int32 `json:"subGroupCount,omitempty"`

	// podSetGroupName is shared by pod sets that take the same flavor and domain.
	// +kubebuilder:validation:MaxLength=256
	PodSetGroupName *string `json:"podSetGroupName,omitempty"`

	// podSetSliceRequiredTopology is a level of which one domain must hold each slice. It needs podSetSliceSize.
	// +kubebuilder:validation:MaxLength=63
	PodSetSliceRequiredTopology *string `json:"podSetSliceRequiredTopology,omitempty"`

	// podSetSliceSize is the number of pods in a slice. It needs podSetSliceRequiredTopology.
	PodSetSliceSize *int32 `json:"podSetSliceSize,omitempty"`

	// podsetSliceRequiredTopologyConstraints describes slices within slices, widest first.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=3
	PodsetSliceRequiredTopologyConstraints []PodsetSliceRequiredTopologyConstraint `json:"podsetSliceRequiredTopologyConstraints,omitempty"`
}

// PodsetSliceRequiredTopologyConstraint keeps each slice of a given size within one domain.
type PodsetSliceRequiredTopologyConstraint struct {
	// topology is the level's node label.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Topology string `json:"topology"`

	// size is the number of pods in a slice.
	// +required
	// +kubebuilder:validation:Minimum=1
	Size int32 `json:"size"`
}

// DelayedTopologyRequestState says whether a placement that was put off has been made.
type DelayedTopologyRequestState string

// The states of a delayed placement.
const (
	DelayedTopologyRequestStatePending DelayedTopologyRequestState = "Pending"
	DelayedTopologyRequestStateReady   DelayedTopologyRequestState = "Ready"
)

// TopologyAssignment is a list of domains, each with a number of pods, in a compact form.
//
// +kubebuilder:validation:XValidation:rule="self.slices.all(s, size(s.valuesPerLevel) == size(self.levels))",fieldPath=".slices",message="valuesPerLevel needs one entry for each of levels"
type TopologyAssignment struct {
	// levels are the node labels that identify a domain, widest first.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=317
	Levels []string `json:"levels"`

	// slices hold the domains, in order.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1000
	Slices []TopologyAssignmentSlice `json:"slices"`
}

// TopologyAssignmentSlice is a run of domains.
//
// +kubebuilder:validation:XValidation:rule="self.valuesPerLevel.all(v, !has(v.individual) || size(v.individual.roots) == self.domainCount)",fieldPath=".valuesPerLevel",message="individual.roots needs domainCount entries"
// +kubebuilder:validation:XValidation:rule="!has(self.podCounts.individual) || size(self.podCounts.individual) == self.domainCount",fieldPath=".podCounts",message="individual needs domainCount entries"
type TopologyAssignmentSlice struct {
	// domainCount is the number of domains.
	// +required
	// +kubebuilder:validation:Minimum=1
	DomainCount int32 `json:"domainCount"`

	// valuesPerLevel gives the domains' label values, one entry for each level.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	ValuesPerLevel []TopologyAssignmentSliceLevelValues `json:"valuesPerLevel"`

	// podCounts gives the number of pods in each domain.
	// +required
	PodCounts TopologyAssignmentSlicePodCounts `json:"podCounts"`
}

// TopologyAssignmentSliceLevelValues holds the label values of a run of domains at one level.
//
// +kubebuilder:validation:XValidation:rule="has(self.universal) != has(self.individual)",message="set exactly one of universal and individual"
type TopologyAssignmentSliceLevelValues struct {
	// universal is the value that all the domains share.
	// +kubebuilder:validation:MaxLength=63
	Universal *string `json:"universal,omitempty"`

	// individual has a value for each domain.
	Individual *TopologyAssignmentSliceLevelIndividualValues `json:"individual,omitempty"`
}

// TopologyAssignmentSliceLevelIndividualValues spells the value of domain i as prefix + roots[i] + suffix.
type TopologyAssignmentSliceLevelIndividualValues struct {
	// prefix begins every value.
	// +kubebuilder:validation:MaxLength=63
	Prefix *string `json:"prefix,omitempty"`

	// suffix ends every value.
	// +kubebuilder:validation:MaxLength=63
	Suffix *string `json:"suffix,omitempty"`

	// roots is the rest of each value.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100000
	// +kubebuilder:validation:items:MaxLength=63
	Roots []string `json:"roots"`
}

// TopologyAssignmentSlicePodCounts holds the pod counts of a run of domains.
//
// +kubebuilder:validation:XValidation:rule="has(self.universal) != has(self.individual)",message="set exactly one of universal and individual"
type TopologyAssignmentSlicePodCounts struct {
	// universal is the count that all the domains share.
	// +kubebuilder:validation:Minimum=1
	Universal *int32 `json:"universal,omitempty"`

	// individual has a count for each domain.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100000
	// +kubebuilder:validation:items:Minimum=1
	Individual []int32 `json:"individual,omitempty"`
}
