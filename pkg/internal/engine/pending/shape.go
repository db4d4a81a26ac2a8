package pending

import (
	"encoding/binary"
	"maps"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
)

// AppendShape appends a key that is the same for two workloads only if they ask for the same.
func AppendShape(key []byte, podSets []model.PodSet) []byte {
	key = appendNumber(key, len(podSets))
	for i := range podSets {
		p := &podSets[i]
		key = appendText(key, p.Name, p.Group)
		key = appendNumber(key, int(p.Count), int(p.MinCount), len(p.Requests), len(p.NodeSelector), len(p.Tolerations))
		key = appendText(appendNumber(key, int(p.Running), len(p.Flavors)), p.Flavors...)
		key = appendText(appendNumber(key, len(p.Charged)), p.Charged...)
		key = appendText(appendNumber(key, len(p.Failed)), p.Failed...)
		for _, r := range p.Requests {
			key = r.Amount.AppendKey(appendText(key, string(r.Resource)))
		}
		if len(p.NodeSelector) > 0 {
			for _, label := range slices.Sorted(maps.Keys(p.NodeSelector)) {
				key = appendText(key, label, p.NodeSelector[label])
			}
		}
		for _, t := range p.Tolerations {
			key = appendText(key, t.Key, string(t.Operator), t.Value, string(t.Effect))
		}
		key = appendTopology(appendAffinity(key, p), p)
	}
	return key
}

func appendTopology(key []byte, p *model.PodSet) []byte {
	key = appendNumber(appendFlags(key, p.Elastic, p.Footprint != nil, p.Topology != nil), len(p.Footprint))
	for _, r := range p.Footprint {
		key = r.Amount.AppendKey(appendText(key, string(r.Resource)))
	}
	if t := p.Topology; t != nil {
		key = appendNumber(appendText(appendFlags(key, t.Required), t.Level), len(t.Slices))
		for _, s := range t.Slices {
			key = appendNumber(appendText(key, s.Level), int(s.Size))
		}
	}
	return key
}

func appendFlags(key []byte, flags ...bool) []byte {
	var bits byte
	for i, set := range flags {
		if set {
			bits |= 1 << i
		}
	}
	return append(key, bits)
}

func appendAffinity(key []byte, p *model.PodSet) []byte {
	if p.Affinity == nil {
		return appendNumber(key, 0)
	}
	key = appendNumber(key, len(p.Affinity.NodeSelectorTerms))
	for _, term := range p.Affinity.NodeSelectorTerms {
		key = appendNumber(key, len(term.MatchExpressions), len(term.MatchFields))
		for _, e := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			key = appendText(key, e.Key, string(e.Operator))
			key = appendText(appendNumber(key, len(e.Values)), e.Values...)
		}
	}
	return key
}

func appendNumber(key []byte, numbers ...int) []byte {
	for _, n := range numbers {
		key = binary.AppendVarint(key, int64(n))
	}
	return key
}

func appendText(key []byte, texts ...string) []byte {
	for _, s := range texts {
		key = append(appendNumber(key, len(s)), s...)
	}
	return key
}
