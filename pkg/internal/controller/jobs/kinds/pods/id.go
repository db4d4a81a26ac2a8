package pods

import (
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// grouping is a way for pods to share a Workload.
type grouping string

const (
	alone         grouping = "Pod"
	byName        grouping = "PodGroup"
	byStatefulSet grouping = "StatefulSet"
	byReplica     grouping = "LeaderWorkerSet"
)

// id names the pods that share a Workload. Both the pods and the Workload spell it out, so they
// find each other whoever made them, and no derived name has to fit in a label.
type id struct {
	namespace string
	grouping  grouping
	// name is the UID of a pod that is alone, and otherwise the name of the group or the parent.
	name string
	// index is a group's place in its LeaderWorkerSet, or tells a StatefulSet's shares apart.
	index int
}

func (i id) key() store.Key {
	return store.Key{Namespace: i.namespace, Name: string(i.grouping) + "/" + strconv.Itoa(i.index) + "/" + i.name}
}

func idOfKey(key store.Key) id {
	parts := strings.SplitN(key.Name, "/", 3)
	index, _ := strconv.Atoi(parts[1]) // key wrote it
	return id{key.Namespace, grouping(parts[0]), parts[2], index}
}

func (i id) String() string { return i.key().String() }

// first returns the id of the parent's first group.
func (i id) first() id {
	i.index = 0
	return i
}

// family returns the family of the group's parent, or nil if the pods speak for themselves.
func (i id) family() *GatedKind {
	switch i.grouping {
	case byStatefulSet:
		return StatefulSet
	case byReplica:
		return LeaderWorkerSet
	}
	return nil
}

// parent returns the key of the group's parent.
func (i id) parent() store.Key { return store.Key{Namespace: i.namespace, Name: i.name} }

// idOfPod gives all the pods of a StatefulSet the id of its first share.
func idOfPod(pod *corev1.Pod) (id, bool) {
	switch family := ParentOf(pod); {
	case !Managed(pod):
		return id{}, false
	case family == StatefulSet:
		// The name is "<set>-<ordinal>", and outlasts the owner reference when the set is re-created.
		at := strings.LastIndexByte(pod.Name, '-')
		return id{pod.Namespace, byStatefulSet, pod.Name[:max(at, 0)], 0}, true
	case family == LeaderWorkerSet:
		return replica(pod.Namespace, pod.Labels[setNameLabel], pod.Labels[groupIndexLabel]), true
	case GroupName(pod) != "":
		return id{pod.Namespace, byName, GroupName(pod), 0}, true
	}
	return id{pod.Namespace, alone, string(pod.UID), 0}, true
}

func idOfWorkload(wl *kueue.Workload) (id, bool) {
	if owner := metav1.GetControllerOfNoCopy(wl); owner != nil {
		return id{wl.Namespace, alone, string(owner.UID), 0}, Pod.is(owner)
	}
	parent := wl.Annotations[kueue.JobOwnerNameAnnotation]
	switch kind := wl.Annotations[kueue.JobOwnerGVKAnnotation]; {
	case kind == StatefulSet.Kind.String():
		index := indexOf(wl.Annotations[kueue.ComponentWorkloadIndexAnnotation])
		return id{wl.Namespace, byStatefulSet, parent, max(index, 0)}, true
	case kind == LeaderWorkerSet.Kind.String():
		return replica(wl.Namespace, parent, wl.Annotations[kueue.ComponentWorkloadIndexAnnotation]), true
	case kind == "" && wl.Annotations[kueue.IsGroupWorkloadAnnotation] == "true":
		return id{wl.Namespace, byName, wl.Name, 0}, true
	}
	return id{}, false
}

// noIndex stands for an index that is missing. No Workload is made for it.
const noIndex = -1

func replica(namespace, set, index string) id { return id{namespace, byReplica, set, indexOf(index)} }

func indexOf(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return noIndex
	}
	return n
}

func (f *GatedKind) is(owner *metav1.OwnerReference) bool {
	return owner.Kind == f.Kind.Kind && owner.APIVersion == f.Kind.GroupVersion().String()
}
