package loop_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// remoteFixture has a task that creates one pod in another cluster.
type remoteFixture struct {
	*loop.Loop
	remote  *loop.Remote
	pods    *store.Table[*corev1.Pod]
	wanted  bool
	refusal *commit.Refusal
}

func newRemoteFixture() *remoteFixture {
	f := &remoteFixture{Loop: loop.New(logr.Discard(), model.Options{}), wanted: true}
	f.remote = f.AddRemote("far")
	f.pods = store.NewTable[*corev1.Pod](f.Tracker, store.Resource{Labels: "ours"})
	f.remote.Watch(f.pods)
	f.Spawner("create", func(store.Key) loop.Task {
		return func(t *loop.Turn) bool {
			_ = f.remote.Current(f.pods) // the task runs again when that changes
			if f.wanted && f.pods.Get(store.Key{Name: "p"}) == nil {
				f.refusal = t.Write(commit.Write{Verb: commit.Create, Table: f.pods, New: pod("p", "")})
			}
			return true
		}
	}).Ensure(store.Key{})
	return f
}

func (f *remoteFixture) sent(after time.Duration) []*commit.Request {
	send, _ := f.Advance(start.Add(after))
	return send
}

func TestARequestIsNotRepeatedAfterAnOutage(t *testing.T) {
	g, f := NewWithT(t), newRemoteFixture()
	f.Lead()
	g.Expect(f.sent(0)).To(BeEmpty(), "nothing is written before the list")
	g.Expect(f.Deciding()).To(BeTrue(), "the loop does not wait for it")

	f.remote.Listed(f.pods, nil, "1")
	first := f.sent(0)[0]
	g.Expect(f.RemoteOf(first.Table)).To(BeIdenticalTo(f.remote))
	f.wanted = false
	f.remote.Failed(f.pods, errors.New("reset"))
	f.Answered(start, first, nil, errors.New("reset"))
	g.Expect(f.sent(time.Minute)).To(BeEmpty())
	f.remote.Listed(f.pods, nil, "2")
	g.Expect(f.sent(time.Hour)).To(BeEmpty())
}

func TestANameThatIsTakenIsARefusalOnlyIfTheObjectIsNotOurs(t *testing.T) {
	for _, ours := range []bool{false, true} {
		g, f := NewWithT(t), newRemoteFixture()
		f.Lead()
		f.remote.Listed(f.pods, nil, "1")
		f.Answered(start, f.sent(0)[0], nil, apierrors.NewAlreadyExists(schema.GroupResource{}, "p"))

		read, found := f.sent(0)[0], pod("p", "2")
		g.Expect(read.Verb).To(Equal(commit.Get))
		if ours {
			found.Labels = map[string]string{"ours": ""}
		}
		f.Answered(start, read, found, nil)
		g.Expect(f.sent(0)).To(BeEmpty())
		g.Expect(f.pods.Get(store.Key{Name: "p"}) != nil).To(Equal(ours))
		g.Expect(f.refusal != nil && apierrors.IsAlreadyExists(f.refusal.Err)).To(Equal(!ours))
	}
}

// stallingLink is a cluster that can stop answering, without closing anything.
type stallingLink struct {
	loop.Server
	mu    sync.Mutex
	hangs bool
	lists int
}

func (l *stallingLink) hang(hangs bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hangs = hangs
}

func (l *stallingLink) Probe(ctx context.Context) (bool, error) {
	l.mu.Lock()
	hangs := l.hangs
	l.mu.Unlock()
	if hangs {
		<-ctx.Done()
	}
	return true, ctx.Err()
}

func (l *stallingLink) Follow(
	ctx context.Context, _ store.Objects, listed func([]client.Object, string), _ func(client.Object, bool),
) error {
	l.mu.Lock()
	l.lists++
	l.mu.Unlock()
	listed([]client.Object{pod("p", "1")}, "1")
	<-ctx.Done()
	return ctx.Err()
}

func (*stallingLink) Time(context.Context) (time.Time, error) { return time.Now(), nil }

func TestTheDriverNoticesAClusterThatStopsAnswering(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, f, link := NewWithT(t), newRemoteFixture(), &stallingLink{}
		f.remote.Connect(link)
		driver := loop.NewDriver(f.Loop, link, nil)
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go func() { _ = driver.Start(ctx) }()
		after := func(d time.Duration) (state error) {
			time.Sleep(d)
			g.Expect(driver.Inspect(ctx, func() { state = f.remote.Current(f.pods) })).To(Succeed())
			return state
		}

		g.Expect(after(time.Hour)).To(Succeed())
		link.hang(true)
		g.Expect(after(21 * time.Second)).To(MatchError(ContainSubstring("did not answer")))
		link.hang(false)
		g.Expect(after(21 * time.Second)).To(Succeed())

		link.mu.Lock()
		defer link.mu.Unlock()
		g.Expect(link.lists).To(Equal(2))
	})
}
