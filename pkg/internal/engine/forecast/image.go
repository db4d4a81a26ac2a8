package forecast

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/queues"
)

// Image is a part of an engine's state, as the events that a restart would send. Nothing in it is ever changed, so any
// goroutine may make an engine of it.
//
// A part is a cohort tree, with the other trees that can be in its way: by the nodes that they share, or under
// blockAdmission by not being ready.
type Image struct {
	Options model.Options
	Now     model.Time
	// ClusterQueues are those of the part, in no order. Settings has them, and all else that is no workload.
	ClusterQueues []string
	Settings      []model.Event
	// Holders have an admission or a claim, and Waiting are the others. Neither is in any order.
	Holders, Waiting []*model.Workload
}

// part identifies an image. The zero value is that of the workloads whose LocalQueue is missing.
type part struct {
	tree *queues.Tree
	// shared is true for the part that has several trees.
	shared bool
}

func partOf(set *queues.Set, q *queues.ClusterQueue) part {
	switch {
	case q == nil || q.Tree == nil:
		return part{}
	case set.Options.BlockAdmission || q.Tree.Places:
		return part{shared: true}
	}
	return part{tree: q.Tree}
}

// Images returns all parts of the present. It copies a pointer for each waiting workload, and sorts nothing.
func Images(present Present) []*Image {
	set := present.Queues
	common := set.Cache.Events()
	var all []*Image
	images := map[part]*Image{}
	imageOf := func(q *queues.ClusterQueue) *Image {
		key := partOf(set, q)
		if images[key] == nil {
			image := &Image{Options: set.Options, Now: present.Now, Settings: slices.Clone(common)}
			if key.shared {
				image.Settings = append(image.Settings, set.Cache.Nodes.Events()...)
			}
			images[key] = image
			all = append(all, image)
		}
		return images[key]
	}

	for q := range set.ClusterQueues() {
		image := imageOf(q)
		image.ClusterQueues = append(image.ClusterQueues, q.Name)
		image.Settings = append(image.Settings, queueEvents(present, q)...)
		for _, l := range q.LocalQueues {
			image.Settings = append(image.Settings, l.Namespace())
		}
	}
	for l := range set.LocalQueues() {
		if len(l.Waiting) > 0 {
			imageOf(l.ClusterQueue).addWaiting(l.Waiting)
		}
	}
	for w := range set.Workloads() {
		if w.Admission != nil {
			image := imageOf(w.Admission.ClusterQueue)
			image.Holders = append(image.Holders, AsItStands(w))
		}
	}
	return all
}

func (image *Image) addWaiting(waiting []*queues.Workload) {
	for _, w := range waiting {
		if w.Claim != nil {
			image.Holders = append(image.Holders, AsItStands(w))
		} else {
			image.Waiting = append(image.Waiting, AsItStands(w))
		}
	}
}

// AsItStands returns a workload with the engine's decisions applied.
func AsItStands(w *queues.Workload) *model.Workload {
	if w.Holder() == nil && w.Spec.Admission == nil && w.Spec.Claim == nil {
		return w.Spec
	}
	spec := asEvent(w, model.Forever)
	if a := w.Admission; a != nil {
		spec.Admission.Admitted = a.Admitted
		spec.Admission.PodsReady = a.PodsReady
	}
	return spec
}

// Fill gives the image to an empty set.
func (image *Image) Fill(set *queues.Set) {
	for _, event := range image.Settings {
		set.Apply(event)
	}
	set.Refresh()
	for _, w := range image.Holders {
		set.Apply(w)
	}
	for _, w := range image.Waiting {
		set.Apply(w)
	}
}
