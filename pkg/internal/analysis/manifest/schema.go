package manifest

import (
	"cmp"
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
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/convert"
	"allot.dev/allot/pkg/internal/object/quantity"
	"allot.dev/allot/pkg/internal/object/spelling"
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
			must(apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(
				version.Schema.OpenAPIV3Schema, &props, nil))
			shape, err := structural.NewStructural(&props)
			must(err)
			kind := schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind}
			all[kind] = &definition{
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
var clusterScoped = []string{
	"Namespace", "Node", "PriorityClass", "RuntimeClass", "CustomResourceDefinition", "ClusterTrainingRuntime",
}

// normalize does to the object what the API server does before it validates.
func (o *Object) normalize(namespace string) {
	o.outOfRange = quantity.Screen(o.Object)
	d := definitions()[o.GroupVersionKind()]
	if d == nil && slices.Contains(clusterScoped, o.GetKind()) || d != nil && !d.namespaced {
		o.SetNamespace("")
	} else {
		o.SetNamespace(cmp.Or(o.GetNamespace(), namespace, corev1.NamespaceDefault))
	}

	if o.GroupVersionKind() == corev1.SchemeGroupVersion.WithKind("Namespace") {
		_ = unstructured.SetNestedField(o.Object, o.GetName(), "metadata", "labels", corev1.LabelMetadataName)
	}
	o.written = o.Unstructured
	if d == nil {
		return
	}

	_, _, unknown, err := objectmeta.GetObjectMetaWithOptions(o.Object,
		objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		detail := strings.TrimPrefix(err.Error(), "json: ")
		o.dropped = append(o.dropped, field.Invalid(field.NewPath("metadata"), field.OmitValueType{}, detail))
	}
	tracking := structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}
	unknown = append(unknown, pruning.PruneWithOptions(o.Object, d.shape, true, tracking)...)
	for _, path := range unknown {
		o.dropped = append(o.dropped, field.Forbidden(field.NewPath(path), d.unknownField(path, o.GetAPIVersion())))
	}

	switch o.GetKind() { // as their webhooks do
	case "QueuePolicy":
		quantity.SpellPolicy(o.Object)
	case "ClusterQueue", "Cohort":
		quantity.Spell(o.Object["spec"])
	}
	d.complete(o.Object)
	kind := o.GroupVersionKind()
	if kind.Group == kueue.GroupVersion.Group && kind.Version != kueue.GroupVersion.Version {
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
	steps := strings.Split(path, ".")
	shape := *d.shape
	for _, step := range steps[:len(steps)-1] {
		name, _, _ := strings.Cut(step, "[")
		shape = shape.Properties[name]
		if shape.Items != nil {
			shape = *shape.Items
		}
	}
	if near := spelling.Nearest(steps[len(steps)-1], slices.Collect(maps.Keys(shape.Properties))); near != "" {
		return fmt.Sprintf("unknown field in %s; did you mean %s?", version, near)
	}
	return fmt.Sprintf("unknown field in %s; check its spelling and indentation", version)
}
