package provisioning

import (
	"cmp"
	"crypto/sha1" //nolint:gosec // the API fixes the hash; it only tells names apart
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/workload"
)

// The autoscaler's API.
const (
	requestPlural     = "provisioningrequests"
	consumeAnnotation = "autoscaling.x-k8s.io/consume-provisioning-request"
	classAnnotation   = "autoscaling.x-k8s.io/provisioning-class-name"

	conditionAccepted        = "Accepted"
	conditionProvisioned     = "Provisioned"
	conditionFailed          = "Failed"
	conditionCapacityRevoked = "CapacityRevoked"
	conditionBookingExpired  = "BookingExpired"
)

var requestKind = schema.GroupVersionKind{Group: "autoscaling.x-k8s.io", Version: "v1", Kind: "ProvisioningRequest"}

// request is what is read of a ProvisioningRequest.
type request struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Class string `json:"provisioningClassName"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
		Details    map[string]string  `json:"provisioningClassDetails"`
	} `json:"status"`
}

func decode(stored *unstructured.Unstructured) (*request, error) {
	r := &request{}
	return r, runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, r)
}

// need is the pods that one template of a request stands for.
type need struct {
	podSets  []kueue.PodSetReference
	count    int64
	template *corev1.PodTemplateSpec
	// written is the first pod set's template as the Workload has it.
	written *corev1.PodTemplateSpec
}

// needs returns the pods of wl's admission that the check is to find nodes for.
func (c *controller) needs(
	wl *kueue.Workload, settings *kueue.ProvisioningRequestConfigSpec,
) ([]need, *model.Reason) {
	var needs []need
	environment := c.Environment(wl.Namespace, config.Resources{}).For(wl)
	for i, size := range workload.Charged(wl) {
		assignment, written := workload.Assignment(wl, size.Name), &wl.Spec.PodSets[i].Template
		if assignment == nil {
			continue
		}
		requests, _ := environment.Requests(&size.Spec) // they were valid when quota was reserved
		uses := func(name corev1.ResourceName) bool {
			charged := assignment.ResourceUsage[name]
			return !charged.IsZero() || slices.ContainsFunc(requests, func(r model.Request) bool {
				return r.Resource == name && !r.Amount.IsZero()
			})
		}
		managed := len(settings.ManagedResources) == 0 || slices.ContainsFunc(settings.ManagedResources, uses)
		count := min(ptr.Deref(assignment.Count, size.Count), workload.Remaining(wl, &size)) - c.running(wl, size.Name)
		if !managed || count <= 0 {
			continue
		}

		placed := written.DeepCopy()
		if obstacle := c.jobs.Inject(placed, wl, size.Name); obstacle != nil {
			return nil, obstacle
		}
		n := need{template: sized(written, environment.Defaulted(&size.Spec)), written: written}
		// The autoscaler makes its pods without the API server, so it would miss what a RuntimeClass adds.
		made := environment.Defaulted(&placed.Spec)
		n.template.Spec.NodeSelector, n.template.Spec.Tolerations = made.NodeSelector, made.Tolerations

		at := slices.IndexFunc(needs, func(other need) bool { return n.mergesWith(other, settings.PodSetMergePolicy) })
		if at < 0 {
			at = len(needs)
			needs = append(needs, n)
		}
		needs[at].podSets = append(needs[at].podSets, size.Name)
		needs[at].count += int64(count)
	}
	return needs, nil
}

// running returns how many pods of the set have nodes already, if wl is an elastic job's request to grow.
func (c *controller) running(wl *kueue.Workload, podSet kueue.PodSetReference) int32 {
	if old := c.Workloads.Get(workload.Predecessor(wl)); old != nil && workload.MayRun(old) {
		for _, size := range workload.Charged(old) {
			if size.Name == podSet {
				return size.Count
			}
		}
	}
	return 0
}

// sized returns the template with the containers and requests that its pods will really have. Of a container it
// keeps only what bears on scheduling: the rest may be secret, or mount a volume that an operator has yet to add.
func sized(written *corev1.PodTemplateSpec, size *corev1.PodSpec) *corev1.PodTemplateSpec {
	template := written.DeepCopy()
	spec := &template.Spec
	known := slices.Concat(spec.Containers, spec.InitContainers)
	for _, containers := range [][]corev1.Container{size.InitContainers, size.Containers} {
		for i := range containers {
			c := &containers[i]
			if at := slices.IndexFunc(known, func(k corev1.Container) bool { return k.Name == c.Name }); at >= 0 {
				c.Image, c.Ports = known[at].Image, known[at].Ports
			}
			c.Image = cmp.Or(c.Image, "none") // required, but never pulled
		}
	}
	spec.InitContainers, spec.Containers = size.InitContainers, size.Containers
	spec.Resources, spec.Overhead = size.Resources, size.Overhead
	spec.SchedulingGates = nil // they will have been lifted
	return template
}

func (n need) mergesWith(other need, policy *kueue.ProvisioningRequestConfigPodSetMergePolicy) bool {
	if policy == nil {
		return false
	}
	if *policy == kueue.IdenticalPodTemplates && !equality.Semantic.DeepEqual(n.written, other.written) {
		return false
	}
	return equality.Semantic.DeepEqual(requirements(&n.template.Spec), requirements(&other.template.Spec))
}

// requirements returns what a pod wants of its node.
func requirements(spec *corev1.PodSpec) *corev1.PodSpec {
	resources := func(containers []corev1.Container) (result []corev1.Container) {
		for _, c := range containers {
			result = append(result, corev1.Container{Resources: c.Resources, RestartPolicy: c.RestartPolicy})
		}
		return result
	}
	return &corev1.PodSpec{
		InitContainers: resources(spec.InitContainers), Containers: resources(spec.Containers),
		Resources: spec.Resources,
		Overhead:  spec.Overhead, RuntimeClassName: spec.RuntimeClassName, ResourceClaims: spec.ResourceClaims,
		NodeSelector: spec.NodeSelector, Tolerations: spec.Tolerations, Affinity: spec.Affinity,
	}
}

// specOf returns the spec of the named request.
func specOf(
	name string, wl *kueue.Workload, settings *kueue.ProvisioningRequestConfigSpec, needs []need,
) map[string]any {
	parameters, podSets := map[string]any{}, make([]any, len(needs))
	for key, value := range settings.Parameters {
		parameters[key] = string(value)
	}
	for key, value := range wl.Annotations {
		if key, is := strings.CutPrefix(key, kueue.ProvReqAnnotationPrefix); is {
			parameters[key] = value
		}
	}
	for i, n := range needs {
		podSets[i] = map[string]any{"count": n.count, "podTemplateRef": map[string]any{"name": n.templateName(name)}}
	}
	return map[string]any{
		"provisioningClassName": settings.ProvisioningClassName, "parameters": parameters, "podSets": podSets,
	}
}

func (n need) templateName(request string) string {
	return shorten("ppt-" + request + "-" + string(n.podSets[0]))
}

// shorten makes a name fit an object.
func shorten(name string) string {
	const longest = 247
	if len(name) <= longest {
		return name
	}
	return strings.TrimSuffix(name[:longest], ".") + "-" + digest([]byte(name))[:5]
}

func fingerprint(spec map[string]any) string {
	data, _ := json.Marshal(spec) //nolint:errchkjson // it has only strings and numbers
	return digest(data)
}

func digest(data []byte) string {
	sum := sha1.Sum(data) //nolint:gosec // as above
	return hex.EncodeToString(sum[:])
}
