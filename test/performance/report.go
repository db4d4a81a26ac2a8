package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A measure is a row of the table. It has at most one of the targets.
type measure struct {
	scenario, name, unit string
	// better is how many times better than the peer Allot should be; limit, the most that it may come to.
	better, limit float64
	// more is true if more is better.
	more bool
}

var (
	throughput   = &measure{scenario: "Churn", name: "Jobs a second", better: 4, more: true}
	writesPerJob = &measure{scenario: "Churn", name: "The manager's writes a Job", limit: 7}
	managerCPU   = &measure{scenario: "Churn", name: "The manager's CPU a Job", unit: "ms", better: 5}
	serverCPU    = &measure{scenario: "Churn", name: "API server and etcd CPU a Job", unit: "ms", better: 4}

	submitDelay  = &measure{scenario: "At rest", name: "Submit to start", unit: "ms", better: 2}
	finishDelay  = &measure{scenario: "At rest", name: "A finish to the next start", unit: "ms", better: 30}
	preemptDelay = &measure{scenario: "At rest", name: "Submit to start through a preemption", unit: "ms", better: 2}

	shallow = backlogMeasures{
		handOver: &measure{scenario: "Backlog", name: "A finish to the next start", unit: "ms", better: 100},
		writes:   &measure{scenario: "Backlog", name: "Writes for that hand-over", limit: 20},
		memory:   &measure{scenario: "Backlog", name: "The manager's peak memory", unit: "MiB", better: 3},
		restart:  &measure{scenario: "Backlog", name: "A restart to the next start", unit: "s", better: 3},
	}
	deep = backlogMeasures{
		handOver: &measure{scenario: "Deep backlog", name: shallow.handOver.name, unit: "ms"},
		writes:   &measure{scenario: "Deep backlog", name: shallow.writes.name},
		memory:   &measure{scenario: "Deep backlog", name: shallow.memory.name, unit: "MiB"},
		restart:  &measure{scenario: "Deep backlog", name: shallow.restart.name, unit: "s"},
	}
	slowdown     = &measure{scenario: "Deep backlog", name: "Hand-over, in times the backlog's", limit: 2}
	memoryPerJob = &measure{scenario: "Deep backlog", name: "Memory for each further Job", unit: "KiB", limit: 10}

	explainDelay = &measure{scenario: "Answers", name: "explain, after a change", unit: "ms", limit: 300}
	jobsDelay    = &measure{scenario: "Answers", name: "The first screen of jobs, after a change", unit: "ms", limit: 300}
	askedRate    = &measure{scenario: "Answers", name: "Answers a second to 50 clients", more: true}
	askedDelay   = &measure{scenario: "Answers", name: "A hand-over meanwhile, in times a quiet one", limit: 1.1}

	rows = []*measure{
		throughput, writesPerJob, managerCPU, serverCPU, submitDelay, finishDelay, preemptDelay,
		shallow.handOver, shallow.writes, shallow.memory, shallow.restart,
		deep.handOver, slowdown, deep.writes, deep.memory, memoryPerJob, deep.restart,
		explainDelay, jobsDelay, askedRate, askedDelay,
	}
)

// figures has, for each measure, one value from each run.
type figures map[*measure][]float64

type results map[contender]figures

func (r results) add(who contender, found figures) {
	if r[who] == nil {
		r[who] = figures{}
	}
	for m, values := range found {
		r[who][m] = append(r[who][m], values...)
	}
}

func (r results) print(w io.Writer, p *plan) {
	own := r[allot]
	if len(own) == 0 {
		return
	}
	for _, took := range own[deep.handOver] {
		own[slowdown] = append(own[slowdown], took/median(own[shallow.handOver]))
	}
	for _, peak := range own[deep.memory] {
		own[memoryPerJob] = append(own[memoryPerJob], (peak-median(own[shallow.memory]))*1024/float64(p.deep-p.backlog))
	}
	fmt.Fprintf(w, "\nMedian (least–most) of %d runs. Churn: %d Jobs. Backlog: %d, deep: %d.\n\n", p.runs, p.churn, p.backlog, p.deep)
	r.printTable(w, rows)
}

func (r results) printTable(w io.Writer, rows []*measure) {
	own := r[allot]
	printHeader(w, "Scenario", "Measure", string(allot), string(peer), "Times better", "Target", string(floor), "Allot reaches")
	for _, m := range rows {
		if len(own[m]) == 0 {
			continue
		}
		value := median(own[m])
		var lead, target, closeness string
		if theirs := r[peer][m]; len(theirs) > 0 {
			lead = round(m.lead(value, median(theirs)))
			if m.better > 0 {
				target = verdict(round(m.better)+" times", m.lead(value, median(theirs)) >= m.better)
			}
		}
		if m.limit > 0 {
			target = verdict("at most "+round(m.limit), value <= m.limit)
		}
		if bare := r[floor][m]; len(bare) > 0 {
			closeness = fmt.Sprintf("%.0f%%", 100*m.lead(value, median(bare)))
		}
		printRow(w, m.scenario, m.name, spread(own[m], m.unit), spread(r[peer][m], m.unit), lead, target, spread(r[floor][m], m.unit), closeness)
	}
}

// lead returns how many times better one value is than the other.
func (m *measure) lead(value, other float64) float64 {
	if m.more {
		return value / other
	}
	return other / value
}

func verdict(target string, met bool) string {
	if met {
		return target + ": met"
	}
	return target + ": missed"
}

func printHeader(w io.Writer, names ...string) {
	printRow(w, names...)
	fmt.Fprintln(w, strings.Repeat("|---", len(names))+"|")
}

func printRow(w io.Writer, cells ...string) { fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | ")) }

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func spread(values []float64, unit string) string {
	if len(values) == 0 {
		return ""
	}
	return fmt.Sprintf("%s (%s–%s)", strings.TrimSpace(round(median(values))+" "+unit), round(slices.Min(values)), round(slices.Max(values)))
}

// round keeps three digits, and all before the point.
func round(value float64) string {
	if math.Abs(value) >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}
