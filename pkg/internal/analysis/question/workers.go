package question

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// WorkersTopic asks about the clusters to which the manager sends jobs.
var WorkersTopic = Topic[Nothing, Workers]{"workers"}

// Workers has every worker cluster if the caller may list MultiKueueClusters. Otherwise it has those to which a
// namespace that the caller may see sends jobs, and counts only the jobs and queues of such namespaces.
type Workers struct {
	Time metav1.Time `json:"time"`
	// Workers are sorted by name. There are none on a cluster that sends no jobs.
	Workers []Worker `json:"workers"`
}

// Health is how a worker is doing.
type Health string

// The kinds of health.
const (
	// Connected means that it takes jobs, though maybe not of every kind.
	Connected Health = "Connected"
	// Connecting means that the first attempt to reach it has not ended.
	Connecting Health = "Connecting"
	// Disconnected means that it cannot be reached or used. It gets no new jobs, and keeps those that it runs.
	Disconnected Health = "Disconnected"
	// Lost means that it has been disconnected for longer than workerLostTimeout, so its jobs are requeued.
	Lost Health = "Lost"
)

// Worker is one MultiKueueCluster.
type Worker struct {
	Name   string `json:"name"`
	Health Health `json:"health"`
	// Reason is one word, and Message one line. The message may name addresses and Secrets, and so is absent unless
	// the caller may list MultiKueueClusters. So is Server.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	Server  string `json:"server,omitempty"`
	// LastContact is when it last answered. LostAt is when a disconnected worker counts, or counted, as lost.
	LastContact *metav1.Time `json:"lastContact,omitempty"`
	LostAt      *metav1.Time `json:"lostAt,omitempty"`
	// Configs are the MultiKueueConfigs that name it.
	Configs []string `json:"configs"`

	// Running counts the manager's Workloads that it runs, and Offered those that it is asked to.
	Running int `json:"running"`
	Offered int `json:"offered"`
	// Room is that of its ClusterQueues to which the manager's queues lead, as last seen. Accelerators come first.
	Room []Room `json:"room"`
	// Lacks says what keeps some of the manager's jobs from running there.
	Lacks []Lack `json:"lacks"`
}

// Room is a worker's nominal quota of one resource in one flavor. Used includes the worker's own jobs.
type Room struct {
	Flavor   string              `json:"flavor"`
	Resource corev1.ResourceName `json:"resource"`
	Quota    resource.Quantity   `json:"quota"`
	Used     resource.Quantity   `json:"used"`
	Free     resource.Quantity   `json:"free"`
}

// Lack is something that the manager has and a worker has not.
type Lack struct {
	// Kind is Namespace, LocalQueue, ClusterQueue, ResourceFlavor, CustomResourceDefinition or Right.
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Message says in one line what follows from that, and what to do.
	Message string `json:"message"`
}
