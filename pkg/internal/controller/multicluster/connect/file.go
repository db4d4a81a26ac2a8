package connect

import (
	"time"

	"allot.dev/allot/pkg/internal/object/kubeconfig"
	"allot.dev/allot/pkg/internal/runtime/loop"
)

const (
	// rereadInterval is the time between two reads of a file. The kubelet takes longer to update a mounted Secret.
	rereadInterval = 5 * time.Second
	// resultInterval is how often a read that is under way is looked at.
	resultInterval = 100 * time.Millisecond
)

// polledFile reads a kubeconfig again and again. It does so off the loop, which a volume that hangs would stop.
type polledFile struct {
	path string
	// reading has the result of the read that is under way. It is nil between two reads.
	reading chan description
	next    time.Time
}

// poll returns what a read has just found, if one has, and has the task run again in time for the next.
func (f *polledFile) poll(t *loop.Turn, folder, path string) (_ description, known bool) {
	if path != f.path {
		*f = polledFile{path: path}
	}
	select {
	case found := <-f.reading:
		f.reading, f.next = nil, t.Now.Add(rereadInterval)
		t.Reached(f.next)
		return found, true
	default:
	}

	if f.reading == nil && t.Reached(f.next) {
		f.reading = make(chan description, 1)
		go read(folder, path, f.reading)
	}
	if f.reading != nil {
		t.Reached(t.Now.Add(resultInterval))
	}
	return description{}, false
}

func read(folder, path string, result chan<- description) {
	text, refusal := kubeconfig.ReadFile(folder, path)
	if refusal != nil {
		result <- description{refusal: refusal}
		return
	}
	result <- ofKubeconfig(text)
}
