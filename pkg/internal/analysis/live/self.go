package live

import (
	"cmp"
	"context"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/runtime/version"
)

// Self answers question.SelfTopic, but for the field History.
func (m *Manager) Self(ctx context.Context, caller Caller, _ question.Nothing) (*question.Self, error) {
	v, err := m.view(ctx, caller, "")
	if err != nil {
		return nil, err
	}
	self := &question.Self{
		Name: caller.Name(), AllQueues: v.allQueues, Namespaces: []question.Namespace{}, Version: version.String(),
	}
	self.AllNamespaces, err = caller.SeesAll(ctx)
	if err != nil {
		return nil, err
	}

	kind := batchv1.SchemeGroupVersion.WithKind("Job")
	everywhere, err := m.mayAct(ctx, caller, kind, snapshot.Ref{})
	if err != nil {
		return nil, err
	}
	for _, name := range sets.List(v.namespaces) {
		may := everywhere
		if may != (question.Rights{Submit: true, Hold: true, Cancel: true}) {
			may, err = m.mayAct(ctx, caller, kind, snapshot.Ref{Namespace: name})
		}
		if err != nil {
			return nil, err
		}
		self.Namespaces = append(self.Namespaces, question.Namespace{Name: name, User: caller.UserIn(name), May: may})
	}
	return self, nil
}

// Offer answers question.OfferTopic.
func (m *Manager) Offer(ctx context.Context, caller Caller, query question.OfferQuery) (*question.Offer, error) {
	if query.Namespace == "" {
		return nil, question.Errorf(question.Invalid, "the question needs a namespace")
	}
	v, err := m.view(ctx, caller, query.Namespace)
	if err != nil {
		return nil, err
	}
	s := v.snapshot(nil)
	offer := &question.Offer{
		LocalQueues: []question.OfferedQueue{}, Flavors: []question.OfferedFlavor{},
		PriorityClasses: []question.OfferedClass{},
	}

	offered := sets.New[string]()
	for _, local := range snapshot.All[*kueue.LocalQueue](s) {
		queue := v.offeredQueue(s, local)
		offer.LocalQueues = append(offer.LocalQueues, queue)
		offered.Insert(queue.Flavors...)
	}
	for _, flavor := range snapshot.All[*kueue.ResourceFlavor](s) {
		if offered.Has(flavor.Name) {
			offer.Flavors = append(offer.Flavors, offeredFlavor(flavor))
		}
	}
	for _, class := range snapshot.All[*kueue.WorkloadPriorityClass](s) {
		offer.PriorityClasses = append(offer.PriorityClasses,
			question.OfferedClass{Name: class.Name, Value: class.Value, Description: class.Description})
	}
	slices.SortStableFunc(offer.PriorityClasses, func(a, b question.OfferedClass) int {
		return cmp.Compare(b.Value, a.Value)
	})
	return offer, nil
}

func (v *view) offeredQueue(s *snapshot.Snapshot, local *kueue.LocalQueue) question.OfferedQueue {
	name := string(local.Spec.ClusterQueue)
	queue := question.OfferedQueue{
		Name: local.Name, ClusterQueue: name, Resources: []corev1.ResourceName{}, Flavors: []string{},
	}
	v.outlook.Part(name).ReadLedger(func(e *engine.Engine) {
		status, _ := e.LocalQueueStatus(model.LocalQueueID{Namespace: local.Namespace, Name: local.Name})
		queue.Inactive = ptr.Deref(status.Inactive, model.Problem{}).Message
		for _, u := range status.Usage {
			queue.Resources = append(queue.Resources, u.Resource)
			queue.Flavors = append(queue.Flavors, u.Flavor)
		}
	})
	slices.SortFunc(queue.Resources, spelling.ByImportance)
	slices.Sort(queue.Flavors)
	queue.Resources, queue.Flavors = slices.Compact(queue.Resources), slices.Compact(queue.Flavors)

	if stored := snapshot.Get[*allot.QueuePolicy](s, "", name); stored != nil {
		policy := translate.QueuePolicy(stored)
		queue.DefaultTimeLimitSeconds = int64(time.Duration(policy.DefaultTimeLimit) / time.Second)
		queue.MaxTimeLimitSeconds = int64(time.Duration(policy.MaxTimeLimit) / time.Second)
	}
	return queue
}

func offeredFlavor(stored *kueue.ResourceFlavor) question.OfferedFlavor {
	flavor := question.OfferedFlavor{
		Name: stored.Name, NodeLabels: stored.Spec.NodeLabels,
		Topology: string(ptr.Deref(stored.Spec.TopologyName, "")),
	}
	for _, taint := range stored.Spec.NodeTaints {
		flavor.Taints = append(flavor.Taints, taint.ToString())
	}
	return flavor
}
