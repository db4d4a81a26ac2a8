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
	base location
}

// locate returns where in the job one of the description's paths leads.
func (v *view) locate(path allot.Path) location {
	at := locationOf(path)
	if at[0] == "spec" {
		return slices.Concat(v.base, at[1:])
	}
	return at
}

// podSet is one pod set of a job, with what it was made from.
type podSet struct {
	view   *view
	source *allot.PodSetSource
	scope  scope
	// item is where the source's forEach found it, or nil. template is where its template is, or would be.
	item, template location
	// defaultTemplate is nil if the source has none.
	defaultTemplate map[string]any
	// listed is the pod set as Kueue would list it, and charged is as the operator runs it.
	listed, charged kueue.PodSet
}

// locate returns where in the job a path leads from the pod set's item.
func (p *podSet) locate(path allot.Path) location {
	if p.item == nil {
		return p.view.locate(path)
	}
	return p.item.then(path)
}

// field returns the field that an error about the whole pod set names.
func (p *podSet) field() *field.Path {
	if p.item == nil {
		return p.template.field()
	}
	return p.item.field()
}

// podSetList is a job's pod sets, as far as they can be worked out.
type podSetList struct {
	// root is the job.
	root    map[string]any
	podSets []*podSet
	// errs are why the job cannot be counted.
	errs field.ErrorList
}

func (l *podSetList) fail(err *field.Error) { l.errs = append(l.errs, err) }

func (l *podSetList) find(name kueue.PodSetReference) *podSet {
	for _, p := range l.podSets {
		if p.listed.Name == name {
			return p
		}
	}
	return nil
}

// addView adds a view's pod sets. Its additions apply to all that there are so far, so a job's reach those of the spec
// that it embeds.
func (l *podSetList) addView(v *view) {
	for i := range v.spec.PodSets {
		source := &v.spec.PodSets[i]
		for _, item := range l.items(v, source) {
			p := &podSet{view: v, source: source, item: item, scope: v.scope.with("item", l.itemAt(v, item))}
			if err := l.add(p); err != nil {
				l.fail(err)
			}
		}
	}
	for _, p := range l.podSets {
		for i := range v.spec.Additions {
			if err := p.applyAddition(v, &v.spec.Additions[i]); err != nil {
				l.fail(unreadable(p.template.field(), "what the operator adds to the pod", err))
			}
		}
	}
}

func (l *podSetList) itemAt(v *view, at location) any {
	if at == nil {
		return v.scope["object"]
	}
	return at.get(l.root)
}

// items returns where a source's items are. Nil stands for the view's object.
func (l *podSetList) items(v *view, source *allot.PodSetSource) []location {
	if source.ForEach == "" {
		return []location{nil}
	}
	at := v.locate(source.ForEach)
	value := at.get(l.root)
	list, isList := value.([]any)
	byRole, isMap := value.(map[string]any)
	hasRoles := len(source.Roles) > 0

	var items []location
	switch {
	case value == nil:
	case len(list) > jobs.MaxPodSets || len(byRole) > jobs.MaxPodSets:
		l.fail(tooMany(at))
	case isList && !hasRoles:
		for i := range list {
			items = append(items, at.step(i))
		}
	case isMap && hasRoles:
		items = l.roleItems(at, byRole, source.Roles)
	case hasRoles:
		l.fail(field.TypeInvalid(at.field(), field.OmitValueType{}, "must be a map of roles"))
	default:
		l.fail(field.TypeInvalid(at.field(), field.OmitValueType{}, "must be a list"))
	}
	return items
}

// roleItems returns the entries of a map in the order of the description's roles, whatever their letter case.
func (l *podSetList) roleItems(at location, byRole map[string]any, roles []string) []location {
	rank := func(key string) int {
		return slices.IndexFunc(roles, func(role string) bool { return strings.EqualFold(role, key) })
	}
	byRank := func(a, b string) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b)) }

	var items []location
	for _, key := range slices.SortedFunc(maps.Keys(byRole), byRank) {
		if rank(key) < 0 {
			l.fail(field.NotSupported(at.field(), key, roles))
		} else {
			items = append(items, at.step(key))
		}
	}
	return items
}

func tooMany(at location) *field.Error {
	message := fmt.Sprintf("a job may have at most %d pod sets; merge or remove some", jobs.MaxPodSets)
	return field.Forbidden(at.field(), message)
}

// add completes a pod set and appends it, unless its source's condition leaves it out or it cannot be read.
func (l *podSetList) add(p *podSet) *field.Error {
	p.template = p.locate(p.source.Template)
	wanted, err := evaluate(p.view.Kind, p.source.When, p.scope, true)
	if err != nil {
		return unreadable(p.field(), "whether it makes pods", err)
	}
	if !wanted {
		return nil
	}
	if len(l.podSets) == jobs.MaxPodSets {
		return tooMany(p.template)
	}

	if err := p.readName(); err != nil {
		return err
	}
	if other := l.find(p.listed.Name); other != nil {
		message := fmt.Sprintf("has, in lower case, the same name as %s; rename one", other.field())
		return field.Invalid(p.field(), string(p.listed.Name), message)
	}
	if err := p.readCounts(); err != nil {
		return err
	}
	if err := p.readTemplate(l.root); err != nil {
		return err
	}
	p.readRanks()
	l.podSets = append(l.podSets, p)
	return nil
}

// readName also gives the name to the pod set's later expressions.
func (p *podSet) readName() *field.Error {
	fallback := string(kueue.DefaultPodSetName)
	if len(p.source.Roles) > 0 {
		fallback, _ = p.item[len(p.item)-1].(string)
	}
	name, err := evaluate(p.view.Kind, p.source.Name, p.scope, fallback)
	if err != nil {
		return unreadable(p.field(), "its name", err)
	}
	name = strings.ToLower(name)
	if len(validation.IsDNS1123Label(name)) > 0 {
		return field.Invalid(p.field(), name,
			"needs a name of at most 63 letters, digits and '-', which starts and ends with a letter or digit")
	}

	p.listed.Name = kueue.PodSetReference(name)
	p.charged.Name = p.listed.Name
	p.scope["name"] = name
	return nil
}

func (p *podSet) readCounts() *field.Error {
	charged, errCharged := evaluate(p.view.Kind, p.source.Count, p.scope, int64(1))
	listed, errListed := evaluate(p.view.Kind, p.source.ListedCount, p.scope, charged)
	if err := cmp.Or(errCharged, errListed); err != nil {
		return unreadable(p.field(), "its number of pods", err)
	}
	for _, n := range []int64{charged, listed} {
		if n < 0 || n > math.MaxInt32 {
			return field.Invalid(p.field(), n, fmt.Sprintf("must make from 0 to %d pods", math.MaxInt32))
		}
	}

	p.charged.Count = int32(charged)
	p.listed.Count = int32(listed)
	return nil
}

// readRanks leaves out a number of groups that cannot be worked out. Ranks only order the pods of a placement.
func (p *podSet) readRanks() {
	ranks := p.source.Ranks
	if ranks == nil {
		return
	}
	request := jobs.RankedBy(ranks.Label)
	if ranks.GroupLabel != "" {
		request.SubGroupIndexLabel = new(ranks.GroupLabel)
	}
	if groups, _ := evaluate(p.view.Kind, ranks.Groups, p.scope, int64(-1)); 0 <= groups && groups <= math.MaxInt32 {
		request.SubGroupCount = new(int32(groups))
	}
	p.listed.TopologyRequest = request
}

func (p *podSet) readTemplate(root map[string]any) *field.Error {
	path := p.template.field()
	defaultTemplate, err := evaluate(p.view.Kind, p.source.DefaultTemplate, p.scope, map[string]any(nil))
	p.defaultTemplate = defaultTemplate

	value := p.template.get(root)
	if value == nil {
		if err != nil {
			return unreadable(path, "the default template", err)
		}
		value = defaultTemplate
	}
	template, invalid := quantity.Decode[corev1.PodTemplateSpec](value, path)
	if invalid != nil {
		return invalid
	}
	if len(template.Spec.Containers) == 0 {
		return field.Required(path.Child("spec", "containers"), "a pod needs at least one container")
	}

	p.listed.Template = template
	p.charged.Template = template
	return nil
}

// applyAddition adds to the templates what the operator adds to the pods.
// The listed and the charged template share memory, so it copies what it changes.
func (p *podSet) applyAddition(v *view, addition *allot.Addition) error {
	variables := v.scope.with("name", string(p.listed.Name))
	applies, err := evaluate(v.Kind, addition.When, variables, true)
	if err != nil || !applies {
		return err
	}
	added, err := addedContainers(v.Kind, addition.Container, variables)
	if err != nil {
		return err
	}
	addedInit, err := addedContainers(v.Kind, addition.InitContainer, variables)
	if err != nil {
		return err
	}

	apply := func(spec *corev1.PodSpec, charged bool) {
		spec.Containers = slices.Concat(spec.Containers, added)
		spec.InitContainers = slices.Concat(spec.InitContainers, addedInit)
		if len(addition.MinRequests) > 0 {
			raiseRequests(&spec.Containers[0], addition.MinRequests, charged)
		}
	}
	apply(&p.charged.Template.Spec, true)
	if !addition.Unlisted {
		apply(&p.listed.Template.Spec, false)
	}
	return nil
}

// addedContainers returns the one container that an expression gives, or none if it is empty.
func addedContainers(k *Kind, text allot.Expression, variables scope) ([]corev1.Container, error) {
	value, err := evaluate(k, text, variables, map[string]any(nil))
	if value == nil {
		return nil, err
	}
	container, invalid := quantity.Decode[corev1.Container](value, field.NewPath("container"))
	if invalid != nil {
		return nil, invalid
	}
	return []corev1.Container{container}, nil
}

// raiseRequests lifts a container's requests to at least the floor. A limit stands in for a missing request if the
// result is to be charged, since adding a lower request would hide it.
func raiseRequests(container *corev1.Container, floor corev1.ResourceList, charged bool) {
	requests := corev1.ResourceList{}
	maps.Copy(requests, container.Resources.Requests)
	for name, least := range floor {
		request, set := requests[name]
		if !set && charged {
			request = container.Resources.Limits[name]
		}
		if request.Cmp(least) < 0 {
			request = least.DeepCopy()
		}
		requests[name] = request
	}
	container.Resources.Requests = requests
}
