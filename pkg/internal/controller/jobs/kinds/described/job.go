package described

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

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

// maxMessage keeps an operator's last words, which may hold logs, well within a condition.
const maxMessage = 1024

type job struct {
	view
	object  *unstructured.Unstructured
	related jobs.Related
	// counted is made on first use.
	counted *census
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
	return &job{view: view{Kind: k, scope: scopeOf(object.Object), base: place{"spec"}}, object: object, related: related}
}

func scopeOf(object map[string]any) scope {
	conditions := map[string]any{}
	list, _ := place{"status", "conditions"}.get(object).([]any)
	for _, item := range list {
		condition, _ := item.(map[string]any)
		if name, ok := condition["type"].(string); ok && condition["status"] == string(metav1.ConditionTrue) {
			conditions[name] = condition
		}
	}
	return scope{"object": object, "conditions": conditions}
}

// ask evaluates an expression about what a job may simply lack, so that a failure gives the zero value.
func ask[T bool | string](j *job, text allot.Expression) T {
	value, _ := evaluate(j.Kind, text, j.scope, *new(T))
	return value
}

func (j *job) Object() client.Object { return j.object }

func (j *job) Held() bool { return place{}.then(j.spec.Hold.Path).get(j.object.Object) == j.held }

func (j *job) Traits() jobs.Traits {
	traits := jobs.Traits{Exempt: ask[bool](j, j.spec.Exempt), Resizable: j.spec.Elastic, PriorityClass: ask[string](j, j.spec.PriorityClass)}
	traits.Deadline, _ = place{}.then(j.spec.Deadline).get(j.object.Object).(int64)
	if errs := j.census().errs; len(errs) > 0 {
		traits.Problem = errs[0]
	}
	return traits
}

func (j *job) census() *census {
	if j.counted != nil {
		return j.counted
	}
	c := &census{root: j.object.Object}
	if j.counted = c; ask[bool](j, j.spec.Exempt) {
		return c
	}
	if inner := j.inner(); inner != nil {
		c.take(inner)
		j.recount(c)
	} else if j.embedded != nil {
		c.fail(field.Required(j.locate(j.spec.Embed.Path).field(), "the job needs this to make pods"))
	}
	if c.take(&j.view); len(c.members) == 0 && len(c.errs) == 0 {
		c.fail(field.Required(j.locate(j.firstSource()).field(), "the job has no pods"))
	}
	return c
}

func (j *job) firstSource() allot.Path {
	if j.embedded != nil {
		return j.spec.Embed.Path
	}
	return cmp.Or(j.spec.PodSets[0].ForEach, j.spec.PodSets[0].Template)
}

// inner returns the view of the spec that the job embeds, if any.
func (j *job) inner() *view {
	if j.embedded == nil {
		return nil
	}
	at := j.locate(j.spec.Embed.Path)
	spec, ok := at.get(j.object.Object).(map[string]any)
	if !ok {
		return nil
	}
	return &view{Kind: j.embedded, scope: scopeOf(map[string]any{"metadata": j.object.Object["metadata"], "spec": spec}), base: at}
}

// recount takes the counts of the embedded pod sets from the object that now runs them.
func (j *job) recount(c *census) {
	name := ask[string](j, j.spec.Embed.Live)
	if name == "" || j.Held() {
		return
	}
	child := j.related.Get(j.embedded.resource.Kind.GroupKind(), store.Key{Namespace: j.object.GetNamespace(), Name: name})
	if child == nil || !metav1.IsControlledBy(child, j.object) {
		return
	}
	for _, live := range j.embedded.job(child, nil).census().members {
		if m := c.find(live.listed.Name); m != nil {
			m.listed.Count, m.charged.Count = live.listed.Count, live.charged.Count
		}
	}
}

func (j *job) PodSets() []kueue.PodSet {
	return j.collect(func(m *member) kueue.PodSet { return m.listed })
}

func (j *job) Charged() []kueue.PodSet {
	return j.collect(func(m *member) kueue.PodSet { return m.charged })
}

func (j *job) collect(pick func(*member) kueue.PodSet) []kueue.PodSet {
	var podSets []kueue.PodSet
	for _, m := range j.census().members {
		podSets = append(podSets, pick(m))
	}
	return podSets
}

func (j *job) Progress() jobs.Progress {
	described := &j.spec.Progress
	progress := jobs.Progress{Active: ask[bool](j, described.Active), Ready: ask[bool](j, described.Ready)}
	end := func(reason, message string) *jobs.End {
		message = cmp.Or(ask[string](j, described.Message), message)
		return &jobs.End{Reason: reason, Message: spelling.Clip(message, maxMessage)}
	}
	if ask[bool](j, described.Succeeded) {
		progress.End = end(kueue.WorkloadFinishedReasonSucceeded, "The job succeeded")
	} else if ask[bool](j, described.Failed) {
		progress.End = end(kueue.WorkloadFinishedReasonFailed, "The job failed")
	}
	for _, m := range j.census().members {
		count := int64(m.charged.Count)
		if ready, _ := evaluate(m.view.Kind, m.source.ReadyCount, m.scope, int64(0)); m.source.ReadyCount != "" && ready < count {
			progress.Ready = false
		}
		spare, _ := evaluate(m.view.Kind, m.source.Reclaimable, m.scope, int64(0))
		if spare = min(spare, count, int64(m.listed.Count)); spare > 0 {
			progress.Reclaimable = append(progress.Reclaimable, kueue.ReclaimablePod{Name: m.listed.Name, Count: int32(spare)})
		}
	}
	return progress
}

// Toward stops a job before it restores the templates, so that a refusal of the one cannot hold up the other.
func (j *job) Toward(state jobs.State) (client.Object, bool) {
	next, hold := j.object.DeepCopy(), place{}.then(j.spec.Hold.Path)
	switch prompt := j.spec.Hold.Prompt; {
	case state.Held && !j.Held():
		hold.set(next.Object, j.held)
		return next, false
	case state.Held && prompt != nil && ask[bool](j, prompt.When) && place{}.then(prompt.Path).get(next.Object) != prompt.Value:
		place{}.then(prompt.Path).set(next.Object, prompt.Value)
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

// Keep implements jobs.Keeper.
func (j *job) Keep(old jobs.Job, podSets []kueue.PodSet) client.Object {
	was, _ := old.Object().(*unstructured.Unstructured)
	next, hold := j.object.DeepCopy(), place{}.then(j.spec.Hold.Path)
	hold.set(next.Object, hold.get(was.Object))
	j.place(next.Object, podSets)
	return next
}

func (j *job) place(root map[string]any, podSets []kueue.PodSet) {
	if members := j.census().members; len(members) == len(podSets) {
		for i, m := range members {
			m.place(root, &podSets[i])
		}
	}
}

func (m *member) place(root map[string]any, podSet *kueue.PodSet) {
	template, written := m.template.get(root).(map[string]any)
	if !written {
		template = runtime.DeepCopyJSON(m.standard)
	}
	if Place(template, &podSet.Template); reflect.DeepEqual(template, m.standard) {
		m.template.set(root, nil) // so that it follows later edits of what it is made from
	} else {
		m.template.set(root, template)
	}
}

func (j *job) Validate() field.ErrorList {
	if ask[bool](j, j.spec.Exempt) {
		return nil
	}
	errs := slices.Clone(j.census().errs)
	// An expression that fails on a job that cannot be counted would only repeat the cause.
	countable := len(errs) == 0
	refuse := func(k *Kind, refusal *allot.Refusal, variables scope, at place) {
		if refused, err := evaluate(k, refusal.When, variables, false); refused {
			errs = append(errs, field.Forbidden(at.field(), refusal.Message))
		} else if err != nil && countable {
			errs = append(errs, unreadable(at.field(), "whether this is allowed", err))
		}
	}
	if inner := j.inner(); inner != nil {
		for _, refusal := range inner.spec.Refusals {
			if strings.HasPrefix(string(refusal.Field), "spec.") {
				refuse(inner.Kind, &refusal, inner.scope, inner.locate(refusal.Field))
			}
		}
	}
	for _, m := range j.census().members {
		for _, refusal := range m.source.Refusals {
			refuse(m.view.Kind, &refusal, m.scope, m.locate(refusal.Field))
		}
	}
	for _, refusal := range j.spec.Refusals {
		refuse(j.Kind, &refusal, j.scope, j.locate(refusal.Field))
	}
	return errs
}

// ValidateUpdate adds nothing: an edit that the admission does not cover has the job queued again.
func (*job) ValidateUpdate(jobs.Job) field.ErrorList { return nil }
