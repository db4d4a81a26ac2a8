package service

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"allot.dev/allot/pkg/internal/history"
	"allot.dev/allot/pkg/internal/history/database"
	"allot.dev/allot/pkg/internal/history/outbox"
)

const (
	// pageSize is small, as a batch can have a megabyte.
	pageSize = 16
	// idleCheck is how often an idle server makes sure that the database is still there.
	idleCheck = 30 * time.Second
	// stepTimeout bounds a step that would otherwise wait for ever on a connection that has died.
	stepTimeout = 2 * time.Minute
	// openTimeout and pruneTimeout leave time for a migration, and for a retention that has just been shortened.
	openTimeout, pruneTimeout = 30 * time.Minute, 30 * time.Minute
	pruneInterval             = time.Hour

	firstRetry, longestRetry = 200 * time.Millisecond, 10 * time.Second
)

// Server keeps the database.
type Server struct {
	// Open connects to the database. It is called again after a failure, so a new password takes no restart.
	Open func(context.Context) (*database.Database, error)
	// Outbox is the ConfigMaps of the manager's namespace.
	Outbox          corev1client.ConfigMapInterface
	RetentionMonths int
	Log             logr.Logger

	// database is nil until it has first been opened.
	database atomic.Pointer[database.Database]
	prunedAt time.Time
}

// Drain moves batches into the database, in order, until ctx ends. It outlasts every failure.
func (s *Server) Drain(ctx context.Context) {
	defer s.use(nil)
	var failure error
	for pause := firstRetry; ctx.Err() == nil; {
		err := s.step(ctx, failure != nil)
		if err == nil {
			if failure != nil {
				s.Log.Info("The history is being written again")
			}
			failure, pause = nil, firstRetry
			continue
		}

		if ctx.Err() == nil && (failure == nil || failure.Error() != err.Error()) {
			s.Log.Info("The history cannot be written, so its records wait in the outbox", "error", err.Error())
		}
		failure = err
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
		pause = min(2*pause, longestRetry)
	}
}

// open leaves the old connections in use until there are new ones, as a database that is full can still be read.
func (s *Server) open(ctx context.Context) error {
	db, err := s.Open(ctx)
	if err == nil {
		s.use(db)
	}
	return err
}

func (s *Server) use(db *database.Database) {
	if old := s.database.Swap(db); old != nil {
		_ = old.Close() // all that was written has been committed
	}
}

// step adds the oldest batches or, if there are none, waits for one.
func (s *Server) step(ctx context.Context, reopen bool) error {
	if reopen || s.database.Load() == nil {
		if err := within(ctx, openTimeout, s.open); err != nil {
			return err
		}
	}
	db := s.database.Load()

	// Pruning comes first, as it may be what makes room.
	if time.Since(s.prunedAt) > pruneInterval {
		prune := func(ctx context.Context) error { return db.Prune(ctx, time.Now(), s.RetentionMonths) }
		if err := within(ctx, pruneTimeout, prune); err != nil {
			return err
		}
		s.prunedAt = time.Now()
	}
	return within(ctx, stepTimeout, func(ctx context.Context) error { return s.addPage(ctx, db) })
}

func within(ctx context.Context, timeout time.Duration, work func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return work(ctx)
}

func (s *Server) addPage(ctx context.Context, db *database.Database) error {
	list, err := s.Outbox.List(ctx, metav1.ListOptions{LabelSelector: outbox.Selector, Limit: pageSize})
	if err != nil {
		return fmt.Errorf("reading the outbox: %w", err)
	}
	if len(list.Items) == 0 {
		if err := db.CaughtUp(ctx); err != nil {
			return err
		}
		return s.awaitBatch(ctx, list.ResourceVersion)
	}

	for i := range list.Items {
		var next time.Time
		if i+1 < len(list.Items) || list.Continue != "" {
			next = list.Items[min(i+1, len(list.Items)-1)].CreationTimestamp.Time
		}
		if err := s.add(ctx, db, &list.Items[i], next); err != nil {
			return fmt.Errorf("batch %s: %w", list.Items[i].Name, err)
		}
	}
	return nil
}

// add deletes a batch only after the commit. A crash in between has it added again, which changes nothing.
func (s *Server) add(ctx context.Context, db *database.Database, stored *corev1.ConfigMap, next time.Time) error {
	batch, err := outbox.Decode(stored)
	if errors.Is(err, outbox.ErrNewerFormat) {
		return err
	} else if err != nil {
		s.Log.Info("A batch is damaged, and leaves a gap", "batch", stored.Name, "error", err.Error())
		at := &stored.CreationTimestamp
		batch = &outbox.Batch{Gaps: []history.Gap{{From: at, To: at, Reason: history.Unreadable}}}
	}
	if err := db.Add(ctx, batch, stored.CreationTimestamp.Time, next); err != nil {
		return err
	}

	err = s.Outbox.Delete(ctx, stored.Name, metav1.DeleteOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// awaitBatch returns once the outbox may have changed, or after a while.
func (s *Server) awaitBatch(ctx context.Context, version string) error {
	watch, err := s.Outbox.Watch(ctx, metav1.ListOptions{LabelSelector: outbox.Selector, ResourceVersion: version})
	if err != nil {
		return fmt.Errorf("watching the outbox: %w", err)
	}
	defer watch.Stop()

	select {
	case event := <-watch.ResultChan():
		// A watch that cannot connect ends at once, and must not be tried again at once.
		if _, isBatch := event.Object.(*corev1.ConfigMap); !isBatch {
			time.Sleep(firstRetry)
		}
	case <-time.After(idleCheck):
	case <-ctx.Done():
	}
	return nil
}
