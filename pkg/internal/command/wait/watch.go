package wait

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/server/actions"
)

// mostSelected is how many jobs a selector names. For more, it would be longer than some proxies allow.
const mostSelected = 100

// watcher follows jobs of one namespace to their ends. The informers hand it their news as functions, so that only
// the goroutine of run touches its state.
type watcher struct {
	cmd     *cobra.Command
	client  *actions.Client
	server  dynamic.Interface
	targets []*target
	// byObject has the targets by the UID of the job, or of each pod of a group. byGroup has the groups by name.
	byObject map[types.UID]*target
	byGroup  map[string]*target
	news     chan func() error
	noted    map[model.Cause]bool
}

func (c *waitCommand) newWatcher(cmd *cobra.Command, client *actions.Client, jobs []*actions.Job) (*watcher, error) {
	config, err := c.Config()
	if err != nil {
		return nil, err
	}
	w := &watcher{
		cmd: cmd, client: client, news: make(chan func() error),
		byObject: map[types.UID]*target{}, byGroup: map[string]*target{}, noted: map[model.Cause]bool{},
	}
	for _, job := range jobs {
		t := newTarget(job)
		w.targets = append(w.targets, t)
		for _, obj := range job.Objects {
			w.byObject[obj.UID] = t
		}
		if job.GroupKind == actions.PodGroupKind {
			w.byGroup[job.Name] = t
		}
	}
	w.server, err = dynamic.NewForConfig(config)
	return w, err
}

func (w *watcher) results() (results []*result) {
	for _, t := range w.targets {
		results = append(results, t.result)
	}
	return results
}

// absent returns the jobs that went without their end being seen.
func (w *watcher) absent() (jobs []absent) {
	for _, t := range w.targets {
		if t.result.Outcome != unknown {
			continue
		}
		job := absent{result: t.result, uid: t.UID, notBefore: t.Objects[0].CreationTimestamp.Time}
		if t.GroupKind == actions.PodGroupKind && len(t.Workloads) > 0 {
			job.uid = t.Workloads[0].UID
		}
		jobs = append(jobs, job)
	}
	return jobs
}

// run returns when all the jobs have ended. It outlasts an API server that goes away for a while.
func (w *watcher) run(ctx context.Context, timeout time.Duration) error {
	// The informers would log each request that they repeat.
	ctx, stop := context.WithCancel(klog.NewContext(ctx, klog.Logger{}))
	defer stop()
	var expired <-chan time.Time
	if timeout > 0 {
		expired = time.After(timeout)
	}

	open := slices.DeleteFunc(slices.Clone(w.targets), (*target).ended)
	if err := w.start(ctx, open); err != nil {
		return err
	}
	for len(open) > 0 {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-expired:
			return context.DeadlineExceeded
		case apply := <-w.news:
			if err := apply(); err != nil {
				return err
			}
		}
		open = slices.DeleteFunc(open, (*target).ended)
	}
	return nil
}

// start watches each kind of job, and the Workloads.
func (w *watcher) start(ctx context.Context, open []*target) error {
	if len(open) == 0 {
		return nil
	}
	byKind := map[schema.GroupVersionKind][]*metav1.PartialObjectMetadata{}
	var uids []string
	for _, t := range open {
		kind := t.Objects[0].GroupVersionKind()
		byKind[kind] = append(byKind[kind], t.Objects...)
		uids = append(uids, string(t.UID))
	}

	for kind, objects := range byKind {
		listed := func(present map[types.UID]bool) {
			for _, obj := range objects {
				if !present[obj.UID] {
					w.byObject[obj.UID].loseObject(obj.UID, false)
				}
			}
		}
		if err := w.watch(ctx, kind, selectorFor(objects), w.seeJob, listed); err != nil {
			return err
		}
	}

	var ofJobs metav1.ListOptions
	if len(uids) <= mostSelected && len(w.byGroup) == 0 {
		ofJobs.LabelSelector = kueue.JobUIDLabel + " in (" + strings.Join(uids, ",") + ")"
	}
	return w.watch(ctx, kueue.GroupVersion.WithKind("Workload"), ofJobs, w.seeWorkload, w.dropOtherWorkloads)
}

// dropOtherWorkloads forgets those that went between the finding of the jobs and the start of the watch.
func (w *watcher) dropOtherWorkloads(present map[types.UID]bool) {
	for _, t := range w.targets {
		maps.DeleteFunc(t.live, func(uid types.UID, _ bool) bool { return !present[uid] })
		t.settle()
	}
}

// selectorFor leaves out as many of the namespace's other jobs as one selector can.
func selectorFor(objects []*metav1.PartialObjectMetadata) metav1.ListOptions {
	array := objects[0].Labels[workload.ArrayLabel]
	inOther := func(obj *metav1.PartialObjectMetadata) bool { return obj.Labels[workload.ArrayLabel] != array }
	switch {
	case len(objects) == 1:
		byName := fields.OneTermEqualSelector(metav1.ObjectNameField, objects[0].Name)
		return metav1.ListOptions{FieldSelector: byName.String()}
	case array != "" && !slices.ContainsFunc(objects, inOther):
		return metav1.ListOptions{LabelSelector: workload.ArrayLabel + "=" + array}
	}
	return metav1.ListOptions{}
}

// presence is what an event says of an object.
type presence int

const (
	present presence = iota
	// seenGoing comes with the object's last state.
	seenGoing
	// foundGone comes with an earlier one, as the watch was broken when the object went.
	foundGone
)

// watch has see called for each change to the selected objects of a kind, and listed once all have been seen.
func (w *watcher) watch(
	ctx context.Context, kind schema.GroupVersionKind, selection metav1.ListOptions,
	see func(*unstructured.Unstructured, presence), listed func(map[types.UID]bool),
) error {
	mapping, err := w.client.Cluster.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return err
	}
	namespace := w.targets[0].Namespace
	resource := w.server.Resource(mapping.Resource).Namespace(namespace)
	tell := func(news func() error) {
		select {
		case w.news <- news:
		case <-ctx.Done():
		}
	}
	// The informer repeats a request that fails, but a refusal will not pass.
	check := func(verb string, err error) error {
		if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
			tell(func() error { return w.client.Plainly(err, verb, kind.GroupKind(), namespace) })
		}
		return err
	}
	narrow := func(o metav1.ListOptions) metav1.ListOptions {
		o.LabelSelector, o.FieldSelector = selection.LabelSelector, selection.FieldSelector
		// A cache that lags would lack a job that was just submitted, which would then count as deleted.
		if o.ResourceVersion == "0" {
			o.ResourceVersion = ""
		}
		return o
	}

	seen := map[types.UID]bool{}
	report := func(obj any, p presence) {
		if tombstone, missed := obj.(cache.DeletedFinalStateUnknown); missed {
			obj, p = tombstone.Obj, foundGone
		}
		content, _ := obj.(*unstructured.Unstructured)
		tell(func() error {
			seen[content.GetUID()] = true
			see(content, p)
			return nil
		})
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &unstructured.Unstructured{},
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
				list, err := resource.List(ctx, narrow(o))
				return list, check("list", err)
			},
			WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
				changes, err := resource.Watch(ctx, narrow(o))
				return changes, check("watch", err)
			},
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: func(obj any) { report(obj, present) },
			UpdateFunc: func(old, obj any) {
				// After a broken watch, a job that was made anew under its name looks like an edit.
				if before, after := old.(metav1.Object), obj.(metav1.Object); before.GetUID() != after.GetUID() {
					report(old, foundGone)
				}
				report(obj, present)
			},
			DeleteFunc: func(obj any) { report(obj, seenGoing) },
		},
	})
	go informer.RunWithContext(ctx)
	go func() {
		if cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
			tell(func() error {
				listed(seen)
				return nil
			})
		}
	}()
	return nil
}

func (w *watcher) seeJob(obj *unstructured.Unstructured, p presence) {
	t := w.byObject[obj.GetUID()]
	if t == nil {
		return
	}
	t.seeObject(obj)
	if p != present {
		t.loseObject(obj.GetUID(), p == seenGoing)
	}

	// A job that is blocked may never end, and its user should know.
	if reason := workload.Parse(t.status); reason != nil && reason.Verdict != model.Wait && !t.ended() {
		if !w.noted[reason.Cause] {
			w.cmd.PrintErrf("note: %s is not waiting its turn: %s\n", t.Short(), t.status)
		}
		w.noted[reason.Cause] = true
	}
}

func (w *watcher) seeWorkload(obj *unstructured.Unstructured, p presence) {
	t := w.byGroup[obj.GetName()]
	for _, owner := range obj.GetOwnerReferences() {
		if w.byObject[owner.UID] != nil {
			t = w.byObject[owner.UID]
		}
	}
	if t == nil {
		return
	}
	// The pod templates have no schema, so one may not decode, and they say nothing of the end.
	content := obj.DeepCopy()
	unstructured.RemoveNestedField(content.Object, "spec", "podSets")
	wl := &kueue.Workload{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content.Object, wl); err == nil {
		t.seeWorkload(wl, p == present)
	}
}
