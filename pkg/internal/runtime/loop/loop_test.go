package loop_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

var start = time.Unix(1e9, 0)

// fixture is a loop with one task for each pod, and a second table without tasks.
type fixture struct {
	*loop.Loop
	t            *testing.T
	pods, others *store.Table[*corev1.Pod]
	trace        []string
	log          string
}

func newFixture(t *testing.T, task func(*fixture, *loop.Turn, *corev1.Pod)) *fixture {
	f := &fixture{t: t}
	f.Loop = loop.New(funcr.New(func(_, line string) { f.log += line }, funcr.Options{}), model.Options{})
	f.pods, f.others = f.table(), f.table()
	f.Watch(f.pods, f.others)
	f.OnStep(func(time.Time, *model.Output) { f.trace = append(f.trace, "step") })
	loop.Each(f.Loop, f.pods, func(key store.Key) func(*loop.Turn, *corev1.Pod) {
		return func(turn *loop.Turn, pod *corev1.Pod) {
			if pod == nil {
				f.trace = append(f.trace, "end "+key.Name)
				return
			}
			f.trace = append(f.trace, "run "+key.Name)
			task(f, turn, pod)
		}
	})
	return f
}

func (f *fixture) table() *store.Table[*corev1.Pod] {
	return store.NewTable[*corev1.Pod](f.Tracker, store.Resource{})
}

func pod(name, version string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: version}}
}

func (f *fixture) list(names ...string) {
	var pods []client.Object
	for _, name := range names {
		pods = append(pods, pod(name, "1"))
	}
	f.Listed(f.pods, pods, "1")
	f.Listed(f.others, nil, "1")
}

// expect advances to a time after the start, and checks all that happens and when the next wake-up is.
func (f *fixture) expect(at time.Duration, want ...string) []*commit.Request {
	f.t.Helper()
	send, next := f.Advance(start.Add(at))
	for _, r := range send {
		f.trace = append(f.trace, "send "+r.Subject().GetName())
	}
	if !next.IsZero() {
		f.trace = append(f.trace, "wake at "+next.Sub(start).String())
	}
	if diff := cmp.Diff(want, f.trace); diff != "" {
		f.t.Fatalf("at %s (-want +got):\n%s", at, diff)
	}
	f.trace = nil
	return send
}

func write(f *fixture, turn *loop.Turn, pod *corev1.Pod) {
	turn.Write(commit.Edit(commit.Admissions, f.pods, pod, func(*corev1.Pod) {}))
}

func tellAndWrite(f *fixture, turn *loop.Turn, pod *corev1.Pod) {
	turn.Apply(&model.Namespace{Name: pod.Name})
	write(f, turn, pod)
}

func TestNothingIsDecidedBeforeEveryTableIsListed(t *testing.T) {
	f := newFixture(t, tellAndWrite)
	f.Lead()
	f.Listed(f.pods, []client.Object{pod("b", "1"), pod("a", "1")}, "1")
	f.expect(0)
	f.Listed(f.others, nil, "1")
	f.expect(0, "run a", "run b", "step", "send a", "send b")
}

func TestAFollowerStaysWarmAndANewLeaderListsAgain(t *testing.T) {
	f := newFixture(t, tellAndWrite)
	f.list("a", "b")
	f.expect(0, "run a", "run b")
	f.Lead()
	f.expect(0)
	f.list("a")
	f.expect(0, "end b", "step", "send a")
}

func TestANewLeaderWaitsOnlyALittleForAnOptionalTable(t *testing.T) {
	f := newFixture(t, tellAndWrite)
	f.WatchOptional(f.table())
	f.Lead()
	f.list("a")
	f.expect(0, "run a", "wake at 10s")
	f.expect(10*time.Second, "step", "send a")
}

func TestAPanicStopsOneTaskForAWhile(t *testing.T) {
	f := newFixture(t, func(f *fixture, turn *loop.Turn, pod *corev1.Pod) {
		if write(f, turn, pod); pod.Name == "odd" && pod.ResourceVersion == "1" {
			panic("unexpected")
		}
	})
	f.Lead()
	f.list("odd", "plain")
	f.expect(0, "run odd", "run plain", "send plain", "wake at 30s")
	if !strings.Contains(f.log, "unexpected") || !strings.Contains(f.log, `"odd"`) {
		t.Errorf("the log names neither cause nor object: %s", f.log)
	}
	f.expect(30*time.Second, "run odd", "wake at 1m0s")
	f.pods.Observe(pod("odd", "2"), false)
	f.expect(31*time.Second, "run odd", "send odd")
}

func TestATaskRunsAtItsEarliestTimerUntilItEnds(t *testing.T) {
	f := newFixture(t, func(_ *fixture, turn *loop.Turn, _ *corev1.Pod) {
		turn.Reached(start.Add(time.Hour))
		turn.Reached(start.Add(time.Minute))
	})
	f.list("a")
	f.expect(0, "run a", "wake at 1m0s")
	f.expect(time.Second, "wake at 1m0s")
	f.expect(time.Minute, "run a", "wake at 1h0m0s")
	f.pods.Observe(pod("a", "2"), true)
	f.expect(time.Minute, "end a")
	f.pods.Observe(pod("a", "3"), false)
	f.expect(2*time.Hour, "run a")
}

func TestARefusedWriteRestsBeforeItIsTriedAgain(t *testing.T) {
	f := newFixture(t, write)
	f.Lead()
	f.list("a")
	f.Answered(start, f.expect(0, "run a", "send a")[0], nil, apierrors.NewBadRequest("no"))
	f.expect(0, "run a", "wake at 800ms")
	f.expect(800*time.Millisecond, "run a", "send a")
}

func TestOnlyTheServerCanSayThatAnObjectIsGone(t *testing.T) {
	owner := pod("owner", "2")
	owner.UID = "first"
	namesake := pod("owner", "3")
	for name, c := range map[string]struct {
		reply client.Object
		err   error
		want  []string
	}{
		"not found":      {nil, apierrors.NewNotFound(schema.GroupResource{}, "owner"), []string{"run a", "absent"}},
		"a namesake":     {namesake, nil, []string{"run a", "absent"}},
		"a lagging list": {owner, nil, []string{"run a"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, func(f *fixture, turn *loop.Turn, _ *corev1.Pod) {
				key := store.KeyOf(owner)
				if found := f.others.Get(key); (found == nil || found.UID != owner.UID) && turn.Absent(f.others, key, owner.UID) {
					f.trace = append(f.trace, "absent")
				}
			})
			f.Lead()
			f.list("a")
			f.Answered(start, f.expect(0, "run a", "send owner")[0], c.reply, c.err)
			f.expect(0, c.want...)
		})
	}
}

// server lists one pod whenever it is allowed to, and loses the reply to the first write.
type server struct {
	allow   chan struct{}
	written chan struct{}
}

func (s *server) Watch(ctx context.Context, _ store.Objects, listed func([]client.Object, string), _ func(client.Object, bool)) {
	select {
	case <-s.allow:
		listed([]client.Object{pod("a", "1")}, "1")
	case <-ctx.Done():
	}
}

func (*server) Time(context.Context) (time.Time, error) { return time.Now(), nil }

func (s *server) Do(context.Context, *commit.Write) (client.Object, error) {
	if s.written <- struct{}{}; len(s.written) == 1 {
		return nil, context.DeadlineExceeded
	}
	return pod("a", "2"), nil
}

func TestTheDriverWritesOnlyAsLeaderAndAfterAFreshList(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, func(f *fixture, turn *loop.Turn, pod *corev1.Pod) {
			if pod.ResourceVersion == "1" {
				write(f, turn, pod)
			}
		})
		s, elected := &server{allow: make(chan struct{}), written: make(chan struct{}, 9)}, make(chan struct{})
		driver := loop.NewDriver(f.Loop, s, elected)
		ended := make(chan error, 1)
		ctx, cancel := context.WithCancel(t.Context())
		go func() { ended <- driver.Start(ctx) }()
		allow := func() { s.allow <- struct{}{} }

		var ready []bool
		var writes []int
		for _, step := range []func(){allow, allow, func() { close(elected) }, allow, allow, func() { time.Sleep(time.Hour) }} {
			step()
			synctest.Wait()
			ready, writes = append(ready, driver.Ready(nil) == nil), append(writes, len(s.written))
		}
		if !slices.Equal(ready, []bool{false, true, true, true, true, true}) || !slices.Equal(writes, []int{0, 0, 0, 0, 1, 2}) {
			t.Errorf("after each step, ready: %v, writes: %v", ready, writes)
		}
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
}

// deafServer has watches that go on when they are told to end.
type deafServer struct{ server }

func (s *deafServer) Watch(context.Context, store.Objects, func([]client.Object, string), func(client.Object, bool)) {
	<-s.allow
}

func TestTheDriverEndsWithoutWaitingForItsWatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &deafServer{server{allow: make(chan struct{})}}
		defer close(s.allow)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := loop.NewDriver(newFixture(t, func(*fixture, *loop.Turn, *corev1.Pod) {}).Loop, s, nil).Start(ctx); err != nil {
			t.Error(err)
		}
	})
}

func TestTheDriverIsNotAliveWhileItsLoopIsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, stuck := &server{allow: make(chan struct{})}, make(chan struct{})
		driver := loop.NewDriver(newFixture(t, func(*fixture, *loop.Turn, *corev1.Pod) {}).Loop, s, nil)

		var alive []bool
		for _, step := range []func(){
			func() {},
			func() { close(s.allow); go func() { _ = driver.Start(t.Context()) }() },
			func() { go func() { _ = driver.Inspect(t.Context(), func() { <-stuck }) }() },
			func() { close(stuck) },
		} {
			step()
			synctest.Wait()
			probe, cancel := context.WithTimeout(t.Context(), time.Second)
			alive = append(alive, driver.Alive(new(http.Request).WithContext(probe)) == nil)
			cancel()
		}
		if !slices.Equal(alive, []bool{true, true, false, true}) {
			t.Errorf("after each step, alive: %v", alive)
		}
	})
}
