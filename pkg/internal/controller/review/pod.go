package review

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/pods"
	"allot.dev/allot/pkg/internal/object/workload"
)

// Pods returns the steps for pods.
func (r *Reviewer) Pods() Steps {
	return r.withUser(Steps{Hold: podStep(r.holdPod), Validate: podStep(r.validatePod)})
}

// podStep decodes a request's pods for decide. The old one is nil for a new pod.
func podStep(decide func(ctx context.Context, pod, old *corev1.Pod) (Decision, error)) Step {
	return func(ctx context.Context, request Request) (Decision, error) {
		var pod, old *corev1.Pod
		err := json.Unmarshal(request.Object, &pod)
		if len(request.Old) > 0 {
			err = errors.Join(err, json.Unmarshal(request.Old, &old))
		}
		if err != nil {
			return Decision{}, badRequest(err)
		}

		pod.Namespace = request.Namespace
		return decide(ctx, pod, old)
	}
}

// gatingScope is scope for objects that may also be below a Deployment, StatefulSet or LeaderWorkerSet.
// A pod is never followed: its admission does not pay for the pods that it creates.
func (r *Reviewer) gatingScope(
	ctx context.Context, namespace string, obj metav1.Object, checkAuthor bool,
) (jobs.Scope, error) {
	others := map[schema.GroupKind]bool{{Group: pods.Deployment.Kind.Group, Kind: "ReplicaSet"}: false}
	for _, gated := range pods.Parents {
		if gated.Enabled(r.Options) {
			others[gated.Kind.GroupKind()] = true
		}
	}
	return r.scope(ctx, namespace, obj, checkAuthor, others)
}

// holdPod gives a new pod its default labels, and gates it if it is managed. An edit keeps what the pod was given.
func (r *Reviewer) holdPod(ctx context.Context, pod, old *corev1.Pod) (Decision, error) {
	before, err := json.Marshal(pod)
	if err != nil {
		return Decision{}, err
	}
	if old != nil {
		if err := r.keepPod(ctx, pod, old); err != nil {
			return Decision{}, err
		}
		return patchTo(before, pod)
	}

	managed, err := r.managesPod(ctx, pod, r.addDefaultLabels)
	if err != nil {
		return Decision{}, err
	}
	if managed {
		// The API server would refuse the gate, with a message that names neither us nor the cure.
		if errs := pods.Pinned(&pod.Spec, field.NewPath("spec")); len(errs) > 0 {
			return refuse(errs), nil
		}
		pods.Gate(pod, r.Options)
		r.stamp(pod)
	}
	return patchTo(before, pod)
}

// labeller may give an object default labels, once its scope is known.
type labeller func(ctx context.Context, namespace string, obj metav1.Object, scope jobs.Scope) error

// managesPod reports whether a new pod must be gated, after label has labelled it. Label may be nil.
func (r *Reviewer) managesPod(ctx context.Context, pod *corev1.Pod, label labeller) (bool, error) {
	// A mirror pod only shows what a kubelet already runs.
	if _, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]; mirror {
		return false, nil
	}
	if parent := pods.ParentOf(pod); parent != nil && parent.Enabled(r.Options) {
		return true, nil
	}
	if !pods.Pod.Enabled(r.Options) {
		return false, nil
	}

	scope, err := r.gatingScope(ctx, pod.Namespace, pod, true)
	if err == nil && label != nil {
		err = label(ctx, pod.Namespace, pod, scope)
	}
	return err == nil && scope.Manages(pod), err
}

// keepPod puts back in an edit of a managed pod all that Allot gave it.
func (r *Reviewer) keepPod(ctx context.Context, pod, old *corev1.Pod) error {
	if !pods.Managed(old) {
		return nil
	}
	var wl *kueue.Workload
	if name := old.Annotations[kueue.WorkloadAnnotation]; name != "" {
		wl = &kueue.Workload{}
		err := r.Live.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: name}, wl)
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}

	pods.Keep(pod, old, wl)
	return r.keepMetadata(ctx, pod.Namespace, pod, old)
}

func (r *Reviewer) validatePod(ctx context.Context, pod, old *corev1.Pod) (Decision, error) {
	if errs := pods.Tampered(old, pod); len(errs) > 0 {
		return refuse(errs), nil
	}
	// The pods of a StatefulSet or LeaderWorkerSet find their Workload through their parent, whatever their labels.
	if parent := pods.ParentOf(pod); pods.Managed(pod) && (parent == nil || parent == pods.Deployment) {
		var was metav1.Object
		if old != nil && pods.Managed(old) {
			was = old
		}
		if errs, err := r.checkCopyMarks(ctx, was, pod); len(errs) > 0 || err != nil {
			return refuse(errs), err
		}
	}

	switch {
	case !pods.AnyEnabled(r.Options):
	case old == nil:
		return r.validateNewPod(ctx, pod)
	case pods.Managed(old):
		return r.validateGatingEdit(ctx, pods.Job(old), pods.Job(pod))
	case pods.Pod.Enabled(r.Options) && jobs.QueueName(old) == "" && jobs.QueueName(pod) != "":
		scope, err := r.gatingScope(ctx, pod.Namespace, pod, false)
		if err != nil || scope.Manages(pod) {
			const why = "a pod can be held only from its creation; delete it and create it with the label"
			return forbid(queueLabelPath, why), err
		}
	}
	return Decision{}, nil
}

func (r *Reviewer) validateNewPod(ctx context.Context, pod *corev1.Pod) (Decision, error) {
	if workload.AdmissionGate.Holds(&pod.Spec) && pod.Labels[kueue.ManagedByKueueLabel] != "" {
		return validateNew(pods.Job(pod), pod).and(r.checkPodMaxLimit(ctx, pod)), nil
	}
	if managed, err := r.managesPod(ctx, pod, nil); !managed {
		return Decision{}, err
	}
	return refuseUngated(pods.Pod), nil
}

// refuseUngated refuses a managed object whose pods nothing holds back. The API server calls a mutating webhook
// again only if it has called it once, so ours never sees an object that a later one labels.
func refuseUngated(gated *pods.GatedKind) Decision {
	return forbid(queueLabelPath, "the "+gated.Kind.Kind+" would run without quota, as a webhook that runs after "+
		"Allot's has added this label or undone the hold; put the label in the manifest, or give that webhook's "+
		"configuration a name that sorts before Allot's")
}

// validateGatingEdit checks an edit of a managed pod or parent.
func (r *Reviewer) validateGatingEdit(ctx context.Context, old, job jobs.Job) (Decision, error) {
	namespace := old.Object().GetNamespace()
	hasDefaultQueue, err := r.hasDefaultQueue(ctx, namespace)
	errs := append(pods.ValidateUpdate(old, job, hasDefaultQueue), addedGates(old, job)...)
	return refuse(errs).and(r.checkMaxLimit(ctx, namespace, old, job)), err
}
