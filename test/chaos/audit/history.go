package audit

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	etcd "go.etcd.io/etcd/client/v3"
)

// A History is every write to a cluster, in the one order in which they happened. It is read from
// etcd: an API server's watches have no order between kinds, and end when it does.
type History struct {
	etcd *etcd.Client

	mu       sync.Mutex
	changes  []Change
	revision int64
	err      error
}

// Record keeps the history from now until Close.
func Record(ctx context.Context, etcdURL string) (*History, error) {
	client, err := etcd.New(etcd.Config{Endpoints: []string{etcdURL}})
	if err != nil {
		return nil, err
	}
	h := &History{etcd: client}
	if h.revision, err = h.present(ctx); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	go h.follow(client.Watch(ctx, "", etcd.WithPrefix(), etcd.WithRev(h.revision+1)))
	return h, nil
}

// Close ends the recording.
func (h *History) Close() error { return h.etcd.Close() }

func (h *History) present(ctx context.Context) (int64, error) {
	answer, err := h.etcd.Get(ctx, "/")
	if err != nil {
		return 0, err
	}
	return answer.Header.Revision, nil
}

func (h *History) follow(watch etcd.WatchChan) {
	for batch := range watch {
		h.mu.Lock()
		h.err = errors.Join(h.err, batch.Err())
		for _, event := range batch.Events {
			h.err = errors.Join(h.err, h.add(event))
		}
		h.mu.Unlock()
	}
}

func (h *History) add(event *etcd.Event) (err error) {
	change := Change{Revision: event.Kv.ModRevision, Key: string(event.Kv.Key), Deleted: event.Type == etcd.EventTypeDelete, At: time.Now()}
	// Every revision changes some key, and all keys are watched.
	if change.Revision > h.revision+1 {
		err = fmt.Errorf("the history has a gap after revision %d", h.revision)
	} else if !change.Deleted {
		change.object, err = decode(change.Key, event.Kv.Value)
	}
	h.changes, h.revision = append(h.changes, change), change.Revision
	if err != nil {
		return fmt.Errorf("%s at revision %d: %w", change.Key, change.Revision, err)
	}
	return nil
}

// Changes returns the history so far, or why it is not whole.
func (h *History) Changes() ([]Change, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.changes, h.err
}

// Compact has etcd forget all that has been recorded, so that no watch or list can resume from it.
func (h *History) Compact(ctx context.Context) error {
	h.mu.Lock()
	revision := h.revision
	h.mu.Unlock()
	_, err := h.etcd.Compact(ctx, revision, etcd.WithCompactPhysical())
	return err
}
