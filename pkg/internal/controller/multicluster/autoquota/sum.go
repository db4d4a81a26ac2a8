package autoquota

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	quotav1 "k8s.io/apiserver/pkg/quota/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/spelling"
)

// supply is the nominal quota that the workers have for one ClusterQueue here.
type supply struct {
	byFlavor map[kueue.ResourceFlavorReference]corev1.ResourceList
	// counted is the number of workers that have a part in it, and leftOut says why each of the others has none.
	counted int
	leftOut []string
}

func (s *supply) add(worker string, queues []*kueue.ClusterQueue) {
	if len(queues) == 0 {
		s.leaveOut(worker, "has none of the queue's LocalQueues")
		return
	}
	s.counted++
	if s.byFlavor == nil {
		s.byFlavor = map[kueue.ResourceFlavorReference]corev1.ResourceList{}
	}
	for _, queue := range queues {
		for _, group := range queue.Spec.ResourceGroups {
			for _, flavor := range group.Flavors {
				s.byFlavor[flavor.Name] = quotav1.Add(s.byFlavor[flavor.Name], nominal(flavor))
			}
		}
	}
}

func (s *supply) leaveOut(worker, why string) { s.leftOut = append(s.leftOut, worker+" "+why) }

// nominal leaves out what is not above zero, so that no worker's queue can take from another's.
func nominal(flavor kueue.FlavorQuotas) corev1.ResourceList {
	list := corev1.ResourceList{}
	for _, r := range flavor.Resources {
		if r.NominalQuota.Sign() > 0 {
			list[r.Name] = r.NominalQuota
		}
	}
	return list
}

// standsFor reports whether a flavor of a group takes the quota of a worker's. A group's only flavor takes all.
func standsFor(group kueue.ResourceGroup, flavor, onWorker kueue.ResourceFlavorReference) bool {
	return len(group.Flavors) == 1 || flavor == onWorker
}

// quotas returns a copy of the groups with the sums as their nominal quota.
func (s *supply) quotas(groups []kueue.ResourceGroup) []kueue.ResourceGroup {
	groups = cloned(groups)
	for _, group := range groups {
		for _, flavor := range group.Flavors {
			var sum corev1.ResourceList
			for _, name := range slices.Sorted(maps.Keys(s.byFlavor)) {
				if standsFor(group, flavor.Name, name) {
					sum = quotav1.Add(sum, s.byFlavor[name])
				}
			}
			for i := range flavor.Resources {
				r := &flavor.Resources[i]
				r.NominalQuota = sum[r.Name]
				// A queue may not lend more than it has, and the limit is its author's.
				if r.LendingLimit != nil && r.LendingLimit.Cmp(r.NominalQuota) > 0 {
					r.NominalQuota = *r.LendingLimit
				}
			}
		}
	}
	return groups
}

// atLeast returns a copy of the groups in which no nominal quota is below that of others of the same shape.
func atLeast(groups, others []kueue.ResourceGroup) []kueue.ResourceGroup {
	groups = cloned(groups)
	for g, group := range groups {
		for f, flavor := range group.Flavors {
			for i, r := range flavor.Resources {
				if other := others[g].Flavors[f].Resources[i].NominalQuota; other.Cmp(r.NominalQuota) > 0 {
					flavor.Resources[i].NominalQuota = other
				}
			}
		}
	}
	return groups
}

func cloned(groups []kueue.ResourceGroup) []kueue.ResourceGroup {
	return (&kueue.ClusterQueueSpec{ResourceGroups: groups}).DeepCopy().ResourceGroups
}

// describe says what the sum is made of, and what it leaves out.
func (s *supply) describe(groups []kueue.ResourceGroup) string {
	parts := append([]string{"The nominal quota is the sum over " + spelling.Count(s.counted, "worker")}, s.leftOut...)
	var unused []string
	for _, name := range slices.Sorted(maps.Keys(s.byFlavor)) {
		for _, resource := range slices.Sorted(maps.Keys(s.byFlavor[name])) {
			if !hasPlace(groups, name, resource) {
				unused = append(unused, fmt.Sprintf("%s in %s", resource, name))
			}
		}
	}
	if len(unused) > 0 {
		parts = append(parts, "the queue has no place for the workers' "+strings.Join(unused, ", "))
	}
	return strings.Join(parts, "; ")
}

func hasPlace(groups []kueue.ResourceGroup, onWorker kueue.ResourceFlavorReference, resource corev1.ResourceName) bool {
	for _, group := range groups {
		for _, flavor := range group.Flavors {
			if slices.Contains(group.CoveredResources, resource) && standsFor(group, flavor.Name, onWorker) {
				return true
			}
		}
	}
	return false
}

// spell gives the nominal quotas, as in "8 nvidia.com/gpu, 64 cpu in h100; nothing in a100".
func spell(groups []kueue.ResourceGroup) string {
	var parts []string
	for _, group := range groups {
		for _, flavor := range group.Flavors {
			amounts := "nothing"
			if list := nominal(flavor); len(list) > 0 {
				amounts = spelling.Resources(list)
			}
			parts = append(parts, fmt.Sprintf("%s in %s", amounts, flavor.Name))
		}
	}
	return strings.Join(parts, "; ")
}
