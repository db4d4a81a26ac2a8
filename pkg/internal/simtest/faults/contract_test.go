package faults

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/batch"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// backend is an API server, real or modelled.
type backend struct {
	do func(*commit.Write) (client.Object, error)
	// watch returns the list, and a function that returns all events so far.
	watch func(store.Objects) ([]client.Object, func() []event)
}

type event struct {
	obj  client.Object
	gone bool
}

func TestModelKeepsTheContract(t *testing.T) {
	s := newServer()
	s.now = time.Now()
	checkContract(t, backend{do: s.do, watch: func(table store.Objects) ([]client.Object, func() []event) {
		w := s.watch(table.Resource())
		var events []event
		return w.list, func() []event {
			for obj, gone := w.receive(); obj != nil; obj, gone = w.receive() {
				events = append(events, event{obj, gone})
			}
			return events
		}
	}})
}

// checkContract states all that the simulation relies on.
func checkContract(t *testing.T, b backend) {
	cluster := store.NewCluster(&store.Tracker{})
	t.Run("Workloads", func(t *testing.T) { checkWorkloads(&script{NewWithT(t), b, cluster.Workloads}) })
	t.Run("Jobs", func(t *testing.T) { checkJobs(&script{NewWithT(t), b, batch.Kind{}.Table(nil)}) })
	t.Run("Pods", func(t *testing.T) { checkPods(&script{NewWithT(t), b, cluster.Pods}) })
}

func checkWorkloads(s *script) {
	draft := func() *kueue.Workload {
		wl := &kueue.Workload{ObjectMeta: named("w"), Spec: kueue.WorkloadSpec{PodSets: []kueue.PodSet{{Name: "main", Count: 1, Template: template(1)}}}}
		wl.Finalizers, wl.Status.ClusterName = []string{kueue.ResourceInUseFinalizerName}, new("ignored")
		return wl
	}
	at := time.Date(2030, 1, 1, 0, 0, 0, 5e8, time.UTC)
	finish := func(wl *kueue.Workload) {
		wl.Spec.QueueName = "moved"
		wl.Status.Conditions = []metav1.Condition{{Type: kueue.WorkloadFinished, Status: metav1.ConditionTrue, Reason: "Done", LastTransitionTime: metav1.NewTime(at)}}
	}
	_, events := s.watch(s.table)

	created := create(s, draft(), "generation 1")
	s.Expect(created.Status).To(BeZero())
	s.Expect(created.Spec.Active).To(HaveValue(BeTrue()))
	create(s, draft(), "AlreadyExists")
	moved := send(s, commit.Patch, created, finish, "generation 2")
	s.Expect(moved.Status).To(BeZero())
	for _, verb := range []commit.Verb{commit.Patch, commit.PatchStatus, commit.UpdateStatus, commit.TryStatus, commit.Delete} {
		send(s, verb, created, finish, "Conflict")
	}
	send(s, commit.TryStatus, moved, finish, "no reply")
	send(s, commit.Patch, moved, finish, "unchanged")
	finished := send(s, commit.UpdateStatus, moved, func(wl *kueue.Workload) { finish(wl); wl.Spec.QueueName = "ignored" }, "generation 2")
	s.Expect(finished.Spec.QueueName).To(BeEquivalentTo("moved"))
	s.Expect(finished.Status.Conditions[0].LastTransitionTime.Time).To(BeTemporally("==", at.Truncate(time.Second)))
	send(s, commit.UpdateStatus, finished, finish, "unchanged")
	send(s, commit.UpdateStatus, moved, finish, "Conflict") // a repeat of a write that landed

	send(s, commit.Delete, finished, nil, "no reply")
	ending := send(s, commit.Get, finished, nil, "generation 3, deleted")
	send(s, commit.Delete, ending, nil, "no reply")
	send(s, commit.Patch, ending, func(wl *kueue.Workload) { wl.Finalizers = append(wl.Finalizers, "example.com/more") }, "Invalid")
	send(s, commit.Patch, ending, func(wl *kueue.Workload) { wl.Finalizers = nil }, "unchanged")
	for _, verb := range []commit.Verb{commit.Get, commit.Patch, commit.UpdateStatus, commit.Delete} {
		send(s, verb, ending, finish, "NotFound")
	}

	again := create(s, draft(), "generation 1")
	s.Expect(again.UID).NotTo(Equal(created.UID))
	send(s, commit.Patch, created, finish, "Conflict")
	s.saw(events, "generation 1", "generation 2", "generation 2", "generation 3, deleted", "gone", "generation 1")
	list, _ := s.watch(s.table)
	s.Expect(list).To(HaveExactElements(HaveField("ResourceVersion", again.ResourceVersion)))
}

func checkJobs(s *script) {
	place := func(where string) func(*batchv1.Job) {
		return func(job *batchv1.Job) { job.Spec.Template.Spec.NodeSelector = map[string]string{flavorLabel: where} }
	}
	job := create(s, &batchv1.Job{ObjectMeta: named("j"), Spec: batchv1.JobSpec{Suspend: new(true), Template: template(1)}}, "generation 1")
	job = send(s, commit.Patch, job, func(job *batchv1.Job) { jobs.Annotate(job, "example.com/seen", "1") }, "generation 1")
	job = send(s, commit.Patch, job, func(job *batchv1.Job) {
		job.Spec.Template.Spec.Containers[0].Resources = template(2).Spec.Containers[0].Resources
	}, "generation 2")
	job = send(s, commit.Patch, job, func(job *batchv1.Job) { place("spot")(job); job.Spec.Suspend = new(false) }, "generation 3")
	send(s, commit.Patch, job, place("other"), "Invalid")
	job = send(s, commit.PatchStatus, job, func(job *batchv1.Job) { job.Status.StartTime, job.Status.Active = new(metav1.Now()), 1 }, "generation 3")
	job = send(s, commit.Patch, job, func(job *batchv1.Job) { job.Spec.Suspend = new(true) }, "generation 4")
	send(s, commit.Patch, job, place("other"), "Invalid")
	job = send(s, commit.PatchStatus, job, func(job *batchv1.Job) { job.Status.Active = 0 }, "generation 4")
	send(s, commit.Patch, job, place("other"), "Invalid")
	job = send(s, commit.PatchStatus, job, func(job *batchv1.Job) { job.Status.StartTime = nil }, "generation 4")
	job = send(s, commit.Patch, job, place("other"), "generation 5")
	send(s, commit.Delete, job, nil, "no reply")
	send(s, commit.Get, job, nil, "NotFound")
}

func checkPods(s *script) {
	selected, whole := s.table, store.NewTable[*corev1.Pod](nil, store.Resource{Kind: s.table.Resource().Kind, Plural: "pods"})
	_, events := s.watch(selected)
	draft := func(name, node string, labels map[string]string) *corev1.Pod {
		pod := &corev1.Pod{ObjectMeta: named(name), Spec: template(1).Spec}
		pod.Labels, pod.Spec.NodeName = labels, node
		return pod
	}
	s.table = whole
	held := draft("held", "", nil)
	held.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: kueue.AdmissionSchedulingGate}}
	held = create(s, held, "generation 1")
	s.Expect(held.Status.Phase).To(Equal(corev1.PodPending))
	held = send(s, commit.Patch, held, func(pod *corev1.Pod) {
		pod.Labels, pod.Spec.SchedulingGates, pod.Spec.NodeSelector = map[string]string{kueue.PodSetLabel: "main"}, nil, map[string]string{flavorLabel: "spot"}
	}, "generation 2")
	send(s, commit.Patch, held, func(pod *corev1.Pod) { pod.Spec.NodeSelector = nil }, "Invalid")
	bound := create(s, draft("bound", "node", map[string]string{kueue.PodSetLabel: "main", "job": "j"}), "generation 1")
	done := create(s, draft("done", "node", bound.Labels), "generation 1")
	done = send(s, commit.PatchStatus, done, func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodSucceeded }, "generation 1")

	// A patch leaves alone what the manager has stripped.
	s.table = selected
	send(s, commit.Patch, send(s, commit.Get, bound, nil, "unchanged"), func(pod *corev1.Pod) { pod.Labels["more"] = "1" }, "generation 0")
	found, err := s.do(&commit.Write{Verb: commit.List, Table: selected, Old: draft("any", "", map[string]string{"job": "j"})})
	s.Expect(found, err).To(HaveField("Items", HaveExactElements(HaveField("Name", "bound"))))
	s.table = whole
	bound = send(s, commit.Get, bound, nil, "generation 1")
	s.Expect(bound.Labels).To(HaveLen(3))

	for _, pod := range []*corev1.Pod{held, done, bound} {
		send(s, commit.Delete, pod, nil, "no reply")
	}
	send(s, commit.Get, held, nil, "NotFound")
	send(s, commit.Get, done, nil, "NotFound")
	bound = send(s, commit.Get, bound, nil, "generation 2, deleted")
	s.Expect(bound.DeletionTimestamp.Sub(bound.CreationTimestamp.Time)).To(BeNumerically(">=", gracePeriod*time.Second))
	s.saw(events, "generation 0", "generation 0", "generation 0", "gone", "generation 0", "generation 0, deleted", "gone", "generation 0, deleted")
}

// script sends requests about one table.
type script struct {
	*WithT
	backend
	table store.Objects
}

func create[T client.Object](s *script, obj T, want string) T {
	s.THelper()
	return expect[T](s, &commit.Write{Verb: commit.Create, Table: s.table, New: obj}, want)
}

func send[T client.Object](s *script, verb commit.Verb, old T, change func(T), want string) T {
	s.THelper()
	next := clone(old)
	if change != nil {
		change(next)
	}
	return expect[T](s, &commit.Write{Verb: verb, Table: s.table, Old: old, New: next}, want)
}

func expect[T client.Object](s *script, w *commit.Write, want string) T {
	s.THelper()
	reply, err := s.do(w)
	var got string
	switch {
	case reply == nil:
		got = cmp.Or(string(apierrors.ReasonForError(err)), "no reply")
	case w.Old != nil && reply.GetResourceVersion() == w.Old.GetResourceVersion():
		got = "unchanged"
	default:
		got = event{obj: reply}.String()
	}
	s.Expect(got).To(Equal(want), "the error is %v", err)
	typed, _ := reply.(T)
	return typed
}

// saw checks a watch's events, and that each has a later version than the one before.
func (s *script) saw(events func() []event, want ...string) {
	s.THelper()
	s.Eventually(func() string { return fmt.Sprintf("%q", events()) }, time.Minute).Should(Equal(fmt.Sprintf("%q", want)))
	last := 0
	for _, e := range events() {
		var version int
		must(fmt.Sscan(e.obj.GetResourceVersion(), &version))
		s.Expect(version).To(BeNumerically(">", last))
		last = version
	}
}

func (e event) String() string {
	switch {
	case e.gone:
		return "gone"
	case deleted(e.obj):
		return fmt.Sprintf("generation %d, deleted", e.obj.GetGeneration())
	}
	return fmt.Sprint("generation ", e.obj.GetGeneration())
}
