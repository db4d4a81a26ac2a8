package workload

// An array is Jobs that were submitted together, and that queue one by one. Only these labels tie them together.
const (
	// ArrayLabel has the name of a Job's array.
	ArrayLabel = "allot.dev/array"
	// ArrayIndexLabel has its index in that array, a whole number from 0.
	ArrayIndexLabel = "allot.dev/array-index"
)
