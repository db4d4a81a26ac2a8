package translate

import (
	"math"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
)

const (
	// maxSlices is the schema's limit.
	maxSlices = 1000
	// domainsPerSlice is how many neighbouring domains are likely to share much of their names.
	domainsPerSlice = 128
)

// Domains returns every domain of a stored placement, in order.
func Domains(stored *kueue.TopologyAssignment) (domains []model.Domain) {
	for _, slice := range stored.Slices {
		if len(slice.ValuesPerLevel) == len(stored.Levels) {
			domains = appendDomains(domains, &slice)
		}
	}
	return domains
}

func appendDomains(domains []model.Domain, slice *kueue.TopologyAssignmentSlice) []model.Domain {
	// The lists give the size. Trusting domainCount would let a few bytes ask for billions of domains.
	size := len(slice.PodCounts.Individual)
	for _, level := range slice.ValuesPerLevel {
		if level.Individual != nil {
			size = max(size, len(level.Individual.Roots))
		}
	}

	// If nothing varies, then however many domains are claimed, they are one and the same.
	podsInEach := ptr.Deref(slice.PodCounts.Universal, 0)
	if size == 0 {
		size = 1
		podsInEach = int32(min(int64(podsInEach)*int64(slice.DomainCount), math.MaxInt32)) //nolint:gosec // bounded
	}

	for i := range size {
		domain := model.Domain{Count: podsInEach}
		if i < len(slice.PodCounts.Individual) {
			domain.Count = slice.PodCounts.Individual[i]
		}
		for _, level := range slice.ValuesPerLevel {
			value := ptr.Deref(level.Universal, "")
			if v := level.Individual; v != nil && i < len(v.Roots) {
				value = ptr.Deref(v.Prefix, "") + v.Roots[i] + ptr.Deref(v.Suffix, "")
			}
			domain.Values = append(domain.Values, value)
		}
		domains = append(domains, domain)
	}
	return domains
}

// compact returns a placement's stored form, which states what a run of domains has in common only once.
// It keeps their order, which is that of the pods' ranks.
func compact(p *model.Placement) *kueue.TopologyAssignment {
	stored := &kueue.TopologyAssignment{Levels: p.Levels}
	for run := range slices.Chunk(p.Domains, max(domainsPerSlice, len(p.Domains)/maxSlices+1)) {
		slice := kueue.TopologyAssignmentSlice{DomainCount: int32(len(run))} //nolint:gosec // at most the pods
		for level := range p.Levels {
			values := make([]string, len(run))
			for i, d := range run {
				values[i] = d.Values[level]
			}
			slice.ValuesPerLevel = append(slice.ValuesPerLevel, factor(values))
		}

		for _, d := range run {
			slice.PodCounts.Individual = append(slice.PodCounts.Individual, d.Count)
		}
		if counts := slice.PodCounts.Individual; slices.Min(counts) == slices.Max(counts) {
			slice.PodCounts = kueue.TopologyAssignmentSlicePodCounts{Universal: &counts[0]}
		}
		stored.Slices = append(stored.Slices, slice)
	}
	return stored
}

// factor takes out the common start and end of label values, which are ASCII.
func factor(values []string) kueue.TopologyAssignmentSliceLevelValues {
	if slices.Min(values) == slices.Max(values) {
		return kueue.TopologyAssignmentSliceLevelValues{Universal: &values[0]}
	}

	prefix := values[0]
	for _, value := range values {
		for !strings.HasPrefix(value, prefix) {
			prefix = prefix[:len(prefix)-1]
		}
	}
	suffix := values[0][len(prefix):]
	for _, value := range values {
		for !strings.HasSuffix(value[len(prefix):], suffix) {
			suffix = suffix[1:]
		}
	}

	individual := &kueue.TopologyAssignmentSliceLevelIndividualValues{Roots: values}
	for i, value := range values {
		values[i] = value[len(prefix) : len(value)-len(suffix)]
	}
	if prefix != "" {
		individual.Prefix = &prefix
	}
	if suffix != "" {
		individual.Suffix = &suffix
	}
	return kueue.TopologyAssignmentSliceLevelValues{Individual: individual}
}
