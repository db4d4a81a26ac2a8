package flavor

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/pending"
)

func TestToleratesAsKubernetesDoes(t *testing.T) {
	for _, key := range []string{"", "k", "other"} {
		for _, operator := range []corev1.TolerationOperator{"", "Equal", "Exists", "Lt", "Gt", "Unknown"} {
			for _, value := range []string{"", "1", "2", "3", "x"} {
				for _, effect := range []corev1.TaintEffect{"", "NoSchedule", "NoExecute"} {
					toleration := corev1.Toleration{Key: key, Operator: operator, Value: value, Effect: effect}
					taint := corev1.Taint{Key: "k", Value: "2", Effect: "NoSchedule"}
					if want := toleration.ToleratesTaint(klog.Logger{}, &taint, true); (model.UntoleratedTaint([]corev1.Taint{taint}, []corev1.Toleration{toleration}) == nil) != want {
						t.Errorf("%+v: want %v", toleration, want)
					}
				}
			}
		}
	}
}

func TestEligibility(t *testing.T) {
	in := func(key string, values ...string) corev1.NodeSelectorRequirement {
		return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}
	}
	type all = []corev1.NodeSelectorRequirement
	anyOf := func(terms ...all) model.PodSet {
		affinity := &corev1.NodeSelector{}
		for _, term := range terms {
			affinity.NodeSelectorTerms = append(affinity.NodeSelectorTerms, corev1.NodeSelectorTerm{MatchExpressions: term, MatchFields: all{in("metadata.name", "n")}})
		}
		return model.PodSet{Affinity: affinity}
	}
	flavor := &model.Flavor{
		NodeLabels:  map[string]string{"gpu": "h100"},
		Taints:      []corev1.Taint{{Key: "own", Effect: "NoExecute"}, {Key: "soft", Effect: "PreferNoSchedule"}},
		Tolerations: []corev1.Toleration{{Key: "own"}},
	}
	shapes := map[string]string{}
	for name, c := range map[string]struct {
		podSet   model.PodSet
		eligible bool
	}{
		"no constraint":             {model.PodSet{}, true},
		"the flavor's label":        {model.PodSet{NodeSelector: map[string]string{"gpu": "h100"}}, true},
		"another value":             {model.PodSet{NodeSelector: map[string]string{"gpu": "a100"}}, false},
		"a label the flavor lacks":  {model.PodSet{NodeSelector: map[string]string{"zone": "a"}}, true},
		"affinity, partly unknown":  {anyOf(all{in("gpu", "a100", "h100"), in("zone", "a")}), true},
		"affinity to another value": {anyOf(all{in("gpu", "a100"), in("zone", "a")}), false},
		"a term left empty":         {anyOf(all{in("gpu", "a100")}, all{in("zone", "a")}), true},
		"the second term":           {anyOf(all{in("gpu", "a100")}, all{in("gpu", "h100")}), true},
		"a malformed term":          {anyOf(all{in("gpu")}), false},
	} {
		if why := Excludes(&c.podSet, flavor); (why == nil) != c.eligible {
			t.Errorf("%s: want eligible %v, got %v", name, c.eligible, why)
		}
		// What affects eligibility must also set classes apart.
		shape := string(pending.AppendShape(nil, []model.PodSet{c.podSet}))
		if other, taken := shapes[shape]; taken {
			t.Errorf("%q and %q have one shape", name, other)
		}
		shapes[shape] = name
	}
}
