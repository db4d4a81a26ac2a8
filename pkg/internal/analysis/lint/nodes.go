package lint

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	quotav1 "k8s.io/apiserver/pkg/quota/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/spelling"
)

// nodes holds each flavor's quota against its nodes. These are warnings, as an autoscaler may add more.
func (c *checker) nodes() {
	nodes := snapshot.All[*corev1.Node](c.s)
	if len(nodes) == 0 {
		if c.s.Live {
			c.Notes = append(c.Notes, "the cluster has no nodes, so quota was not held against them")
		}
		return
	}

	promised := map[string]corev1.ResourceList{}
	// elsewhere has the flavors of the queues whose jobs run on worker clusters.
	elsewhere := map[string]bool{}
	for owner, groups := range c.quotaOwners() {
		sends := owner.Ref().Kind == "ClusterQueue" && c.s.SendsJobs(owner.GetName())
		for flavor, q := range snapshot.Quotas(groups) {
			if sends {
				elsewhere[flavor.Name] = true
				continue
			}
			promised[flavor.Name] = quotav1.Add(promised[flavor.Name], corev1.ResourceList{q.Name: q.NominalQuota})
		}
	}
	for _, flavor := range snapshot.All[*kueue.ResourceFlavor](c.s) {
		if !elsewhere[flavor.Name] || promised[flavor.Name] != nil {
			c.nodesOf(flavor, nodes, promised[flavor.Name])
		}
	}
}

func (c *checker) nodesOf(flavor *kueue.ResourceFlavor, nodes []*corev1.Node, promised corev1.ResourceList) {
	where := fieldOf(c, flavor, "spec.nodeLabels")
	selector := labels.SelectorFromValidatedSet(flavor.Spec.NodeLabels)
	var held corev1.ResourceList
	for _, node := range nodes {
		if selector.Matches(labels.Set(node.Labels)) {
			held = quotav1.Add(held, node.Status.Allocatable)
		}
	}
	if held == nil {
		c.add(Warning, noMatchingNodes, where, "no node has the labels %s, so its jobs' pods stay Pending; "+
			"correct them, unless an autoscaler adds such nodes", selector)
		return
	}
	if outage := c.inventory.Outage(flavor.Name); outage != "" {
		c.add(Warning, unavailableNodes, where, "%s; admitted jobs may find no node until they are back", outage)
	}
	for _, name := range slices.SortedFunc(maps.Keys(promised), spelling.ByImportance) {
		total, has := promised[name], held[name]
		if total.Cmp(has) > 0 && !c.onlyInConfiguration(name) {
			c.add(Warning, quotaExceedsNodes, where, "its quotas come to %s %s, and its nodes hold %s, "+
				"so admitted jobs may find no node; lower them, unless an autoscaler adds nodes",
				&total, name, &has)
		}
	}
}

// topologies finds the nodes that a flavor selects, and that are of no use to it as they lack a level's label.
func (c *checker) topologies() {
	for _, flavor := range snapshot.All[*kueue.ResourceFlavor](c.s) {
		where := fieldOf(c, flavor, "spec.topologyName")
		if flavor.Spec.TopologyName == nil {
			continue
		}
		exists := c.checkReference(where, snapshot.KindOf[*kueue.Topology](), "", string(*flavor.Spec.TopologyName))
		if !exists {
			continue
		}
		selector := labels.SelectorFromValidatedSet(flavor.Spec.NodeLabels)
		for _, level := range snapshot.Get[*kueue.Topology](c.s, "", string(*flavor.Spec.TopologyName)).Spec.Levels {
			lacking := slices.DeleteFunc(snapshot.All[*corev1.Node](c.s), func(node *corev1.Node) bool {
				return !selector.Matches(labels.Set(node.Labels)) || labels.Set(node.Labels).Has(level.NodeLabel)
			})
			if len(lacking) > 0 {
				c.add(Warning, missingLevel, where, "the label %s is missing on %s, such as %s, "+
					"so no pod is placed there; kubectl get nodes -l '%s,!%[1]s' lists them",
					level.NodeLabel, spelling.Count(len(lacking), "node"), lacking[0].Name, selector)
			}
		}
	}
}

// onlyInConfiguration reports whether the resource is one that the configuration charges, and no node need have.
func (c *checker) onlyInConfiguration(name corev1.ResourceName) bool {
	mapped := slices.Collect(maps.Values(c.s.Options.Resources.Devices.Quota))
	if slices.Contains(mapped, name) {
		return true
	}
	return slices.ContainsFunc(c.s.Options.Resources.Transformations, func(t config.Transformation) bool {
		_, output := t.Outputs[name]
		return output
	})
}
