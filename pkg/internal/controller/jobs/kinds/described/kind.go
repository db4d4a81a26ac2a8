package described

import (
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/pkg/internal/runtime/store"
)

var objectType = cel.MapType(cel.StringType, cel.DynType)

// Kind implements jobs.Kind. It never changes, so any goroutine may use it.
type Kind struct {
	resource store.Resource
	spec     *allot.JobKindSpec
	programs map[allot.Expression]cel.Program
	// held and released are the values of the hold field.
	held, released any
	// embedded is the kind that spec.Embed names.
	embedded *Kind
}

// Compile returns the kind that the spec describes for the resource, or all of the spec's mistakes.
func Compile(spec *allot.JobKindSpec, resource store.Resource) (*Kind, error) {
	c := &compiler{programs: map[allot.Expression]cel.Program{}}
	k := &Kind{resource: resource, spec: spec, programs: c.programs}
	path := field.NewPath("spec")

	k.held, k.released = c.hold(path.Child("hold"), &spec.Hold)
	if spec.Embed != nil {
		k.embedded = c.embed(path.Child("embed"), spec.Embed)
	} else if len(spec.PodSets) == 0 {
		c.errs = append(c.errs, field.Required(path.Child("podSets"), "say where the job's pod templates are"))
	}
	for i := range spec.PodSets {
		c.podSet(path.Child("podSets").Index(i), &spec.PodSets[i])
	}
	for i, addition := range spec.Additions {
		at := path.Child("additions").Index(i)
		c.add(at.Child("when"), addition.When, cel.BoolType, nameVariable)
		c.add(at.Child("container"), addition.Container, objectType, nameVariable)
		c.add(at.Child("initContainer"), addition.InitContainer, objectType, nameVariable)
	}

	progress := path.Child("progress")
	c.add(progress.Child("active"), spec.Progress.Active, cel.BoolType)
	c.add(progress.Child("ready"), spec.Progress.Ready, cel.BoolType)
	c.add(progress.Child("succeeded"), spec.Progress.Succeeded, cel.BoolType)
	c.add(progress.Child("failed"), spec.Progress.Failed, cel.BoolType)
	c.add(progress.Child("message"), spec.Progress.Message, cel.StringType)

	c.add(path.Child("priorityClass"), spec.PriorityClass, cel.StringType)
	c.add(path.Child("exempt"), spec.Exempt, cel.BoolType)
	c.refusals(path, spec.Refusals)
	if spec.Dispatch != nil {
		c.dispatch(path.Child("dispatch"), spec.Dispatch)
	}
	if len(c.errs) > 0 {
		return nil, c.errs.ToAggregate()
	}
	return k, nil
}

// check records a mistake unless ok.
func (c *compiler) check(ok bool, path *field.Path, message string) {
	if !ok {
		c.errs = append(c.errs, field.Invalid(path, field.OmitValueType{}, message))
	}
}

// hold returns the two values of the hold field. They are scalars, so that == can compare them with any value.
func (c *compiler) hold(path *field.Path, hold *allot.Hold) (held, released any) {
	scalar := func(name string, given *apiextensionsv1.JSON, fallback bool) (value any) {
		if given == nil {
			return fallback
		}
		if err := json.Unmarshal(given.Raw, &value); err == nil {
			switch value.(type) {
			case bool, int64, string:
				return value
			}
		}
		c.check(false, path.Child(name), "must be a boolean, a whole number or a string")
		return fallback
	}
	held = scalar("held", hold.Held, true)
	released = scalar("released", hold.Released, false)

	c.check(held != released, path.Child("released"), "must differ from held")
	c.check(strings.HasPrefix(string(hold.Path), "spec."), path.Child("path"), "must lead to a field under spec")
	if prompt := hold.Prompt; prompt != nil {
		c.add(path.Child("prompt", "when"), prompt.When, cel.BoolType)
		c.check(strings.HasPrefix(string(prompt.Path), "status."), path.Child("prompt", "path"),
			"must lead to a field under status")
	}
	return held, released
}

// embed returns the embedded kind, or nil.
func (c *compiler) embed(path *field.Path, embed *allot.Embed) *Kind {
	c.add(path.Child("live"), embed.Live, cel.StringType)
	descriptions := Builtin(embed.Kind)
	if len(descriptions) != 1 || descriptions[0].Spec.Embed != nil {
		c.check(false, path.Child("kind"),
			"must be the name of a built-in kind that has one version and embeds none, such as rayclusters.ray.io")
		return nil
	}
	kind, err := CompileBuiltin(embed.Kind, descriptions[0].Spec.Version)
	if err != nil {
		c.check(false, path.Child("kind"), err.Error())
	}
	return kind
}

func (c *compiler) podSet(path *field.Path, source *allot.PodSetSource) {
	c.check(source.ForEach != "" || len(source.Roles) == 0, path.Child("roles"), "needs forEach")
	c.check(source.ForEach == "" || len(source.Roles) > 0 || source.Name != "", path.Child("name"),
		"is needed to tell the items of a list apart")
	c.check(!slices.Contains(source.Roles, ""), path.Child("roles"), "must not hold an empty role")

	c.add(path.Child("when"), source.When, cel.BoolType, itemVariable)
	c.add(path.Child("name"), source.Name, cel.StringType, itemVariable)
	c.add(path.Child("defaultTemplate"), source.DefaultTemplate, objectType, itemVariable, nameVariable)
	c.add(path.Child("count"), source.Count, cel.IntType, itemVariable, nameVariable)
	c.add(path.Child("listedCount"), source.ListedCount, cel.IntType, itemVariable, nameVariable)
	c.add(path.Child("readyCount"), source.ReadyCount, cel.IntType, itemVariable, nameVariable)
	c.add(path.Child("reclaimable"), source.Reclaimable, cel.IntType, itemVariable, nameVariable)
	if ranks := source.Ranks; ranks != nil {
		c.check(ranks.Groups == "" || ranks.GroupLabel != "", path.Child("ranks", "groups"), "needs groupLabel")
		c.add(path.Child("ranks", "groups"), ranks.Groups, cel.IntType, itemVariable, nameVariable)
	}
	c.refusals(path, source.Refusals, itemVariable, nameVariable)
}

func (c *compiler) refusals(parent *field.Path, refusals []allot.Refusal, variables ...cel.EnvOption) {
	for i, refusal := range refusals {
		c.add(parent.Child("refusals").Index(i).Child("when"), refusal.When, cel.BoolType, variables...)
	}
}

// Table implements jobs.Kind.
func (k *Kind) Table(t *store.Tracker) store.Objects {
	return store.NewTable[*unstructured.Unstructured](t, k.resource)
}
