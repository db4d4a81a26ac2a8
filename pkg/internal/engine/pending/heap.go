package pending

// Ordered is an element of a Heap.
type Ordered[T any] interface {
	// Before is a strict total order.
	Before(T) bool
	// Moved tells the element its index in the heap.
	Moved(index int)
}

// Heap is a binary heap with its first element at index 0. Unlike container/heap, it boxes nothing.
type Heap[T Ordered[T]] []T

// Push adds x.
func (h *Heap[T]) Push(x T) {
	*h = append(*h, x)
	h.up(len(*h) - 1)
}

// Remove takes out the element at index i.
func (h *Heap[T]) Remove(i int) {
	s := *h
	last := len(s) - 1
	s[i] = s[last]
	clear(s[last:])
	*h = s[:last]
	if i < last {
		h.Fix(i)
	}
}

// Fix restores the order after the element at index i has changed.
func (h *Heap[T]) Fix(i int) { h.down(h.up(i)) }

// Init makes a heap of a slice. It tells only some elements their index.
func (h *Heap[T]) Init() {
	for i := len(*h)/2 - 1; i >= 0; i-- {
		h.down(i)
	}
}

func (h *Heap[T]) up(i int) int {
	s := *h
	x := s[i]
	for i > 0 && x.Before(s[(i-1)/2]) {
		s[i] = s[(i-1)/2]
		s[i].Moved(i)
		i = (i - 1) / 2
	}
	s[i] = x
	x.Moved(i)
	return i
}

func (h *Heap[T]) down(i int) {
	s := *h
	x := s[i]
	for child := 2*i + 1; child < len(s); child = 2*i + 1 {
		if child+1 < len(s) && s[child+1].Before(s[child]) {
			child++
		}
		if !s[child].Before(x) {
			break
		}
		s[i] = s[child]
		s[i].Moved(i)
		i = child
	}
	s[i] = x
	x.Moved(i)
}
