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
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/pods"
	"allot.dev/allot/pkg/internal/object/validate"
	"allot.dev/allot/pkg/internal/object/workload"
)

// setupPods serves the webhooks of the kinds that are held by gating pods.
func (s *surroundings) setupPods(mgr ctrl.Manager) {
	serve := func(family *pods.Family, hold, check admission.HandlerFunc) {
		kind := family.Kind
		path := strings.ReplaceAll(kind.Group, ".", "-") + "-" + kind.Version + "-" + strings.ToLower(kind.Kind)
		mgr.GetWebhookServer().Register("/mutate-"+path, signed(mutating(hold)))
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

// holdPod gives a new pod its default labels, and gates it if it is managed. An edit keeps what the pod was given.
func (s *surroundings) holdPod(ctx context.Context, pod, old *corev1.Pod) (admission.Response, error) {
	before, err := json.Marshal(pod)
	if err != nil {
		return admission.Response{}, err
	}
	if old != nil {
		err = s.keepPod(ctx, pod, old)
	} else {
		var managed bool
		if managed, err = s.managesPod(ctx, pod, s.label); managed {
			// The API server would refuse the gate, with a message that names neither us nor the cure.
			if errs := pods.Pinned(&pod.Spec, field.NewPath("spec")); len(errs) > 0 {
				return verdict(errs), nil
			}
			pods.Gate(pod, s.options)
			s.stamp(pod)
		}
	}
	if err != nil {
		return admission.Response{}, err
	}
	after, err := json.Marshal(pod)
	return admission.PatchResponseFromRaw(before, after), err
}

// labeller may give an object default labels, once its scope is known.
type labeller func(ctx context.Context, namespace string, obj metav1.Object, scope jobs.Scope) error

// managesPod reports whether a new pod must be gated. The labeller may be nil.
func (s *surroundings) managesPod(ctx context.Context, pod *corev1.Pod, label labeller) (bool, error) {
	// A mirror pod only shows what a kubelet already runs.
	if _, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]; mirror {
		return false, nil
	}
	if parent := pods.ParentOf(pod); parent != nil && parent.Enabled(s.options) {
		return true, nil
	}
	if !pods.Pod.Enabled(s.options) {
		return false, nil
	}
	scope, err := s.gatingScope(ctx, pod.Namespace, pod, true)
	if err == nil && label != nil {
		err = label(ctx, pod.Namespace, pod, scope)
	}
	return err == nil && scope.Manages(pod), err
}

func (s *surroundings) keepPod(ctx context.Context, pod, old *corev1.Pod) error {
	if !pods.Managed(old) {
		return nil
	}
	var wl *kueue.Workload
	if name := old.Annotations[kueue.WorkloadAnnotation]; name != "" {
		wl = &kueue.Workload{}
		err := s.live.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: name}, wl)
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	pods.Keep(pod, old, wl)
	return s.keepMetadata(ctx, pod.Namespace, pod, old)
}

func (s *surroundings) checkPod(ctx context.Context, pod, old *corev1.Pod) (admission.Response, error) {
	if errs := pods.Tampered(old, pod); len(errs) > 0 {
		return verdict(errs), nil
	}
	switch {
	case !pods.AnyEnabled(s.options):
	case old == nil:
		return s.checkNewPod(ctx, pod)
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

func (s *surroundings) checkNewPod(ctx context.Context, pod *corev1.Pod) (admission.Response, error) {
	if workload.AdmissionGate.Holds(&pod.Spec) && pod.Labels[kueue.ManagedByKueueLabel] != "" {
		return verdict(append(jobs.Validate(pods.Job(pod)), validate.AdmissionGates(pod.Annotations)...)), nil
	}
	if managed, err := s.managesPod(ctx, pod, nil); !managed {
		return admission.Allowed(""), err
	}
	return unheld(pods.Pod), nil
}

// unheld refuses a managed object whose pods nothing holds back. The API server calls a mutating webhook
// again only if it has called it once, so ours never sees an object that a later one labels.
func unheld(family *pods.Family) admission.Response {
	return verdict(field.ErrorList{field.Forbidden(field.NewPath("metadata", "labels").Key(kueue.QueueLabel),
		"the "+family.Kind.Kind+" would run without quota, as a webhook that runs after Allot's has added this label "+
			"or undone the hold; put the label in the manifest, or give that webhook's configuration a name that "+
			"sorts before Allot's")})
}

func (s *surroundings) checkGatingUpdate(ctx context.Context, old, job jobs.Job) (admission.Response, error) {
	hasDefaultQueue, err := s.hasDefaultQueue(ctx, old.Object().GetNamespace())
	return verdict(append(pods.ValidateUpdate(old, job, hasDefaultQueue),
		validate.AdmissionGatesChange(job.Object().GetAnnotations(), old.Object().GetAnnotations())...)), err
}
