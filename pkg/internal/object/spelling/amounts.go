package spelling

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// Amount spells an amount as the API does.
func Amount(resource corev1.ResourceName, a quota.Amount) string {
	return new(a.Quantity(resource)).String()
}

// IsAccelerator reports whether the resource is a vendor's, such as nvidia.com/gpu.
func IsAccelerator(resource corev1.ResourceName) bool {
	domain, _, qualified := strings.Cut(string(resource), "/")
	return qualified && !strings.HasSuffix(domain, "kubernetes.io")
}

// ByImportance orders resources: accelerators first, then by name.
func ByImportance(a, b corev1.ResourceName) int {
	if IsAccelerator(a) != IsAccelerator(b) {
		if IsAccelerator(a) {
			return -1
		}
		return 1
	}
	return strings.Compare(string(a), string(b))
}

// Resources spells a list as in "2 nvidia.com/gpu, 8 cpu", leaving out zeros.
func Resources(list corev1.ResourceList) string {
	var items []string
	for _, name := range slices.SortedFunc(maps.Keys(list), ByImportance) {
		if amount := list[name]; !amount.IsZero() {
			items = append(items, amount.String()+" "+string(name))
		}
	}
	return cmp.Or(strings.Join(items, ", "), "no resources")
}

// Limits is Resources for a list in which a zero means something.
func Limits(list corev1.ResourceList) string {
	var items []string
	for _, name := range slices.SortedFunc(maps.Keys(list), ByImportance) {
		items = append(items, new(list[name]).String()+" "+string(name))
	}
	return strings.Join(items, ", ")
}

// Count is as in "1 job" and "2 jobs".
func Count[N int | int32](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// Length spells a length of time exactly, as a QueuePolicy takes it: 72h or 1h30m.
func Length(d time.Duration) string { return model.Duration(d).Text() }

// Age is as in kubectl's AGE column.
func Age(since, now time.Time) string { return duration.HumanDuration(max(0, now.Sub(since))) }
