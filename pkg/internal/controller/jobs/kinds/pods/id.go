package pods

import (
	"cmp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// grouping is a way for pods to share a Workload.
type grouping string

const (
	// alone is a plain pod, or one of a Deployment.
	alone grouping = "Pod"
	// byName is the pods that name one group.
	byName grouping = "PodGroup"
	// byStatefulSet is one share of a StatefulSet's pods, which is most often all of them.
	byStatefulSet grouping = "StatefulSet"
	// byReplica is one leader of a LeaderWorkerSet, with its workers.
	byReplica grouping = "LeaderWorkerSet"
)

// id names the pods that share a Workload. It can be read off both the pods and the Workload, so they find each other
// whoever made them, and no derived name has to fit in a label.
type id struct {
	namespace string
	grouping  grouping
	// name is the UID of a pod that is alone, and otherwise the name of the group or the parent.
	name string
	// index is a group's place in its LeaderWorkerSet, or tells a StatefulSet's shares apart.
	index int
}

// noIndex stands for an index that is missing. No Workload is made for it.
const noIndex = -1

// key returns the key of the group's task.
func (i id) key() store.Key {
	return store.Key{Namespace: i.namespace, Name: string(i.grouping) + "/" + strconv.Itoa(i.index) + "/" + i.name}
}

func idOfKey(key store.Key) id {
	parts := strings.SplitN(key.Name, "/", 3)
	index, _ := strconv.Atoi(parts[1]) // key wrote it
	return id{key.Namespace, grouping(parts[0]), parts[2], index}
}

func (i id) String() string { return i.key().String() }

// withIndex returns the id of another group of the same parent.
func (i id) withIndex(index int) id {
	i.index = index
	return i
}

// first returns the id of the parent's first group.
func (i id) first() id { return i.withIndex(0) }

// hasParent is false if the pods themselves say what the group should be.
func (i id) hasParent() bool { return i.parentKind() != nil }

func (i id) parentKind() *GatedKind {
	switch i.grouping {
	case byStatefulSet:
		return StatefulSet
	case byReplica:
		return LeaderWorkerSet
	}
	return nil
}

func (i id) parentKey() store.Key { return store.Key{Namespace: i.namespace, Name: i.name} }

// workloadName returns the name of the group's Workload, given the name and the UID of its pod or parent.
func (i id) workloadName(owner string, uid types.UID, short bool) string {
	if i.grouping == byName {
		return i.name
	}
	if i.indexed() {
		owner += "-" + strconv.Itoa(i.index)
	}
	return workload.Name(cmp.Or(i.parentKind(), Pod).Kind.GroupKind(), owner, uid, "", short)
}

// indexed reports whether the Workload states the group's index. A StatefulSet's first is as Kueue makes it.
func (i id) indexed() bool { return i.grouping == byReplica || i.index > 0 }

// idOfPod returns the id of a managed pod. All the pods of a StatefulSet get that of its first share.
func idOfPod(pod *corev1.Pod) (id, bool) {
	switch parent := ParentOf(pod); {
	case !Managed(pod):
		return id{}, false
	case parent == StatefulSet:
		// The name is "<set>-<ordinal>", and outlasts the owner reference when the set is re-created.
		at := strings.LastIndexByte(pod.Name, '-')
		return id{pod.Namespace, byStatefulSet, pod.Name[:max(at, 0)], 0}, true
	case parent == LeaderWorkerSet:
		return id{pod.Namespace, byReplica, pod.Labels[setNameLabel], parseIndex(pod.Labels[groupIndexLabel])}, true
	case GroupName(pod) != "":
		return id{pod.Namespace, byName, GroupName(pod), 0}, true
	}
	return id{pod.Namespace, alone, string(pod.UID), 0}, true
}

// idOfWorkload returns the id of the Workload's group, if it is a group's.
func idOfWorkload(wl *kueue.Workload) (id, bool) {
	if owner := metav1.GetControllerOfNoCopy(wl); owner != nil {
		return id{wl.Namespace, alone, string(owner.UID), 0}, Pod.isKindOf(*owner)
	}
	parent := wl.Annotations[kueue.JobOwnerNameAnnotation]
	index := wl.Annotations[kueue.ComponentWorkloadIndexAnnotation]
	switch kind := wl.Annotations[kueue.JobOwnerGVKAnnotation]; {
	case kind == StatefulSet.Kind.String():
		return id{wl.Namespace, byStatefulSet, parent, max(parseIndex(index), 0)}, true
	case kind == LeaderWorkerSet.Kind.String():
		return id{wl.Namespace, byReplica, parent, parseIndex(index)}, true
	case kind == "" && wl.Annotations[kueue.IsGroupWorkloadAnnotation] == "true":
		return id{wl.Namespace, byName, wl.Name, 0}, true
	}
	return id{}, false
}

func parseIndex(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return noIndex
	}
	return n
}
