package store

// Tracker attributes reads to the Reader that is running.
type Tracker struct {
	// Decoded is how many objects may stay decoded, over all the tables on which Pack was called. Zero is no limit.
	Decoded int

	// current is nil between runs.
	current *Reader
	// unwatched is true while reads leave no reader.
	unwatched bool
	// decoded is oldest first.
	decoded []decoded
}

// Reader is a computation that must run again when anything it read changes.
type Reader struct {
	// Wake is called after such a change. It must not read the store.
	Wake  func()
	links []*link
}

// Run calls read on r's behalf. From then on r is woken by what this call read, and no longer by what earlier ones did.
func (t *Tracker) Run(r *Reader, read func()) {
	r.Forget()
	t.current = r
	defer func() {
		t.current = nil
		t.packOldest()
	}()
	read()
}

// Unwatched calls read, whose reads wake nobody. The caller must have another way to learn of changes.
func (t *Tracker) Unwatched(read func()) {
	was := t.unwatched
	t.unwatched = true
	defer func() { t.unwatched = was }()
	read()
}

// Forget stops waking r.
func (r *Reader) Forget() {
	for _, l := range r.links {
		l.unlink()
	}
	clear(r.links)
	r.links = r.links[:0]
}

// link is a reader's place in a topic's list. A list, unlike a map, wakes in a fixed order.
type link struct {
	reader     *Reader
	topic      *topic
	prev, next *link
}

// topic is the readers that await one key.
type topic struct {
	first, last *link
	// drop removes the topic once it has no readers.
	drop func()
}

func (l *link) unlink() {
	t := l.topic
	if t == nil {
		return
	}

	if l.prev == nil {
		t.first = l.next
	} else {
		l.prev.next = l.next
	}
	if l.next == nil {
		t.last = l.prev
	} else {
		l.next.prev = l.prev
	}
	l.topic, l.prev, l.next = nil, nil, nil

	if t.first == nil {
		t.drop()
	}
}

// Signals wake readers by key. Tables use them, and so can any state outside the store that a task reads.
// The zero value is not usable.
type Signals[K comparable] struct {
	tracker *Tracker
	topics  map[K]*topic
}

// NewSignals returns signals whose waiters t knows.
func NewSignals[K comparable](t *Tracker) *Signals[K] {
	return &Signals[K]{tracker: t, topics: map[K]*topic{}}
}

// Await has the running reader, if any, woken by the next Raise of key.
func (s *Signals[K]) Await(key K) {
	r := s.tracker.current
	if r == nil || s.tracker.unwatched {
		return
	}

	t := s.topics[key]
	if t == nil {
		t = &topic{drop: func() { delete(s.topics, key) }}
		s.topics[key] = t
	}
	if t.last != nil && t.last.reader == r {
		return
	}

	l := &link{reader: r, topic: t, prev: t.last}
	if t.last == nil {
		t.first = l
	} else {
		t.last.next = l
	}
	t.last = l
	r.links = append(r.links, l)
}

// Raise wakes all who await key, once. To be woken again they must await it again.
func (s *Signals[K]) Raise(key K) {
	for t := s.topics[key]; t != nil && t.first != nil; {
		l := t.first
		l.unlink()
		l.reader.Wake()
	}
}
