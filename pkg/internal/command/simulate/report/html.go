// Package report presents a simulation's results: as a table, as CSV, and as one HTML page that needs no network.
//
// The charts are Apache ECharts 6.1.0: the echarts folder has dist/echarts.common.min.js of its
// npm package, unchanged, and its licences, which also go into every page.
package report

import (
	"cmp"
	"embed"
	"html/template"
	"io"
	"maps"
	"slices"
	"time"

	"allot.dev/allot/pkg/internal/analysis/simulator"
)

const (
	// mostIntervals and mostQueues are what a chart can show and still be read.
	mostIntervals = 400
	mostQueues    = 8
	longestWaits  = 10
)

//go:embed page.html page.css charts.js echarts
var files embed.FS

// htmlPage is what page.html shows.
type htmlPage struct {
	*simulator.Summary
	Unit     string
	Sections []section
	Longest  [][]wait
	Charts   charts
}

type wait struct {
	Name, Queue, User string
	Seconds           float64
	Evictions         int32
}

// charts is what charts.js draws.
type charts struct {
	Unit string `json:"unit"`
	// Start, in Unix milliseconds, is nil if the trace has no dates. Interval is in seconds.
	Start    *int64             `json:"start"`
	Interval float64            `json:"interval"`
	Policies []simulator.Policy `json:"policies"`
	// Queues has the series of each policy.
	Queues [][]series `json:"queues"`
}

type series struct {
	Name    string    `json:"name"`
	Quota   float64   `json:"quota"`
	Used    []float64 `json:"used"`
	Waiting []float64 `json:"waiting"`
}

// WriteHTML writes the page. The results are those that the summary was made from.
func WriteHTML(w io.Writer, summary *simulator.Summary, results []*simulator.Result) error {
	layout, err := template.New("page.html").Funcs(template.FuncMap{
		"length":   length,
		"count":    func(n int) string { return count(float64(n)) },
		"headings": headings, "cells": cells, "percent": percent, "stuck": describeStuck,
		"text": embedded[string], "css": embedded[template.CSS], "js": embedded[template.JS],
	}).ParseFS(files, "page.html")
	if err != nil {
		return err
	}
	p := htmlPage{
		Summary: summary, Unit: simulator.UnitOf(summary.Resource).Name, Charts: chartsOf(summary, results),
		Sections: sectionsOf(summary),
	}
	for _, r := range results {
		p.Longest = append(p.Longest, longest(r))
	}
	return layout.Execute(w, p)
}

func embedded[T ~string](name string) (T, error) {
	content, err := files.ReadFile(name)
	return T(content), err
}

func chartsOf(summary *simulator.Summary, results []*simulator.Result) charts {
	span := slices.MaxFunc(results, func(a, b *simulator.Result) int { return cmp.Compare(a.Span, b.Span) }).Span
	interval := intervalFor(span)
	c := charts{Unit: simulator.UnitOf(summary.Resource).Name, Interval: interval.Seconds(), Policies: summary.Policies}
	if start := results[0].Trace.Start; !start.IsZero() {
		c.Start = new(start.UnixMilli())
	}

	var timelines []map[string]*simulator.Timeline
	use := map[string]float64{}
	for _, r := range results {
		byQueue := r.Timelines(summary.Resource, interval, int(span/interval)+1)
		timelines = append(timelines, byQueue)
		for name, t := range byQueue {
			for _, used := range t.Used {
				use[name] += used
			}
		}
	}

	busiest := slices.SortedFunc(maps.Keys(use), func(a, b string) int {
		return cmp.Or(cmp.Compare(use[b], use[a]), cmp.Compare(a, b))
	})
	for _, byQueue := range timelines {
		c.Queues = append(c.Queues, seriesOf(byQueue, busiest))
	}
	return c
}

// intervalFor returns the shortest round interval that covers a span.
func intervalFor(span time.Duration) time.Duration {
	const day = 24 * time.Hour
	for _, interval := range []time.Duration{
		time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute,
		time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour,
	} {
		if span/interval < mostIntervals {
			return interval
		}
	}
	return (span / mostIntervals).Truncate(day) + day
}

// seriesOf keeps the busiest queues apart, and adds up the others.
func seriesOf(timelines map[string]*simulator.Timeline, busiest []string) (all []series) {
	var others *series
	for rank, name := range busiest {
		switch t := timelines[name]; {
		case t == nil:
		case rank < mostQueues-1 || len(busiest) == mostQueues:
			all = append(all, series{name, t.Quota, t.Used, t.Waiting})
		case others == nil:
			others = &series{"other queues", t.Quota, t.Used, t.Waiting}
		default:
			others.Quota += t.Quota
			for i := range t.Used {
				others.Used[i] += t.Used[i]
				others.Waiting[i] += t.Waiting[i]
			}
		}
	}

	if others != nil {
		all = append(all, *others)
	}
	return all
}

// longest returns the jobs that waited longest before they ran.
func longest(r *simulator.Result) (waits []wait) {
	queueOf := r.Queues()
	for job, outcome := range r.Jobs {
		seconds := r.Wait(job).Seconds()
		at := len(waits)
		for at > 0 && waits[at-1].Seconds < seconds {
			at--
		}
		if outcome.Ran && at < longestWaits {
			spec := &r.Trace.Jobs[job]
			found := wait{spec.Name, queueOf(job), userLabel(spec.User), seconds, outcome.Evictions}
			waits = slices.Insert(waits, at, found)
			waits = waits[:min(len(waits), longestWaits)]
		}
	}
	return waits
}
