package faults

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"path"
	"reflect"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/runtime/commit"
)

// String ends in a checksum, so that two traces are equal only if all that was stored is.
func (c change) String() string {
	if c.new == nil {
		return fmt.Sprintf("%d: %s %s is gone", c.version, kindOf(c.old), c.old.GetName())
	}
	return fmt.Sprintf("%d: %s #%08x", c.version, summary(c.new), crc32.ChecksumIEEE(must(json.Marshal(c.new))))
}

type described struct{ *commit.Write }

func (d described) String() string {
	verb := map[commit.Verb]string{
		commit.Create: "create", commit.Patch: "patch", commit.PatchStatus: "status", commit.UpdateStatus: "status", commit.Delete: "delete", commit.Get: "get", commit.List: "list",
		commit.TryStatus: "dry run",
	}[d.Verb]
	resource := d.Table.Resource()
	return fmt.Sprintf("%s %s %s at %q (%s)", verb, resource.Kind.Kind, path.Join(resource.Cluster, d.Subject().GetName()), d.Subject().GetResourceVersion(), d.Lane)
}

func summary(obj client.Object) string {
	if reflect.ValueOf(obj).IsNil() {
		return "no " + kindOf(obj)
	}
	text := kindOf(obj) + " " + obj.GetName()
	add := func(when bool, format string, args ...any) {
		if when {
			text += fmt.Sprintf(" "+format, args...)
		}
	}
	add(deleted(obj), "deleted %v", obj.GetFinalizers())
	switch obj := obj.(type) {
	case *kueue.Workload:
		podSet := &obj.Spec.PodSets[0]
		add(true, "%dx%d in %s, priority %d", podSet.Count, cpuOf(&podSet.Template.Spec), obj.Spec.QueueName, *obj.Spec.Priority)
		add(obj.Spec.Active != nil && !*obj.Spec.Active, "inactive")
		add(len(obj.Status.ReclaimablePods) > 0, "done %v", obj.Status.ReclaimablePods)
		if a := obj.Status.Admission; a != nil {
			add(true, "holds %s of %s", a.PodSetAssignments[0].ResourceUsage.Cpu(), a.PodSetAssignments[0].Flavors[corev1.ResourceCPU])
		}
		add(placement(obj) != nil, "on %v", placement(obj))
		add(len(podSet.Template.Annotations) > 0, "asks %v", podSet.Template.Annotations)
		add(podsAsked(obj) != podSet.Count, "charged %d", podsAsked(obj))
		add(obj.Spec.MaximumExecutionTimeSeconds != nil, "for %d s", ptr.Deref(obj.Spec.MaximumExecutionTimeSeconds, 0))
		add(chainOf(obj) != obj.Name, "after %s", obj.Annotations[kueue.WorkloadSliceReplacementForAnnotation])
		add(len(obj.Status.NominatedClusterNames) > 0, "offered to %v", obj.Status.NominatedClusterNames)
		add(obj.Status.ClusterName != nil, "runs on %s", ptr.Deref(obj.Status.ClusterName, ""))
		for _, c := range obj.Status.AdmissionChecks {
			add(c.State != kueue.CheckStatePending, "%s is %s", c.Name, c.State)
		}
		for _, c := range obj.Status.Conditions {
			add(c.Status == metav1.ConditionTrue && c.Type != kueue.WorkloadQuotaReserved, "%s", c.Type)
			add(c.Status == metav1.ConditionTrue && c.Type == kueue.WorkloadEvicted || c.Type == kueue.WorkloadFinished, "(%s)", c.Reason)
			add(c.Type == claimCondition || c.Type == kueue.WorkloadQuotaReserved && c.Status == metav1.ConditionFalse, "(%.45s)", c.Message)
		}
	case *batchv1.Job:
		add(true, "%dx%d of %d in %s, %s", *obj.Spec.Parallelism, cpuOf(&obj.Spec.Template.Spec), *obj.Spec.Completions,
			obj.Labels[kueue.QueueLabel], obj.Labels[kueue.WorkloadPriorityClassLabel])
		add(elastic(obj), "elastic")
		add(suspended(obj), "suspended")
		add(len(obj.Spec.Template.Spec.NodeSelector) > 0, "on %s", obj.Spec.Template.Spec.NodeSelector[flavorLabel])
		add(true, "active %d, succeeded %d", obj.Status.Active, obj.Status.Succeeded)
		add(jobEnded(obj), "ended")
	case *corev1.Pod:
		add(gated(obj), "gated")
		add(true, "%s", obj.Status.Phase)
		add(hostOf(obj) != "", "on %s", hostOf(obj))
	case *corev1.Node:
		add(true, "of %s CPUs in %s", obj.Status.Allocatable.Cpu(), obj.Labels[rackLabel])
		add(obj.Spec.Unschedulable, "cordoned")
	case *allot.QueuePolicy:
		add(true, "%s", must(json.Marshal(obj.Spec)))
	case *kueue.Cohort:
		add(true, "%s", must(json.Marshal(obj.Spec)))
	case *kueue.ClusterQueue:
		add(len(obj.Status.Conditions) == 0 || obj.Status.Conditions[0].ObservedGeneration != obj.Generation, "%s", must(json.Marshal(obj.Spec)))
	}
	status := obj.GetAnnotations()["allot.dev/status"]
	add(status != "", "says %.45q", status)
	return text
}
