package workload_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
)

func TestFailedFlavorsAreStoredWithTheLatestLast(t *testing.T) {
	g := NewWithT(t)
	d := workload.Edit(&kueue.Workload{}, time.Unix(0, 0))
	g.Expect(workload.FailedFlavors(d.Workload)).To(BeEmpty())
	for _, flavor := range []kueue.ResourceFlavorReference{"spot", "reserved", "on-demand", "spot"} {
		flavors := map[corev1.ResourceName]kueue.ResourceFlavorReference{"cpu": flavor, "memory": flavor}
		d.Reserve(&kueue.Admission{PodSetAssignments: []kueue.PodSetAssignment{{Flavors: flavors}}})
		d.FailFlavors()
	}
	g.Expect(workload.True(d.Workload, "allot.dev/FlavorsFailed").Message).To(Equal("Tried last: reserved, on-demand, spot"))
	g.Expect(workload.FailedFlavors(d.Workload)).To(Equal([]string{"reserved", "on-demand", "spot"}))
}
