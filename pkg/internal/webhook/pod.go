package webhook

import (
	"context"
	"errors"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/jobs"
	"allot.dev/allot/pkg/internal/jobs/pods"
	"allot.dev/allot/pkg/internal/webhook/validate"
)

// setupPods serves the webhooks of the kinds that are held by gating pods.
func (s *surroundings) setupPods(mgr ctrl.Manager) {
	serve := func(family *pods.Family, hold, check admission.HandlerFunc) {
		kind := family.Kind
		path := strings.ReplaceAll(kind.Group, ".", "-") + "-" + kind.Version + "-" + strings.ToLower(kind.Kind)
		mgr.GetWebhookServer().Register("/mutate-"+path, signed(hold))
		mgr.GetWebhookServer().Register("/validate-"+path, signed(check))
	}
	serve(pods.Pod, podHandler(s.holdPod), podHandler(s.checkPod))
	for _, family := range pods.Parents {
		serve(family, s.parentHandler(family, s.holdParent), s.parentHandler(family, s.checkParent))
	}
}

// podHandler decodes a request's pods. The old one is nil for a new pod.
func podHandler(answer func(ctx context.Context, pod, old *corev1.Pod) (admission.Response, error)) admission.HandlerFunc {
	return func(ctx context.Context, request admission.Request) admission.Response {
		var pod, old *corev1.Pod
		err := json.Unmarshal(request.Object.Raw, &pod)
		if len(request.OldObject.Raw) > 0 {
			err = errors.Join(err, json.Unmarshal(request.OldObject.Raw, &old))
		}
		if err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
		pod.Namespace = request.Namespace
		response, err := answer(ctx, pod, old)
		if err != nil {
			return failure(err)
		}
		return response
	}
}

func failure(err error) admission.Response {
	if errors.Is(err, errNotTheController) {
		return admission.Denied(err.Error())
	}
	return admission.Errored(http.StatusInternalServerError, err)
}

// gatingScope is scope for objects that may also be below a Deployment, StatefulSet or LeaderWorkerSet.
// A pod is never followed: its admission does not pay for the pods that it creates.
func (s *surroundings) gatingScope(ctx context.Context, namespace string, obj metav1.Object, claims bool) (jobs.Scope, error) {
	others := map[schema.GroupKind]bool{{Group: pods.Deployment.Kind.Group, Kind: "ReplicaSet"}: false}
	for _, family := range pods.Parents {
		if family.Enabled(s.options) {
			others[family.Kind.GroupKind()] = true
		}
	}
	return s.scope(ctx, namespace, obj, claims, others)
}

// holdPod gives a new pod its default labels, and gates it if it is managed.
func (s *surroundings) holdPod(ctx context.Context, pod, old *corev1.Pod) (admission.Response, error) {
	// A mirror pod only shows what a kubelet already runs.
	if _, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]; mirror || old != nil {
		return admission.Allowed(""), nil
	}
	before, err := json.Marshal(pod)
	if err != nil {
		return admission.Response{}, err
	}
	if parent := pods.ParentOf(pod); parent == nil || !parent.Enabled(s.options) {
		if !pods.Pod.Enabled(s.options) {
			return admission.Allowed(""), nil
		}
		scope, err := s.gatingScope(ctx, pod.Namespace, pod, true)
		if err != nil {
			return admission.Response{}, err
		}
		if err := s.label(ctx, pod.Namespace, pod, scope); err != nil || !scope.Manages(pod) {
			return admission.Allowed(""), err
		}
		if parent != nil { // nobody would start the pod on its behalf
			delete(pod.Annotations, kueue.SuspendedByParentAnnotation)
		}
	}
	// The API server would refuse the gate, with a message that names neither us nor the cure.
	if errs := pods.Pinned(&pod.Spec, field.NewPath("spec")); len(errs) > 0 {
		return verdict(errs), nil
	}
	pods.Gate(pod)
	after, err := json.Marshal(pod)
	return admission.PatchResponseFromRaw(before, after), err
}

func (s *surroundings) checkPod(ctx context.Context, pod, old *corev1.Pod) (admission.Response, error) {
	if errs := pods.Tampered(old, pod); len(errs) > 0 {
		return verdict(errs), nil
	}
	switch {
	case !pods.AnyEnabled(s.options):
	case old == nil && pod.Labels[kueue.ManagedByKueueLabel] != "":
		return verdict(append(jobs.Validate(pods.Job(pod)), validate.AdmissionGates(pod.Annotations)...)), nil
	case old == nil:
	case pods.Managed(old):
		return s.checkGatingUpdate(ctx, pods.Job(old), pods.Job(pod))
	case pods.Pod.Enabled(s.options) && jobs.QueueName(old) == "" && jobs.QueueName(pod) != "":
		scope, err := s.gatingScope(ctx, pod.Namespace, pod, false)
		if err != nil || scope.Manages(pod) {
			return verdict(field.ErrorList{field.Forbidden(field.NewPath("metadata", "labels").Key(kueue.QueueLabel),
				"a pod can be held only from its creation; delete it and create it with the label")}), err
		}
	}
	return admission.Allowed(""), nil
}

func (s *surroundings) checkGatingUpdate(ctx context.Context, old, job jobs.Job) (admission.Response, error) {
	hasDefaultQueue, err := s.hasDefaultQueue(ctx, old.Object().GetNamespace())
	return verdict(append(pods.ValidateUpdate(old, job, hasDefaultQueue),
		validate.AdmissionGatesChange(job.Object().GetAnnotations(), old.Object().GetAnnotations())...)), err
}
