package trace

import (
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// isFormula reports whether a spreadsheet would run a cell, were any apostrophes before it taken off.
func isFormula(cell string) bool {
	return strings.IndexAny(strings.TrimLeft(cell, "' "), "=+-@＝＋－＠\t\r\n") == 0
}

// Guard returns text as a CSV cell that a spreadsheet shows and does not run. Read takes the guard off again.
func Guard(text string) string {
	if isFormula(text) {
		return "'" + text
	}
	return text
}

func unguard(cell string) string {
	if isFormula(cell) {
		return strings.TrimPrefix(cell, "'")
	}
	return cell
}

// amountCell gives a unit to so few bytes that Read would otherwise ask for one.
func amountCell(name corev1.ResourceName, amount resource.Quantity) string {
	text := amount.String()
	if tooFewBytes(name, amount) && isNumeric(text) {
		return text + "B"
	}
	return text
}

// Seconds returns a length of time as a CSV cell.
func Seconds(d time.Duration) string {
	return strconv.FormatFloat(float64(d.Microseconds())/1e6, 'f', -1, 64)
}
