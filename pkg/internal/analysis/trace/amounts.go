package trace

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strings"

	"gopkg.in/inf.v0"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// leastBareBytes is the least that a number with no unit is believed to be bytes. No pod runs in less.
const leastBareBytes = 1 << 20

const unitPattern = `(?:[kKmMgGtTpP][iI]?)?[bB]?`

var (
	// withUnit bounds the digits and the exponent, as arithmetic on 1e999999999 does not end soon.
	withUnit = regexp.MustCompile(
		`^(\+?[\d.,][\d.,' \x{a0}\x{202f}]{0,30}?(?:[eE][-+]?\d\d?)?) ?(` + unitPattern + `)$`)
	unitOnly = regexp.MustCompile(`^` + unitPattern + `$`)
)

// quantity reads an amount as Kubernetes writes it. An empty cell is none, and bareUnit is for a cell that has no unit.
func (n *numbers) quantity(name corev1.ResourceName, text, bareUnit string) (resource.Quantity, error) {
	var none resource.Quantity
	if text == "" {
		return none, nil
	}
	parts := withUnit.FindStringSubmatch(text)
	if parts == nil {
		return none, notAnAmount(name, text)
	}

	number, unit := parts[1], cmp.Or(parts[2], bareUnit)
	amount, err := resource.ParseQuantity(n.plain(number) + suffix(unit))
	switch {
	case err != nil:
		return none, notAnAmount(name, text)
	case unit == "M" && name == corev1.ResourceCPU:
		return none, fmt.Errorf("%q is millions of cores; write %sm for thousandths", text, number)
	case unit == "m" && inBytes(name):
		return none, fmt.Errorf("%q is thousandths of a byte; write %sMi", text, number)
	case unit == "" && tooFewBytes(name, amount):
		return none, fmt.Errorf("%q has no unit, and is too small to be bytes; "+
			"name the column's unit, as with --unit %s=Gi or =Mi, or write it as in 16Gi", text, name)
	}
	return amount, nil
}

func notAnAmount(name corev1.ResourceName, text string) error {
	return fmt.Errorf("%.60q is not an amount of %s; write what one pod asks for, as in 8, 500m or 16Gi", text, name)
}

func tooFewBytes(name corev1.ResourceName, amount resource.Quantity) bool {
	return inBytes(name) && !amount.IsZero() && amount.CmpInt64(leastBareBytes) < 0
}

// suffix spells a unit for Kubernetes.
func suffix(unit string) string {
	if unit == "m" {
		return unit
	}
	prefix := strings.TrimSuffix(strings.ToUpper(unit), "B")
	if prefix == "K" {
		return "k"
	}
	return strings.Replace(prefix, "I", "i", 1)
}

// spread shares out among the pods the requests that a row gave for its whole job.
//
// A device cannot be split. If they do not come out even, each gets a pod: the sum stays, and every pod fits a node.
func (s *Shape) spread(names []corev1.ResourceName) {
	var devices int64
	for i, name := range names {
		if count, whole := s.Requests[i].AsInt64(); whole && strings.Contains(string(name), "/") {
			devices = greatestDivisor(devices, count)
		}
	}
	if devices%int64(s.Pods) != 0 && devices <= math.MaxInt32 {
		s.Pods = int32(devices)
	}
	for i, name := range names {
		decimals := inf.Scale(3)
		if inBytes(name) {
			decimals = 0
		}
		// Downwards, so that a job that took all of a quota still fits.
		each := new(inf.Dec).QuoRound(s.Requests[i].AsDec(), inf.NewDec(int64(s.Pods), 0), decimals, inf.RoundDown)
		s.Requests[i] = resource.MustParse(each.String())
	}
}

func greatestDivisor(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
