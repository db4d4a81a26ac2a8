package reason

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// maxListed keeps a message to one readable line, however many flavors there are.
const maxListed = 6

// Waitf returns a reason that time will cure.
func Waitf(cause model.Cause, format string, args ...any) *model.Reason {
	return &model.Reason{Verdict: model.Wait, Cause: cause, Message: fmt.Sprintf(format, args...)}
}

// Charges words amounts of quota, as in "2 cpu in flavor spot".
func Charges(charges []model.Charge) string {
	items := make([]string, len(charges))
	for i, c := range charges {
		items[i] = fmt.Sprintf("%s %s in flavor %s", Amount(c.Resource, c.Amount), c.Resource, c.Flavor)
	}
	return list(items, ", ")
}

// Amount words an amount of a resource, without its name.
func Amount(resource corev1.ResourceName, a quota.Amount) string {
	quantity := a.Quantity(resource)
	return quantity.String()
}

func list(items []string, separator string) string {
	if len(items) > maxListed {
		items = append(items[:maxListed:maxListed], fmt.Sprintf("and %d more", len(items)-maxListed))
	}
	return strings.Join(items, separator)
}

// clause fits a message from elsewhere into a one-line reason.
func clause(message string) string {
	return strings.TrimSuffix(strings.Join(strings.Fields(message), " "), ".")
}
