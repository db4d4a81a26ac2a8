package live

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/explain"
	"allot.dev/allot/pkg/internal/analysis/manifest"
	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// Manifest answers question.ManifestTopic.
func (m *Manager) Manifest(
	ctx context.Context, caller Caller, query question.ManifestQuery,
) (*question.JobDetail, error) {
	written, err := readManifest(query)
	if err != nil {
		return nil, err
	}
	namespace, kind := written.GetNamespace(), written.GroupVersionKind()
	v, err := m.view(ctx, caller, namespace)
	if err != nil {
		return nil, err
	}
	stored, err := m.storedVersion(ctx, v, written)
	if err != nil {
		return nil, err
	}

	// The user may be one whom the manifest names. If the caller may not name any, the override is not used.
	users := sets.New(caller.UserIn(namespace), workload.User(written))
	for _, o := range stored {
		users.Insert(workload.User(o.Object))
	}
	s := v.snapshot(users, append(stored, m.nodes.get(ctx, m.cluster)...)...)
	s.Caller = rehearsedCaller{caller, m.cluster.RESTMapper()}
	if !s.IsJob(&snapshot.Entry{Object: written, Kind: kind}) {
		return nil, question.Errorf(question.Invalid, "%.300s is no job, and names no queue", written)
	}

	local := written.GetLabels()[kueue.QueueLabel]
	queue := v.localQueues[store.Key{Namespace: namespace, Name: local}]
	rights, err := m.rightsOver(ctx, caller, namespace,
		&job{workloadRecord: &workloadRecord{localQueue: local}, clusterQueue: queue})
	if err != nil {
		return nil, err
	}
	asked := explain.Question{Namespace: namespace, Change: []*manifest.Object{written}}
	detail, err := m.report(ctx, v, s, asked, "", rights)
	if invalid, ok := errors.AsType[*manifest.InvalidError](err); ok {
		return nil, question.Errorf(question.Invalid, "%s: %v", written, invalid.Err)
	}
	if err != nil {
		return nil, err
	}
	detail.May, err = m.mayAct(ctx, caller, kind, detail.Explanation.Job)
	return detail, err
}

func readManifest(query question.ManifestQuery) (*manifest.Object, error) {
	if query.Namespace == "" || !json.Valid(query.Manifest) {
		return nil, question.Errorf(question.Invalid, "the question needs a namespace and a manifest")
	}
	objects, err := manifest.Reader{Namespace: query.Namespace}.Parse("manifest", bytes.NewReader(query.Manifest))
	switch {
	case err != nil:
		return nil, question.Errorf(question.Invalid, "%v", err)
	case len(objects) != 1:
		return nil, question.Errorf(question.Invalid, "the manifest has %d objects, and must have one", len(objects))
	case objects[0].GetNamespace() != query.Namespace:
		return nil, question.Errorf(question.Invalid, "%.300s is not a job of namespace %s",
			objects[0], query.Namespace)
	}
	// They would make it stand for another job, as in a manifest that was saved from a cluster.
	objects[0].SetUID("")
	objects[0].SetResourceVersion("")
	return objects[0], nil
}

// storedVersion returns the job that a manifest would edit and its Workloads, if the caller may read that job.
func (m *Manager) storedVersion(ctx context.Context, v *view, written *manifest.Object) ([]snapshot.Stored, error) {
	var objects []snapshot.Stored
	kind, key := written.GroupVersionKind(), store.KeyOf(written)
	err := m.inspect(ctx, func() {
		objects = m.roster.lookUp(func(other schema.GroupKind) bool { return other == kind.GroupKind() }, key)
		if len(objects) == 0 {
			return
		}
		objects = objects[:1]
		for _, wl := range m.controllers.Cluster.WorkloadsByOwner.List(string(objects[0].Object.GetUID())) {
			objects = append(objects, snapshot.Stored{Kind: workloadKind, Object: wl})
		}
	})
	if err != nil {
		return nil, errAway
	}
	if len(objects) == 0 {
		return nil, nil
	}

	allowed, err := m.may(ctx, v.caller, "get", kind, key.Namespace, key.Name)
	if !allowed {
		return nil, err
	}
	objects[0] = inSnapshotForm(objects[0])
	return objects, nil
}
