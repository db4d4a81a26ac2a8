package trace

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

var timeUnits = map[string]time.Duration{
	"ns": time.Nanosecond, "us": time.Microsecond, "ms": time.Millisecond, "s": time.Second,
	"m": time.Minute, "min": time.Minute, "h": time.Hour, "d": 24 * time.Hour,
}

// units say what the bare numbers of a column count.
type units struct {
	times   map[string]time.Duration
	amounts map[corev1.ResourceName]string
}

// units checks those that the user has given.
func (o Options) units() (units, error) {
	u := units{times: map[string]time.Duration{}, amounts: map[corev1.ResourceName]string{}}
	for _, name := range slices.Sorted(maps.Keys(o.Units)) {
		field, unit := o.field(name), o.Units[name]
		switch {
		case field == Submit || field == Duration || field == TimeLimit:
			u.times[field] = timeUnits[unit]
			if u.times[field] == 0 {
				return u, fmt.Errorf("--unit %s=%s: write ns, us, ms, s, min, h or d", name, unit)
			}
		case field == "" || slices.Contains(fields, field):
			return u, fmt.Errorf("--unit %s=%s: only submit, duration, time_limit and resources have one", name, unit)
		default:
			resource := corev1.ResourceName(field)
			if _, err := new(numbers).quantity(resource, "1"+unit, ""); err != nil || !unitOnly.MatchString(unit) {
				return u, fmt.Errorf("--unit %s=%s: write B, Ki, Mi, Gi, M or G for bytes, or m for thousandths",
					name, unit)
			}
			u.amounts[resource] = unit
		}
	}
	return u, nil
}

// checkUnits refuses a unit that would do nothing, as the column that it was meant for may be going unread.
func (tr *Trace) checkUnits(u units) error {
	named := slices.Collect(maps.Keys(u.times))
	for name := range u.amounts {
		named = append(named, string(name))
	}
	slices.Sort(named)
	for _, field := range named {
		if _, found := tr.columns[field]; !found {
			return fmt.Errorf("--unit is given for %s, which has no column; name it with --column %[1]s=HEADER", field)
		}
	}
	return nil
}

// inSecondsOf converts a bare number. With no unit, it is seconds.
func inSecondsOf(value float64, unit time.Duration) float64 {
	if unit == 0 {
		return value
	}
	return value * unit.Seconds()
}

func inBytes(name corev1.ResourceName) bool {
	return name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage ||
		strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}
