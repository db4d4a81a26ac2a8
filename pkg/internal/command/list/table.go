package list

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/command/display"
	"allot.dev/allot/pkg/internal/object/spelling"
)

// Lister is a cluster, and which of its objects to list. Empty fields select all.
type Lister struct {
	Cluster                   *snapshot.Cluster
	Namespace, Labels, Fields string
	ClusterQueue, LocalQueue  string
	Active                    []bool
	Statuses                  []string
	JobKind                   schema.GroupKind
	JobName                   string
}

// Table is objects, each with its cells between its name and its age.
type Table struct {
	// Notes say what it lacks.
	Notes   []string
	headers []string
	objects []client.Object
	cells   [][]string
	// user, if set, returns an object's cell in the column that -o wide adds.
	user func(metav1.Object) string
}

// Empty reports whether nothing was selected.
func (t *Table) Empty() bool { return len(t.objects) == 0 }

// Objects returns them as kubectl's List.
func (t *Table) Objects() *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "v1", "kind": "List"}}
	for _, object := range t.objects {
		list.Items = append(list.Items, *snapshot.Unstructured(object))
	}
	return list
}

// Page lays the table out for people. Only a wide one has the users, since scripts take the last column for the age.
func (t *Table) Page(withNamespace, wide bool) *display.Page {
	p, now := &display.Page{}, time.Now()
	withUser := wide && t.user != nil
	row := func(namespace, name string, cells []string, age, user string) {
		all := slices.Concat([]string{namespace, name}, cells, []string{age})
		if withUser {
			all = append(all, user)
		}
		if !withNamespace {
			all = all[1:]
		}
		p.Row(all...)
	}

	row("NAMESPACE", "NAME", t.headers, "AGE", "USER")
	for i, object := range t.objects {
		user := ""
		if withUser {
			user = t.user(object)
		}
		age := spelling.Age(object.GetCreationTimestamp().Time, now)
		row(object.GetNamespace(), object.GetName(), t.cells[i], age, user)
	}
	return p
}

// tabulate lists the objects for which cells returns any.
func tabulate[T client.Object](
	ctx context.Context, l *Lister, kind schema.GroupKind, headers []string, cells func(T) []string,
) (*Table, error) {
	query := snapshot.Query{Kind: kind, Namespace: l.Namespace, Labels: l.Labels, Fields: l.Fields}
	entries, err := l.Cluster.List(ctx, query)
	t := &Table{headers: headers}
	for _, e := range entries {
		if object, known := e.Object.(T); known {
			if row := cells(object); row != nil {
				t.objects = append(t.objects, object)
				t.cells = append(t.cells, row)
			}
		}
	}
	return t, err
}

// ClusterQueues lists ClusterQueues with their counts of Workloads.
func (l *Lister) ClusterQueues(ctx context.Context) (*Table, error) {
	headers := []string{"COHORT", "PENDING WORKLOADS", "ADMITTED WORKLOADS", "ACTIVE"}
	return tabulate(ctx, l, snapshot.KindOf[*kueue.ClusterQueue](), headers, func(cq *kueue.ClusterQueue) []string {
		active := meta.IsStatusConditionTrue(cq.Status.Conditions, kueue.ClusterQueueActive)
		if len(l.Active) > 0 && !slices.Contains(l.Active, active) {
			return nil
		}
		return []string{
			string(cq.Spec.CohortName), fmt.Sprint(cq.Status.PendingWorkloads),
			fmt.Sprint(cq.Status.AdmittedWorkloads), fmt.Sprint(active),
		}
	})
}

// LocalQueues lists LocalQueues with their counts of Workloads.
func (l *Lister) LocalQueues(ctx context.Context) (*Table, error) {
	headers := []string{"CLUSTERQUEUE", "PENDING WORKLOADS", "ADMITTED WORKLOADS"}
	return tabulate(ctx, l, snapshot.KindOf[*kueue.LocalQueue](), headers, func(lq *kueue.LocalQueue) []string {
		if !matches(l.ClusterQueue, string(lq.Spec.ClusterQueue)) {
			return nil
		}
		return []string{
			string(lq.Spec.ClusterQueue), fmt.Sprint(lq.Status.PendingWorkloads),
			fmt.Sprint(lq.Status.AdmittedWorkloads),
		}
	})
}

// Flavors lists ResourceFlavors.
func (l *Lister) Flavors(ctx context.Context) (*Table, error) {
	headers := []string{"NODE LABELS"}
	return tabulate(ctx, l, snapshot.KindOf[*kueue.ResourceFlavor](), headers, func(rf *kueue.ResourceFlavor) []string {
		return []string{labels.Set(rf.Spec.NodeLabels).String()}
	})
}

func matches(wanted, value string) bool { return wanted == "" || wanted == value }
