package uninstall

import (
	"bytes"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

const allotFieldManager = "allot"

// kueueManagers are the field managers under which Kueue applies a Workload's status, each with
// the fields that it applies. Server-side apply removes a field only for its sole owner,
// so Kueue could never clear an admission that is Allot's. Nor may one manager get everything:
// its next write would remove what it does not apply, such as PodsReady.
var kueueManagers = []struct {
	name   string
	fields *fieldpath.Set
}{
	{"kueue-admission", statusFields(
		"admission", "admissionChecks", "requeueState", "resourceRequests", "schedulingStats",
		"accumulatedPastExecutionTimeSeconds", "unhealthyNodes", "clusterName", "nominatedClusterNames",
	).Union(conditions(
		kueue.WorkloadQuotaReserved, kueue.WorkloadAdmitted, kueue.WorkloadEvicted, kueue.WorkloadPreempted,
		kueue.WorkloadRequeued, kueue.WorkloadDeactivationTarget,
	))},
	{"kueue-reclaimable-pods", statusFields("reclaimablePods")},
}

func statusFields(names ...string) *fieldpath.Set {
	set := fieldpath.NewSet()
	for _, name := range names {
		set.Insert(fieldpath.MakePathOrDie("status", name))
	}
	return set
}

func conditions(types ...string) *fieldpath.Set {
	set := fieldpath.NewSet()
	for _, kind := range types {
		set.Insert(fieldpath.MakePathOrDie("status", "conditions", fieldpath.KeyByFields("type", kind)))
	}
	return set
}

// transferOwnership returns a Workload's managed fields with Allot's share of the status given to Kueue's managers.
// Allot keeps the rest, which Kueue only ever overwrites.
func transferOwnership(entries []metav1.ManagedFieldsEntry) ([]metav1.ManagedFieldsEntry, error) {
	entries = slices.Clone(entries)
	own := findStatusOwner(entries, allotFieldManager, metav1.ManagedFieldsOperationUpdate)
	if own < 0 {
		return entries, nil
	}
	for _, manager := range kueueManagers {
		held, err := fieldsOf(entries[own])
		if err != nil {
			return nil, err
		}
		kept := held.RecursiveDifference(manager.fields)
		given := held.Difference(kept)
		if given.Empty() {
			continue
		}
		i := findStatusOwner(entries, manager.name, metav1.ManagedFieldsOperationApply)
		if i < 0 {
			entry := entries[own]
			entry.Manager = manager.name
			entry.Operation = metav1.ManagedFieldsOperationApply
			entry.FieldsV1 = nil
			i = len(entries)
			entries = append(entries, entry)
		}
		had, err := fieldsOf(entries[i])
		if err != nil {
			return nil, err
		}
		entries[i].APIVersion = entries[own].APIVersion
		if err := setFields(&entries[i], had.Union(given)); err != nil {
			return nil, err
		}
		if err := setFields(&entries[own], kept); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func findStatusOwner(
	entries []metav1.ManagedFieldsEntry, manager string, operation metav1.ManagedFieldsOperationType,
) int {
	return slices.IndexFunc(entries, func(e metav1.ManagedFieldsEntry) bool {
		return e.Manager == manager && e.Operation == operation && e.Subresource == "status"
	})
}

func fieldsOf(entry metav1.ManagedFieldsEntry) (*fieldpath.Set, error) {
	set := fieldpath.NewSet()
	if entry.FieldsV1 == nil {
		return set, nil
	}
	return set, set.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes()))
}

func setFields(entry *metav1.ManagedFieldsEntry, set *fieldpath.Set) error {
	text, err := set.ToJSON()
	entry.FieldsV1 = metav1.NewFieldsV1(string(text))
	return err
}
