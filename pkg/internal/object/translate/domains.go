package translate

import (
	"math"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
)

// The schema's limit on slices, and how many neighbours are likely to share much of their names.
const maxSlices, domainsPerSlice = 1000, 128

// Domains spells out a stored placement.
func Domains(stored *kueue.TopologyAssignment) (domains []model.Domain) {
	for _, slice := range stored.Slices {
		if len(slice.ValuesPerLevel) != len(stored.Levels) {
			continue
		}
		// The lists give the size, and not domainCount, which could ask for billions in a few bytes.
		size, each := len(slice.PodCounts.Individual), ptr.Deref(slice.PodCounts.Universal, 0)
		for _, level := range slice.ValuesPerLevel {
			if level.Individual != nil {
				size = max(size, len(level.Individual.Roots))
			}
		}
		if size == 0 {
			size, each = 1, int32(min(int64(each)*int64(slice.DomainCount), math.MaxInt32)) //nolint:gosec // bounded
		}
		for i := range size {
			domain := model.Domain{Count: each}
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
	}
	return domains
}

// compact stores what runs of domains have in common once. It keeps their order, which is that of the pods' ranks.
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
