package manifest

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"allot.dev/allot/pkg/internal/object/convert"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/validate"
)

// Defects returns why the API server and the webhooks would refuse the object: as a new one, or as
// an update to the stored one if that is not nil. Of Kubernetes' own jobs only the fields and types are
// checked, and other kinds have no defects but quantities past the limit.
func (o *Object) Defects(stored *unstructured.Unstructured) field.ErrorList {
	if len(o.outOfRange) > 0 { // what else is wrong may follow from their replacement
		return slices.Concat(o.dropped, o.outOfRange)
	}
	d := definitions()[o.written.GroupVersionKind()]
	if d == nil {
		return slices.Concat(o.misspeltKind(), o.misspeltBuiltin(), o.builtinDefects())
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
		errs, _ = rules.Validate(context.Background(), nil, d.shape, named.Object, before,
			celconfig.RuntimeCELCostBudget)
		newJSON, _ := json.Marshal(o.Object)
		_, refused := validate.Object(o.GetKind(), newJSON, oldJSON)
		errs = append(errs, refused...)
	}

	errs = append(errs, metavalidation.ValidateObjectMetaAccessor(
		named, d.namespaced, metavalidation.NameIsDNSSubdomain, field.NewPath("metadata"))...)
	slices.SortStableFunc(errs, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	return slices.Concat(o.dropped, errs)
}

// misspeltKind finds a mistake in the type of an object that was meant to be one of ours.
func (o *Object) misspeltKind() field.ErrorList {
	var kinds, versions, groups []string
	written := o.GroupVersionKind()
	for kind := range definitions() {
		if kind.Group == written.Group {
			kinds = append(kinds, kind.Kind)
		}
		if kind.Kind == written.Kind {
			groups = append(groups, kind.Group)
			versions = append(versions, kind.GroupVersion().String())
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
