package convert

import (
	"allot.dev/allot/apis/kueue/v1beta1"
	"allot.dev/allot/apis/kueue/v1beta2"
)

func checksToStrategy(queue node) {
	names, _ := queue.take("spec.admissionChecks").([]any)
	if len(names) == 0 {
		return
	}
	var rules []any
	seen := map[string]bool{} // The old list could repeat a name; the new one is keyed by it.
	for _, item := range names {
		if name, _ := item.(string); !seen[name] {
			seen[name] = true
			rules = append(rules, map[string]any{"name": name})
		}
	}
	queue.set("spec.admissionChecksStrategy.admissionChecks", rules)
}

func renameFungibilityPolicies(queue node) {
	for path, older := range map[string]v1beta1.FlavorFungibilityPolicy{
		"spec.flavorFungibility.whenCanBorrow":  v1beta1.Borrow,
		"spec.flavorFungibility.whenCanPreempt": v1beta1.Preempt,
	} {
		if queue.text(path) == string(older) {
			queue.set(path, string(v1beta2.MayStopSearch))
		}
	}
}

// v1beta1 requires a kubeConfig, so a cluster that has none shows one with a blank location.
func dropBlankKubeConfig(cluster node) {
	if cluster.text("spec.kubeConfig.location") == "" {
		cluster.take("spec.kubeConfig")
	}
}

func requireKubeConfig(cluster node) {
	source := cluster.take("spec.clusterSource")
	if source != nil && cluster.get("spec.kubeConfig") == nil {
		blank := map[string]any{"location": "", "locationType": string(v1beta1.SecretLocationType)}
		cluster.set("spec.kubeConfig", blank)
	}
}

var prioritySources = map[string]v1beta2.PriorityClassRef{
	v1beta1.WorkloadPriorityClassSource: {
		Group: v1beta2.WorkloadPriorityClassGroup, Kind: v1beta2.WorkloadPriorityClassKind,
	},
	v1beta1.PodPriorityClassSource: {
		Group: v1beta2.PodPriorityClassGroup, Kind: v1beta2.PodPriorityClassKind,
	},
}

func classNameToRef(workload node) {
	name, _ := workload.take("spec.priorityClassName").(string)
	source, _ := workload.take("spec.priorityClassSource").(string)
	if ref, known := prioritySources[source]; known && name != "" {
		workload.set("spec.priorityClassRef", map[string]any{
			"group": string(ref.Group), "kind": string(ref.Kind), "name": name,
		})
	}
}

func classRefToName(workload node) {
	given := asNode(workload.take("spec.priorityClassRef"))
	for source, ref := range prioritySources {
		if given.text("kind") == string(ref.Kind) {
			workload.set("spec.priorityClassName", given.get("name"))
			workload.set("spec.priorityClassSource", source)
		}
	}
}
