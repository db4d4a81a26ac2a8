// Package shorthand reads the one-line forms in which flags give quotas, taints and tolerations.
package shorthand

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/quantity"
)

// Quotas are items of the form FLAVOR:RESOURCE=AMOUNT;RESOURCE=AMOUNT.
type Quotas struct{ Nominal, Borrowing, Lending []string }

// Groups puts flavors with the same resources in one group, in the order given. A limit alone has a quota of 0.
func (q Quotas) Groups() ([]kueue.ResourceGroup, error) {
	var all flavors
	for _, flag := range []struct {
		name  string
		items []string
		set   func(*kueue.ResourceQuota, resource.Quantity)
	}{
		{"--nominal-quota", q.Nominal, func(r *kueue.ResourceQuota, n resource.Quantity) { r.NominalQuota = n }},
		{"--borrowing-limit", q.Borrowing, func(r *kueue.ResourceQuota, n resource.Quantity) { r.BorrowingLimit = &n }},
		{"--lending-limit", q.Lending, func(r *kueue.ResourceQuota, n resource.Quantity) { r.LendingLimit = &n }},
	} {
		if err := all.set(flag.name, flag.items, flag.set); err != nil {
			return nil, err
		}
	}

	var groups []kueue.ResourceGroup
	for _, flavor := range all {
		var names []corev1.ResourceName
		for _, r := range flavor.Resources {
			names = append(names, r.Name)
		}
		at := slices.IndexFunc(groups, func(g kueue.ResourceGroup) bool {
			return sets.New(g.CoveredResources...).HasAny(names...)
		})
		if at < 0 {
			at = len(groups)
			groups = append(groups, kueue.ResourceGroup{CoveredResources: names})
		}
		group := &groups[at]
		if !slices.Equal(slices.Sorted(slices.Values(names)), slices.Sorted(slices.Values(group.CoveredResources))) {
			return nil, fmt.Errorf("flavors %s and %s share some resources but not all; "+
				"give both the same ones, with 0 where one has none", group.Flavors[0].Name, flavor.Name)
		}
		slices.SortFunc(flavor.Resources, func(a, b kueue.ResourceQuota) int {
			return slices.Index(group.CoveredResources, a.Name) - slices.Index(group.CoveredResources, b.Name)
		})
		group.Flavors = append(group.Flavors, flavor)
	}
	return groups, nil
}

type flavors []kueue.FlavorQuotas

func (all *flavors) set(flag string, items []string, set func(*kueue.ResourceQuota, resource.Quantity)) error {
	seen := map[[2]string]bool{}
	for _, item := range items {
		flavor, list, _ := strings.Cut(strings.TrimSpace(item), ":")
		for pair := range strings.SplitSeq(strings.TrimSuffix(list, ";"), ";") {
			name, text, _ := strings.Cut(strings.TrimSpace(pair), "=")
			amount, err := quantity.Parse(text)
			if flavor == "" || name == "" || err != nil {
				return fmt.Errorf("%s %s: write FLAVOR:RESOURCE=AMOUNT;RESOURCE=AMOUNT, as in 'spot:cpu=8;memory=32Gi'",
					flag, item)
			} else if seen[[2]string{flavor, name}] {
				return fmt.Errorf("%s gives %s in flavor %s twice; remove one", flag, name, flavor)
			}
			seen[[2]string{flavor, name}] = true
			set(all.quota(kueue.ResourceFlavorReference(flavor), corev1.ResourceName(name)), amount)
		}
	}
	return nil
}

func (all *flavors) quota(flavor kueue.ResourceFlavorReference, name corev1.ResourceName) *kueue.ResourceQuota {
	f := slices.IndexFunc(*all, func(f kueue.FlavorQuotas) bool { return f.Name == flavor })
	if f < 0 {
		f = len(*all)
		*all = append(*all, kueue.FlavorQuotas{Name: flavor})
	}
	resources := &(*all)[f].Resources
	r := slices.IndexFunc(*resources, func(r kueue.ResourceQuota) bool { return r.Name == name })
	if r < 0 {
		r = len(*resources)
		*resources = append(*resources, kueue.ResourceQuota{Name: name})
	}
	return &(*resources)[r]
}

var effects = []corev1.TaintEffect{
	corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute,
}

// Taints reads items of the form KEY[=VALUE]:EFFECT.
func Taints(items []string) (taints []corev1.Taint, err error) {
	for _, item := range items {
		taint := split(item)
		if taint.Key == "" || !slices.Contains(effects, taint.Effect) {
			return nil, fmt.Errorf("--node-taints %s: write KEY[=VALUE]:EFFECT, with one of the effects %v",
				item, effects)
		}
		taints = append(taints, taint)
	}
	return taints, nil
}

// Tolerations reads items of the form [KEY][=VALUE][:EFFECT]. A part that is left out matches all.
func Tolerations(items []string) (tolerations []corev1.Toleration, err error) {
	for _, item := range items {
		t := split(item)
		operator := corev1.TolerationOpExists
		if t.Key == "" && (t.Value != "" || t.Effect == "") || t.Effect != "" && !slices.Contains(effects, t.Effect) {
			return nil, fmt.Errorf("--tolerations %s: write [KEY][=VALUE][:EFFECT], with one of the effects %v",
				item, effects)
		} else if t.Value != "" {
			operator = corev1.TolerationOpEqual
		}
		tolerations = append(tolerations, corev1.Toleration{
			Key: t.Key, Operator: operator, Value: t.Value, Effect: t.Effect,
		})
	}
	return tolerations, nil
}

func split(item string) corev1.Taint {
	pair, effect, _ := strings.Cut(strings.TrimSpace(item), ":")
	key, value, _ := strings.Cut(pair, "=")
	return corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)}
}
