package logs

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"allot.dev/allot/pkg/internal/analysis/snapshot"
)

// sourceID names one run of one container.
type sourceID struct {
	pod       types.UID
	container string
	restarts  int32
}

// source is a container's log, and how far it has been read.
type source struct {
	id         sourceID
	job        snapshot.Ref
	pod, label string
	// pods are those of the cluster that runs it.
	pods corev1client.PodInterface
	// ended is true if the container had ended when it was last looked at, so that its log was complete.
	ended bool
	// last is the time of the last line that was printed, and atLast counts the lines of that time.
	last   time.Time
	atLast int

	// The rest is the follower's.
	busy, done bool
	failures   int
}

// read prints the lines of a source that have not been printed.
func (r *reader) read(ctx context.Context, s *source) error {
	// The times are always asked for, as they tell where to go on if the stream breaks.
	options := &corev1.PodLogOptions{
		Container: s.id.container, Follow: r.follow, Previous: r.previous, Timestamps: true,
	}
	switch {
	case !s.last.IsZero():
		options.SinceTime = new(metav1.NewTime(s.last))
	case r.since > 0:
		options.SinceSeconds = new(int64((r.since + time.Second - 1) / time.Second))
	}
	if r.tail >= 0 && s.last.IsZero() {
		options.TailLines = &r.tail
	}

	stream, err := s.pods.GetLogs(s.pod, options).Stream(ctx)
	if err == nil {
		defer stream.Close()
		err = r.copyLines(s, stream)
	}
	switch {
	case err == nil || errors.Is(err, errOutput):
		return err
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), "pods/log"):
		return snapshot.Denial{"get pods/log in namespace " + s.job.Namespace}
	}
	return fmt.Errorf("reading the output of %s: %w", s.label, err)
}

func (r *reader) copyLines(s *source, stream io.Reader) error {
	// A stream can only begin at a whole second, so one that goes on from another repeats some lines.
	from, repeats := s.last, s.atLast
	for lines := bufio.NewReader(stream); ; {
		text, readErr := lines.ReadString('\n')
		atEnd := errors.Is(readErr, io.EOF)
		if readErr != nil && !atEnd { // the next stream has the whole of a line that was cut
			return readErr
		}

		at, text, stamped := splitTime(text)
		catchingUp := stamped && !from.IsZero()
		switch {
		case text == "" && atEnd:
		case catchingUp && at.Before(from):
		case catchingUp && at.Equal(from) && repeats > 0:
			repeats--
		default:
			from = time.Time{}
			s.advance(at)
			if err := r.printer.print(s, at, strings.TrimSuffix(text, "\n")); err != nil {
				return err
			}
		}
		if atEnd {
			return nil
		}
	}
}

// splitTime takes off the time that the kubelet puts before each line.
func splitTime(line string) (at time.Time, text string, stamped bool) {
	stamp, text, _ := strings.Cut(line, " ")
	at, err := time.Parse(time.RFC3339Nano, stamp)
	if err != nil {
		return time.Time{}, line, false
	}
	return at, text, true
}

// advance notes a printed line. Those of the standard output and error are not always in the order of their times.
func (s *source) advance(at time.Time) {
	switch {
	case at.After(s.last):
		s.last, s.atLast = at, 1
	case at.Equal(s.last):
		s.atLast++
	}
}
