package clusters_test

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/validate"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// world is a manager and its workers.
type world struct {
	*WithT
	t       *testing.T
	now     time.Time
	manager *cluster
	// a, b and c are the first of the workers.
	a, b, c  *cluster
	clusters []*cluster
	// events and written have a line for each Event, and for each write that an Allot has sent.
	events, written []string
	// onChange, if set, sees each stored change.
	onChange func(*cluster, client.Object)
}

// cluster is an API server, the Allot that runs against it, and its Job controller.
type cluster struct {
	*server
	options config.Options
	// allot is nil while it is down.
	allot   *controller.Controllers
	watched map[store.Objects]*server
	// sessions has the last that was seen of each of its remotes.
	sessions map[*loop.Remote]int

	// These are about the manager's link to it. A lost request is stored, and its answer never arrives.
	cut, hung      bool
	loses, forbids func(*commit.Write) bool
	// lacks is a kind that it does not serve, and kueue has it pass for another make.
	lacks string
	kueue bool

	// slowToStop keeps the pods of a suspended Job. starts counts each Job's runs.
	slowToStop bool
	starts     map[string]int
	dirty      []string
}

// link stands for the way to a cluster. The world makes the requests itself.
type link struct {
	loop.Link
	to *cluster
}

var errRefused = errors.New("connection refused")

func (w *world) newCluster(name string) *cluster {
	c := &cluster{
		server:  &server{world: w, name: name, version: 1, objects: map[string]map[string]client.Object{}},
		options: config.Default(), starts: map[string]int{},
	}
	c.options.PodsReady = nil
	w.clusters = append(w.clusters, c)
	return c
}

func (w *world) named(name string) *cluster {
	return w.clusters[slices.IndexFunc(w.clusters, func(c *cluster) bool { return c.name == name })]
}

// stop kills the cluster's Allot.
func (c *cluster) stop() {
	for table, s := range c.watched {
		s.unwatch(table)
	}
	c.allot, c.watched, c.sessions = nil, map[store.Objects]*server{}, map[*loop.Remote]int{}
}

// start runs a new Allot, in place of any that was running.
func (c *cluster) start() {
	c.stop()
	log := funcr.New(func(_, line string) { c.world.t.Fatal(c.name, ": ", line) }, funcr.Options{})
	c.allot = controller.New(log, c.options, &jobs.Directory{})
	c.allot.AddWorkers(c.options, func(settings *rest.Config) (loop.Link, error) {
		return link{to: c.world.named(settings.BearerToken)}, nil
	})
	c.allot.Loop.Lead()
}

// run lets the time pass.
func (w *world) run(d time.Duration) {
	w.t.Helper()
	until := w.now.Add(d)
	for turns := 0; ; turns++ {
		if turns > 5000 {
			w.t.Fatal("the clusters do not come to rest")
		}
		busy, next := false, until
		for _, c := range w.clusters {
			did, due := c.turn()
			busy = busy || did
			if !due.IsZero() && due.Before(next) {
				next = due
			}
		}
		switch {
		case busy || !next.After(w.now) && next.Before(until):
		case w.now.Before(until):
			w.now, turns = next, 0
		default:
			return
		}
	}
}

// turn advances one cluster, and reports whether anything happened.
func (c *cluster) turn() (busy bool, next time.Time) {
	busy = c.runJobs()
	if c.allot == nil {
		return busy, time.Time{}
	}
	l, now := c.allot.Loop, c.world.now
	requests, next := l.Advance(now)
	for _, r := range requests {
		target := c
		if remote := l.RemoteOf(r.Table); remote != nil {
			target = linked(remote)
		}
		switch {
		case target == c:
		case target.hung:
			continue
		case target.cut:
			l.Answered(now, r, nil, errRefused)
			continue
		case target.forbids != nil && target.forbids(&r.Write):
			l.Answered(now, r, nil, apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no such right")))
			continue
		}
		reply, err := target.do(&r.Write)
		if target != c && target.loses != nil && target.loses(&r.Write) {
			reply, err = nil, errRefused
		}
		l.Answered(now, r, reply, err)
	}
	changed := c.keepWatches()
	return busy || changed || len(requests) > 0, next
}

func linked(r *loop.Remote) *cluster {
	current, _ := r.Link()
	to, _ := current.(link)
	return to.to
}

// keepWatches does what the driver would, and reports whether that changed anything.
func (c *cluster) keepWatches() (changed bool) {
	l := c.allot.Loop
	for _, table := range l.Tables() {
		if c.watched[table] == nil {
			list, version := c.watch(table)
			l.Listed(table, list, version)
			c.watched[table], changed = c.server, true
		}
	}
	for _, r := range l.Remotes() {
		_, session := r.Link()
		for _, table := range r.Tables() {
			was := r.Current(table)
			c.keepRemoteWatch(r, table, session != c.sessions[r])
			changed = changed || (was == nil) != (r.Current(table) == nil) || errors.Is(was, loop.ErrNotListed) != errors.Is(r.Current(table), loop.ErrNotListed)
		}
		c.sessions[r] = session
	}
	return changed
}

func (c *cluster) keepRemoteWatch(r *loop.Remote, table store.Objects, anew bool) {
	to := linked(r)
	if s := c.watched[table]; s != nil && (anew || to == nil || to.cut || to.hung) {
		s.unwatch(table)
		delete(c.watched, table)
	}
	switch {
	case to == nil || to.hung || c.watched[table] != nil:
	case to.cut:
		r.Failed(table, errRefused)
	case table.Resource().Kind.Kind == to.lacks:
		r.Failed(table, apierrors.NewNotFound(schema.GroupResource{Resource: table.Resource().Plural}, ""))
	default:
		r.Probed(c.world.now, !to.kueue)
		list, version := to.watch(table)
		r.Listed(table, list, version)
		c.watched[table] = to.server
	}
}

func (w *world) changed(s *server, obj client.Object, gone bool) {
	c := w.named(s.name)
	if _, is := obj.(*batchv1.Job); is && !gone {
		c.dirty = append(c.dirty, obj.GetName())
	}
	if w.onChange != nil {
		w.onChange(c, obj)
	}
}

// runJobs is the Job controller. It counts pods, and makes none.
func (c *cluster) runJobs() (busy bool) {
	dirty := c.dirty
	c.dirty = nil
	for _, name := range dirty {
		job := get[*batchv1.Job](c.server, name)
		if job == nil || job.Spec.ManagedBy != nil || job.Status.CompletionTime != nil {
			continue
		}
		edit(c.server, name, func(job *batchv1.Job) {
			switch suspended := ptr.Deref(job.Spec.Suspend, false); {
			case !suspended:
				if job.Status.Active == 0 {
					c.starts[name]++
					job.Status.StartTime = new(metav1.NewTime(c.world.now.Truncate(time.Second)))
				}
				job.Status.Active, job.Status.Conditions = *job.Spec.Parallelism, nil
			case !c.slowToStop && job.Status.Active > 0:
				job.Status.Active = 0
				job.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobSuspended, Status: corev1.ConditionTrue}}
			}
		})
	}
	return len(dirty) > 0
}

func (w *world) noteEvent(obj client.Object) {
	event := obj.(*corev1.Event)
	w.events = append(w.events, event.Type+" "+event.Reason+": "+event.Message)
}

// checkWorkload fails the scene for a write that the webhook or the schema would refuse.
func (w *world) checkWorkload(wl *kueue.Workload, old client.Object) {
	after, _ := json.Marshal(wl)
	before, _ := json.Marshal(old)
	_, errs := validate.Object("Workload", after, before)
	if len(errs) > 0 || wl.Status.ClusterName != nil && len(wl.Status.NominatedClusterNames) > 0 {
		w.t.Fatalf("Workload %s would be refused: %v\n%+v", wl.Name, errs, wl.Status)
	}
}
