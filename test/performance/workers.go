package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math"
)

// benchmarkWorkers measures a manager with many simulated workers, beside the same with two.
func benchmarkWorkers(ctx context.Context, w io.Writer, runs int) error {
	log.Print("Simulated workers")
	output, err := goBenchmarks(ctx, "./pkg/internal/simtest/scale", "Dispatch", runs)
	if err != nil {
		return err
	}
	values, err := readBenchmarks(output)
	if err != nil {
		return err
	}
	few := func(unit string) []float64 { return values[[2]string{"Dispatch/workers=2", unit}] }
	many := func(unit string) []float64 { return values[[2]string{"Dispatch/workers=100", unit}] }
	if len(few("writes/job")) == 0 || len(many("writes/job")) == 0 {
		return fmt.Errorf("the benchmarks of dispatch reported no writes:\n%s", output)
	}

	fmt.Fprint(w, "\nSimulated workers under allot.dev/best-fit, with 500 Workloads for each.\n\n")
	printHeader(w, "Measure", "2 workers", "100 workers", "Target")
	row := func(name, unit, target string) {
		printRow(w, name, spread(few(unit), ""), spread(many(unit), ""), target)
	}
	row("A dispatch, median, ms", "p50-ms", "")
	row("A dispatch, 99th percentile, ms", "p99-ms", verdict("under 1000", median(many("p99-ms")) < 1000))
	// A few writes lose a race, so whole numbers are compared.
	same := math.Round(median(many("writes/job"))) <= math.Round(median(few("writes/job")))
	row("Writes a job", "writes/job", verdict("the same", same))
	row("Writes at rest", "writes-at-rest", verdict("none", median(many("writes-at-rest")) == 0))
	return nil
}
