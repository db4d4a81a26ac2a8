package trace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"allot.dev/allot/pkg/internal/object/quantity"
)

const sacctCommand = "sacct --allusers --allocations --parsable2 --format " +
	"JobID,User,Account,Partition,Submit,Start,Elapsed,Timelimit,AllocTRES,ReqTRES"

const sacctTime = "2006-01-02T15:04:05"

func isSacct(t *table) bool {
	_, tres := t.first("AllocTRES", "ReqTRES")
	_, id := t.first("JobID", "JobIDRaw")
	_, ours := t.first(Duration)
	return !ours && (tres || id && t.separator == '|')
}

// first returns the first of those columns that the table has.
func (t *table) first(headers ...string) (column, bool) {
	for _, header := range headers {
		if found := t.named(header); len(found) > 0 {
			return found[0], true
		}
	}
	return column{index: -1}, false
}

// sacct holds the columns of Slurm's accounting output that need more than a new name. One that is absent has index -1.
type sacct struct {
	id, submit, start, end, elapsed, limit, allocated, requested column
	width                                                        int
}

// The cells that are added to each row. A job has a pod for each of its nodes.
var sacctDerived = []string{"run_time", "limit", "cpus", "mem", "gpus", "nodes"}

func (t *table) fromSacct(source *lines) error {
	s := sacct{width: len(t.columns)}
	s.id, _ = t.first("JobID", "JobIDRaw")
	s.start, _ = t.first("Start")
	s.end, _ = t.first("End")
	s.elapsed, _ = t.first("ElapsedRaw", "Elapsed")
	s.limit, _ = t.first("Timelimit", "TimelimitRaw")
	s.allocated, _ = t.first("AllocTRES")
	s.requested, _ = t.first("ReqTRES")
	tres, sized := t.first("AllocTRES", "ReqTRES")
	s.submit, _ = t.first("Submit")
	if !sized || s.submit.index < 0 || s.elapsed.index < 0 && (s.start.index < 0 || s.end.index < 0) {
		return fmt.Errorf("line %d: sacct's output needs Submit, Elapsed (or Start and End) "+
			"and AllocTRES (or ReqTRES); run %s", source.number, sacctCommand)
	}

	// Slurm's Priority is a score that grows as a job waits, not a class.
	t.defaults = map[string]string{
		Name: s.id.header, Priority: "", Duration: "run_time", TimeLimit: "limit", Pods: "nodes",
		"cpu": "cpus", "memory": "mem", "nvidia.com/gpu": "gpus",
	}
	t.totals = true
	for i, from := range []column{s.elapsed, s.limit, tres, tres, tres, tres} {
		t.add(column{index: s.width + i, number: from.number, header: sacctDerived[i], source: from.header})
	}

	rows := t.next
	t.next = func() ([]string, error) {
		for {
			row, err := rows()
			if err != nil {
				return nil, err
			}
			if len(row) < s.width {
				return nil, t.at(len(row)).errorAt(source.rowStart,
					errors.New("the row ends before this column; complete or remove the row"))
			}
			omission := s.omission(row)
			if omission == "" {
				return s.derive(row, source.rowStart)
			}
			t.omitted[omission]++
		}
	}
	return nil
}

// omission says why a row is no job to run, or returns "". A crash or a clock step leaves invalid rows.
func (s *sacct) omission(row []string) string {
	switch {
	case strings.Contains(s.id.of(row), "."):
		return "they are steps of a job"
	case !s.ran(row):
		return neverRan
	case s.elapsed.index < 0 && isUnknown(s.end.of(row)):
		return "the job still runs"
	case isUnknown(s.submit.of(row)), s.elapsed.index >= 0 && isUnknown(s.elapsed.of(row)),
		s.elapsed.index < 0 && s.endsBeforeStart(row):
		return "the job's submission or elapsed time is invalid"
	case isUnknown(s.allocated.of(row)) && isUnknown(s.requested.of(row)):
		return "the job has no TRES"
	}
	return ""
}

func (s *sacct) endsBeforeStart(row []string) bool {
	start, startErr := time.Parse(sacctTime, s.start.of(row))
	end, endErr := time.Parse(sacctTime, s.end.of(row))
	return startErr == nil && endErr == nil && end.Before(start)
}

func (c column) of(row []string) string {
	if c.index < 0 {
		return ""
	}
	return row[c.index]
}

func isUnknown(cell string) bool {
	unknown := []string{"", "none", "unknown", "invalid", "unlimited", "partition_limit"}
	return slices.Contains(unknown, strings.ToLower(cell))
}

// ran reports whether a job started. One that was cancelled while it waited has no start or, in older versions, starts
// as it ends.
func (s *sacct) ran(row []string) bool {
	if s.start.index >= 0 && isUnknown(s.start.of(row)) {
		return false
	}
	instant := strings.Trim(s.elapsed.of(row), "0:") == "" && (s.elapsed.index >= 0 || s.start.of(row) == s.end.of(row))
	return !instant || s.allocated.of(row) != ""
}

func (s *sacct) derive(row []string, line int) ([]string, error) {
	elapsed := withHours(s.elapsed.of(row))
	if s.elapsed.index < 0 {
		var at [2]time.Time
		for i, c := range []column{s.start, s.end} {
			var err error
			at[i], err = time.Parse(sacctTime, c.of(row))
			if err != nil {
				return nil, c.errorAt(line, fmt.Errorf("%.60q is not a time as in 2026-03-14T09:30:00; "+
					"add Elapsed to sacct's --format", c.of(row)))
			}
		}
		elapsed = at[1].Sub(at[0]).String()
	}

	limit := withHours(s.limit.of(row))
	if isUnknown(limit) || strings.Trim(limit, "0:") == "" {
		limit = ""
	} else if !strings.Contains(limit, ":") { // TimelimitRaw
		limit += "m"
	}

	tres := s.allocated
	if isUnknown(tres.of(row)) && s.requested.index >= 0 {
		tres = s.requested
	}
	size, err := parseTRES(tres.of(row))
	if err != nil {
		return nil, tres.errorAt(line, err)
	}
	return append(row, elapsed, limit, size.cpus, size.memory, size.gpus, size.nodes), nil
}

// withHours completes Slurm's [DD-[HH:]]MM:SS.
func withHours(length string) string {
	if strings.Count(length, ":") == 1 {
		return "0:" + length
	}
	return length
}

// jobSize is a job's totals, as cells.
type jobSize struct{ cpus, memory, gpus, nodes string }

// parseTRES reads a list such as cpu=8,gres/gpu=2,gres/gpu:a100=2,mem=62.50G,node=1.
func parseTRES(list string) (size jobSize, err error) {
	typed := 0
	for item := range strings.SplitSeq(strings.ToLower(list), ",") {
		name, amount, found := strings.Cut(strings.TrimSpace(item), "=")
		count, notCount := strconv.Atoi(amount)
		switch {
		case !found, strings.HasPrefix(name, "gres/gpu:") && notCount != nil:
			return size, fmt.Errorf("%.60q is not a list of resources, as in cpu=8,mem=64G,gres/gpu=2; "+
				"run %s", list, sacctCommand)
		case name == "cpu":
			size.cpus = binary(amount, "")
		case name == "mem":
			size.memory = binary(amount, "Mi")
		case name == "gres/gpu":
			size.gpus = binary(amount, "")
		case name == "node":
			size.nodes = nodeCount(amount)
		case strings.HasPrefix(name, "gres/gpu:"): // counted in gres/gpu too, where the cluster tracks that
			typed += count
		}
	}
	size.gpus = cmp.Or(size.gpus, strconv.Itoa(typed))
	return size, nil
}

// nodeCount writes out a count such as 2K. What is no number stays, to be refused as a number of pods.
func nodeCount(amount string) string {
	count, err := quantity.Parse(strings.Replace(amount, "k", "Ki", 1))
	if err != nil {
		return amount
	}
	return strconv.FormatInt(max(1, count.Value()), 10)
}

// binary spells one of Slurm's amounts for Kubernetes: its K, M, G and T are powers of 1024.
func binary(amount, defaultUnit string) string {
	if strings.TrimRight(amount, "kmgtp") != amount {
		return amount + "i"
	}
	return amount + defaultUnit
}
