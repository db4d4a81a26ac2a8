package service

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"time"

	"allot.dev/allot/pkg/internal/history"
	"allot.dev/allot/pkg/internal/history/database"
	"allot.dev/allot/pkg/internal/history/remote"
)

const (
	maxRequestBytes = 4 << 20
	// answerTimeout is more than a manager waits.
	answerTimeout = 30 * time.Second
)

// Serve answers the managers until ctx ends. The listener must let in nobody else.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	routes := http.NewServeMux()
	routes.Handle("POST "+remote.JobsPath, answer(s, (*database.Database).Jobs))
	routes.Handle("POST "+remote.UsagePath, answer(s, (*database.Database).Usage))
	server := &http.Server{Handler: routes, ReadHeaderTimeout: answerTimeout, IdleTimeout: 5 * time.Minute}

	stop := context.AfterFunc(ctx, func() { _ = server.Close() })
	defer stop()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// answer keeps the database's errors to the log. They may name a host, or a value of someone else's.
func answer[Q, A any](
	s *Server, read func(*database.Database, context.Context, history.Scope, Q) (*A, error),
) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request remote.Request[Q]
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestBytes)).Decode(&request); err != nil {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		db := s.database.Load()
		if db == nil {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}

		ctx, cancel := context.WithTimeout(r.Context(), answerTimeout)
		defer cancel()
		result, err := read(db, ctx, request.Scope, request.Query)
		if err != nil {
			s.Log.Info("The database did not answer a question", "error", err.Error())
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(result) // the manager notices an answer that breaks off
	}
}
