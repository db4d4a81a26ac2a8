package jobkinds

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientscheme "k8s.io/client-go/kubernetes/scheme"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

type definition = apiextensionsv1.CustomResourceDefinition

type controller struct {
	crds *store.Table[*definition]
	// descriptions are the JobKinds. They are unstructured, so that one that does not decode cannot fail the list of
	// all.
	descriptions *store.Table[*unstructured.Unstructured]
	registry     *jobs.Registry
	options      config.Jobs
	// dispatched are the external frameworks that are sent to worker clusters.
	dispatched []schema.GroupVersionKind
	// unread has the CRDs whose tasks have yet to run, and the empty key until all have been listed.
	unread map[store.Key]bool
}

// Setup adds the controller to the loop.
func Setup(l *loop.Loop, cluster *store.Cluster, registry *jobs.Registry, options config.Options) {
	jobKinds := store.Resource{Kind: allot.GroupVersion.WithKind("JobKind"), Plural: "jobkinds"}
	c := &controller{
		crds:         cluster.CRDs,
		descriptions: store.NewTable[*unstructured.Unstructured](l.Tracker, jobKinds),
		registry:     registry,
		options:      options.Jobs,
		dispatched:   options.MultiKueue.ExternalFrameworks,
		unread:       map[store.Key]bool{},
	}
	l.Watch(c.descriptions)

	// A JobKind has its CRD's name, so one task sees all that bears on a kind.
	tasks := l.Spawner("JobKind", func(key store.Key) loop.Task { return (&kindTask{controller: c, key: key}).run })
	expect := func(key store.Key) {
		c.unread[key] = true
		registry.Expect(true)
		tasks.Ensure(key)
	}
	expect(store.Key{})
	c.crds.OnNew(expect)
	c.descriptions.OnNew(tasks.Ensure)

	// Kubernetes' own kinds have no CRD to wait for.
	for _, kind := range slices.Concat(c.options.ExternalFrameworks, c.dispatched) {
		if clientscheme.Scheme.Recognizes(kind) {
			plural, _ := meta.UnsafeGuessKindToResource(kind)
			registry.Set(kind.GroupKind(), c.external(store.Resource{Kind: kind, Plural: plural.Resource}))
		}
	}
}

// kindTask keeps the registry's entry for one CRD current.
type kindTask struct {
	*controller
	key store.Key

	// name and kind are what the registry was last told, at setAt.
	name  schema.GroupKind
	kind  jobs.Kind
	setAt time.Time
	// madeFrom identifies the specs that gave kind and problem.
	madeFrom specVersions
	// established identifies the CRDs that were established then, of those that the kind reads.
	established string
	// problem is why the JobKind, if any, is not in force.
	problem *problem
}

// specVersions has the UID and generation of a CRD and of its JobKind, or "" for one that does not exist.
type specVersions struct{ crd, description string }

func specVersion(obj metav1.Object) string { return fmt.Sprint(obj.GetUID(), "/", obj.GetGeneration()) }

func (k *kindTask) run(t *loop.Turn) bool {
	defer func() {
		delete(k.unread, k.key)
		k.registry.Expect(len(k.unread) > 0)
	}()

	crd, description := k.crds.Get(k.key), k.descriptions.Get(k.key)
	name := k.name
	var from specVersions
	if crd != nil {
		name = kindOf(crd)
		from.crd = specVersion(crd)
	}
	if description != nil {
		from.description = specVersion(description)
	}

	kind := k.kind
	specsChanged := from != k.madeFrom
	if specsChanged {
		kind, k.problem = k.choose(crd, description)
		// Or a slip in an edit would let every new job of the kind run outside its quota.
		invalid := k.problem != nil && k.problem.reason == allot.JobKindInvalid
		if invalid && k.kind != nil && from.crd == k.madeFrom.crd {
			kind = k.kind
			k.problem.message += "; the last valid spec stays in force until the manager restarts"
		}
	}

	// A kind is set before its CRD is served, so that the webhooks know it by then. It is set again afterwards, as a
	// watch that has failed is slow to try again.
	established := k.establishedCRDs(crd, kind)
	kindChanged := specsChanged && (kind != nil || k.kind != nil)
	if kindChanged || name != k.name || established != k.established {
		if name != k.name && k.kind != nil {
			k.registry.Set(k.name, nil)
		}
		k.registry.Set(name, kind)
		k.setAt = t.Now
	}
	k.name = name
	k.kind = kind
	k.madeFrom = from
	k.established = established

	if description != nil {
		k.updateStatus(t, description)
	}
	return crd != nil || description != nil
}

// establishedCRDs returns the UIDs of those that are established of the CRDs that a kind reads.
func (k *kindTask) establishedCRDs(own *definition, kind jobs.Kind) string {
	if kind == nil {
		return ""
	}
	crds := []*definition{own}
	for _, resource := range kind.Reads() {
		crds = append(crds, k.crds.Get(store.Key{Name: resource.Plural + "." + resource.Kind.Group}))
	}
	var uids strings.Builder
	for _, crd := range crds {
		if crd != nil && apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) {
			uids.WriteString(string(crd.UID))
		}
	}
	return uids.String()
}
