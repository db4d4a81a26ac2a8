package logs

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/command/display"
)

var errOutput = errors.New("cannot write the output")

// line is what -o prints for each. Its JSON is a stable interface.
type line struct {
	Job       snapshot.Ref `json:"job"`
	Pod       string       `json:"pod"`
	Container string       `json:"container"`
	Time      time.Time    `json:"time,omitzero"`
	Text      string       `json:"text"`
}

// printer writes whole lines for any number of goroutines.
type printer struct {
	format                  display.Format
	timestamps, prefix, raw bool

	mutex  sync.Mutex
	screen display.Screen
}

func (p *printer) setPrefix(prefix bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.prefix = prefix
}

func (p *printer) print(s *source, at time.Time, text string) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()

	var err error
	switch record := (line{s.job, s.pod, s.id.container, at, text}); p.format {
	case "":
		err = p.printText(s, at, text)
	case "json": // on one line, as the tools that read logs expect
		encoder := json.NewEncoder(p.screen.Out)
		encoder.SetEscapeHTML(false)
		err = encoder.Encode(record)
	default:
		p.screen.Next()
		err = display.Print(p.screen.Out, p.format, record, nil)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errOutput, err)
	}
	return nil
}

func (p *printer) printText(s *source, at time.Time, text string) error {
	var start string
	if p.prefix {
		start = "[" + s.label + "] "
	}
	if p.timestamps && !at.IsZero() {
		start += at.Format(time.RFC3339) + " "
	}
	if p.raw {
		_, err := fmt.Fprintln(display.Raw(p.screen.Out), start+text)
		return err
	}
	// A progress bar draws over itself with carriage returns. Each of its states gets a line.
	text = strings.ReplaceAll(strings.Trim(text, "\r"), "\r", "\n"+start)
	_, err := fmt.Fprintln(p.screen.Out, start+text)
	return err
}
