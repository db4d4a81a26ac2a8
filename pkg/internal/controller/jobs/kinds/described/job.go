package described

import (
	"cmp"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// maxMessage keeps an operator's final message, which may hold logs, well within a condition.
const maxMessage = 1024

// job implements jobs.Job.
type job struct {
	view
	object  *unstructured.Unstructured
	related jobs.Related
	// cachedPodSets is made on first use.
	cachedPodSets *podSetList
}

// Reads implements jobs.Kind.
func (k *Kind) Reads() []store.Resource {
	if k.embedded == nil || k.spec.Embed.Live == "" {
		return nil
	}
	return []store.Resource{k.embedded.resource}
}

// Job implements jobs.Kind. Related may be nil if Reads is empty.
func (k *Kind) Job(obj client.Object, related jobs.Related) jobs.Job {
	object, _ := obj.(*unstructured.Unstructured)
	return k.job(object, related)
}

func (k *Kind) job(object *unstructured.Unstructured, related jobs.Related) *job {
	whole := view{Kind: k, scope: scopeOf(object.Object), base: location{"spec"}}
	return &job{view: whole, object: object, related: related}
}

// scopeOf returns the variables that every expression has. The map conditions has only those that are true.
func scopeOf(object map[string]any) scope {
	conditions := map[string]any{}
	list, _ := location{"status", "conditions"}.get(object).([]any)
	for _, item := range list {
		condition, _ := item.(map[string]any)
		if name, ok := condition["type"].(string); ok && condition["status"] == string(metav1.ConditionTrue) {
			conditions[name] = condition
		}
	}
	return scope{"object": object, "conditions": conditions}
}

// evaluateOrZero is for expressions about what a job may simply lack, such as a status. A failure gives the zero value.
func evaluateOrZero[T bool | string](j *job, text allot.Expression) T {
	var zero T
	value, _ := evaluate(j.Kind, text, j.scope, zero)
	return value
}

func (j *job) isTrue(text allot.Expression) bool   { return evaluateOrZero[bool](j, text) }
func (j *job) textOf(text allot.Expression) string { return evaluateOrZero[string](j, text) }

func (j *job) Object() client.Object { return j.object }

func (j *job) Held() bool { return locationOf(j.spec.Hold.Path).get(j.object.Object) == j.held }

func (j *job) Traits() jobs.Traits {
	traits := jobs.Traits{
		Exempt:        j.isTrue(j.spec.Exempt),
		Resizable:     j.spec.Elastic,
		PriorityClass: j.textOf(j.spec.PriorityClass),
	}
	traits.Deadline, _ = locationOf(j.spec.Deadline).get(j.object.Object).(int64)
	if errs := j.podSets().errs; len(errs) > 0 {
		traits.Problem = errs[0]
	}
	return traits
}

func (j *job) podSets() *podSetList {
	if j.cachedPodSets == nil {
		j.cachedPodSets = j.readPodSets()
	}
	return j.cachedPodSets
}

// readPodSets lists the pod sets of the spec that the job embeds, and then the job's own.
func (j *job) readPodSets() *podSetList {
	list := &podSetList{root: j.object.Object}
	if j.isTrue(j.spec.Exempt) {
		return list
	}

	if embedded := j.embeddedView(); embedded != nil {
		list.addView(embedded)
		j.useLiveCounts(list)
	} else if j.embedded != nil {
		list.fail(field.Required(j.locate(j.spec.Embed.Path).field(), "the job needs this to make pods"))
	}
	list.addView(&j.view)

	if len(list.podSets) == 0 && len(list.errs) == 0 {
		list.fail(field.Required(j.locate(j.firstSource()).field(), "the job has no pods"))
	}
	return list
}

// firstSource returns where the description first looks for pods.
func (j *job) firstSource() allot.Path {
	if j.embedded != nil {
		return j.spec.Embed.Path
	}
	return cmp.Or(j.spec.PodSets[0].ForEach, j.spec.PodSets[0].Template)
}

// embeddedView returns the view of the spec that the job embeds, or nil.
func (j *job) embeddedView() *view {
	if j.embedded == nil {
		return nil
	}
	at := j.locate(j.spec.Embed.Path)
	spec, ok := at.get(j.object.Object).(map[string]any)
	if !ok {
		return nil
	}
	object := map[string]any{"metadata": j.object.Object["metadata"], "spec": spec}
	return &view{Kind: j.embedded, scope: scopeOf(object), base: at}
}

// useLiveCounts takes the counts of the embedded pod sets from the child that now runs them.
// An autoscaler edits the child, and never the job.
func (j *job) useLiveCounts(list *podSetList) {
	name := j.textOf(j.spec.Embed.Live)
	if name == "" || j.Held() {
		return
	}
	key := store.Key{Namespace: j.object.GetNamespace(), Name: name}
	child := j.related.Get(j.embedded.resource.Kind.GroupKind(), key)
	if child == nil || !metav1.IsControlledBy(child, j.object) {
		return
	}
	for _, live := range j.embedded.job(child, nil).podSets().podSets {
		if p := list.find(live.listed.Name); p != nil {
			p.listed.Count = live.listed.Count
			p.charged.Count = live.charged.Count
		}
	}
}

func (j *job) PodSets() []kueue.PodSet {
	var listed []kueue.PodSet
	for _, p := range j.podSets().podSets {
		listed = append(listed, p.listed)
	}
	return listed
}

func (j *job) Charged() []kueue.PodSet {
	var charged []kueue.PodSet
	for _, p := range j.podSets().podSets {
		charged = append(charged, p.charged)
	}
	return charged
}

func (j *job) Progress() jobs.Progress {
	progress := jobs.Progress{
		Active: j.isTrue(j.spec.Progress.Active),
		Ready:  j.isTrue(j.spec.Progress.Ready),
		End:    j.end(),
	}
	for _, p := range j.podSets().podSets {
		count := int64(p.charged.Count)
		ready, _ := evaluate(p.view.Kind, p.source.ReadyCount, p.scope, int64(0))
		if p.source.ReadyCount != "" && ready < count {
			progress.Ready = false
		}

		reported, _ := evaluate(p.view.Kind, p.source.Reclaimable, p.scope, int64(0))
		if spare := min(reported, count, int64(p.listed.Count)); spare > 0 {
			reclaimable := kueue.ReclaimablePod{Name: p.listed.Name, Count: int32(spare)}
			progress.Reclaimable = append(progress.Reclaimable, reclaimable)
		}
	}
	return progress
}

func (j *job) end() *jobs.End {
	message := func() string { return spelling.Clip(j.textOf(j.spec.Progress.Message), maxMessage) }
	switch {
	case j.isTrue(j.spec.Progress.Succeeded):
		return jobs.Succeeded(message())
	case j.isTrue(j.spec.Progress.Failed):
		return jobs.Failed(message())
	}
	return nil
}

// Toward holds a job in one write and restores its templates in another. In a single write, an operator that refuses
// the change to the templates would also keep the job from stopping.
func (j *job) Toward(state jobs.State) (client.Object, bool) {
	next := j.object.DeepCopy()
	hold := locationOf(j.spec.Hold.Path)
	switch {
	case state.Held && !j.Held():
		hold.set(next.Object, j.held)
		return next, false
	case state.Held && j.needsPrompt():
		prompt := j.spec.Hold.Prompt
		locationOf(prompt.Path).set(next.Object, prompt.Value)
		return next, true
	case !state.Held && j.Held():
		hold.set(next.Object, j.released)
	}

	j.place(next.Object, state.PodSets)
	if reflect.DeepEqual(next.Object, j.object.Object) {
		return nil, false
	}
	return next, false
}

// needsPrompt reports whether the operator will not notice the hold without a write to the job's status.
func (j *job) needsPrompt() bool {
	prompt := j.spec.Hold.Prompt
	return prompt != nil && j.isTrue(prompt.When) && locationOf(prompt.Path).get(j.object.Object) != prompt.Value
}

// Keep implements jobs.Keeper.
func (j *job) Keep(old jobs.Job, podSets []kueue.PodSet) client.Object {
	was, _ := old.Object().(*unstructured.Unstructured)
	next := j.object.DeepCopy()
	hold := locationOf(j.spec.Hold.Path)
	hold.set(next.Object, hold.get(was.Object))
	j.place(next.Object, podSets)
	return next
}

// place puts the pod sets' placements into a copy of the job. It does nothing unless there is one for each of the
// job's.
func (j *job) place(root map[string]any, wanted []kueue.PodSet) {
	if own := j.podSets().podSets; len(own) == len(wanted) {
		for i, p := range own {
			p.place(root, &wanted[i])
		}
	}
}

func (p *podSet) place(root map[string]any, wanted *kueue.PodSet) {
	template, exists := p.template.get(root).(map[string]any)
	if !exists {
		template = runtime.DeepCopyJSON(p.defaultTemplate)
	}
	placeTemplate(template, &wanted.Template)

	// A default template is left out of the job, so that it follows later edits of what it is made from.
	if reflect.DeepEqual(template, p.defaultTemplate) {
		p.template.set(root, nil)
	} else {
		p.template.set(root, template)
	}
}
