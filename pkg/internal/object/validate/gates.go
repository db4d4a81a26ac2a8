package validate

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

const maxGateLength = 63

var gatesPath = field.NewPath("metadata", "annotations").Key(kueue.AdmissionGatedByAnnotation)

// AdmissionGates returns the defects in the admission gates among a job's or Workload's annotations.
func AdmissionGates(annotations map[string]string) (errs field.ErrorList) {
	seen := map[string]bool{}
	for _, gate := range GateNames(annotations) {
		switch {
		case seen[gate]:
			errs = append(errs, field.Invalid(gatesPath, gate, "is listed twice; list each gate once"))
		case len(gate) > maxGateLength || len(validation.IsDomainPrefixedPath(gatesPath, gate)) > 0:
			errs = append(errs, field.Invalid(gatesPath, gate,
				fmt.Sprintf("each gate must look like example.com/name, in at most %d characters", maxGateLength)))
		}
		seen[gate] = true
	}
	return errs
}

// AdmissionGatesChange refuses a gate that an update adds: the job might be running by then.
func AdmissionGatesChange(annotations, old map[string]string) (errs field.ErrorList) {
	before := GateNames(old)
	slices.Sort(before)
	for _, gate := range GateNames(annotations) {
		if _, found := slices.BinarySearch(before, gate); !found {
			errs = append(errs, field.Invalid(gatesPath, gate,
				"gates can only be removed after creation; create the object with this gate"))
		}
	}
	return errs
}

// GateNames returns the admission gates among the annotations.
func GateNames(annotations map[string]string) []string {
	list := annotations[kueue.AdmissionGatedByAnnotation]
	if list == "" {
		return nil
	}
	gates := strings.Split(list, ",")
	for i := range gates {
		gates[i] = strings.TrimSpace(gates[i])
	}
	return gates
}
