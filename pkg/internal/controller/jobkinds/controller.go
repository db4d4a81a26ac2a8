// Package jobkinds decides which custom resources are jobs. It follows CRDs and JobKinds, so that a
// kind is managed from the moment that it is installed.
package jobkinds

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	builtin "k8s.io/client-go/kubernetes/scheme"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

type definition = apiextensionsv1.CustomResourceDefinition

type controller struct {
	crds         *store.Table[*definition]
	descriptions *store.Table[*unstructured.Unstructured]
	registry     *jobs.Registry
	options      config.Jobs
	// unread has the CRDs whose tasks have yet to run, and the empty key until all have been listed.
	unread map[store.Key]bool
}

// Setup adds the controller to the loop.
func Setup(l *loop.Loop, cluster *store.Cluster, registry *jobs.Registry, options config.Jobs) {
	c := &controller{
		crds: cluster.CRDs, registry: registry, options: options, unread: map[store.Key]bool{},
		// Unstructured, so that one that does not decode cannot fail the list of all.
		descriptions: store.NewTable[*unstructured.Unstructured](l.Tracker, store.Resource{Kind: allot.GroupVersion.WithKind("JobKind"), Plural: "jobkinds"}),
	}
	l.Watch(c.descriptions)
	// A JobKind has its CRD's name, so one task sees all that bears on a kind.
	tasks := l.Spawner("JobKind", func(key store.Key) loop.Task { return (&entry{controller: c, key: key}).run })
	expect := func(key store.Key) {
		c.unread[key] = true
		registry.Expect(true)
		tasks.Ensure(key)
	}
	expect(store.Key{})
	c.crds.OnNew(expect)
	c.descriptions.OnNew(tasks.Ensure)

	// Kubernetes' own kinds have no CRD to wait for.
	for _, kind := range options.ExternalFrameworks {
		if builtin.Scheme.Recognizes(kind) {
			plural, _ := meta.UnsafeGuessKindToResource(kind)
			registry.Set(kind.GroupKind(), jobs.External(store.Resource{Kind: kind, Plural: plural.Resource}))
		}
	}
}

// entry keeps the registry's entry for one CRD current.
type entry struct {
	*controller
	key store.Key

	// name and kind are what the registry was last told, at setAt.
	name  schema.GroupKind
	kind  jobs.Kind
	setAt time.Time
	// madeFrom identifies the specs that gave kind and fault; servedBy, the CRDs that the kind reads.
	madeFrom struct{ crd, description string }
	servedBy string
	// fault is why the JobKind, if any, is not in force.
	fault *fault
}

func (e *entry) run(t *loop.Turn) bool {
	defer func() {
		delete(e.unread, e.key)
		e.registry.Expect(len(e.unread) > 0)
	}()
	crd, description := e.crds.Get(e.key), e.descriptions.Get(e.key)
	kind, name := e.kind, e.name
	var from struct{ crd, description string }
	if crd != nil {
		from.crd, name = fmt.Sprint(crd.UID, "/", crd.Generation), kindOf(crd)
	}
	if description != nil {
		from.description = fmt.Sprint(description.GetUID(), "/", description.GetGeneration())
	}
	if from != e.madeFrom {
		kind, e.fault = e.choose(crd, description)
		// Or a slip in an edit would let every new job of the kind run outside its quota.
		if e.fault != nil && e.fault.reason == allot.JobKindInvalid && e.kind != nil && from.crd == e.madeFrom.crd {
			kind = e.kind
			e.fault.message += "; the last valid spec stays in force until the manager restarts"
		}
	}
	// A kind is set before its CRD is served, so that the webhooks know it by then. It is set
	// again afterwards, as a watch that has failed is slow to try again.
	servedBy := e.serving(crd, kind)
	if changed := from != e.madeFrom && (kind != nil || e.kind != nil); changed || name != e.name || servedBy != e.servedBy {
		if name != e.name && e.kind != nil {
			e.registry.Set(e.name, nil)
		}
		e.registry.Set(name, kind)
		e.setAt = t.Now
	}
	e.name, e.kind, e.madeFrom, e.servedBy = name, kind, from, servedBy
	if description != nil {
		e.report(t, description)
	}
	return crd != nil || description != nil
}

// serving lists those that are established of the CRDs that a kind reads.
func (e *entry) serving(own *definition, kind jobs.Kind) string {
	if kind == nil {
		return ""
	}
	crds := []*definition{own}
	for _, resource := range kind.Reads() {
		crds = append(crds, e.crds.Get(store.Key{Name: resource.Plural + "." + resource.Kind.Group}))
	}
	var list strings.Builder
	for _, crd := range crds {
		if crd != nil && apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) {
			list.WriteString(string(crd.UID))
		}
	}
	return list.String()
}
