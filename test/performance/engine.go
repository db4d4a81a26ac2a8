package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"

	"allot.dev/allot/test/tools"
)

// An engineMeasure is a row of the engine's table. The benchmark's name has %s for its size.
type engineMeasure struct {
	name, benchmark, unit string
	atLeast, under        float64
}

var engineRows = []engineMeasure{
	{name: "Admissions a second", benchmark: "Admit/%s/classic", unit: "admissions/s", atLeast: 100_000},
	{name: "The same with fair sharing", benchmark: "Admit/%s/fair", unit: "admissions/s", atLeast: 100_000},
	{name: "Bytes a waiting workload", benchmark: "HandOver/%s", unit: "B/workload", under: 1024},
	{name: "A finish to the next decision, 99th percentile, µs", benchmark: "HandOver/%s", unit: "p99-us", under: 1000},
	{name: "Preemptions a second", benchmark: "Preempt/%s/classic", unit: "preemptions/s", atLeast: 5000},
	{name: "The same with fair sharing", benchmark: "Preempt/%s/fair", unit: "preemptions/s", atLeast: 5000},
}

func benchmarkEngine(ctx context.Context, w io.Writer, runs int) error {
	log.Print("The engine alone")
	output, err := goBenchmarks(ctx, "./pkg/internal/engine", "Admit|HandOver|Preempt", runs)
	if err != nil {
		return err
	}
	return printEngine(w, output)
}

// goBenchmarks runs those of a package, and returns what they print.
func goBenchmarks(ctx context.Context, pkg, names string, runs int) (string, error) {
	root, err := tools.Root()
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, "go", "test", pkg, "-run=^$",
		"-bench=^Benchmark("+names+")$", "-benchtime=1x", fmt.Sprint("-count=", runs))
	cmd.Dir, cmd.Stderr = root, os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("the benchmarks of %s: %w\n%s", pkg, err, output)
	}
	return string(output), nil
}

var benchmarkLine = regexp.MustCompile(`(?m)^Benchmark(\S+?)(?:-\d+)?\s+\d+\s+(.*)$`)

// readBenchmarks returns the values that Go's benchmarks have printed, by benchmark and unit.
func readBenchmarks(output string) (map[[2]string][]float64, error) {
	values := map[[2]string][]float64{}
	for _, line := range benchmarkLine.FindAllStringSubmatch(output, -1) {
		for pairs := strings.Fields(line[2]); len(pairs) >= 2; pairs = pairs[2:] {
			value, err := strconv.ParseFloat(pairs[0], 64)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", line[0], err)
			}
			key := [2]string{line[1], pairs[1]}
			values[key] = append(values[key], value)
		}
	}
	return values, nil
}

func printEngine(w io.Writer, output string) error {
	values, err := readBenchmarks(output)
	if err != nil {
		return err
	}
	fmt.Fprint(w, "\nThe engine alone: 1,000,000 waiting in 2,000 queues, or 50,000 running.\n\n")
	printHeader(w, "Measure", "A tenth of the size", "Full size", "Target")
	for _, m := range engineRows {
		at := func(size string) []float64 { return values[[2]string{fmt.Sprintf(m.benchmark, size), m.unit}] }
		if len(at("full")) == 0 {
			return fmt.Errorf("no benchmark %s reports %s", fmt.Sprintf(m.benchmark, "full"), m.unit)
		}
		target := verdict("at least "+round(m.atLeast), median(at("full")) >= m.atLeast)
		if m.under > 0 {
			target = verdict("under "+round(m.under), median(at("full")) < m.under)
		}
		printRow(w, m.name, spread(at("tenth"), ""), spread(at("full"), ""), target)
	}
	return nil
}
