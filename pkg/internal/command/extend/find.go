package extend

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/command/options"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/workload"
)

// find returns the one job that [KIND/]NAME stands for, with its unfinished Workloads.
// It reads only Workloads, so it works for any kind of job, and with no right to that kind.
func find(ctx context.Context, cluster *snapshot.Cluster, argument string) (snapshot.Ref, []*kueue.Workload, error) {
	entries, err := cluster.List(ctx, snapshot.Query{Kind: options.Workload.GroupKind(), Namespace: cluster.Namespace})
	if err != nil {
		return snapshot.Ref{}, nil, err
	}
	word, name, qualified := strings.Cut(argument, "/")
	if !qualified {
		word, name = "", argument
	}

	found := map[string][]*kueue.Workload{}
	var known []string
	for _, wl := range unfinished(entries) {
		job := snapshot.JobOf(wl)
		known = append(known, job.Name)
		if goesBy(wl, word, name) {
			found[job.Short()] = append(found[job.Short()], wl)
		}
	}

	candidates := slices.Sorted(maps.Keys(found))
	switch len(candidates) {
	case 0:
		hint := "name its namespace with -n"
		if nearest := spelling.Nearest(name, known); nearest != "" && nearest != name {
			hint = "did you mean " + nearest + "?"
		}
		return snapshot.Ref{}, nil, fmt.Errorf("found no unfinished job or Workload %s in namespace %s; %s",
			argument, cluster.Namespace, hint)
	case 1:
		workloads := found[candidates[0]]
		return snapshot.JobOf(workloads[0]), workloads, nil
	}
	return snapshot.Ref{}, nil, fmt.Errorf("%s could be any of these, so name one: %s",
		argument, strings.Join(candidates, ", "))
}

// goesBy reports whether the Workload or one of its owners has the name, and a kind that the word stands for.
func goesBy(wl *kueue.Workload, word, name string) bool {
	if wl.Name == name && snapshot.MatchesKind(word, options.Workload.GroupKind()) {
		return true
	}
	return slices.ContainsFunc(wl.OwnerReferences, func(owner metav1.OwnerReference) bool {
		return owner.Name == name && snapshot.MatchesKind(word, jobs.KindOf(&owner))
	})
}

func unfinished(entries []*snapshot.Entry) (workloads []*kueue.Workload) {
	for _, e := range entries {
		if wl, ok := e.Object.(*kueue.Workload); ok && !workload.Finished(wl) {
			workloads = append(workloads, wl)
		}
	}
	return workloads
}
