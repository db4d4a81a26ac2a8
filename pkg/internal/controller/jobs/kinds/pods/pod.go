package pods

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
)

func gated(pod *corev1.Pod) bool { return workload.AdmissionGate.Holds(&pod.Spec) }

// Managed reports whether the pod was gated at its creation. The label alone does not show
// that, as anyone's template may carry it, and a managed pod without an admission gets deleted.
func Managed(pod *corev1.Pod) bool {
	return pod.Labels[kueue.ManagedByKueueLabel] == "true" &&
		(gated(pod) || hasFinalizer(pod) || pod.Annotations[kueue.RoleHashAnnotation] != "")
}

func deleted(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil }

func ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// live reports whether the pod runs, or may yet.
func live(pod *corev1.Pod) bool { return !ended(pod) && !deleted(pod) }

// started reports whether the pod has been let run, here or as a copy on a worker cluster.
func started(pod *corev1.Pod) bool { return !gated(pod) || ranElsewhere(pod) }

// waiting reports whether the pod has yet to be started.
func waiting(pod *corev1.Pod) bool { return live(pod) && !started(pod) }

// running reports whether the pod has been started, and is still live.
func running(pod *corev1.Pod) bool { return live(pod) && started(pod) }

func hasFinalizer(pod *corev1.Pod) bool {
	return controllerutil.ContainsFinalizer(pod, kueue.PodFinalizer)
}

// succeeded reports whether the pod has done its work. The phase does not show that: a pod that is deleted and exits
// cleanly has it too. But by then it has the condition terminationTarget, or has lost its finalizer. The condition
// alone says nothing either: the pod may have ended by itself before we could delete it.
func succeeded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded &&
		(!deleted(pod) || hasFinalizer(pod) && !toldToStop(pod))
}

func toldToStop(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == terminationTarget && c.Status == corev1.ConditionTrue
	})
}

// GroupName returns the group that a pod names, or "".
func GroupName(pod metav1.Object) string {
	return cmp.Or(pod.GetAnnotations()[kueue.PodGroupNameAnnotation], pod.GetLabels()[kueue.PodGroupNameLabel])
}

// totalCount returns the size of the pod's group, or 0 if it names none that is valid.
func totalCount(pod *corev1.Pod) int32 {
	count, err := strconv.ParseInt(pod.Annotations[kueue.PodGroupTotalCountAnnotation], 10, 32)
	if err != nil {
		return 0
	}
	return max(0, int32(count))
}

func asksFastAdmission(pod *corev1.Pod) bool {
	return pod.Annotations[kueue.PodGroupFastAdmissionAnnotation] == "true"
}

func serving(pod *corev1.Pod) bool { return pod.Annotations[kueue.PodGroupServingAnnotation] == "true" }

func unretriable(pod *corev1.Pod) bool {
	return pod.Annotations[kueue.RetriableInGroupAnnotation] == "false"
}

// nodeConstraints returns the part of a pod's shape that decides which nodes it may use.
func nodeConstraints(spec *corev1.PodSpec) *corev1.PodSpec {
	return &corev1.PodSpec{
		NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations,
		RuntimeClassName: spec.RuntimeClassName, TopologySpreadConstraints: spec.TopologySpreadConstraints,
	}
}

// shape returns all that decides where a pod fits. Pods of one shape can take each other's place.
func shape(spec *corev1.PodSpec) *corev1.PodSpec {
	// A limit stands in for a missing request, and templates have not had that filled in.
	requests := func(r corev1.ResourceRequirements) corev1.ResourceRequirements {
		all := corev1.ResourceList{}
		maps.Copy(all, r.Limits)
		maps.Copy(all, r.Requests)
		return corev1.ResourceRequirements{Requests: all}
	}
	shapes := func(containers []corev1.Container) (result []corev1.Container) {
		for _, c := range containers {
			result = append(result, corev1.Container{
				Resources: requests(c.Resources), Ports: c.Ports, RestartPolicy: c.RestartPolicy,
			})
		}
		return result
	}
	s := nodeConstraints(spec)
	s.Containers = shapes(spec.Containers)
	s.InitContainers = shapes(spec.InitContainers)
	s.Priority = spec.Priority
	s.Overhead = spec.Overhead
	s.ResourceClaims = spec.ResourceClaims
	if spec.Resources != nil {
		s.Resources = new(requests(*spec.Resources))
	}
	return s
}

// roleHash names the pod set of pods with this shape.
func roleHash(spec *corev1.PodSpec) string {
	text, _ := json.Marshal(shape(spec)) // a PodSpec always encodes
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:4])
}

// stripPod keeps a pod whole only while it is gated: a Workload or a copy may have to be made from it. Patches replace
// lists whole, so the finalizers and conditions stay as they are.
func stripPod(obj client.Object) {
	pod, ok := obj.(*corev1.Pod)
	if !ok {
		return
	}
	delete(pod.Annotations, corev1.LastAppliedConfigAnnotation)
	if gated(pod) {
		return
	}

	status := workload.Vitals(pod)
	status.Conditions = pod.Status.Conditions
	pod.Status = status
	pod.Spec = corev1.PodSpec{}
	pod.OwnerReferences = nil
	maps.DeleteFunc(pod.Annotations, func(key, _ string) bool {
		domain, _, _ := strings.Cut(key, "/")
		ours := strings.HasSuffix(domain, kueue.GroupVersion.Group) || domain == "allot.dev"
		return !ours && key != leaderNameAnnotation
	})
}
