package workload

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// Origin returns the name of the manager that made a job or Workload as a copy of its own, or "".
func Origin(obj metav1.Object) string { return obj.GetLabels()[kueue.MultiKueueOriginLabel] }

// IsCopy reports whether a manager in another cluster made the job or Workload. That manager owns its spec.
func IsCopy(obj metav1.Object) bool { return Origin(obj) != "" }

// ChargedFlavorsAnnotation lists on a Workload's copy, with commas, the flavors that its manager has charged for it.
const ChargedFlavorsAnnotation = "allot.dev/charged-flavors"

// ChargedFlavors returns the flavors that a copy is held to, sorted, or nil.
func ChargedFlavors(wl *kueue.Workload) []string {
	list := wl.Annotations[ChargedFlavorsAnnotation]
	if list == "" || !IsCopy(wl) {
		return nil
	}
	return slices.Sorted(strings.SplitSeq(list, ","))
}
