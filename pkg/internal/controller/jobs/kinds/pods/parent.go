package pods

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/quantity"
)

// What LeaderWorkerSet puts on its pods and StatefulSets.
const (
	setNameLabel         = "leaderworkerset.sigs.k8s.io/name"
	groupIndexLabel      = "leaderworkerset.sigs.k8s.io/group-index"
	workerIndexLabel     = "leaderworkerset.sigs.k8s.io/worker-index"
	leaderNameAnnotation = "leaderworkerset.sigs.k8s.io/leader-name"
)

// The names of pod sets.
const (
	mainRole   kueue.PodSetReference = "main"
	leaderRole kueue.PodSetReference = "leader"
	workerRole kueue.PodSetReference = "worker"
)

// Parent is a Deployment, a StatefulSet or a LeaderWorkerSet.
type Parent struct {
	*unstructured.Unstructured
	kind *GatedKind
	// replicas counts groups in a LeaderWorkerSet, and otherwise pods.
	replicas int32
	// groupSize is the number of pods in each group of a LeaderWorkerSet.
	groupSize int32
	// firstOrdinal is that of a StatefulSet's first pod.
	firstOrdinal int32
	status       parentStatus
	roles        []role
}

// role is one of a parent's templates.
type role struct {
	kueue.PodSet
	// path leads to the template in the parent.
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

// Read returns the view of one of the kind's objects.
func (k *GatedKind) Read(obj *unstructured.Unstructured) (*Parent, error) {
	spec, errSpec := quantity.Decode[parentSpec](obj.Object["spec"], specPath)
	status, errStatus := quantity.Decode[parentStatus](obj.Object["status"], field.NewPath("status"))
	if err := cmp.Or(errSpec, errStatus); err != nil {
		return nil, err
	}
	group := &spec.Group
	p := &Parent{
		Unstructured: obj,
		kind:         k,
		replicas:     ptr.Deref(spec.Replicas, 1),
		groupSize:    ptr.Deref(group.Size, 1),
		firstOrdinal: spec.Ordinals.Start,
		status:       status,
	}

	add := func(name kueue.PodSetReference, count int32, template *corev1.PodTemplateSpec, path ...string) {
		p.roles = append(p.roles, role{kueue.PodSet{Name: name, Count: count, Template: *template}, path})
	}
	switch {
	case k != LeaderWorkerSet:
		add(mainRole, p.replicas, &spec.Template, "spec", "template")
	case group.Leader == nil:
		add(mainRole, p.groupSize, &group.Worker, "spec", "leaderWorkerTemplate", "workerTemplate")
	default:
		add(leaderRole, 1, group.Leader, "spec", "leaderWorkerTemplate", "leaderTemplate")
		add(workerRole, p.groupSize-1, &group.Worker, "spec", "leaderWorkerTemplate", "workerTemplate")
	}
	return p, nil
}

// GatedKind returns the parent's kind.
func (p *Parent) GatedKind() *GatedKind { return p.kind }

// Marked reports whether the parent's templates have its pods gated. The life cycle goes by this and not by labels, so
// that no pod is gated with nobody to start it.
func (p *Parent) Marked() bool {
	return slices.ContainsFunc(p.roles, func(r role) bool { return ParentOf(&r.Template) == p.kind })
}

// BelongsToLeaderWorkerSet reports whether the parent is a StatefulSet of leaders or of workers.
func (p *Parent) BelongsToLeaderWorkerSet() bool {
	owner := metav1.GetControllerOfNoCopy(p)
	if p.kind != StatefulSet || p.GetLabels()[setNameLabel] == "" || owner == nil {
		return false
	}
	// The workers' StatefulSet is owned by their leader.
	return owner.Kind == LeaderWorkerSet.Kind.Kind || owner.Kind == Pod.Kind.Kind
}

func (p *Parent) podSets() []kueue.PodSet {
	podSets := make([]kueue.PodSet, len(p.roles))
	for i := range p.roles {
		podSets[i] = p.roles[i].PodSet
		podSets[i].TopologyRequest = p.ranks(podSets[i].Name)
	}
	return podSets
}

// ranks returns the label by which a role's pods are numbered, or nil.
func (p *Parent) ranks(name kueue.PodSetReference) *kueue.PodSetTopologyRequest {
	switch {
	case p.kind == StatefulSet:
		return jobs.RankedBy(appsv1.PodIndexLabel)
	case p.kind == LeaderWorkerSet && name != leaderRole:
		return jobs.RankedBy(workerIndexLabel)
	}
	return nil
}

// specField returns the path of the template's pod spec.
func (r *role) specField() *field.Path { return field.NewPath(r.path[0], r.path[1:]...).Child("spec") }
