package clusters

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/lint"
	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/object/spelling"
)

// maxListed bounds the lacks, and the amounts, of all workers together, so that an answer fits in one object.
const maxListed = 2000

// Namespaces returns those that the survey says anything of, sorted.
func (s *Survey) Namespaces() []string {
	names := sets.New[string]()
	for _, site := range s.sites {
		names.Insert(slices.Collect(maps.Keys(site.byNamespace))...)
	}
	return sets.List(names)
}

// Answer returns what concerns some namespaces. An administrator, who may list MultiKueueClusters, also gets the
// workers that none of them uses, and the messages and addresses.
func (s *Survey) Answer(namespaces []string, administrator bool) *question.Workers {
	answer := &question.Workers{Time: metav1.NewTime(s.time), Workers: []question.Worker{}}
	for _, name := range slices.Sorted(maps.Keys(s.sites)) {
		worker, used := s.sites[name].seenFrom(namespaces)
		if !used && !administrator {
			continue
		}
		if !administrator {
			worker.Message, worker.Server = "", ""
		}
		each := maxListed / len(s.sites)
		worker.Room = worker.Room[:min(len(worker.Room), each)]
		worker.Lacks = worker.Lacks[:min(len(worker.Lacks), each)]
		answer.Workers = append(answer.Workers, worker)
	}
	return answer
}

func (s *site) seenFrom(namespaces []string) (worker question.Worker, used bool) {
	worker = s.Worker
	worker.Configs = append([]string{}, slices.Sorted(slices.Values(s.Configs))...)
	worker.Lacks = append([]question.Lack{}, s.Lacks...)
	queues := map[string]*kueue.ClusterQueue{}
	for _, namespace := range namespaces {
		share := s.byNamespace[namespace]
		if share == nil {
			continue
		}
		used = true
		worker.Running += share.running
		worker.Offered += max(0, share.copies-share.running)
		worker.Lacks = append(worker.Lacks, share.lacks...)
		for _, queue := range share.queues {
			queues[queue.Name] = queue
		}
	}
	slices.SortFunc(worker.Lacks, func(a, b question.Lack) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Message, b.Message))
	})
	worker.Lacks = slices.Compact(worker.Lacks)
	worker.Room = roomOf(queues)
	return worker, used
}

func roomOf(queues map[string]*kueue.ClusterQueue) []question.Room {
	rooms := []question.Room{}
	roomFor := func(flavor string, name corev1.ResourceName) *question.Room {
		at := slices.IndexFunc(rooms, func(r question.Room) bool { return r.Flavor == flavor && r.Resource == name })
		if at < 0 {
			at = len(rooms)
			rooms = append(rooms, question.Room{Flavor: flavor, Resource: name})
		}
		return &rooms[at]
	}
	for _, name := range slices.Sorted(maps.Keys(queues)) {
		for flavor, quota := range snapshot.Quotas(queues[name].Spec.ResourceGroups) {
			roomFor(flavor.Name, quota.Name).Quota.Add(quota.NominalQuota)
		}
		for _, flavor := range queues[name].Status.FlavorsReservation {
			for _, usage := range flavor.Resources {
				roomFor(string(flavor.Name), usage.Name).Used.Add(usage.Total)
			}
		}
	}

	for i := range rooms {
		room := &rooms[i]
		room.Free = room.Quota.DeepCopy()
		room.Free.Sub(room.Used)
		if room.Free.Sign() < 0 { // it borrows
			room.Free = resource.Quantity{}
		}
	}
	rooms = slices.DeleteFunc(rooms, func(r question.Room) bool { return r.Quota.IsZero() && r.Used.IsZero() })
	slices.SortFunc(rooms, func(a, b question.Room) int {
		return cmp.Or(spelling.ByImportance(a.Resource, b.Resource), cmp.Compare(a.Flavor, b.Flavor))
	})
	return rooms
}

// The rules of "allot check" that are about workers.
const (
	workerDown  lint.Rule = "worker-down"
	workerLacks lint.Rule = "worker-lacks"
)

// Findings returns what "allot check" says of the workers. To lack something is only a warning, as workers need not
// be alike.
func Findings(answer *question.Workers) (findings []lint.Finding) {
	for _, w := range answer.Workers {
		add := func(severity lint.Severity, rule lint.Rule, message string) {
			object := snapshot.Ref{Kind: "MultiKueueCluster", Name: w.Name}.String()
			findings = append(findings, lint.Finding{Severity: severity, Rule: rule, Object: object, Message: message})
		}
		if w.Health == question.Disconnected || w.Health == question.Lost {
			add(lint.Error, workerDown, "it takes no jobs: "+cmp.Or(w.Message, w.Reason))
		}
		for _, lack := range w.Lacks {
			add(lint.Warning, workerLacks, lack.Message)
		}
	}
	return findings
}
