package main

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestTheTableJudgesMediansAgainstTargets(t *testing.T) {
	var out strings.Builder
	results{
		allot: {throughput: {50, 30, 40}, submitDelay: {30}, shallow.memory: {100}, deep.memory: {400}},
		peer:  {throughput: {10}, submitDelay: {45}},
		floor: {throughput: {80}, submitDelay: {15}},
	}.print(&out, &plan{runs: 3, backlog: 3000, deep: 30000})
	NewWithT(t).Expect(strings.Split(out.String(), "\n")).To(ContainElements(
		"| Churn | Jobs a second | 40 (30–50) | 10 (10–10) | 4 | 4 times: met | 80 (80–80) | 50% |",
		"| At rest | Submit to start | 30 ms (30–30) | 45 ms (45–45) | 1.5 | 2 times: missed | 15 ms (15–15) | 50% |",
		"| Deep backlog | Memory for each further Job | 11.4 KiB (11.4–11.4) |  |  | at most 10: missed |  |  |",
	))
}

func TestTheEnginesTableRefusesAMissingBenchmark(t *testing.T) {
	var out strings.Builder
	err := printEngine(&out, "BenchmarkAdmit/full/classic-2   1   9 ns/op   120000 admissions/s\n")
	g := NewWithT(t)
	g.Expect(out.String()).To(ContainSubstring("| 120000 (120000–120000) | at least 100000: met |"))
	g.Expect(err).To(MatchError("no benchmark Admit/full/fair reports admissions/s"))
}
