package kube

import "github.com/go-logr/logr"

// untilEnded is a log sink that falls silent once we have ended a watch. client-go would report that as a fault.
type untilEnded struct {
	log   logr.Logger
	ended func() error
}

func (untilEnded) Init(logr.RuntimeInfo) {}

func (u untilEnded) Enabled(level int) bool { return u.ended() == nil && u.log.V(level).Enabled() }

func (u untilEnded) Info(level int, message string, values ...any) {
	u.log.V(level).Info(message, values...)
}

func (u untilEnded) Error(err error, message string, values ...any) {
	if u.ended() == nil {
		u.log.Error(err, message, values...)
	}
}

func (u untilEnded) WithName(name string) logr.LogSink {
	return untilEnded{u.log.WithName(name), u.ended}
}

func (u untilEnded) WithValues(values ...any) logr.LogSink {
	return untilEnded{u.log.WithValues(values...), u.ended}
}
