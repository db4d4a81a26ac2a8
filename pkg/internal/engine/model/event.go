package model

// Event is a change to one of the engine's inputs. It carries the object's whole state,
// so a repeat is harmless, and objects may arrive in any order.
//
// A pointer to a Flavor, Topology, Node, Check, Namespace, Cohort, ClusterQueue, QueuePolicy, LocalQueue
// or Workload sets that object; the types below delete one.
type Event interface{ event() }

// The deletions. Deleting what the engine does not have does nothing.
type (
	DeleteFlavor       string
	DeleteTopology     string
	DeleteNode         string
	DeleteCheck        string
	DeleteNamespace    string
	DeleteCohort       string
	DeleteClusterQueue string
	DeleteQueuePolicy  string
	DeleteLocalQueue   LocalQueueID
	DeleteWorkload     WorkloadID
)

func (*Flavor) event()       {}
func (*Topology) event()     {}
func (*Node) event()         {}
func (*Check) event()        {}
func (*Namespace) event()    {}
func (*Cohort) event()       {}
func (*ClusterQueue) event() {}
func (*QueuePolicy) event()  {}
func (*LocalQueue) event()   {}
func (*Workload) event()     {}

func (DeleteFlavor) event()       {}
func (DeleteTopology) event()     {}
func (DeleteNode) event()         {}
func (DeleteCheck) event()        {}
func (DeleteNamespace) event()    {}
func (DeleteCohort) event()       {}
func (DeleteClusterQueue) event() {}
func (DeleteQueuePolicy) event()  {}
func (DeleteLocalQueue) event()   {}
func (DeleteWorkload) event()     {}
