package commit

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/runtime/store"
)

// Lane is a write's urgency.
type Lane uint8

// The lanes, most urgent first.
const (
	// Releases are the writes that lead to quota coming free: claims, evictions, stops and ends.
	Releases Lane = iota
	// Admissions reserve quota and start jobs.
	Admissions
	// Creations make, edit and remove Workloads.
	Creations
	// Statuses report on queues and on running jobs.
	Statuses
	// Reasons say why a job waits.
	Reasons
	// Events are the only writes that may be dropped.
	Events
	laneCount
)

// firstLow is the first of the low lanes, whose writes only report. Those before it are the urgent ones.
const firstLow = Statuses

func (l Lane) low() bool { return l >= firstLow }

func (l Lane) String() string {
	return [...]string{"releases", "admissions", "creations", "statuses", "reasons", "events"}[l]
}

// Verb is a kind of request.
type Verb uint8

// The verbs. All but Create, Get and List are conditioned on Old's UID and resourceVersion.
const (
	// Create stores New.
	Create Verb = iota
	// Patch sends the difference between Old and New, so fields that we do not know survive.
	Patch
	// PatchStatus is Patch for the status.
	PatchStatus
	// UpdateStatus replaces the status with New's, for kinds whose schema is ours.
	UpdateStatus
	// Delete removes Old, and its dependents in the background.
	Delete
	// Get reads the object of Old's name from the server's storage.
	Get
	// List reads from storage the table's objects that have Old's namespace and labels. The reply is a *Found.
	List
	// TryStatus asks whether an UpdateStatus would be stored, and stores nothing. There is no reply.
	TryStatus
)

// reads reports whether the verb stores nothing.
func (v Verb) reads() bool { return v >= Get }

// Found is the reply to a List.
type Found struct {
	metav1.PartialObjectMetadata
	Items []client.Object
}

// Write is one request about one object.
type Write struct {
	Lane  Lane
	Verb  Verb
	Table store.Objects
	// Old is the version that the write was computed from, and nil for a Create. New is what it should become.
	Old, New client.Object
	// Notes are published once the write has landed, so they never tell of what did not happen.
	Notes []Note
	// Then, if set, is called once the write has landed, with the reply. A Get may find nil.
	Then func(client.Object)
	// Revoke, if set, is asked before each repeat, and returns nil while the write is still wanted. Otherwise it
	// returns another edit of Old, which is sent in its place. Just ceasing to repeat would let an earlier attempt
	// land late, but of two edits of one version only one can land.
	Revoke func() client.Object
}

// Note is the content of a Kubernetes Event.
type Note struct {
	// Table and Object are what the note is about. If Object is nil, that is the object written.
	Table   store.Objects
	Object  client.Object
	Warning bool
	Reason  string
	Message string
}

// Edit returns the patch that change makes to a copy of old.
func Edit[T client.Object](lane Lane, table store.Objects, old T, change func(T), notes ...Note) Write {
	next, _ := old.DeepCopyObject().(T)
	change(next)
	return Write{Lane: lane, Verb: Patch, Table: table, Old: old, New: next, Notes: notes}
}

// Subject returns the object that w is about.
func (w *Write) Subject() client.Object {
	if w.Old != nil {
		return w.Old
	}
	return w.New
}

// target identifies an object.
type target struct {
	table store.Objects
	key   store.Key
}

func (w *Write) target() target { return target{w.Table, store.KeyOf(w.Subject())} }

// overtaken reports whether the store has moved on from the state that w was computed for.
func (w *Write) overtaken() bool {
	current, exists := w.Table.Lookup(store.KeyOf(w.Subject()))
	if w.Old == nil {
		return exists
	}
	return !exists || current.GetResourceVersion() != w.Old.GetResourceVersion()
}
