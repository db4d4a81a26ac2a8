package snapshot

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/manifest"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
)

// assumeNamespaces gives each namespace that was not read the labels that its queues ask for,
// unless one of its Workloads says that it is not selected. A name cannot be assumed.
func (s *Snapshot) assumeNamespaces() {
	kind := KindOf[*corev1.Namespace]()
	assumed := map[string]*corev1.Namespace{}
	unselected := sets.New[string]()
	for _, entries := range s.entries {
		for key := range entries {
			if name := key.Namespace; name != "" && assumed[name] == nil {
				if known := s.Find(kind, "", name); known == nil || known.Assumed {
					assumed[name] = manifest.Namespace(name)
				}
			}
		}
	}

	if len(assumed) == 0 {
		return
	}
	for _, e := range s.entries[KindOf[*kueue.Workload]()] {
		if wl, ok := e.Object.(*kueue.Workload); ok && assumed[wl.Namespace] != nil {
			if reason := workload.Reason(wl); reason != nil && reason.Cause == model.NamespaceNotSelected {
				unselected.Insert(wl.Namespace)
			}
		}
	}

	for _, local := range All[*kueue.LocalQueue](s) {
		ns := assumed[local.Namespace]
		queue := Get[*kueue.ClusterQueue](s, "", string(local.Spec.ClusterQueue))
		if ns != nil && queue != nil && queue.Spec.NamespaceSelector != nil && !unselected.Has(ns.Name) {
			satisfy(ns, queue.Spec.NamespaceSelector)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(assumed)) {
		s.put(&Entry{Object: assumed[name], Kind: kindOf(assumed[name]), Assumed: true})
	}
}

func satisfy(ns *corev1.Namespace, selector *metav1.LabelSelector) {
	maps.Copy(ns.Labels, selector.MatchLabels)
	for _, e := range selector.MatchExpressions {
		if e.Operator == metav1.LabelSelectorOpIn && len(e.Values) > 0 {
			ns.Labels[e.Key] = e.Values[0]
		} else if _, set := ns.Labels[e.Key]; !set && e.Operator == metav1.LabelSelectorOpExists {
			ns.Labels[e.Key] = ""
		}
	}
	ns.Labels[corev1.LabelMetadataName] = ns.Name
}
