package trace

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/api/resource"
)

// jobReader turns rows into jobs.
type jobReader struct {
	*Trace
	row  []string
	line int
	// at is the column of the cell last taken, and so of any error.
	at column

	// totals is true if a row's amounts are for the whole job.
	totals  bool
	units   units
	numbers numbers
	times   times
	// shapeFields make up a shape, and shapes finds one by the text of their cells.
	shapeFields []string
	shapes      map[string]int
	key         []byte
	// users has each user's name by the text of its cell, so that a user's jobs share one string.
	users map[string]string
}

func (tr *Trace) readJobs(t *table, source *lines, u units) error {
	r := &jobReader{Trace: tr, shapeFields: []string{Queue, Priority, Pods}, shapes: map[string]int{}}
	r.users = map[string]string{}
	r.totals = t.totals
	r.units = u
	r.numbers = numbers{separator: t.separator, locate: r.locate}
	r.times = times{numbers: &r.numbers, locate: r.locate, digits: digitDates{locate: r.locate}}
	r.times.unit = cmp.Or(u.times[Submit], t.submitUnit)
	// Spreadsheets drop empty cells at the end of a row, but a missing amount is a file cut short.
	last := tr.columns[Submit]
	for _, field := range append([]string{Duration, Pods}, resourceFields(tr)...) {
		if c := tr.columns[field]; c.index > last.index {
			last = c
		}
	}

	r.shapeFields = append(r.shapeFields, resourceFields(tr)...)

	for {
		row, err := t.next()
		r.row, r.line = row, source.rowStart
		switch {
		case errors.Is(err, io.EOF):
			if err := r.numbers.finish(); err != nil {
				return err
			}
			return r.times.finish(tr)
		case err != nil:
			return err
		case len(row) <= last.index:
			return last.errorAt(r.line, errors.New("the row ends before this column; complete or remove the row"))
		case len(tr.Jobs) == MaxJobs:
			return fmt.Errorf("line %d: there are more than %d jobs, the most that a trace may have; "+
				"split it by time", r.line, MaxJobs)
		}
		job, err := r.job()
		if err != nil {
			return r.locate(err)
		}
		tr.Jobs = append(tr.Jobs, job)
	}
}

func resourceFields(tr *Trace) []string {
	names := make([]string, len(tr.Resources))
	for i, name := range tr.Resources {
		names[i] = string(name)
	}
	return names
}

// locate returns err with the place of the current cell before it.
func (r *jobReader) locate(err error) error { return r.at.errorAt(r.line, err) }

func (r *jobReader) cell(field string) string {
	c, present := r.columns[field]
	r.at = c
	if !present || c.index >= len(r.row) {
		return ""
	}
	return r.row[c.index]
}

func (r *jobReader) job() (job Job, err error) {
	job.Name, err = freeText(r.cell(Name))
	if err != nil {
		return job, err
	}
	if job.Name == "" {
		job.Name = "job-" + strconv.Itoa(len(r.Jobs)+1)
	}
	job.User, err = r.user(r.cell(User))
	if err != nil {
		return job, err
	}

	job.Submit, err = r.times.read(r.cell(Submit), len(r.Jobs))
	if err != nil {
		return job, err
	}
	job.Duration, err = r.numbers.length(r.cell(Duration), r.units.times[Duration])
	if err != nil {
		return job, err
	}

	job.TimeLimit, err = r.timeLimit(r.cell(TimeLimit))
	if err != nil {
		return job, err
	}
	job.Shape, err = r.shape()
	return job, err
}

// freeText reads a cell that may hold any text. Two names that were not decoded could pass for the same one.
func freeText(cell string) (string, error) {
	if strings.ContainsRune(cell, utf8.RuneError) {
		return "", fmt.Errorf("%.60q is not in UTF-8 or UTF-16; save the file as CSV UTF-8", cell)
	}
	return strings.Clone(unguard(cell)), nil // or it would keep the whole row in memory
}

func (r *jobReader) user(cell string) (string, error) {
	if name, known := r.users[cell]; known || cell == "" {
		return name, nil
	}
	name, err := freeText(cell)
	if err != nil {
		return "", err
	}

	r.users[strings.Clone(cell)] = name
	r.HasUsers = true
	return name, nil
}

func (r *jobReader) timeLimit(text string) (time.Duration, error) {
	switch strings.ToLower(text) {
	case "", "-", "none", "null", "na", "n/a", "nan", "nat", "unlimited":
		return 0, nil
	}
	limit, err := r.numbers.length(text, r.units.times[TimeLimit])
	if err == nil && limit == 0 {
		err = errors.New("a time limit of 0 lets no job run; leave the cell empty for no limit")
	}
	return (limit + time.Second - 1).Truncate(time.Second), err
}

func (r *jobReader) shape() (int, error) {
	r.key = r.key[:0]
	for _, field := range r.shapeFields {
		r.key = append(append(r.key, r.cell(field)...), 0)
	}
	if index, known := r.shapes[string(r.key)]; known {
		return index, nil
	}

	// The names of Kubernetes objects are in lower case.
	shape := Shape{
		Line: r.line, Queue: strings.ToLower(strings.Clone(r.cell(Queue))),
		Requests: make([]resource.Quantity, len(r.Resources)),
	}
	var err error
	if text := r.cell(Priority); strings.ContainsFunc(text, unicode.IsLetter) {
		shape.PriorityClass = strings.ToLower(strings.Clone(text))
	} else {
		shape.Priority, err = r.numbers.whole(text, 0, math.MinInt32)
		if err != nil {
			return 0, err
		}
	}

	shape.Pods, err = r.numbers.whole(r.cell(Pods), 1, 1)
	if err != nil {
		return 0, err
	}
	for i, name := range r.Resources {
		shape.Requests[i], err = r.numbers.quantity(name, r.cell(string(name)), r.units.amounts[name])
		if err != nil {
			return 0, err
		}
	}

	if r.totals {
		shape.spread(r.Resources)
	}
	r.shapes[string(r.key)] = len(r.Shapes)
	r.Shapes = append(r.Shapes, shape)
	return len(r.Shapes) - 1, nil
}
