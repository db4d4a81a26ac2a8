package audit

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/ptr"
)

const (
	// JobLabel names the job, on the objects that are submitted and on all their pods.
	JobLabel = "chaos.allot.dev/job"
	// GroupSize is the annotation that says how many pods a group has.
	GroupSize = "kueue.x-k8s.io/pod-group-total-count"
	// AtMostOnce is the annotation of a job that must not be started again while it may still be running.
	AtMostOnce = "allot.dev/at-most-once"
	// sidecar is the name of a container that a webhook has added.
	sidecar = "sidecar"
)

// A Change is one write to etcd.
type Change struct {
	Revision int64
	Key      string
	Deleted  bool
	// At is when it was recorded, which is after it happened.
	At time.Time

	// object is nil for a deletion, and for what is no part of a job.
	object *object
}

// An object is what the audit needs of a Job, JobSet, Pod or Workload.
type object struct {
	uid      types.UID
	job      string
	owners   []types.UID
	deleting bool
	// once is true if it has the annotation AtMostOnce.
	once bool

	// runs is true of a submitted object that is neither held nor over.
	runs bool
	// succeeded is true of a submitted object that did. Its job is made of so many parts.
	succeeded bool
	parts     int
	bare      bool

	// parallelism is how many live pods a batch Job asks for. A live pod has not ended, nor been deleted.
	parallelism int
	live        bool

	// occupies is what a pod takes of its node, whose flavor has the name that the node's begins with.
	// templated is the part of that which its template asked for.
	occupies, templated amounts

	// reserved and reservedAt are set while a Workload holds quota, and so is queue. A pod's has its namespace's name.
	workload, admitted, evicted bool
	queue                       string
	reserved                    amounts
	reservedAt                  time.Time
}

// amounts are millicores by flavor.
type amounts map[string]int64

func decode(key string, value []byte) (*object, error) {
	under := func(resource string) bool { return strings.HasPrefix(key, "/registry/"+resource+"/") }
	switch {
	case under("pods"):
		pod := &corev1.Pod{}
		_, _, err := scheme.Codecs.UniversalDeserializer().Decode(value, nil, pod)
		return readPod(pod), err
	case under("jobs"):
		job := &batchv1.Job{}
		_, _, err := scheme.Codecs.UniversalDeserializer().Decode(value, nil, job)
		return readJob(job), err
	case under("jobset.x-k8s.io/jobsets"):
		return readJobSet(value)
	case under("kueue.x-k8s.io/workloads"):
		return readWorkload(value)
	}
	return nil, nil
}

func newObject(m *metav1.ObjectMeta) *object {
	o := &object{uid: m.UID, job: m.Labels[JobLabel], deleting: m.DeletionTimestamp != nil, parts: 1}
	o.once = m.Annotations[AtMostOnce] == "true"
	for _, owner := range m.OwnerReferences {
		o.owners = append(o.owners, owner.UID)
	}
	return o
}

func readPod(pod *corev1.Pod) *object {
	o := newObject(&pod.ObjectMeta)
	if o.job == "" {
		return nil
	}
	over := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	o.live = !over && !o.deleting
	// A deletion that races with the binding has no grace period, and only a finalizer keeps the object.
	forced := ptr.Deref(pod.DeletionGracePeriodSeconds, 1) == 0
	if flavor, _, bound := strings.Cut(pod.Spec.NodeName, "-"); bound && !over && !forced {
		o.queue, o.occupies = pod.Namespace, amounts{flavor: millicores(&pod.Spec)}
		if len(o.owners) > 0 {
			pod.Spec.Containers = slices.DeleteFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == sidecar })
		}
		o.templated = amounts{flavor: millicores(&pod.Spec)}
	}
	// A pod without an owner was submitted as it is.
	if o.bare = len(o.owners) == 0; o.bare {
		o.runs = len(pod.Spec.SchedulingGates) == 0 && o.live
		o.succeeded = pod.Status.Phase == corev1.PodSucceeded
		if size, err := strconv.Atoi(pod.Annotations[GroupSize]); err == nil {
			o.parts = size
		}
	}
	return o
}

func readJob(job *batchv1.Job) *object {
	o := newObject(&job.ObjectMeta)
	o.parallelism = int(ptr.Deref(job.Spec.Parallelism, 1))
	if len(o.owners) > 0 { // Whether it runs or has succeeded is for its JobSet to say.
		return o
	}
	if o.job == "" {
		return nil
	}
	has := func(condition batchv1.JobConditionType) bool {
		return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
			return c.Type == condition && c.Status == corev1.ConditionTrue
		})
	}
	o.succeeded = has(batchv1.JobComplete)
	o.runs = !ptr.Deref(job.Spec.Suspend, false) && !o.succeeded && !has(batchv1.JobFailed) && !o.deleting
	return o
}

func readJobSet(value []byte) (*object, error) {
	var set struct {
		Metadata metav1.ObjectMeta
		Spec     struct{ Suspend bool }
		Status   struct{ Conditions []metav1.Condition }
	}
	if err := json.Unmarshal(value, &set); err != nil {
		return nil, err
	}
	o := newObject(&set.Metadata)
	o.succeeded = meta.IsStatusConditionTrue(set.Status.Conditions, "Completed")
	o.runs = !set.Spec.Suspend && !o.succeeded && !meta.IsStatusConditionTrue(set.Status.Conditions, "Failed") && !o.deleting
	return o, nil
}

type podSet struct {
	Name     string
	Count    int64
	Template corev1.PodTemplateSpec
	Flavors  map[corev1.ResourceName]string
}

// readWorkload works the charge out from the pod templates, and takes nothing from resourceUsage.
func readWorkload(value []byte) (*object, error) {
	var wl struct {
		Metadata metav1.ObjectMeta
		Spec     struct{ PodSets []podSet }
		Status   struct {
			Conditions      []metav1.Condition
			ReclaimablePods []podSet
			Admission       *struct {
				ClusterQueue      string
				PodSetAssignments []podSet
			}
		}
	}
	if err := json.Unmarshal(value, &wl); err != nil {
		return nil, err
	}
	is := func(condition string) bool { return meta.IsStatusConditionTrue(wl.Status.Conditions, condition) }
	o := newObject(&wl.Metadata)
	o.workload, o.evicted = true, is("Evicted")
	if wl.Status.Admission == nil || is("Finished") {
		return o, nil
	}
	o.queue, o.admitted, o.reserved = wl.Status.Admission.ClusterQueue, is("Admitted"), amounts{}
	if reserved := meta.FindStatusCondition(wl.Status.Conditions, "QuotaReserved"); reserved != nil {
		o.reservedAt = reserved.LastTransitionTime.Time
	}
	for _, wanted := range wl.Spec.PodSets {
		assigned := named(wl.Status.Admission.PodSetAssignments, wanted.Name)
		flavor := assigned.Flavors[corev1.ResourceCPU]
		if flavor == "" {
			return nil, fmt.Errorf("the admission gives pod set %s no flavor", wanted.Name)
		}
		pods := min(assigned.Count, wanted.Count-named(wl.Status.ReclaimablePods, wanted.Name).Count)
		o.reserved[flavor] += pods * millicores(&wanted.Template.Spec)
	}
	return o, nil
}

func named(sets []podSet, name string) podSet {
	for _, set := range sets {
		if set.Name == name {
			return set
		}
	}
	return podSet{}
}

func millicores(spec *corev1.PodSpec) (total int64) {
	for _, container := range spec.Containers {
		total += container.Resources.Requests.Cpu().MilliValue()
	}
	return total
}
