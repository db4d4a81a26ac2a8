package trace

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// The limits of a trace. The largest public ones have a few million jobs, in rows of a few hundred bytes.
const (
	MaxBytes   = 4 << 30
	MaxRow     = 1 << 20
	MaxJobs    = 20_000_000
	MaxColumns = 1000
	// maxPreamble is how many lines of titles or comments may come before the first row.
	maxPreamble = 1000
	// maxLength bounds a job's duration and its time limit.
	maxLength = 10 * 365 * 24 * time.Hour
)

// The columns that are not resources.
const (
	Name      = "name"
	Queue     = "queue"
	Priority  = "priority"
	Pods      = "pods"
	Submit    = "submit"
	Duration  = "duration"
	TimeLimit = "time_limit"
	User      = "user"
)

// Trace is the jobs of one file.
type Trace struct {
	File string
	// Start is the time of the first submission. It is zero if the file counts from a moment of its own.
	Start time.Time
	// Jobs are in the file's order. There is at least one.
	Jobs []Job
	// Shapes are in the order in which they first appear.
	Shapes    []Shape
	Resources []corev1.ResourceName
	// HasUsers is true if any job names its user.
	HasUsers bool
	// Notes say which columns and rows were left out.
	Notes []string

	columns map[string]column
}

// Job is one row.
type Job struct {
	Name string
	// User is any text, and letter case matters. The jobs that name none have one user between them.
	User string
	// Submit counts from the first submission.
	Submit   time.Duration
	Duration time.Duration
	// TimeLimit is whole seconds, or 0 for none.
	TimeLimit time.Duration
	// Shape is an index into the trace's Shapes.
	Shape int
}

// Shape is what a job asks for, and where. Most jobs share theirs with many others.
type Shape struct {
	// Queue is empty, NAME or NAMESPACE/NAME.
	Queue string
	// PriorityClass, if set, stands in place of Priority.
	PriorityClass string
	Priority      int32
	Pods          int32
	// Requests are per pod, one for each of the trace's Resources.
	Requests []resource.Quantity
	// Line is that of the first job of this shape.
	Line int
}

// ErrorAt returns err with the place of a cell before it.
func (tr *Trace) ErrorAt(line int, field string, err error) error {
	return fmt.Errorf("%s: %w", tr.File, tr.columns[field].errorAt(line, err))
}

// column is where a field's cells come from.
type column struct {
	// index is the place in a table's row, and number that in the file, from 1. They differ for a derived cell.
	index, number int
	// header is the name to pick the column by, and source, for a derived one, the header in the file.
	header, source string
}

func (c column) errorAt(line int, err error) error {
	if c.number == 0 {
		return fmt.Errorf("line %d: %w", line, err)
	}
	return fmt.Errorf("line %d, column %d (%.60s): %w", line, c.number, cmp.Or(c.source, c.header), err)
}
