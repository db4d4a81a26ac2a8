package podgate_test

import (
	"errors"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/podgate"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

const othersGate = "example.com/other"

var errNoAnswer = errors.New("connection reset")

// fixture is a leading loop with one pod, whose task lifts one gate whenever the pod has it.
type fixture struct {
	*WithT
	loop    *loop.Loop
	cluster *store.Cluster
	now     time.Time
	// state is what the pod's task saw last.
	state podgate.State
}

func newFixture(t *testing.T, name workload.PodGate, wl *kueue.Workload) *fixture {
	f := &fixture{WithT: NewWithT(t), loop: loop.New(logr.Discard(), model.Options{}), now: time.Unix(1e9, 0)}
	f.cluster = store.NewCluster(f.loop.Tracker)
	gate := podgate.Gate{
		Name: name, Pods: f.cluster.Pods, Workloads: f.cluster.Workloads,
		Starter: jobs.NewRegistry(f.loop, f.cluster, config.Jobs{}, &jobs.Directory{}),
	}
	loop.Each(f.loop, f.cluster.Pods, func(store.Key) func(*loop.Turn, *corev1.Pod) {
		return func(turn *loop.Turn, pod *corev1.Pod) {
			wl := f.cluster.Workloads.Get(store.Key{Name: "job"})
			f.state = gate.State(turn, pod)
			if f.state == podgate.Waiting {
				next := pod.DeepCopy()
				next.Spec.NodeSelector = map[string]string{"rack": "1"}
				gate.Lift(turn, wl, pod, next)
			}
		}
	})
	f.loop.Lead()
	if wl != nil {
		f.cluster.Workloads.Observe(wl, false)
	}
	return f
}

func (f *fixture) createPod(gates ...workload.PodGate) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Name: "pod", ResourceVersion: "1", Labels: map[string]string{kueue.PodSetLabel: "main"},
	}}
	for _, gate := range gates {
		gate.Put(&pod.Spec)
	}
	f.cluster.Pods.Observe(pod, false)
}

// advance lets a second pass, and returns what is sent.
func (f *fixture) advance() []*commit.Request {
	f.now = f.now.Add(time.Second)
	sent, _ := f.loop.Advance(f.now)
	return sent
}

// patch advances, and returns the one request that must follow, with the pod that it would store.
func (f *fixture) patch() (*commit.Request, *corev1.Pod) {
	sent := f.advance()
	f.ExpectWithOffset(1, sent).To(HaveLen(1))
	return sent[0], sent[0].New.(*corev1.Pod)
}

func gatesOf(pod *corev1.Pod) (names []workload.PodGate) {
	for _, gate := range pod.Spec.SchedulingGates {
		names = append(names, workload.PodGate(gate.Name))
	}
	return names
}

func admitted() *kueue.Workload {
	wl := &kueue.Workload{ObjectMeta: metav1.ObjectMeta{Name: "job", UID: "job", ResourceVersion: "1"}}
	wl.Status.Admission = &kueue.Admission{PodSetAssignments: []kueue.PodSetAssignment{{Name: "main"}}}
	return with(with(wl, kueue.WorkloadQuotaReserved), kueue.WorkloadAdmitted)
}

// with returns a later version of wl, in which the condition is true.
func with(wl *kueue.Workload, condition string) *kueue.Workload {
	wl = wl.DeepCopy()
	wl.ResourceVersion += "0"
	wl.Status.Conditions = append(wl.Status.Conditions, metav1.Condition{Type: condition, Status: metav1.ConditionTrue})
	return wl
}

func TestOneWriteLiftsTheGateAndPlacesThePod(t *testing.T) {
	f := newFixture(t, workload.ElasticGate, admitted())
	f.createPod(othersGate, workload.ElasticGate, workload.TopologyGate)

	_, next := f.patch()
	f.Expect(gatesOf(next)).To(Equal([]workload.PodGate{othersGate, workload.TopologyGate}))
	f.Expect(next.Spec.NodeSelector).To(HaveKey("rack"))
}

func TestAQueuedPodKeepsItsTopologyGateOnlyIfItIsPlaced(t *testing.T) {
	placed := admitted()
	placed.Status.Admission.PodSetAssignments[0].TopologyAssignment = &kueue.TopologyAssignment{}
	for wl, want := range map[*kueue.Workload][]workload.PodGate{admitted(): nil, placed: {workload.TopologyGate}} {
		f := newFixture(t, workload.AdmissionGate, wl)
		f.createPod(workload.AdmissionGate, workload.TopologyGate)

		_, next := f.patch()
		f.Expect(gatesOf(next)).To(Equal(want))
	}
}

func TestAGateStaysUnlessTheWorkloadMayRun(t *testing.T) {
	waiting := admitted()
	waiting.Status = kueue.WorkloadStatus{}
	for name, wl := range map[string]*kueue.Workload{
		"missing": nil, "waiting": waiting,
		"evicted": with(admitted(), kueue.WorkloadEvicted), "finished": with(admitted(), kueue.WorkloadFinished),
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, workload.ElasticGate, wl)
			f.createPod(workload.ElasticGate)
			f.Expect(f.advance()).To(BeEmpty())
		})
	}
}

func TestAGateStaysWhileAWriteToTheWorkloadIsInFlight(t *testing.T) {
	f := newFixture(t, workload.ElasticGate, admitted())
	loop.Each(f.loop, f.cluster.Workloads, func(store.Key) func(*loop.Turn, *kueue.Workload) {
		return func(turn *loop.Turn, wl *kueue.Workload) {
			if workload.True(wl, kueue.WorkloadPodsReady) == nil {
				turn.Write(commit.Write{
					Verb: commit.UpdateStatus, Table: f.cluster.Workloads, Old: wl, New: with(wl, kueue.WorkloadPodsReady),
				})
			}
		}
	})
	inFlight := f.advance()
	f.Expect(inFlight).To(HaveLen(1))

	f.createPod(workload.ElasticGate)
	f.Expect(f.advance()).To(BeEmpty())

	f.loop.Answered(f.now, inFlight[0], inFlight[0].New, nil)
	_, next := f.patch()
	f.Expect(gatesOf(next)).To(BeEmpty())
}

func TestAPodIsLiftingUntilTheOutcomeIsKnown(t *testing.T) {
	f := newFixture(t, workload.ElasticGate, admitted())
	f.createPod(workload.ElasticGate)
	request, next := f.patch()

	f.loop.Answered(f.now, request, nil, errNoAnswer)
	f.cluster.Workloads.Observe(with(admitted(), kueue.WorkloadPodsReady), false) // which runs the task again
	request, repeated := f.patch()
	f.Expect(f.state).To(Equal(podgate.Lifting))
	f.Expect(repeated).To(Equal(next))

	next.ResourceVersion = "2"
	f.loop.Answered(f.now, request, next, nil)
	f.Expect(f.advance()).To(BeEmpty())
	f.Expect(f.state).To(Equal(podgate.Lifted))
}

func TestALiftingIsNotRepeatedAfterAnEviction(t *testing.T) {
	f := newFixture(t, workload.ElasticGate, admitted())
	f.createPod(workload.ElasticGate)
	request, _ := f.patch()

	f.loop.Answered(f.now, request, nil, errNoAnswer)
	f.cluster.Workloads.Observe(with(admitted(), kueue.WorkloadEvicted), false)
	_, instead := f.patch()
	f.Expect(gatesOf(instead)).To(ConsistOf(workload.ElasticGate))
	f.Expect(instead.Spec.NodeSelector).To(BeEmpty())
}
