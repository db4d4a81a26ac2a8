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

// decoded is a slot that holds a decoded object, with the packer that will pack it when its turn comes.
type decoded struct {
	*slot
	*packer
}

func (t *Tracker) noteDecoded(s decoded) {
	t.decoded = append(t.decoded, s)
	t.packOldest()
}

// packOldest packs the slots that have been decoded longest, down to the limit. It does nothing during a run, so that
// two reads of an object within one run give the same pointer.
func (t *Tracker) packOldest() {
	for t.current == nil && len(t.decoded) > t.Decoded {
		s := t.decoded[0]
		t.decoded[0] = decoded{}
		t.decoded = t.decoded[1:]

		if s.packed == nil && s.obj != nil {
			s.packed = s.pack(s.obj)
		}
		if s.packed != nil {
			s.obj = nil
		}
	}
}

// packedObject stands for an object in a list that has yet to reach its table.
type packedObject struct {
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
	p := &packedObject{packed: t.packer.pack(obj)}
	if p.packed == nil {
		return obj
	}
	p.Namespace = obj.GetNamespace()
	p.Name = obj.GetName()
	p.ResourceVersion = obj.GetResourceVersion()
	return p
}

// read returns the key's object, or nil, and keeps it decoded for a while.
func (t *Table[T]) read(key Key) T {
	s := t.objects[key]
	obj := t.peek(s)
	if s != nil && s.obj == nil {
		s.obj = obj
		t.changed.tracker.noteDecoded(decoded{s, t.packer})
	}
	return obj
}

// peek returns the object in a slot, or nil for a nil slot. Unlike read, it leaves a packed slot packed.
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

// Detach returns those of the keys' objects that exist, as they are now. Any goroutine may range over them.
// They are unpacked only then, so a long list does not hold up the loop.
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
