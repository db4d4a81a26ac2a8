package translate

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
)

// ClaimError says why a pod's devices cannot be counted.
type ClaimError struct{ error }

// chargeExtended charges each extended resource that stands for a mapped DeviceClass under the class's quota instead.
func (e *Environment) chargeExtended(total corev1.ResourceList) corev1.ResourceList {
	devices := &e.Resources.Devices
	if len(devices.Quota) == 0 || devices.IgnoreExtended {
		return total
	}

	result := corev1.ResourceList{}
	for name, amount := range total {
		class, implicit := strings.CutPrefix(string(name), resourcev1.ResourceDeviceClassPrefix)
		if !implicit {
			class = e.classOf(name)
		}
		if mapped := devices.Quota[class]; mapped != "" {
			name = mapped
		}
		addTo(result, name, amount)
	}
	return result
}

// classOf returns the DeviceClass that the scheduler takes an extended resource from, or "".
// That is the newest one that offers it.
func (e *Environment) classOf(name corev1.ResourceName) string {
	if e.DeviceClasses == nil || !strings.Contains(string(name), "/") {
		return ""
	}
	chosen := &resourcev1.DeviceClass{}
	for i, class := range e.DeviceClasses(name) {
		if i == 0 || class.CreationTimestamp.After(chosen.CreationTimestamp.Time) {
			chosen = class
		}
	}
	return chosen.Name
}

// chargeClaims adds the devices of a pod's claims to its total.
func (e *Environment) chargeClaims(claims []corev1.PodResourceClaim, total corev1.ResourceList) error {
	if e.ClaimTemplate == nil || e.Resources.Devices.IgnoreClaims {
		return nil
	}
	for _, claim := range claims {
		if problem := e.chargeClaim(claim, total); problem != "" {
			return ClaimError{fmt.Errorf("resource claim %s %s", claim.Name, problem)}
		}
	}
	return nil
}

// chargeClaim adds the devices of one claim. If it cannot count them, it completes a sentence about the claim.
func (e *Environment) chargeClaim(claim corev1.PodResourceClaim, total corev1.ResourceList) (problem string) {
	devices := &e.Resources.Devices
	switch {
	case devices.RefuseClaims:
		return "cannot be counted while the manager's feature gate KueueDRAIntegration is false"
	case claim.ResourceClaimTemplateName == nil:
		return "names no ResourceClaimTemplate, and a ResourceClaim may be shared beyond the job; " +
			"use resourceClaimTemplateName"
	case len(devices.Quota) == 0:
		return "cannot be counted, as the manager's configuration has no resources.deviceClassMappings; add them"
	}

	template := e.ClaimTemplate(*claim.ResourceClaimTemplateName)
	if template == nil {
		return fmt.Sprintf("names ResourceClaimTemplate %q, which does not exist; create it",
			*claim.ResourceClaimTemplateName)
	}
	for _, request := range template.Spec.Spec.Devices.Requests {
		switch exact := request.Exactly; {
		case exact == nil:
			problem = "uses firstAvailable, so its devices are not known in advance; use exactly"
		case exact.AllocationMode != "" && exact.AllocationMode != resourcev1.DeviceAllocationModeExactCount:
			problem = fmt.Sprintf("has allocationMode %s, so its devices are not known in advance; give a count",
				exact.AllocationMode)
		case ptr.Deref(exact.AdminAccess, false):
			problem = "asks for adminAccess, which quota does not cover; remove that, or run the job outside a queue"
		case devices.Quota[exact.DeviceClassName] == "":
			problem = fmt.Sprintf("asks for DeviceClass %q, which has no quota resource; "+
				"list it in the manager's resources.deviceClassMappings", exact.DeviceClassName)
		default:
			// The count is zero in a manifest that the API server has yet to default.
			count := resource.NewQuantity(max(1, exact.Count), resource.DecimalSI)
			addTo(total, devices.Quota[exact.DeviceClassName], *count)
			continue
		}
		return fmt.Sprintf("cannot be counted: request %s of ResourceClaimTemplate %s %s",
			request.Name, template.Name, problem)
	}
	return ""
}

// addTo adds an amount to one resource of a list.
func addTo(list corev1.ResourceList, name corev1.ResourceName, amount resource.Quantity) {
	sum := boundedCopy(list[name])
	sum.Add(amount)
	list[name] = sum
}
