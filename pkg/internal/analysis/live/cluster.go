package live

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	quotav1 "k8s.io/apiserver/pkg/quota/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/lint"
	"allot.dev/allot/pkg/internal/analysis/overview"
	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/analysis/rehearsal"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine"
	"allot.dev/allot/pkg/internal/engine/forecast"
	"allot.dev/allot/pkg/internal/engine/model"
)

// maxResources bounds those that a question may name.
const maxResources = 64

// clusterKey is all that an answer about the cluster depends on, besides the picture.
type clusterKey struct {
	namespaces, resources            string
	allQueues, allPolicies, findings bool
	// caller is set only for findings, which may be about the caller's own override.
	caller string
}

// Cluster answers question.ClusterTopic.
func (m *Manager) Cluster(ctx context.Context, caller Caller, query question.ClusterQuery) (*question.Cluster, error) {
	if len(query.Resources) > maxResources {
		return nil, question.Errorf(question.Invalid, "a question may name at most %d resources", maxResources)
	}
	v, err := m.view(ctx, caller, "")
	if err != nil {
		return nil, err
	}
	key := clusterKey{
		namespaces: strings.Join(sets.List(v.namespaces), " "), resources: fmt.Sprintf("%q", query.Resources),
		allQueues: v.allQueues, allPolicies: v.allPolicies, findings: query.Findings,
	}
	if query.Findings && !v.allPolicies {
		key.caller = caller.Name()
	}
	return v.clusters.get(key, func() (*question.Cluster, error) {
		return v.cluster(ctx, v.snapshot(nil, m.nodes.get(ctx, m.cluster)...), query)
	})
}

func (v *view) cluster(
	ctx context.Context, s *snapshot.Snapshot, query question.ClusterQuery,
) (*question.Cluster, error) {
	if err := overview.CheckCovered(s, query.Resources); err != nil {
		return nil, question.Errorf(question.Invalid, "%.2000v", err)
	}
	answer := &question.Cluster{
		Time: v.time(), Overview: overview.Report{Queues: []overview.Queue{}, Resources: query.Resources},
	}
	hidden, flavors := sets.New[string](), sets.New[string]()
	for _, queue := range snapshot.All[*kueue.ClusterQueue](s) {
		answer.Overview.Queues = append(answer.Overview.Queues, v.summary(queue, query.Resources))
		for place := range snapshot.Quotas(queue.Spec.ResourceGroups) {
			flavors.Insert(place.Name)
		}
		if !v.allQueues {
			v.outlook.Part(queue.Name).ReadLedger(func(e *engine.Engine) { hidden.Insert(e.Relatives(queue.Name)...) })
		}
	}
	answer.HiddenQueues = len(hidden.Difference(v.queues))
	answer.Overview.AddCohorts(s)
	if v.allQueues {
		flavors.Insert(snapshot.Names[*kueue.ResourceFlavor](s, "")...)
	}
	inventory := rehearsal.NewInventory(s)
	answer.Overview.AddNodes(inventory, sets.List(flavors), v.oversized(inventory))

	if !query.Findings {
		return answer, nil
	}
	var err error
	answer.Findings, err = v.findings(ctx, s)
	return answer, err
}

// summary returns a queue's figures, with the jobs of all namespaces. It does not need their order.
func (p *picture) summary(queue *kueue.ClusterQueue, resources []corev1.ResourceName) overview.Queue {
	report := overview.Report{Resources: resources}
	part := p.outlook.Part(queue.Name)
	part.ReadLedger(func(e *engine.Engine) { report.AddClusterQueue(e, queue, part.Budgets(queue.Name)) })
	summary := report.Queues[0]

	var demand amounts
	oldest := model.Forever
	for _, j := range p.byQueue[queue.Name] {
		if j.state == question.TimedOut {
			summary.TimedOut++
		}
		if j.more != nil {
			continue
		}
		summary.Waiting++
		oldest = min(oldest, j.queuedSince)
		if spec := part.Workload(j.id); spec != nil {
			demand = demand.plusRequested(spec.PodSets)
		}
	}
	if summary.Waiting > 0 {
		summary.Oldest = timeOf(oldest)
		summary.Demand = demand.list()
	}
	if len(resources) > 0 {
		summary.Demand = quotav1.Mask(summary.Demand, resources)
	}
	return summary
}

// oversized says, by ClusterQueue, which visible jobs have a pod that is too large for the nodes.
func (v *view) oversized(inventory *rehearsal.Inventory) map[string][]string {
	found := map[string][]string{}
	if inventory.Empty() {
		return found
	}
	for namespace := range v.namespaces {
		for _, j := range v.byNamespace[namespace] {
			var why string
			if j.more == nil {
				if spec := v.outlook.Part(j.clusterQueue).Workload(j.id); spec != nil {
					why = inventory.OversizedPods(spec.PodSets, j.clusterQueue, nil)
				}
			} else if a := j.more.admission; a != nil && !a.PodsReady && !j.state.Ended() {
				why = inventory.OversizedPods(forecast.Requested(a.PodSets), j.clusterQueue, a)
			}
			if why != "" {
				found[j.clusterQueue] = append(found[j.clusterQueue], fmt.Sprintf("in %s, %s", v.ref(j), why))
			}
		}
	}
	for _, jobs := range found {
		slices.Sort(jobs)
	}
	return found
}

// findings checks the visible objects, and adds the first of the visible jobs that will not start by themselves.
func (v *view) findings(ctx context.Context, s *snapshot.Snapshot) ([]lint.Finding, error) {
	report, err := lint.CheckSnapshot(ctx, s)
	if err != nil {
		return nil, err
	}
	// A warning may be wrong about a queue whose neighbours are left out, and is for an administrator anyway.
	findings := slices.DeleteFunc(report.Findings, func(f lint.Finding) bool {
		return !v.allQueues && f.Severity != lint.Error
	})
	findings = findings[:min(len(findings), question.MaxRows)]

	var stuck []*job
	for namespace := range v.namespaces {
		for _, j := range v.byNamespace[namespace] {
			if j.state == question.NeverFits || j.state == question.Blocked && !blockedByQueue.Has(j.reason) {
				stuck = append(stuck, j)
			}
		}
	}
	slices.SortFunc(stuck, func(a, b *job) int { return strings.Compare(v.ref(a).String(), v.ref(b).String()) })
	for _, j := range stuck[:min(len(stuck), question.DefaultRows)] {
		findings = append(findings, lint.Stuck(v.ref(j), model.Verdict(j.state), j.message.Value()))
	}
	return findings, nil
}

// blockedByQueue are the causes that are said of the queue, and not of each job in it.
var blockedByQueue = sets.New(
	model.LocalQueueStopped, model.ClusterQueueNotFound, model.ClusterQueueInactive, model.NamespaceNotSelected)
