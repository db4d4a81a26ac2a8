package workload

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// An array is Jobs that were submitted together, and that queue one by one. Only their metadata ties them together.
const (
	// ArrayLabel has the name of a Job's array.
	ArrayLabel = "allot.dev/array"
	// ArrayIndexLabel has its index in that array, a whole number from 0.
	ArrayIndexLabel = "allot.dev/array-index"
	// ArrayIndexesAnnotation has all the indexes that were submitted with it, as ParseIndexes reads them.
	// It tells an element that is gone from one that never was.
	ArrayIndexesAnnotation = "allot.dev/array-indexes"
)

// MaxArraySize is the most elements that one submission may have.
const MaxArraySize = 1000

// ElementName returns the name of an array's Job.
func ElementName(array string, index int) string { return array + "-" + strconv.Itoa(index) }

var indexRange = regexp.MustCompile(`^(\d{1,9})(?:-(\d{1,9})(?::(\d{1,9}))?)?$`)

// ParseIndexes reads a list as Slurm's --array takes it, such as 1-300, 1,5,7 or 0-15:4. The result is sorted.
func ParseIndexes(text string) ([]int, error) {
	if strings.Contains(text, "%") {
		return nil, errors.New("an array cannot limit how many of its jobs run at once, so leave out the %; " +
			"the queue's quota and limits do that")
	}
	var indexes []int
	for part := range strings.SplitSeq(text, ",") {
		first, last, step, err := parseRange(strings.TrimSpace(part))
		if err != nil {
			return nil, err
		}
		if len(indexes)+(last-first)/step >= MaxArraySize {
			return nil, fmt.Errorf("an array may have at most %d jobs; submit it in parts", MaxArraySize)
		}
		for i := first; i <= last; i += step {
			indexes = append(indexes, i)
		}
	}
	slices.Sort(indexes)
	return slices.Compact(indexes), nil
}

func parseRange(text string) (first, last, step int, err error) {
	parts := indexRange.FindStringSubmatch(text)
	number := func(at, otherwise int) int {
		if n, err := strconv.Atoi(parts[at]); err == nil {
			return n
		}
		return otherwise
	}
	if parts != nil {
		first = number(1, 0)
		last, step = number(2, first), number(3, 1)
	}
	if step < 1 || last < first {
		return 0, 0, 0, fmt.Errorf("%.40q is no index or rising range; write them as in 1-300, 1,5,7 or 0-15:4", text)
	}
	return first, last, step, nil
}

// SpellIndexes undoes ParseIndexes.
func SpellIndexes(sorted []int) string {
	var parts []string
	for len(sorted) > 0 {
		run, step := 1, sorted[min(1, len(sorted)-1)]-sorted[0]
		for run < len(sorted) && sorted[run] == sorted[0]+run*step {
			run++
		}
		switch {
		case run > 1 && step == 1:
			parts = append(parts, fmt.Sprintf("%d-%d", sorted[0], sorted[run-1]))
		case run > 3:
			parts = append(parts, fmt.Sprintf("%d-%d:%d", sorted[0], sorted[run-1], step))
		default:
			run = 1
			parts = append(parts, strconv.Itoa(sorted[0]))
		}
		sorted = sorted[run:]
	}
	return strings.Join(parts, ",")
}
