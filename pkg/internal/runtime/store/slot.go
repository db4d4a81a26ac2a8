package store

import (
	"iter"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A slot holds one version of an object: decoded while it is in use, and else packed, at a fraction of the size.
type slot struct {
	version string
	obj     client.Object // nil while only packed
	packed  []byte
}

// decoded is a slot that is to be packed in its turn.
type decoded struct {
	*slot
	*packer
}

func (t *Tracker) warm(s decoded) {
	t.decoded = append(t.decoded, s)
	t.cool()
}

// cool packs the slots that have been decoded longest. It waits for the end of a run, within which
// two reads of an object give the same pointer.
func (t *Tracker) cool() {
	for t.current == nil && len(t.decoded) > t.Decoded {
		s := t.decoded[0]
		t.decoded[0], t.decoded = decoded{}, t.decoded[1:]
		if s.packed == nil && s.obj != nil {
			s.packed = s.pack(s.obj)
		}
		if s.packed != nil {
			s.obj = nil
		}
	}
}

// parcel stands for an object in a list that has yet to reach its table.
type parcel struct {
	metav1.PartialObjectMetadata
	packed []byte
}

// Pack implements Objects.
func (t *Table[T]) Pack() { t.packer = &packer{} }

func (t *Table[T]) packs() bool { return t.packer != nil && t.changed.tracker.Decoded > 0 }

// Shrink implements Objects.
func (t *Table[T]) Shrink(obj client.Object) client.Object {
	if !t.packs() {
		return obj
	}
	p := &parcel{packed: t.packer.pack(obj)}
	if p.packed == nil {
		return obj
	}
	p.Namespace, p.Name, p.ResourceVersion = obj.GetNamespace(), obj.GetName(), obj.GetResourceVersion()
	return p
}

// read returns the key's object, or nil, and keeps it decoded for a while.
func (t *Table[T]) read(key Key) T {
	s := t.objects[key]
	obj := t.peek(s)
	if s != nil && s.obj == nil {
		s.obj = obj
		t.changed.tracker.warm(decoded{s, t.packer})
	}
	return obj
}

// peek returns the object of a slot, which may be nil, and leaves the slot as it is.
func (t *Table[T]) peek(s *slot) (obj T) {
	switch {
	case s == nil:
	case s.obj == nil:
		obj, _ = t.packer.unpack(s.packed, obj).(T)
	default:
		obj, _ = s.obj.(T)
	}
	return obj
}

// Detach returns those of the keys' objects that exist, as they are now. Any goroutine may range
// over them, and bears the cost of unpacking.
func (t *Table[T]) Detach(keys []Key) iter.Seq[T] {
	var slots []slot
	for _, key := range keys {
		if s := t.objects[key]; s != nil {
			slots = append(slots, *s)
		}
	}
	return func(yield func(T) bool) {
		for i := range slots {
			if !yield(t.peek(&slots[i])) {
				return
			}
		}
	}
}
