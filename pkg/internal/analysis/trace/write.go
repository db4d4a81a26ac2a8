package trace

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"allot.dev/allot/pkg/internal/object/translate"
)

// pastJob is a row to write. Its limit is 0 if it has none.
type pastJob struct {
	name, namespace, queue, user string
	priority                     int32
	size                         translate.Size
	submitted                    time.Time
	duration, limit              time.Duration
	// workload, if it is known, orders the jobs of one second and namespace.
	workload string
}

// writeJobs writes the CSV form, oldest first.
func writeJobs(w io.Writer, jobs []pastJob, withUsers bool) error {
	slices.SortStableFunc(jobs, func(a, b pastJob) int {
		return cmp.Or(a.submitted.Compare(b.submitted),
			cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.workload, b.workload), cmp.Compare(a.name, b.name))
	})
	asked := corev1.ResourceList{}
	for i := range jobs {
		maps.Copy(asked, jobs[i].size.Total)
	}
	resources := slices.Sorted(maps.Keys(asked))

	header := []string{Name, Queue, Priority, Pods, Submit, Duration, TimeLimit}
	for _, name := range resources {
		header = append(header, Guard(string(name)))
	}
	// The user comes last, for the programs that find the other columns by their places.
	if withUsers {
		header = append(header, User)
	}

	out := csv.NewWriter(w)
	_ = out.Write(header) // Error reports it
	for i := range jobs {
		cells := jobs[i].cells(resources)
		if withUsers {
			cells = append(cells, Guard(jobs[i].user))
		}
		_ = out.Write(cells)
	}
	out.Flush()
	return out.Error()
}

func (j *pastJob) cells(resources []corev1.ResourceName) []string {
	// A row has one kind of pod, so unlike pods become one that asks for all.
	pods, each := j.size.Pods, j.size.Each
	if len(each) == 0 && len(j.size.Total) > 0 || pods <= 0 {
		pods, each = 1, j.size.Total
	}
	limit := ""
	if j.limit > 0 {
		limit = Seconds(j.limit)
	}

	cells := []string{
		Guard(j.name), Guard(j.namespace + "/" + j.queue), strconv.Itoa(int(j.priority)), strconv.Itoa(int(pods)),
		j.submitted.UTC().Format(time.RFC3339), Seconds(j.duration), limit,
	}
	for _, name := range resources {
		cells = append(cells, amountCell(name, each[name]))
	}
	return cells
}

// spellRemarks returns a note for each remark, with the number of jobs that it is about.
func spellRemarks(remarks map[string]int) (notes []string) {
	for _, remark := range slices.Sorted(maps.Keys(remarks)) {
		notes = append(notes, fmt.Sprintf("%s: %d", remark, remarks[remark]))
	}
	return notes
}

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
