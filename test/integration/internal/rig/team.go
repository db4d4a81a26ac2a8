//go:build integration

package rig

import (
	"maps"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

const (
	// Flavor is the flavor of every team's quota. It has no node labels.
	Flavor = "plain"
	// Queue is the name of every team's LocalQueue.
	Queue = "main"
)

// Team is a namespace, a ClusterQueue of the same name, and a LocalQueue between them.
type Team struct {
	Name         string
	ClusterQueue Ref[*kueue.ClusterQueue]
	LocalQueue   Ref[*kueue.LocalQueue]

	cluster *Cluster
}

// Team sets up a team with a quota like "cpu=4". Each further argument is YAML that sets
// fields of the ClusterQueue's spec, such as "cohortName: all".
func (c *Cluster) Team(quota string, spec ...string) *Team {
	GinkgoHelper()
	return c.TeamNamed(c.Name("team"), quota, spec...)
}

// TeamNamed is Team for one that has the same name in several clusters.
func (c *Cluster) TeamNamed(name, quota string, spec ...string) *Team {
	GinkgoHelper()
	if flavor := (&kueue.ResourceFlavor{ObjectMeta: metav1.ObjectMeta{Name: Flavor}}); Find(c, flavor).Gone() {
		Create(c, flavor)
	}
	t := c.namespaceNamed(name)
	queue := &kueue.ClusterQueue{
		ObjectMeta: metav1.ObjectMeta{Name: t.Name},
		Spec:       kueue.ClusterQueueSpec{NamespaceSelector: &metav1.LabelSelector{}, ResourceGroups: Groups(quota, Flavor)},
	}
	for _, fields := range spec {
		Expect(yaml.UnmarshalStrict([]byte(fields), &queue.Spec)).To(Succeed())
	}
	t.ClusterQueue = Create(c, queue)
	t.LocalQueue = t.AddQueue(Queue, t.Name)
	t.LocalQueue.Has("Active=")
	return t
}

// Namespace returns a team that has no queues yet.
func (c *Cluster) Namespace() *Team {
	GinkgoHelper()
	return c.namespaceNamed(c.Name("team"))
}

func (c *Cluster) namespaceNamed(name string) *Team {
	GinkgoHelper()
	t := &Team{Name: name, cluster: c}
	Create(c, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: t.Name}})
	return t
}

// Groups returns one resource group in which each flavor has the quota.
func Groups(quota string, flavors ...string) []kueue.ResourceGroup {
	amounts := Resources(quota)
	group := kueue.ResourceGroup{CoveredResources: slices.Sorted(maps.Keys(amounts))}
	for _, name := range flavors {
		flavor := kueue.FlavorQuotas{Name: kueue.ResourceFlavorReference(name)}
		for _, resource := range group.CoveredResources {
			flavor.Resources = append(flavor.Resources, kueue.ResourceQuota{Name: resource, NominalQuota: amounts[resource]})
		}
		group.Flavors = append(group.Flavors, flavor)
	}
	return []kueue.ResourceGroup{group}
}

// SetQuota replaces the ClusterQueue's quota: in the flavors given, or else in Flavor.
func (t *Team) SetQuota(quota string, flavors ...string) {
	GinkgoHelper()
	if len(flavors) == 0 {
		flavors = []string{Flavor}
	}
	t.ClusterQueue.Edit(func(queue *kueue.ClusterQueue) { queue.Spec.ResourceGroups = Groups(quota, flavors...) })
}

// Meta returns the metadata of an object in the team's namespace.
func (t *Team) Meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: t.Name, Name: name}
}

// AddQueue gives the team a LocalQueue.
func (t *Team) AddQueue(name, clusterQueue string) Ref[*kueue.LocalQueue] {
	GinkgoHelper()
	return Create(t.cluster, &kueue.LocalQueue{
		ObjectMeta: t.Meta(name), Spec: kueue.LocalQueueSpec{ClusterQueue: kueue.ClusterQueueReference(clusterQueue)},
	})
}

// Reserved returns what the ClusterQueue's status says is reserved, summed over its flavors.
func (t *Team) Reserved() (corev1.ResourceList, error) {
	queue, err := t.ClusterQueue.Get()
	totals := corev1.ResourceList{}
	for _, flavor := range queue.Status.FlavorsReservation {
		for _, resource := range flavor.Resources {
			resource.Total.Add(totals[resource.Name])
			totals[resource.Name] = resource.Total
		}
	}
	return totals, err
}

// Uses waits until Reserved is a list like "cpu=2 memory=0".
func (t *Team) Uses(amounts string) {
	GinkgoHelper()
	Eventually(t.Reserved).Should(BeResources(amounts))
}
