package trace

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The Standard Workload Format of the Parallel Workloads Archive: comments begin with a semicolon,
// a job is 18 numbers with spaces between, and -1 means unknown.
var swfHeader = []string{
	"job", "submit", "wait_time", "run_time", "processors", "cpu_time", "used_memory",
	"requested_processors", "requested_time", "requested_memory", "status", "user", "group", "executable",
	"queue", "partition", "preceding_job", "think_time",
}

const (
	swfSubmit              = 1
	swfRunTime             = 3
	swfProcessors          = 4
	swfRequestedProcessors = 7
	swfRequestedTime       = 8
	swfUsedMemory          = 6
	swfRequestedMemory     = 9
	swfStatus              = 10
)

// isSWF reports whether a line is a job's. Half its fields will do, so that a broken first row is reported as such.
func isSWF(line string) bool {
	cells := strings.Fields(line)
	half := len(swfHeader) / 2
	return len(cells) > half && !slices.ContainsFunc(cells[:half], func(cell string) bool { return !isNumeric(cell) })
}

func swfTable(source *lines, first string) *table {
	t := newTable(swfHeader, ' ')
	t.defaults = map[string]string{
		Name: "job", Duration: "run_time", TimeLimit: "requested_time", "cpu": "processors", Queue: "",
	}
	t.submitUnit = time.Second
	t.totals = true
	t.next = func() ([]string, error) {
		for {
			// The first row has been read already, to tell the format.
			line := first
			first = ""
			if line == "" {
				var err error
				line, err = source.next()
				if err != nil {
					return nil, err
				}
			}
			line, _, _ = strings.Cut(line, ";")
			row := strings.Fields(line)
			if len(row) == 0 {
				continue
			}
			omission, err := t.swfJob(row, source.number)
			if omission == "" {
				return row, err
			}
			t.omitted[omission]++
		}
	}
	return t
}

// swfJob empties a row's unknown cells, or says why the row is no job to run.
func (t *table) swfJob(row []string, line int) (omission string, err error) {
	if len(row) != len(swfHeader) {
		return "", t.at(len(row)).errorAt(line, fmt.Errorf("the row has %d fields, and SWF has %d; "+
			"write -1 for one that is unknown", len(row), len(swfHeader)))
	}
	var values [swfStatus + 1]float64
	for i, cell := range row {
		value, err := strconv.ParseFloat(cell, 64)
		if err != nil || !isNumeric(cell) {
			return "", t.at(i).errorAt(line, fmt.Errorf("%.60q is not a number; write -1 if it is unknown", cell))
		}
		if i < len(values) {
			values[i] = value
		}
		if value == -1 || i == swfRequestedTime && value == 0 {
			row[i] = ""
		}
	}

	if values[swfProcessors] <= 0 {
		row[swfProcessors] = row[swfRequestedProcessors]
		values[swfProcessors] = values[swfRequestedProcessors]
	}
	const cancelled = 5
	switch status := values[swfStatus]; {
	case status >= 2 && status <= 4:
		return "they are parts of a job that has a row of its own", nil
	case row[swfRunTime] == "", status == cancelled && values[swfRunTime] == 0:
		return neverRan, nil
	case row[swfSubmit] == "", values[swfProcessors] <= 0:
		return "the job's size or submission is unknown", nil
	}

	for _, i := range []int{swfUsedMemory, swfRequestedMemory} { // kilobytes for each processor
		if row[i] != "" {
			row[i] = fmt.Sprintf("%.0fKi", values[i]*values[swfProcessors])
		}
	}
	return "", nil
}

const neverRan = "the job never ran"
