package workload

const (
	// StartRefusedCondition is true while an admitted job cannot be started. Its message says why.
	StartRefusedCondition = "allot.dev/StartRefused"
	// StartRefused is that condition's reason, and the reason of the eviction that ends it.
	StartRefused = "StartRefused"
)
