package simulator

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/spelling"
)

// directory finds LocalQueues by NAMESPACE/NAME, or by NAME where that is unique.
type directory struct {
	setup  string
	byName map[string][]model.LocalQueueID
	// labels are the shortest names that find each queue.
	labels map[model.LocalQueueID]string
}

func (s *Setup) directory() *directory {
	d := &directory{setup: s.Name, byName: map[string][]model.LocalQueueID{}, labels: map[model.LocalQueueID]string{}}
	queues := s.localQueues()
	for id := range queues {
		for _, name := range []string{"", id.Name, fullName(id)} {
			d.byName[name] = append(d.byName[name], id)
		}
	}
	for id := range queues {
		d.labels[id] = id.Name
		if len(d.byName[id.Name]) > 1 {
			d.labels[id] = fullName(id)
		}
	}
	return d
}

func fullName(id model.LocalQueueID) string { return id.Namespace + "/" + id.Name }

// find returns the LocalQueue of that name or, for no name, the only one.
func (d *directory) find(name string) (model.LocalQueueID, error) {
	// A Slurm account often has an underscore, which no name in Kubernetes can.
	found := d.byName[strings.ReplaceAll(name, "_", "-")]
	switch {
	case len(found) == 1:
		return found[0], nil
	case name == "":
		return model.LocalQueueID{}, fmt.Errorf("the job names no queue, and %s has several (%s); "+
			"choose one with --queue, or name the column with --column queue=HEADER",
			d.setup, d.list(found))
	case len(found) > 1:
		return model.LocalQueueID{}, fmt.Errorf("%s has a LocalQueue %q in several namespaces; write one of %s",
			d.setup, name, d.list(found))
	}
	return model.LocalQueueID{}, fmt.Errorf("%s has no LocalQueue %.60q%s; add it, or use one of %s; "+
		"--queue-map VALUE=QUEUE renames a trace's queues",
		d.setup, name, nearest(name, slices.Collect(maps.Values(d.labels))), d.list(d.byName[""]))
}

func (d *directory) list(ids []model.LocalQueueID) string {
	const most = 10
	var labels []string
	for _, id := range ids {
		labels = append(labels, d.labels[id])
	}
	slices.Sort(labels)
	if len(labels) > most {
		labels = append(labels[:most], "...")
	}
	return strings.Join(labels, ", ")
}

func nearest(name string, others []string) string {
	if near := spelling.Nearest(name, others); near != "" {
		return fmt.Sprintf(" (did you mean %q?)", near)
	}
	return ""
}
