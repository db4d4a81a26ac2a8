package main

import (
	"fmt"
	"strings"
)

const (
	chosenQueues = `cluster_queue=~"$cluster_queue"`
	// shortestStep holds two scrapes at Prometheus's default interval.
	shortestStep = "2m"
)

// gauge reads a value once. Followers are left out, and max drops the last
// samples of an old leader, which Prometheus may still hold beside the new one's.
func gauge(metric, labels string, matchers ...string) string {
	return fmt.Sprintf(`max by (%s) (%s{%s})`, labels, metric, strings.Join(append(matchers, `replica_role!="follower"`), ", "))
}

// growth is what counters gained in one step of the graph. A counter appears
// with its first event, which increase() alone would miss; so one that is new on
// a replica that was already being scraped counts whole.
func growth(metric, matchers string) string {
	return fmt.Sprintf(`(%[1]s unless %[1]s offset $__interval and on (instance) allot_leader offset $__interval) or increase(%[1]s[$__interval])`,
		metric+"{"+matchers+"}")
}

func sum(by, query string) string {
	return fmt.Sprintf("sum by (%s) (%s)", by, query)
}

func quantile(q float64, histogram, matchers string, by ...string) string {
	return fmt.Sprintf("histogram_quantile(%v, %s)", q, sum(strings.Join(append(by, "le"), ", "), growth(histogram+"_bucket", matchers)))
}
