// Command performance measures a queue manager from outside, with batch Jobs on a real API server.
// site/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

// A plan says what to measure.
type plan struct {
	runs                 int
	scenarios            []string
	churn, backlog, deep int
	// dispatched is how many Jobs are in the churn on three clusters.
	dispatched int
	// profiles is a folder for the CPU and heap profiles, or empty.
	profiles string
}

var allScenarios = []string{"churn", "rest", "backlog", "deep", "answers", "engine", "clusters", "workers"}

func main() {
	var p plan
	flag.IntVar(&p.runs, "runs", 3, "how often to repeat each scenario")
	only := flag.String("only", strings.Join(allScenarios, ","), "the scenarios to run")
	flag.IntVar(&p.churn, "churn", 2000, "Jobs in the churn")
	flag.IntVar(&p.backlog, "backlog", 3000, "blocked Jobs in the backlog")
	flag.IntVar(&p.deep, "deep", 30000, "blocked Jobs in the deep backlog, and behind the answers")
	flag.IntVar(&p.dispatched, "dispatched", 60, "Jobs in the churn on three clusters")
	flag.StringVar(&p.profiles, "profiles", "", "a folder for profiles of the manager and the API server")
	flag.Parse()
	p.scenarios = strings.Split(*only, ",")

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := p.run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func (p *plan) has(scenario string) bool { return slices.Contains(p.scenarios, scenario) }

func (p *plan) check() error {
	for _, name := range p.scenarios {
		if !slices.Contains(allScenarios, name) {
			return fmt.Errorf("-only: there is no scenario %q; choose from %s", name, strings.Join(allScenarios, ", "))
		}
	}
	switch {
	case min(p.runs, p.churn, p.backlog, p.dispatched) < 1:
		return errors.New("-runs, -churn, -backlog and -dispatched must be at least 1")
	case p.has("deep") && (!p.has("backlog") || p.deep <= p.backlog):
		return errors.New("the deep backlog is compared with the backlog: run both, and make -deep larger than -backlog")
	}
	return nil
}

func (p *plan) run(ctx context.Context) error {
	managers, err := contenders()
	if err := errors.Join(err, p.check()); err != nil {
		return err
	}
	all := results{}
	// What was measured is printed even if a later scenario fails.
	err = p.measure(ctx, managers, all)
	all.print(os.Stdout, p)
	if err == nil && p.has("clusters") {
		err = benchmarkClusters(ctx, os.Stdout, p, managers)
	}
	if err == nil && p.has("workers") {
		err = benchmarkWorkers(ctx, os.Stdout, p.runs)
	}
	if err != nil || !p.has("engine") {
		return err
	}
	return benchmarkEngine(ctx, os.Stdout, p.runs)
}

// measure alternates the contenders, so that a drift in the machine's speed falls on all alike.
func (p *plan) measure(ctx context.Context, managers []contender, all results) error {
	type step struct {
		name     string
		who      contender
		scenario func(context.Context, *stand) error
	}
	var steps []step
	for range p.runs {
		for _, m := range managers {
			steps = append(steps,
				step{"churn", m, churn(p.churn)},
				step{"rest", m, atRest},
				step{"backlog", m, backlog(p.backlog, 1, shallow)})
		}
		steps = append(steps, step{"churn", floor, bareChurn(p.churn)}, step{"rest", floor, bareAtRest})
	}
	// Filling takes most of its time, so its runs share one fill.
	steps = append(steps, step{"deep", allot, backlog(p.deep, p.runs, deep)}, step{"answers", allot, answers(p.deep, p.runs)})

	for _, s := range steps {
		if !p.has(s.name) {
			continue
		}
		log.Printf("%s: %s", s.who, s.name)
		found, err := onStand(ctx, s.who, p.profiles, s.scenario)
		if err != nil {
			return fmt.Errorf("%s: %s: %w", s.who, s.name, err)
		}
		all.add(s.who, found)
	}
	return nil
}
