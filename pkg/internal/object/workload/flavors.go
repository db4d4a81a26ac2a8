package workload

import (
	"maps"
	"slices"
	"strings"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// FailedFlavorsCondition is true once a job has had quota in flavors where its pods did not come to run.
// Its message is a stored format, with the latest failure last:
//
//	Tried last: FLAVOR, FLAVOR
const FailedFlavorsCondition = "allot.dev/FlavorsFailed"

const (
	failedPrefix = "Tried last: "
	// maxFailedFlavors keeps the message within the schema's limit, however long the names are.
	maxFailedFlavors = 100
)

// FailedFlavors returns the flavors in which wl's pods did not come to run, the latest last.
func FailedFlavors(wl *kueue.Workload) []string {
	c := True(wl, FailedFlavorsCondition)
	if c == nil {
		return nil
	}
	list, prefixed := strings.CutPrefix(c.Message, failedPrefix)
	if !prefixed {
		return nil
	}
	return strings.Split(list, ", ")
}

// FailFlavors records that the job's pods did not come to run in the flavors of its admission.
func (d Draft) FailFlavors() {
	var latest []string
	for _, podSet := range d.Status.Admission.PodSetAssignments {
		for flavor := range maps.Values(podSet.Flavors) {
			latest = append(latest, string(flavor))
		}
	}
	if len(latest) == 0 {
		return
	}
	slices.Sort(latest)

	failedAgain := func(name string) bool { return slices.Contains(latest, name) }
	earlier := slices.DeleteFunc(FailedFlavors(d.Workload), failedAgain)
	all := slices.Concat(earlier, slices.Compact(latest))
	all = all[max(0, len(all)-maxFailedFlavors):]
	d.Set(FailedFlavorsCondition, true, "PodsDidNotRun", failedPrefix+strings.Join(all, ", "))
}
