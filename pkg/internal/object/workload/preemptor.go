package workload

import "strings"

// A preemption is stored as two messages: a PreemptionMessage on the victim, and a PreemptorMessage in an Event on the
// preemptor. Across namespaces neither names the other job. A reader who may see both can pair them again, and as
// nothing else is stored, that goes by their words.
const (
	// UnnamedJob stands for a job of another namespace in either message.
	UnnamedJob = "a job"
	// PreemptorEventReason is the reason of the Event on the preemptor.
	PreemptorEventReason = "PreemptedWorkload"
)

// PreemptorMessage tells a preemptor whom it has preempted.
func PreemptorMessage(victim, victimsQueue string) string {
	return "Preempted " + victim + inQueue + victimsQueue
}

// PreemptedUnnamedJobIn reports whether a PreemptorMessage is about an UnnamedJob of the ClusterQueue.
func PreemptedUnnamedJobIn(message, clusterQueue string) bool {
	return strings.HasSuffix(message, UnnamedJob+inQueue+clusterQueue)
}

// NamePreemptor puts a name in place of the UnnamedJob in a PreemptionMessage.
func NamePreemptor(message, preemptor string) string {
	return strings.Replace(message, preemptedBy+UnnamedJob, preemptedBy+preemptor, 1)
}
