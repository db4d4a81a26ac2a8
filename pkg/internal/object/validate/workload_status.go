package validate

import (
	"fmt"
	"maps"
	"math/big"
	"slices"

	"gopkg.in/inf.v0"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
)

var (
	admissionPath   = statusPath.Child("admission")
	checksPath      = statusPath.Child("admissionChecks")
	reclaimablePath = statusPath.Child("reclaimablePods")
)

// podCounts holds a number of pods for each pod set.
type podCounts map[kueue.PodSetReference]int32

func requestedPods(wl *kueue.Workload) podCounts {
	counts := podCounts{}
	for i := range wl.Spec.PodSets {
		counts[wl.Spec.PodSets[i].Name] = wl.Spec.PodSets[i].Count
	}
	return counts
}

// scaledDownFrom returns the admitted size of each pod set that an elastic Workload has since shrunk.
func scaledDownFrom(wl *kueue.Workload) podCounts {
	if !workload.Elastic(wl) || wl.Status.Admission == nil {
		return nil
	}
	requested, admitted := requestedPods(wl), podCounts{}
	for _, assignment := range wl.Status.Admission.PodSetAssignments {
		if count := ptr.Deref(assignment.Count, 0); count > requested[assignment.Name] {
			admitted[assignment.Name] = count
		}
	}
	return admitted
}

func (c podCounts) mustHave(name kueue.PodSetReference, path *field.Path) field.ErrorList {
	if _, found := c[name]; found {
		return nil
	}
	return field.ErrorList{field.NotSupported(path, name, slices.Sorted(maps.Keys(c)))}
}

func workloadStatus(wl *kueue.Workload) (errs field.ErrorList) {
	status, podSets := &wl.Status, requestedPods(wl)
	if isReserved(wl) {
		errs = admission(status.Admission, podSets)
	}
	for i, check := range status.AdmissionChecks {
		for j, update := range check.PodSetUpdates {
			path := checksPath.Index(i).Child("podSetUpdates").Index(j)
			errs = slices.Concat(errs,
				podSets.mustHave(update.Name, path.Child("name")),
				metavalidation.ValidateLabels(update.Labels, path.Child("labels")),
				apivalidation.ValidateAnnotations(update.Annotations, path.Child("annotations")),
				metavalidation.ValidateLabels(update.NodeSelector, path.Child("nodeSelector")),
				tolerations(update.Tolerations, path.Child("tolerations")),
			)
		}
	}

	// The spec and the status change in separate writes, so a scale-down must pass with the old counts.
	formerSize := scaledDownFrom(wl)
	for i, pods := range status.ReclaimablePods {
		path := reclaimablePath.Index(i)
		errs = append(errs, podSets.mustHave(pods.Name, path.Child("name"))...)
		if count, found := podSets[pods.Name]; found && pods.Count > max(count, formerSize[pods.Name]) {
			errs = append(errs, field.Invalid(path.Child("count"), pods.Count,
				fmt.Sprintf("must not exceed the count of pod set %s, which is %d", pods.Name, count)))
		}
	}
	return errs
}

func admission(admission *kueue.Admission, podSets podCounts) (errs field.ErrorList) {
	if admission == nil {
		return field.ErrorList{field.Required(admissionPath, "set it in the same write as QuotaReserved=True")}
	}
	for i, assignment := range admission.PodSetAssignments {
		path := admissionPath.Child("podSetAssignments").Index(i)
		errs = append(errs, podSets.mustHave(assignment.Name, path.Child("name"))...)
		for name, usage := range assignment.ResourceUsage {
			path := path.Child("resourceUsage").Key(string(name))
			errs = append(errs, notNegative(usage, path)...)
			if count := ptr.Deref(assignment.Count, 0); count > 0 && !divides(count, name, usage) {
				errs = append(errs, field.Invalid(path, usage.String(),
					fmt.Sprintf("must be one pod's request times the count, which is %d", count)))
			}
		}

		// Only the v1beta1 schema lets this through.
		if placement := assignment.TopologyAssignment; placement != nil && !hasValueForEachLevel(placement) {
			errs = append(errs, field.Invalid(path.Child("topologyAssignment"), placement.Levels,
				"every domain needs one value for each of these levels"))
		}
	}
	return errs
}

func hasValueForEachLevel(placement *kueue.TopologyAssignment) bool {
	return !slices.ContainsFunc(placement.Slices, func(s kueue.TopologyAssignmentSlice) bool {
		return len(s.ValuesPerLevel) != len(placement.Levels)
	})
}

// divides reports whether usage splits evenly into millicores or whole units. Quantity.Value would wrap.
func divides(count int32, name corev1.ResourceName, usage resource.Quantity) bool {
	var decimals inf.Scale
	if name == corev1.ResourceCPU {
		decimals = 3
	}
	units := new(inf.Dec).Round(usage.AsDec(), decimals, inf.RoundCeil).UnscaledBig()
	return new(big.Int).Rem(units, big.NewInt(int64(count))).Sign() == 0
}

func workloadStatusChange(wl, old *kueue.Workload) (errs field.ErrorList) {
	now, before := &wl.Status, &old.Status
	if now.Admission != nil && before.Admission != nil &&
		!equality.Semantic.DeepEqual(withoutPlacement(now.Admission), withoutPlacement(before.Admission)) {
		errs = append(errs, field.Forbidden(admissionPath,
			"only topologyAssignment and delayedTopologyRequest can change; clear the admission first"))
	}
	if isReserved(wl) && isReserved(old) {
		errs = append(errs, reclaimableChange(wl, old)...)
	}

	for i, check := range now.AdmissionChecks {
		for _, was := range before.AdmissionChecks {
			stillReady := was.Name == check.Name &&
				was.State == kueue.CheckStateReady && check.State == kueue.CheckStateReady
			if stillReady && !equality.Semantic.DeepEqual(check.PodSetUpdates, was.PodSetUpdates) {
				errs = append(errs, field.Forbidden(checksPath.Index(i).Child("podSetUpdates"),
					"cannot change while the check stays Ready; set its state to Retry first"))
			}
		}
	}

	// A slice that replaces another inherits its cluster, with no nomination.
	replacement := wl.Annotations[kueue.WorkloadSliceReplacementForAnnotation] != ""
	cluster := now.ClusterName
	newlyChosen := cluster != nil && before.ClusterName == nil
	if newlyChosen && !replacement && !slices.Contains(before.NominatedClusterNames, *cluster) {
		errs = append(errs, field.Invalid(statusPath.Child("clusterName"), *cluster,
			"must be in nominatedClusterNames first; nominate it in an earlier write"))
	}
	return errs
}

func withoutPlacement(admission *kueue.Admission) kueue.Admission {
	assignments := slices.Clone(admission.PodSetAssignments)
	for i := range assignments {
		assignments[i].TopologyAssignment = nil
		assignments[i].DelayedTopologyRequest = nil
	}
	return kueue.Admission{ClusterQueue: admission.ClusterQueue, PodSetAssignments: assignments}
}

// reclaimableChange keeps a Workload from taking back quota that another may already hold.
func reclaimableChange(wl, old *kueue.Workload) (errs field.ErrorList) {
	now, scaledDown := podCounts{}, scaledDownFrom(wl)
	for _, pods := range wl.Status.ReclaimablePods {
		now[pods.Name] = pods.Count
	}
	for _, was := range old.Status.ReclaimablePods {
		if count, found := now[was.Name]; (!found || count < was.Count) && scaledDown[was.Name] == 0 {
			errs = append(errs, field.Forbidden(reclaimablePath.Key(string(was.Name)),
				fmt.Sprintf("cannot shrink while quota is reserved; keep its count at %d or more", was.Count)))
		}
	}
	return errs
}
