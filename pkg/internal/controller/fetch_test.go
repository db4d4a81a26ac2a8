package controller

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/go-logr/logr/testr"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/trainjob"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// A bench is a manager whose server stores each write as it comes, and has at most one ConfigMap.
type bench struct {
	*Controllers
	snapshot *unstructured.Unstructured
	version  int
	// configMaps is the table that the manager reads them into, and counts has each size that the Workload was given.
	configMaps store.Objects
	reads      int
	counts     []int32
}

func (b *bench) table(kind string) store.Objects {
	tables := b.Loop.Tables()
	if at := slices.IndexFunc(tables, func(t store.Objects) bool { return t.Resource().Kind.Kind == kind }); at >= 0 {
		return tables[at]
	}
	return nil
}

func (b *bench) stamped(obj client.Object) client.Object {
	b.version++
	obj = obj.DeepCopyObject().(client.Object)
	obj.SetResourceVersion(strconv.Itoa(b.version))
	return obj
}

// put stores an object, and lets the manager come to rest.
func (b *bench) put(obj *unstructured.Unstructured, deleted bool) {
	b.table(obj.GetKind()).Observe(b.stamped(obj), deleted)
	now := time.Unix(1.8e9, 0)
	for requests, _ := b.Loop.Advance(now); len(requests) > 0; requests, _ = b.Loop.Advance(now) {
		for _, r := range requests {
			reply, err := b.serve(&r.Write)
			b.Loop.Answered(now, r, reply, err)
		}
	}
}

func (b *bench) serve(w *commit.Write) (client.Object, error) {
	if w.Verb == commit.Get && w.Table.Resource().Kind.Kind == "ConfigMap" {
		b.configMaps = w.Table
		b.reads++
		if b.snapshot != nil {
			return b.stamped(b.snapshot), nil
		}
	}
	if w.Verb == commit.Get {
		return nil, apierrors.NewNotFound(schema.GroupResource{}, w.Old.GetName())
	}
	if w.New == nil || w.Lane == commit.Events {
		return nil, nil
	}
	if wl, ok := w.New.(*kueue.Workload); ok {
		wl.UID = "workload"
		b.counts = slices.Compact(append(b.counts, wl.Spec.PodSets[0].Count))
	}
	return b.stamped(w.New), nil
}

func TestOnlyATrainJobsOwnConfigMapIsReadAndKept(t *testing.T) {
	g := NewWithT(t)
	b := &bench{Controllers: New(testr.New(t), config.Default(), &jobs.Directory{}), version: 1}
	b.Jobs.Set(schema.GroupKind{Group: "trainer.kubeflow.org", Kind: "TrainJob"}, trainjob.Kind{})
	b.Loop.Lead()
	for _, table := range b.Loop.Tables() {
		b.Loop.Listed(table, nil, "1")
	}
	g.Expect(b.table("ConfigMap")).To(BeNil(), "none is watched")
	namespace := store.Blank(b.Cluster.Namespaces)
	namespace.SetName("ns")
	b.Cluster.Namespaces.Observe(b.stamped(namespace), false)
	object := func(format string, args ...any) *unstructured.Unstructured {
		obj := &unstructured.Unstructured{}
		g.Expect(yaml.Unmarshal(fmt.Appendf(nil, format, args...), obj)).To(Succeed())
		return obj
	}
	sized := func(nodes string) *unstructured.Unstructured {
		return object(`{kind: ClusterTrainingRuntime, metadata: {name: r}, spec: {mlPolicy: {numNodes: %s}, template: {spec: {
		  replicatedJobs: [{name: node, template: {metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}},
		    spec: {template: {spec: {containers: [{name: node}]}}}}}]}}}}`, nodes)
	}
	job := object(`{kind: TrainJob, spec: {suspend: true, runtimeRef: {name: r}},
	  metadata: {namespace: ns, name: j, uid: u, labels: {kueue.x-k8s.io/queue-name: q}}}`)

	b.put(sized("2"), false)
	b.put(job, false)
	b.put(sized("3"), false)
	g.Expect(b.counts).To(Equal([]int32{2, 3}), "until there is a snapshot, the runtime counts")

	text, err := yaml.Marshal(sized("3"))
	g.Expect(err).NotTo(HaveOccurred())
	b.snapshot = object(`{kind: ConfigMap, data: {runtime: %q},
	  metadata: {namespace: ns, name: j-runtime-snapshot, ownerReferences: [{uid: u, controller: true}]}}`, text)
	b.put(sized("4"), false)
	g.Expect(b.counts).To(Equal([]int32{2, 3}), "an unannounced snapshot goes before an edit of the runtime")

	b.reads = 0
	b.put(job, false)
	b.put(sized("5"), false)
	g.Expect(b.reads).To(BeZero())

	kept := func() bool {
		_, found := b.configMaps.Lookup(store.KeyOf(b.snapshot))
		return found
	}
	g.Expect(kept()).To(BeTrue())
	b.put(job, true)
	g.Expect(kept()).To(BeFalse())
}
