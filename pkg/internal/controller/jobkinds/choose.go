package jobkinds

import (
	"cmp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/described"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/rayservice"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/trainjob"
	"allot.dev/allot/pkg/internal/object/framework"
	"allot.dev/allot/pkg/internal/object/quantity"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// choose returns the kind of the CRD's objects, or nil if they are not jobs. Either argument may be nil.
// The problem is why a JobKind for the CRD, if there is one, is not in force.
func (c *controller) choose(crd *definition, description *unstructured.Unstructured) (jobs.Kind, *problem) {
	if crd == nil {
		return nil, problemf(allot.JobKindCRDNotFound,
			"no CRD has this name; install it, or name the JobKind after it, as in rayjobs.ray.io")
	}
	name := kindOf(crd)
	for _, external := range c.options.ExternalFrameworks {
		if external.GroupKind() == name {
			var kind jobs.Kind
			if servedVersion(crd, external.Version) != nil {
				kind = c.external(resourceOf(crd, external.Version))
			}
			return kind, problemf(allot.JobKindConflict,
				"integrations.externalFrameworks lists %s; remove it there, or delete this JobKind", name.Kind)
		}
	}
	if builtin := framework.NameOf(name); framework.Enabled(c.options.Frameworks, builtin) {
		return builtinKind(crd), problemf(allot.JobKindConflict,
			"the built-in kind %s is enabled; remove it from integrations.frameworks, or delete this JobKind", builtin)
	}
	if description != nil {
		return describedKind(crd, description)
	}
	for _, external := range c.dispatched {
		if external.GroupKind() == name && servedVersion(crd, external.Version) != nil {
			return c.external(resourceOf(crd, external.Version)), nil
		}
	}
	return nil, nil
}

// external returns the kind of jobs whose Workloads another controller makes.
func (c *controller) external(resource store.Resource) jobs.Kind {
	same := func(kind schema.GroupVersionKind) bool { return kind.GroupKind() == resource.Kind.GroupKind() }
	if slices.ContainsFunc(c.dispatched, same) {
		return jobs.DispatchedExternal(resource)
	}
	return jobs.External(resource)
}

// coded makes the built-in kinds that no JobKind can describe, by the name of their CRD.
// Each gives nil for a CRD that serves no version that it knows.
var coded = map[string]func(*definition) jobs.Kind{
	"rayservices.ray.io": func(crd *definition) jobs.Kind {
		if servedVersion(crd, "v1") == nil {
			return nil
		}
		return rayservice.New()
	},
	"trainjobs.trainer.kubeflow.org": func(crd *definition) jobs.Kind {
		if servedVersion(crd, "v1alpha1") == nil {
			return nil
		}
		return trainjob.Kind{}
	},
}

// builtinKind returns the built-in kind for a CRD, or nil if it serves no version that we know.
func builtinKind(crd *definition) jobs.Kind {
	if build := coded[crd.Name]; build != nil {
		return build(crd)
	}

	// Of several versions that we know, the stored one needs no conversion.
	var chosen *apiextensionsv1.CustomResourceDefinitionVersion
	for _, description := range described.Builtin(crd.Name) {
		version := servedVersion(crd, description.Spec.Version)
		if version != nil && (chosen == nil || version.Storage) {
			chosen = version
		}
	}
	if chosen == nil {
		return nil
	}
	kind, err := described.CompileBuiltin(crd.Name, chosen.Name)
	if err != nil {
		panic(err) // a test compiles each of them
	}
	return kind
}

// describedKind returns the kind that a JobKind describes.
func describedKind(crd *definition, description *unstructured.Unstructured) (jobs.Kind, *problem) {
	spec, invalid := quantity.Decode[allot.JobKindSpec](description.Object["spec"], field.NewPath("spec"))
	if invalid != nil {
		return nil, problemf(allot.JobKindInvalid, "%v", invalid)
	}
	version := servedVersion(crd, spec.Version)
	switch {
	case crd.Spec.Scope != apiextensionsv1.NamespaceScoped:
		return nil, problemf(allot.JobKindInvalid,
			"%s is not namespaced, so it has no LocalQueue to go to", crd.Spec.Names.Kind)
	case version == nil:
		return nil, problemf(allot.JobKindInvalid, "spec.version: the CRD does not serve %s", spec.Version)
	case prunes(version, spec.Hold.Path):
		return nil, problemf(allot.JobKindInvalid,
			"spec.hold.path: the CRD has no field %s, so no job could be held", spec.Hold.Path)
	case spec.Dispatch != nil && spec.Dispatch.ManagedBy != "" && prunes(version, spec.Dispatch.ManagedBy):
		return nil, problemf(allot.JobKindInvalid,
			"spec.dispatch.managedBy: the CRD has no field %s; remove it", spec.Dispatch.ManagedBy)
	}
	kind, err := described.Compile(&spec, resourceOf(crd, spec.Version))
	if err != nil {
		return nil, problemf(allot.JobKindInvalid, "%v", err)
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

// servedVersion returns nil unless the CRD serves the named version.
func servedVersion(crd *definition, name string) *apiextensionsv1.CustomResourceDefinitionVersion {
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
