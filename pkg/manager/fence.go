package manager

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

var errLeaseExpired = errors.New("this replica's lease has run out, and another may lead")

// A fence is a lock that stops its holder's writes from the moment that another may hold it.
// The elector alone does not: a leader that was frozen for longer than its lease wakes up and goes on
// trying to renew until renewDeadline, and meanwhile would give away the same quota as its successor.
type fence struct {
	resourcelock.Interface
	duration time.Duration

	mu sync.Mutex
	// expires is zero until the lock is first held. Once it has passed, no renewal is sent.
	expires time.Time
}

// Get ends the lease at once if the lock has passed to another replica.
func (f *fence) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := f.Interface.Get(ctx)
	f.mu.Lock()
	defer f.mu.Unlock()
	if err == nil && record.HolderIdentity != f.Identity() && !f.expires.IsZero() {
		f.expires = time.Unix(0, 0)
	}
	return record, raw, err
}

func (f *fence) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return f.renew(func() error { return f.Interface.Create(ctx, record) })
}

func (f *fence) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return f.renew(func() error { return f.Interface.Update(ctx, record) })
}

// renew writes the lease and extends the fence. It counts from before the write, while the other replicas count from
// when they see it, so the fence always closes before they take over.
func (f *fence) renew(write func() error) error {
	sent := time.Now()
	if f.expired() {
		return errLeaseExpired
	}
	if err := write(); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.expires = sent.Add(f.duration)
	return nil
}

func (f *fence) expired() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return !f.expires.IsZero() && time.Now().After(f.expires)
}

// guard wraps a client's transport, so that only reads pass once the lease has run out.
func (f *fence) guard(next http.RoundTripper) http.RoundTripper { return fencedTransport{f, next} }

type fencedTransport struct {
	fence *fence
	next  http.RoundTripper
}

func (f fencedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodGet || !f.fence.expired() {
		return f.next.RoundTrip(request)
	}
	if request.Body != nil {
		request.Body.Close()
	}
	return nil, errLeaseExpired
}
