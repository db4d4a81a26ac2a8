package manifest

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/spelling"
	"allot.dev/allot/pkg/internal/webhook/convert"
	"allot.dev/allot/pkg/internal/webhook/validate"
)

// A kind is known once its CRD is here. hack/generate-schemas.sh copies them.
//
//go:embed crds/*.yaml
var crdFiles embed.FS

// definition is one version of one of our kinds.
type definition struct {
	namespaced bool
	// rules are compiled on first use, as that takes far longer than reading a file.
	rules func() (validation.SchemaValidator, *cel.Validator)
	shape *structural.Structural
}

var definitions = sync.OnceValue(func() map[schema.GroupVersionKind]*definition {
	all := map[schema.GroupVersionKind]*definition{}
	names, _ := fs.Glob(crdFiles, "crds/*.yaml")
	for _, name := range names {
		var crd apiextensionsv1.CustomResourceDefinition
		data, err := crdFiles.ReadFile(name)
		must(cmp.Or(err, yaml.Unmarshal(data, &crd)))
		for _, version := range crd.Spec.Versions {
			var props apiextensions.JSONSchemaProps
			must(apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(version.Schema.OpenAPIV3Schema, &props, nil))
			shape, err := structural.NewStructural(&props)
			must(err)
			all[schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind}] = &definition{
				namespaced: crd.Spec.Scope == apiextensionsv1.NamespaceScoped, shape: shape,
				rules: sync.OnceValues(func() (validation.SchemaValidator, *cel.Validator) {
					validator, _, err := validation.NewSchemaValidator(&props)
					must(err)
					return validator, cel.NewValidator(shape, true, celconfig.PerCallLimit)
				}),
			}
		}
	}
	return all
})

// must is for the CRDs, which are part of the program: any test reads them all.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

// clusterScoped lists those of the other kinds that we read which have no namespace.
var clusterScoped = []string{"Namespace", "Node", "PriorityClass", "RuntimeClass", "CustomResourceDefinition", "ClusterTrainingRuntime"}

// normalize does to the object what the API server does before it validates.
func (o *Object) normalize(namespace string) {
	d := definitions()[o.GroupVersionKind()]
	if d == nil && slices.Contains(clusterScoped, o.GetKind()) || d != nil && !d.namespaced {
		o.SetNamespace("")
	} else {
		o.SetNamespace(cmp.Or(o.GetNamespace(), namespace, corev1.NamespaceDefault))
	}
	if o.GroupVersionKind() == corev1.SchemeGroupVersion.WithKind("Namespace") {
		_ = unstructured.SetNestedField(o.Object, o.GetName(), "metadata", "labels", corev1.LabelMetadataName)
	}
	if o.written = o.Unstructured; d == nil {
		return
	}
	_, _, unknown, err := objectmeta.GetObjectMetaWithOptions(o.Object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		o.dropped = append(o.dropped, field.Invalid(field.NewPath("metadata"), field.OmitValueType{}, strings.TrimPrefix(err.Error(), "json: ")))
	}
	unknown = append(unknown, pruning.PruneWithOptions(o.Object, d.shape, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	for _, path := range unknown {
		o.dropped = append(o.dropped, field.Forbidden(field.NewPath(path), d.unknownField(path, o.GetAPIVersion())))
	}
	d.complete(o.Object)
	if o.GroupVersionKind().Group == kueue.GroupVersion.Group && o.GroupVersionKind().Version != kueue.GroupVersion.Version {
		o.Unstructured = o.written.DeepCopy()
		must(convert.To(kueue.GroupVersion.String(), o.Unstructured)) // both versions are known
		definitions()[o.GroupVersionKind()].complete(o.Object)
	}
}

func (d *definition) complete(object map[string]any) {
	defaulting.PruneNonNullableNullsWithoutDefaults(object, d.shape)
	defaulting.Default(object, d.shape)
}

func (d *definition) unknownField(path, version string) string {
	steps, shape := strings.Split(path, "."), *d.shape
	for _, step := range steps[:len(steps)-1] {
		name, _, _ := strings.Cut(step, "[")
		if shape = shape.Properties[name]; shape.Items != nil {
			shape = *shape.Items
		}
	}
	if near := spelling.Nearest(steps[len(steps)-1], slices.Collect(maps.Keys(shape.Properties))); near != "" {
		return fmt.Sprintf("unknown field in %s; did you mean %s?", version, near)
	}
	return fmt.Sprintf("unknown field in %s; check its spelling and indentation", version)
}

// Defects returns why the API server and the webhooks would refuse the object: as a new one, or as
// an update to the stored one if that is not nil. Of Kubernetes' own jobs only the fields and types are
// checked, and other kinds have no defects.
func (o *Object) Defects(stored *unstructured.Unstructured) field.ErrorList {
	d := definitions()[o.written.GroupVersionKind()]
	if d == nil {
		return append(o.unserved(), o.mistyped()...)
	}
	named := o.written
	if o.GetName() == "" && o.GetGenerateName() != "" {
		named = o.written.DeepCopy()
		named.SetName(o.GetGenerateName() + "xxxxx")
	}
	validator, rules := d.rules()
	errs := validation.ValidateCustomResource(nil, named.Object, validator)
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, d.shape, named.Object)...)
	// The further rules take for granted that the types are right.
	if len(errs) == 0 {
		var before any
		var oldJSON []byte
		if stored != nil {
			old := stored.DeepCopy()
			_ = convert.To(named.GetAPIVersion(), old) // other groups have one version
			before = old.Object
			oldJSON, _ = json.Marshal(stored.Object)
		}
		errs, _ = rules.Validate(context.Background(), nil, d.shape, named.Object, before, celconfig.RuntimeCELCostBudget)
		newJSON, _ := json.Marshal(o.Object)
		_, refused := validate.Object(o.GetKind(), newJSON, oldJSON)
		errs = append(errs, refused...)
	}
	errs = append(errs, metavalidation.ValidateObjectMetaAccessor(named, d.namespaced, metavalidation.NameIsDNSSubdomain, field.NewPath("metadata"))...)
	slices.SortStableFunc(errs, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	return slices.Concat(o.dropped, errs)
}

// unserved finds a slip in the type of an object that was meant to be one of ours.
func (o *Object) unserved() field.ErrorList {
	var kinds, versions, groups []string
	written := o.GroupVersionKind()
	for kind := range definitions() {
		if kind.Group == written.Group {
			kinds = append(kinds, kind.Kind)
		}
		if kind.Kind == written.Kind {
			groups, versions = append(groups, kind.Group), append(versions, kind.GroupVersion().String())
		}
	}
	slices.Sort(kinds)
	slices.Sort(versions)
	switch {
	case slices.Contains(groups, written.Group) || spelling.Nearest(written.Group, groups) != "":
		return field.ErrorList{field.NotSupported(field.NewPath("apiVersion"), o.GetAPIVersion(), versions)}
	case len(kinds) > 0:
		return field.ErrorList{field.NotSupported(field.NewPath("kind"), written.Kind, slices.Compact(kinds))}
	}
	return nil
}
