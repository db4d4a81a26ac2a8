package config

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

// Devices says how devices that dynamic resource allocation hands out are charged.
type Devices struct {
	// Quota has the resource that each DeviceClass is charged as.
	Quota map[string]corev1.ResourceName
	// RefuseClaims blocks a job that has resource claims, and IgnoreClaims admits it without charging them.
	RefuseClaims, IgnoreClaims bool
	// IgnoreExtended charges an extended resource under its own name, whatever class offers it.
	IgnoreExtended bool
}

func (r *resolver) devices() Devices {
	const field = "resources.deviceClassMappings"
	mappings := orEmpty(r.file.Resources).DeviceClassMappings
	if r.switchedOff(field, len(mappings) > 0, deviceClaims, false) {
		return Devices{RefuseClaims: r.gates.on(refuseDeviceClaims), IgnoreClaims: !r.gates.on(refuseDeviceClaims)}
	}

	devices := Devices{IgnoreExtended: !r.gates.on(extendedDevices)}
	for i, mapping := range mappings {
		field := fmt.Sprintf("%s[%d].", field, i)
		name := r.name(field+"name", new(string(mapping.Name)), "", qualified)
		if name == string(corev1.ResourcePods) {
			r.refuse(field+"name", "pods is the quota for the number of pods; use a name such as example.com/gpu")
		}
		if len(mapping.DeviceClassNames) == 0 {
			r.refuse(field+"deviceClassNames", "is empty; list the DeviceClasses to charge as %s", mapping.Name)
		}

		for j, class := range mapping.DeviceClassNames {
			field := fmt.Sprintf("%sdeviceClassNames[%d]", field, j)
			r.name(field, &class, class, dnsSubdomain)
			if earlier := devices.Quota[class]; earlier != "" {
				r.refuse(field, "%q is already charged as %s; list it once", class, earlier)
			}
			if devices.Quota == nil {
				devices.Quota = map[string]corev1.ResourceName{}
			}
			devices.Quota[class] = mapping.Name
		}
	}
	return devices
}
