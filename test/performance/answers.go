package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	allotapi "allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/test/sandbox"
)

const (
	askers = 50
	// comparedHandOvers is how many are timed with the askers, and as many without.
	comparedHandOvers = 9
)

// askerRole has what allot-batch-user-role gives for asking. The stand has no controller to fill that role in.
const askerRole = `
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: asker}
rules:
  - {apiGroups: [allot.dev], resources: [questions], verbs: [create]}
  - {apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: askers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: asker}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: askers}]`

// An asker is a tenant who puts questions to the manager.
type asker struct{ *rest.RESTClient }

func newAsker(config *rest.Config, name string) (asker, error) {
	config = dynamic.ConfigFor(config)
	config.APIPath, config.GroupVersion, config.QPS = "/apis", &allotapi.GroupVersion, -1
	config.Impersonate = rest.ImpersonationConfig{UserName: name, Groups: []string{"askers"}}
	client, err := rest.RESTClientFor(config)
	return asker{client}, err
}

func (a asker) ask(ctx context.Context, topic string, parameters map[string]string) error {
	body, err := json.Marshal(map[string]any{
		"apiVersion": allotapi.GroupVersion.String(), "kind": "Question", "metadata": map[string]string{"name": "q"},
		"spec": map[string]any{"topic": topic, "parameters": parameters},
	})
	if err != nil {
		return err
	}
	return a.Post().Namespace(namespace).Resource("questions").Param("dryRun", "All").
		SetHeader("Content-Type", "application/json").MaxRetries(0).Body(body).Do(ctx).Error()
}

func (a asker) explain(ctx context.Context, blocked int) error {
	return a.ask(ctx, "job", map[string]string{"namespace": namespace, "name": fmt.Sprint("blocked-", blocked)})
}

func (a asker) listJobs(ctx context.Context) error {
	return a.ask(ctx, "jobs", map[string]string{"namespace": namespace})
}

// answers blocks n Jobs, and then measures questions about them as many times as runs says.
func answers(n, runs int) func(context.Context, *stand) error {
	return func(ctx context.Context, s *stand) error {
		r := &relay{stand: s, limited: true}
		if err := r.fill(ctx, n); err != nil {
			return err
		}
		if err := s.Apply(ctx, askerRole); err != nil {
			return err
		}
		first, err := newAsker(s.Config, "first")
		if err != nil {
			return err
		}
		err = sandbox.Await(ctx, func(ctx context.Context) error { return first.ask(ctx, "self", map[string]string{}) }, s.manager)
		for run := 0; run < runs && err == nil; run++ {
			err = r.measureAnswers(ctx, first, n)
		}
		return err
	}
}

func (r *relay) measureAnswers(ctx context.Context, first asker, n int) error {
	random := rand.New(rand.NewPCG(3, uint64(r.legs))) //nolint:gosec // seeded on purpose
	var quiet, asked, rates, explains, lists []float64
	for range comparedHandOvers {
		took, _, err := r.handOver(ctx)
		if err != nil {
			return err
		}
		quiet = append(quiet, milliseconds(took))
	}

	for i := range comparedHandOvers {
		// Each question is the first since a change, and so has the manager work its state out anew.
		name, err := r.queueNext(ctx)
		if err != nil {
			return err
		}
		began := time.Now()
		if i%2 == 0 {
			err = first.explain(ctx, random.IntN(n))
			explains = append(explains, milliseconds(time.Since(began)))
		} else {
			err = first.listJobs(ctx)
			lists = append(lists, milliseconds(time.Since(began)))
		}
		if err != nil {
			return err
		}

		took, rate, err := r.handOverWhileAsked(ctx, name, n)
		if err != nil {
			return err
		}
		asked, rates = append(asked, milliseconds(took)), append(rates, rate)
	}
	r.record(explainDelay, median(explains))
	r.record(jobsDelay, median(lists))
	r.record(askedRate, median(rates))
	r.record(askedDelay, median(asked)/median(quiet))
	return nil
}

// handOverWhileAsked passes the CPU to the named Job. It also returns how many answers were given a second.
func (r *relay) handOverWhileAsked(ctx context.Context, name string, n int) (took time.Duration, rate float64, err error) {
	asking, stop := context.WithCancel(ctx)
	defer stop()
	var group errgroup.Group
	var answered atomic.Int64
	began := time.Now()
	for i := range askers {
		a, err := newAsker(r.Config, fmt.Sprint("asker-", i))
		if err != nil {
			return 0, 0, err
		}
		group.Go(func() error { return a.askWithoutPause(asking, i*n/askers, &answered) })
	}

	time.Sleep(longQuiet) // they use up what they may ask in a burst
	r.running, took, err = r.jobs.timeStart(ctx, name, func() error { return r.jobs.finish(ctx, r.running) })
	rate = float64(answered.Load()) / time.Since(began).Seconds()
	stop()
	if err != nil {
		return 0, 0, err
	}
	return took, rate, group.Wait()
}

// askWithoutPause asks in turn for the list, and about one Job, until ctx ends. A refusal makes it no slower.
func (a asker) askWithoutPause(ctx context.Context, blocked int, answered *atomic.Int64) error {
	for turn := 0; ; turn++ {
		var err error
		if turn%2 == 0 {
			err = a.listJobs(ctx)
		} else {
			err = a.explain(ctx, blocked)
		}
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // that is how it is stopped
		case err == nil:
			answered.Add(1)
		case !apierrors.IsTooManyRequests(err):
			return err
		}
	}
}
