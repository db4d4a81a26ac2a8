package outlook

import (
	"maps"
	"slices"
	"sync"

	"allot.dev/allot/pkg/internal/engine/forecast"
	"allot.dev/allot/pkg/internal/engine/model"
)

// Cluster is an engine's state at one moment.
type Cluster struct {
	// parts is by ClusterQueue. The empty name has the workloads whose LocalQueue is missing.
	parts map[string]*Part
	// background is held by the one forecast that may work while nobody waits for it.
	background *sync.Mutex
}

// New takes over the images of an engine with these options. The earlier cluster, which may be nil, passes on the
// forecasts that are too costly to begin again.
func New(options model.Options, now model.Time, images []*forecast.Image, earlier *Cluster) *Cluster {
	c := &Cluster{parts: map[string]*Part{}, background: &sync.Mutex{}}
	if earlier != nil {
		c.background = earlier.background
	}
	c.parts[""] = newPart(&forecast.Image{Options: options, Now: now}, c.background)

	for _, image := range images {
		part := newPart(image, c.background)
		if len(image.ClusterQueues) == 0 {
			c.parts[""] = part
			continue
		}
		for _, name := range image.ClusterQueues {
			c.parts[name] = part
		}
		if earlier != nil {
			part.inherit(earlier.parts[slices.Min(image.ClusterQueues)])
		}
	}
	return c
}

// Part returns the one that has a ClusterQueue.
func (c *Cluster) Part(clusterQueue string) *Part {
	if part := c.parts[clusterQueue]; part != nil {
		return part
	}
	return c.parts[""]
}

// With returns the cluster in which waiting workloads, listed by their ClusterQueue, are added or replace those of
// their ID. It is for one asker, so its forecasts never go on in the background.
func (c *Cluster) With(added map[string][]*model.Workload) *Cluster {
	byPart := map[*Part][]*model.Workload{}
	queues := map[*Part]string{}
	for queue, workloads := range added {
		queues[c.Part(queue)] = queue
		byPart[c.Part(queue)] = append(byPart[c.Part(queue)], workloads...)
	}

	next := &Cluster{parts: maps.Clone(c.parts), background: c.background}
	for old, workloads := range byPart {
		part := newPart(with(old.image, workloads), nil)
		part.added, part.addedTo = workloads, queues[old]
		for name := range c.parts {
			if c.parts[name] == old {
				next.parts[name] = part
			}
		}
	}
	return next
}

// with returns an image in which waiting workloads are added, or replace those of their ID.
func with(image *forecast.Image, workloads []*model.Workload) *forecast.Image {
	ids := make(map[model.WorkloadID]bool, len(workloads))
	for _, w := range workloads {
		ids[w.ID] = true
	}
	replaced := func(w *model.Workload) bool { return ids[w.ID] }

	next := *image
	next.Holders = slices.DeleteFunc(slices.Clone(image.Holders), replaced)
	next.Waiting = append(slices.DeleteFunc(slices.Clone(image.Waiting), replaced), workloads...)
	return &next
}
