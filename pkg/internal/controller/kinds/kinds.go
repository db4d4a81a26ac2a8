// Package kinds decides which custom resources are jobs. It follows CRDs and JobKinds, so that a
// kind is managed from the moment that it is installed.
package kinds

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	builtin "k8s.io/client-go/kubernetes/scheme"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/pkg/internal/config"
	"allot.dev/allot/pkg/internal/jobs"
	"allot.dev/allot/pkg/internal/jobs/described"
	"allot.dev/allot/pkg/internal/loop"
	"allot.dev/allot/pkg/internal/quantity"
	"allot.dev/allot/pkg/internal/store"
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
		if crd != nil && slices.ContainsFunc(crd.Status.Conditions, func(c apiextensionsv1.CustomResourceDefinitionCondition) bool {
			return c.Type == apiextensionsv1.Established && c.Status == apiextensionsv1.ConditionTrue
		}) {
			list.WriteString(string(crd.UID))
		}
	}
	return list.String()
}

// choose returns what the CRD's objects are to us, or nil, and why the description does not apply.
func (c *controller) choose(crd *definition, description *unstructured.Unstructured) (jobs.Kind, *fault) {
	if crd == nil {
		return nil, faultOf(allot.JobKindCRDNotFound, "no CRD has this name; install it, or name the JobKind after it, as in rayjobs.ray.io")
	}
	name := kindOf(crd)
	for _, external := range c.options.ExternalFrameworks {
		if external.GroupKind() == name {
			var kind jobs.Kind
			if served(crd, external.Version) != nil {
				kind = jobs.External(resourceOf(crd, external.Version))
			}
			return kind, faultOf(allot.JobKindConflict, "integrations.externalFrameworks lists %s; remove it there, or delete this JobKind", name.Kind)
		}
	}
	if framework := name.Group + "/" + strings.ToLower(name.Kind); enabled(c.options, framework) {
		return shipped(crd), faultOf(allot.JobKindConflict, "the built-in kind %s is enabled; remove it from integrations.frameworks, or delete this JobKind", framework)
	}
	if description == nil {
		return nil, nil
	}
	return custom(crd, description)
}

// implied lists, for a framework, the one that it cannot do without: that of the children whose webhooks guard its quota.
var implied = map[string]string{
	"ray.io/rayservice":             "ray.io/raycluster",
	"trainer.kubeflow.org/trainjob": "jobset.x-k8s.io/jobset",
}

func enabled(options config.Jobs, framework string) bool {
	return slices.ContainsFunc(options.Frameworks, func(listed string) bool { return listed == framework || implied[listed] == framework })
}

// shipped returns the built-in kind for a CRD, or nil if it serves no version that we know.
func shipped(crd *definition) jobs.Kind {
	if build := coded[crd.Name]; build != nil {
		return build(crd)
	}
	var chosen *apiextensionsv1.CustomResourceDefinitionVersion
	for _, description := range described.Builtin(crd.Name) {
		if version := served(crd, description.Spec.Version); version != nil && (chosen == nil || version.Storage) {
			chosen = version
		}
	}
	if chosen == nil {
		return nil
	}
	return mustBeBuiltin(crd.Name, chosen.Name)
}

func mustBeBuiltin(crd, version string) jobs.Kind {
	kind, err := described.CompileBuiltin(crd, version)
	if err != nil {
		panic(err) // a test compiles each of them
	}
	return kind
}

func custom(crd *definition, description *unstructured.Unstructured) (jobs.Kind, *fault) {
	spec, invalid := quantity.Decode[allot.JobKindSpec](description.Object["spec"], specPath)
	if invalid != nil {
		return nil, faultOf(allot.JobKindInvalid, "%v", invalid)
	}
	version := served(crd, spec.Version)
	switch {
	case crd.Spec.Scope != apiextensionsv1.NamespaceScoped:
		return nil, faultOf(allot.JobKindInvalid, "%s is not namespaced, so it has no LocalQueue to go to", crd.Spec.Names.Kind)
	case version == nil:
		return nil, faultOf(allot.JobKindInvalid, "spec.version: the CRD does not serve %s", spec.Version)
	case prunes(version, spec.Hold.Path):
		return nil, faultOf(allot.JobKindInvalid, "spec.hold.path: the CRD has no field %s, so no job could be held", spec.Hold.Path)
	}
	kind, err := described.Compile(&spec, resourceOf(crd, spec.Version))
	if err != nil {
		return nil, faultOf(allot.JobKindInvalid, "%v", err)
	}
	return kind, nil
}

// prunes reports whether the API server would drop the field, as far as the store's outline of the schema tells.
func prunes(version *apiextensionsv1.CustomResourceDefinitionVersion, path allot.Path) bool {
	if version.Schema == nil {
		return false
	}
	node := *cmp.Or(version.Schema.OpenAPIV3Schema, &apiextensionsv1.JSONSchemaProps{})
	for name := range strings.SplitSeq(string(path), ".") {
		child, found := node.Properties[name]
		if !found {
			return len(node.Properties) > 0 && node.XPreserveUnknownFields == nil
		}
		node = child
	}
	return false
}

func served(crd *definition, name string) *apiextensionsv1.CustomResourceDefinitionVersion {
	for i, version := range crd.Spec.Versions {
		if version.Name == name && version.Served {
			return &crd.Spec.Versions[i]
		}
	}
	return nil
}

func kindOf(crd *definition) schema.GroupKind {
	return schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
}

func resourceOf(crd *definition, version string) store.Resource {
	return store.Resource{Kind: kindOf(crd).WithVersion(version), Plural: crd.Spec.Names.Plural}
}
