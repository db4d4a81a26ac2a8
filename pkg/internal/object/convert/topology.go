package convert

import (
	"math"
	"slices"
)

// The schema's limit on a slice's individual values.
const maxDomainsPerSlice = 100_000

// domainsToSlices packs a pod set assignment's domains into as few slices as hold them.
func domainsToSlices(assignment node) {
	domains, given := assignment.take("topologyAssignment.domains").([]any)
	if !given {
		return
	}
	packed := []any{}
	for len(domains) > 0 {
		// v1beta1 lets domains differ in depth. They are kept as they are, for the webhook to refuse.
		depth := len(asNode(domains[0]).list("values"))
		n := 1
		for n < min(len(domains), maxDomainsPerSlice) && len(asNode(domains[n]).list("values")) == depth {
			n++
		}
		packed = append(packed, pack(domains[:n], depth))
		domains = domains[n:]
	}
	assignment.set("topologyAssignment.slices", packed)
}

// pack returns one slice for domains that all have so many values.
func pack(domains []any, depth int) map[string]any {
	levels := make([]any, depth)
	for level := range levels {
		values := make([]string, len(domains))
		roots := make([]any, len(domains))
		for i, domain := range domains {
			values[i], _ = asNode(domain).list("values")[level].(string)
			roots[i] = values[i]
		}
		levels[level] = map[string]any{"individual": map[string]any{"roots": roots}}
		if len(slices.Compact(values)) == 1 {
			levels[level] = map[string]any{"universal": values[0]}
		}
	}
	counts := make([]any, len(domains))
	for i, domain := range domains {
		counts[i] = asNode(domain).get("count")
	}
	return map[string]any{
		"domainCount":    int64(len(domains)),
		"valuesPerLevel": levels,
		"podCounts":      map[string]any{"individual": counts},
	}
}

// slicesToDomains lists each of a pod set assignment's domains in full.
func slicesToDomains(assignment node) {
	packed, given := assignment.take("topologyAssignment.slices").([]any)
	if !given {
		return
	}
	domains := []any{}
	for _, slice := range packed {
		domains = append(domains, unpack(asNode(slice))...)
	}
	assignment.set("topologyAssignment.domains", domains)
}

// unpack returns the domains of one slice.
func unpack(slice node) []any {
	levels, counts := slice.list("valuesPerLevel"), slice.list("podCounts.individual")
	universalCount, _ := slice.get("podCounts.universal").(int64)

	// The lists give the size, and not domainCount, which could ask for billions in a few bytes.
	size := len(counts)
	for _, level := range levels {
		size = max(size, len(asNode(level).list("individual.roots")))
	}
	if size == 0 {
		// Nothing varies, so however many domains are claimed, they are one and the same.
		repeats, _ := slice.get("domainCount").(int64)
		size = 1
		universalCount = min(universalCount*repeats, math.MaxInt32)
	}

	domains := make([]any, size)
	for i := range domains {
		values := make([]any, len(levels))
		for level := range levels {
			values[level] = valueAt(asNode(levels[level]), i)
		}
		var count any = universalCount
		if i < len(counts) {
			count = counts[i]
		}
		domains[i] = map[string]any{"values": values, "count": count}
	}
	return domains
}

func valueAt(level node, i int) string {
	roots := level.list("individual.roots")
	if i >= len(roots) {
		return level.text("universal")
	}
	root, _ := roots[i].(string)
	return level.text("individual.prefix") + root + level.text("individual.suffix")
}
