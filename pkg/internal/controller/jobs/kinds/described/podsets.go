package described

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/quantity"
)

// view is an object as one description sees it: a job, or the spec that a job embeds.
type view struct {
	*Kind
	scope scope
	// base is where in the job the view's spec is.
	base place
}

// locate returns where in the job one of the description's paths leads.
func (v *view) locate(path allot.Path) place {
	at := place{}.then(path)
	if at[0] == "spec" {
		return slices.Concat(v.base, at[1:])
	}
	return at
}

// member is one pod set of a job.
type member struct {
	view   *view
	source *allot.PodSetSource
	scope  scope
	// item and template say where in the job they are.
	item, template place
	// standard is the source's default template, if it has one.
	standard        map[string]any
	listed, charged kueue.PodSet
}

// census is a job's pod sets, as far as they can be made out.
type census struct {
	root    map[string]any
	members []*member
	// errs are why the job cannot be counted.
	errs field.ErrorList
}

func (c *census) fail(err *field.Error) {
	if err != nil {
		c.errs = append(c.errs, err)
	}
}

// take adds a view's pod sets, and applies its additions to all that there are so far.
func (c *census) take(v *view) {
	for i := range v.spec.PodSets {
		source := &v.spec.PodSets[i]
		for _, item := range c.items(v, source) {
			c.add(&member{view: v, source: source, item: item, scope: v.scope.with("item", c.itemAt(v, item))})
		}
	}
	for _, m := range c.members {
		for i := range v.spec.Additions {
			if err := m.extend(v, &v.spec.Additions[i]); err != nil {
				c.fail(unreadable(m.template.field(), "what the operator adds to the pod", err))
			}
		}
	}
}

func (c *census) itemAt(v *view, at place) any {
	if at == nil {
		return v.scope["object"]
	}
	return at.get(c.root)
}

// items returns where a source's items are. Nil stands for the view's object.
func (c *census) items(v *view, source *allot.PodSetSource) []place {
	if source.ForEach == "" {
		return []place{nil}
	}
	at := v.locate(source.ForEach)
	value := at.get(c.root)
	list, isList := value.([]any)
	byRole, isMap := value.(map[string]any)
	var items []place
	switch hasRoles := len(source.Roles) > 0; {
	case value == nil:
	case len(list) > jobs.MaxPodSets || len(byRole) > jobs.MaxPodSets:
		c.fail(tooMany(at))
	case isList && !hasRoles:
		for i := range list {
			items = append(items, at.step(i))
		}
	case isMap && hasRoles:
		rank := func(key string) int {
			return slices.IndexFunc(source.Roles, func(role string) bool { return strings.EqualFold(role, key) })
		}
		for _, key := range slices.SortedFunc(maps.Keys(byRole), func(a, b string) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b)) }) {
			if rank(key) < 0 {
				c.fail(field.NotSupported(at.field(), key, source.Roles))
			} else {
				items = append(items, at.step(key))
			}
		}
	case hasRoles:
		c.fail(field.TypeInvalid(at.field(), field.OmitValueType{}, "must be a map of roles"))
	default:
		c.fail(field.TypeInvalid(at.field(), field.OmitValueType{}, "must be a list"))
	}
	return items
}

func tooMany(at place) *field.Error {
	return field.Forbidden(at.field(), fmt.Sprintf("a job may have at most %d pod sets; merge or remove some", jobs.MaxPodSets))
}

// add completes a member and takes it in, unless it is left out or cannot be read.
func (c *census) add(m *member) {
	m.template = m.locate(m.source.Template)
	wanted, err := evaluate(m.view.Kind, m.source.When, m.scope, true)
	if err != nil {
		c.fail(unreadable(m.where(), "whether it makes pods", err))
		return
	} else if !wanted {
		return
	}
	if len(c.members) == jobs.MaxPodSets {
		c.fail(tooMany(m.template))
		return
	}
	for _, read := range []func(*member) *field.Error{c.readName, c.readCounts, c.readTemplate} {
		if err := read(m); err != nil {
			c.fail(err)
			return
		}
	}
	c.members = append(c.members, m)
}

func (c *census) find(name kueue.PodSetReference) *member {
	for _, m := range c.members {
		if m.listed.Name == name {
			return m
		}
	}
	return nil
}

// locate returns where in the job a path leads from the member's item.
func (m *member) locate(path allot.Path) place {
	if m.item == nil {
		return m.view.locate(path)
	}
	return m.item.then(path)
}

// where returns the field to blame for a member as a whole.
func (m *member) where() *field.Path {
	if m.item == nil {
		return m.template.field()
	}
	return m.item.field()
}

func (c *census) readName(m *member) *field.Error {
	name := string(kueue.DefaultPodSetName)
	if len(m.source.Roles) > 0 {
		name, _ = m.item[len(m.item)-1].(string)
	}
	name, err := evaluate(m.view.Kind, m.source.Name, m.scope, name)
	if err != nil {
		return unreadable(m.where(), "its name", err)
	}
	name = strings.ToLower(name)
	m.listed.Name, m.charged.Name, m.scope["name"] = kueue.PodSetReference(name), kueue.PodSetReference(name), name
	if len(validation.IsDNS1123Label(name)) > 0 {
		return field.Invalid(m.where(), name, "needs a name of at most 63 letters, digits and '-', which starts and ends with a letter or digit")
	}
	if other := c.find(m.listed.Name); other != nil {
		return field.Invalid(m.where(), name, fmt.Sprintf("has, in lower case, the same name as %s; rename one", other.where()))
	}
	return nil
}

func (*census) readCounts(m *member) *field.Error {
	count, err := evaluate(m.view.Kind, m.source.Count, m.scope, int64(1))
	listed, errListed := evaluate(m.view.Kind, m.source.ListedCount, m.scope, count)
	if err := cmp.Or(err, errListed); err != nil {
		return unreadable(m.where(), "its number of pods", err)
	}
	for _, n := range []int64{count, listed} {
		if n < 0 || n > math.MaxInt32 {
			return field.Invalid(m.where(), n, fmt.Sprintf("must make from 0 to %d pods", math.MaxInt32))
		}
	}
	m.charged.Count, m.listed.Count = int32(count), int32(listed)
	return nil
}

func (c *census) readTemplate(m *member) *field.Error {
	path := m.template.field()
	var err error
	m.standard, err = evaluate(m.view.Kind, m.source.DefaultTemplate, m.scope, map[string]any(nil))
	value := m.template.get(c.root)
	if value == nil && err != nil {
		return unreadable(path, "the default template", err)
	} else if value == nil {
		value = m.standard
	}
	template, invalid := quantity.Decode[corev1.PodTemplateSpec](value, path)
	if invalid != nil {
		return invalid
	}
	if len(template.Spec.Containers) == 0 {
		return field.Required(path.Child("spec", "containers"), "a pod needs at least one container")
	}
	m.listed.Template, m.charged.Template = template, template
	return nil
}

// extend applies an addition. The listed and the charged template share memory, so it copies what it changes.
func (m *member) extend(v *view, addition *allot.Addition) error {
	variables := v.scope.with("name", string(m.listed.Name))
	if applies, err := evaluate(v.Kind, addition.When, variables, true); err != nil || !applies {
		return err
	}
	containers := func(text allot.Expression) ([]corev1.Container, error) {
		value, err := evaluate(v.Kind, text, variables, map[string]any(nil))
		if value == nil {
			return nil, err
		}
		container, invalid := quantity.Decode[corev1.Container](value, field.NewPath("container"))
		if invalid != nil {
			return nil, invalid
		}
		return []corev1.Container{container}, nil
	}
	added, err := containers(addition.Container)
	addedInit, errInit := containers(addition.InitContainer)
	if err := cmp.Or(err, errInit); err != nil {
		return err
	}
	apply := func(spec *corev1.PodSpec, charged bool) {
		spec.Containers, spec.InitContainers = slices.Concat(spec.Containers, added), slices.Concat(spec.InitContainers, addedInit)
		if len(addition.MinRequests) > 0 {
			raise(&spec.Containers[0], addition.MinRequests, charged)
		}
	}
	if apply(&m.charged.Template.Spec, true); !addition.Unlisted {
		apply(&m.listed.Template.Spec, false)
	}
	return nil
}
