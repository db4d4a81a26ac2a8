package workload

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/quantity"
)

// LargerPodsCondition is true once the job's pods have been seen to request more than their templates,
// as when a webhook adds a sidecar. It counts until the Workload's spec changes. Its message is a stored format:
//
//	Each pod is charged what it was seen to request: PODSET/FLAVOR/RESOURCE=AMOUNT, ...
const LargerPodsCondition = "allot.dev/LargerPods"

const seenPrefix = "Each pod is charged what it was seen to request: "

// SeenSize is what one pod of a pod set was seen to request of one resource.
type SeenSize struct {
	PodSet string
	model.Charge
}

// SeenSizes returns the sizes that are stored for wl's present spec.
func SeenSizes(wl *kueue.Workload) (sizes []SeenSize) {
	c := True(wl, LargerPodsCondition)
	if c == nil || c.ObservedGeneration != wl.Generation {
		return nil
	}
	for item := range strings.SplitSeq(strings.TrimPrefix(c.Message, seenPrefix), ", ") {
		podSet, rest, _ := strings.Cut(item, "/")
		charge, ok := parseCharge(rest)
		if !ok {
			return nil
		}
		sizes = append(sizes, SeenSize{PodSet: podSet, Charge: charge})
	}
	return sizes
}

// SetSeenSizes stores the sizes, or removes them if there are none.
func (d Draft) SetSeenSizes(sizes []SeenSize) {
	if len(sizes) == 0 {
		d.Remove(LargerPodsCondition)
		return
	}
	items := make([]string, len(sizes))
	for i, size := range sizes {
		items[i] = size.PodSet + "/" + spellCharge(size.Charge)
	}
	d.Set(LargerPodsCondition, true, "PodsSeen", seenPrefix+strings.Join(items, ", "))
}

// spellCharge returns FLAVOR/RESOURCE=AMOUNT. A flavor's name has no slash.
func spellCharge(c model.Charge) string {
	return fmt.Sprintf("%s/%s=%s", c.Flavor, c.Resource, new(c.Amount.Quantity(c.Resource)))
}

// parseCharge undoes spellCharge.
func parseCharge(text string) (model.Charge, bool) {
	pair, number, _ := strings.Cut(text, "=")
	flavor, name, paired := strings.Cut(pair, "/")
	amount, err := quantity.Parse(number)
	resource := corev1.ResourceName(name)
	charge := model.Charge{Flavor: flavor, Resource: resource, Amount: quota.FromQuantity(resource, amount)}
	return charge, paired && err == nil
}
