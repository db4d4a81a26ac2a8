package pods

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/framework"
	"allot.dev/allot/pkg/internal/object/quantity"
)

// What LeaderWorkerSet puts on its pods and StatefulSets.
const (
	setNameLabel         = "leaderworkerset.sigs.k8s.io/name"
	groupIndexLabel      = "leaderworkerset.sigs.k8s.io/group-index"
	leaderNameAnnotation = "leaderworkerset.sigs.k8s.io/leader-name"
)

// The names of pod sets.
const (
	mainRole   kueue.PodSetReference = "main"
	leaderRole kueue.PodSetReference = "leader"
	workerRole kueue.PodSetReference = "worker"
)

// GatedKind is a kind that is held by gating pods.
type GatedKind struct {
	// Framework is its name in the configuration, and in the annotation that has its pods gated.
	Framework string
	Kind      schema.GroupVersionKind
	plural    string
}

// The families.
var (
	Pod             = familyOf(framework.Pod)
	Deployment      = familyOf(framework.Deployment)
	StatefulSet     = familyOf(framework.StatefulSet)
	LeaderWorkerSet = familyOf(framework.LeaderWorkerSet)

	// Parents are the families whose objects make pods from templates.
	Parents = []*GatedKind{Deployment, StatefulSet, LeaderWorkerSet}
)

func familyOf(name string) *GatedKind {
	f, _ := framework.Named(name)
	return &GatedKind{Framework: name, Kind: f.GroupKind().WithVersion(f.Versions[0]), plural: f.Resource().Resource}
}

// Enabled reports whether the configuration lists the family.
func (f *GatedKind) Enabled(options config.Jobs) bool {
	return jobs.Enabled(options, f.Framework)
}

// AnyEnabled reports whether there can be gated pods.
func AnyEnabled(options config.Jobs) bool {
	return Pod.Enabled(options) || slices.ContainsFunc(Parents, func(f *GatedKind) bool { return f.Enabled(options) })
}

// ParentOf returns the family on whose behalf the pod is gated, or nil.
func ParentOf(pod metav1.Object) *GatedKind {
	name := pod.GetAnnotations()[kueue.SuspendedByParentAnnotation]
	if at := slices.IndexFunc(Parents, func(f *GatedKind) bool { return f.Framework == name }); at >= 0 {
		return Parents[at]
	}
	return nil
}

// Parent is a Deployment, a StatefulSet or a LeaderWorkerSet.
type Parent struct {
	*unstructured.Unstructured
	family *GatedKind
	// replicas counts groups in a LeaderWorkerSet, and otherwise pods.
	replicas int32
	size     int32
	status   parentStatus
	roles    []role
	// firstOrdinal is that of a StatefulSet's first pod.
	firstOrdinal int32
}

// role is one of a parent's templates.
type role struct {
	kueue.PodSet
	path []string
}

type parentStatus struct {
	Replicas      int32 `json:"replicas"`
	ReadyReplicas int32 `json:"readyReplicas"`
}

// parentSpec is all that is read of any parent's spec. LeaderWorkerSet has had its part since 0.4.
type parentSpec struct {
	Replicas *int32                     `json:"replicas"`
	Template corev1.PodTemplateSpec     `json:"template"`
	Ordinals appsv1.StatefulSetOrdinals `json:"ordinals"`
	Group    struct {
		Size   *int32                  `json:"size"`
		Leader *corev1.PodTemplateSpec `json:"leaderTemplate"`
		Worker corev1.PodTemplateSpec  `json:"workerTemplate"`
	} `json:"leaderWorkerTemplate"`
}

// Read returns the view of one of the family's objects.
func (f *GatedKind) Read(obj *unstructured.Unstructured) (*Parent, error) {
	spec, errSpec := quantity.Decode[parentSpec](obj.Object["spec"], specPath)
	status, errStatus := quantity.Decode[parentStatus](obj.Object["status"], field.NewPath("status"))
	if err := cmp.Or(errSpec, errStatus); err != nil {
		return nil, err
	}
	group := &spec.Group
	p := &Parent{Unstructured: obj, family: f, status: status, replicas: ptr.Deref(spec.Replicas, 1), size: ptr.Deref(group.Size, 1)}
	p.firstOrdinal = spec.Ordinals.Start
	add := func(name kueue.PodSetReference, count int32, template *corev1.PodTemplateSpec, path ...string) {
		p.roles = append(p.roles, role{kueue.PodSet{Name: name, Count: count, Template: *template}, path})
	}
	switch {
	case f != LeaderWorkerSet:
		add(mainRole, p.replicas, &spec.Template, "spec", "template")
	case group.Leader == nil:
		add(mainRole, p.size, &group.Worker, "spec", "leaderWorkerTemplate", "workerTemplate")
	default:
		add(leaderRole, 1, group.Leader, "spec", "leaderWorkerTemplate", "leaderTemplate")
		add(workerRole, p.size-1, &group.Worker, "spec", "leaderWorkerTemplate", "workerTemplate")
	}
	return p, nil
}

// GatedKind returns the parent's kind.
func (p *Parent) GatedKind() *GatedKind { return p.family }

// Marked reports whether the parent's pods are gated. The life cycle goes by this and not by
// labels, so that no pod is gated with nobody to start it.
func (p *Parent) Marked() bool {
	return slices.ContainsFunc(p.roles, func(r role) bool { return ParentOf(&r.Template) == p.family })
}

// BelongsToLeaderWorkerSet reports whether the parent is a StatefulSet of leaders or of workers.
func (p *Parent) BelongsToLeaderWorkerSet() bool {
	owner := cmp.Or(metav1.GetControllerOfNoCopy(p), &metav1.OwnerReference{})
	return p.family == StatefulSet && p.GetLabels()[setNameLabel] != "" &&
		(owner.Kind == LeaderWorkerSet.Kind.Kind || owner.Kind == Pod.Kind.Kind)
}

func (p *Parent) podSets() []kueue.PodSet {
	podSets := make([]kueue.PodSet, len(p.roles))
	for i := range p.roles {
		podSets[i] = p.roles[i].PodSet
	}
	return podSets
}

func (r *role) field() *field.Path { return field.NewPath(r.path[0], r.path[1:]...) }
