package connect

import (
	"crypto/sha256"

	"k8s.io/client-go/rest"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/multicluster/workers"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/kubeconfig"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// Dial returns the link for a worker's settings. It must make no request.
type Dial func(*rest.Config) (loop.Link, error)

// Connections has the tasks that keep the links. Only the loop's goroutine may use it.
type Connections struct {
	workers *workers.Set
	sources *sources
	dial    Dial
	servers map[string]string
}

// Setup adds a task for each MultiKueueCluster to the loop.
func Setup(l *loop.Loop, cluster *store.Cluster, set *workers.Set, options config.Options, dial Dial) *Connections {
	c := &Connections{
		workers: set,
		sources: newSources(l, cluster, set.Clusters, options),
		dial:    dial,
		servers: map[string]string{},
	}
	set.Clusters.OnNew(l.Spawner("MultiKueueCluster link", func(key store.Key) loop.Task {
		return (&connection{Connections: c, key: key}).run
	}).Ensure)
	return c
}

// Server returns the address of a worker's API server, or "" if it has no link.
func (c *Connections) Server(name string) string { return c.servers[name] }

// connection is the task of one MultiKueueCluster.
type connection struct {
	*Connections
	key  store.Key
	file polledFile
	// linked is the digest of what the link was made from, and refused is why there is no link. At most one is set.
	linked  [sha256.Size]byte
	refused kubeconfig.Refusal
}

func (c *connection) run(t *loop.Turn) (alive bool) {
	cluster := c.workers.Clusters.Spec(c.key)
	if cluster == nil {
		c.workers.Remove(c.key.Name)
		delete(c.servers, c.key.Name)
		return false
	}

	found, known := c.describe(t, cluster.Spec.ClusterSource)
	switch {
	case !known:
	case found.refusal != nil:
		c.refuse(found.refusal)
	case sha256.Sum256(found.content) != c.linked:
		c.link(found)
	}
	return true
}

// describe reads a cluster's source. That is unknown until its table has been listed, or its file read.
func (c *connection) describe(t *loop.Turn, source kueue.ClusterSource) (_ description, known bool) {
	switch sourceType(source) {
	case fromProfile:
		return c.sources.profile(source.ClusterProfileRef.Name)
	case fromPath:
		return c.file.poll(t, kubeconfig.Folder, source.KubeConfig.Location)
	case fromSecret:
		return c.sources.secret(source.KubeConfig.Location)
	}
	return refused(kubeconfig.Unreadable, "spec.clusterSource has no kubeConfig or clusterProfileRef"), true
}

func (c *connection) link(found description) {
	settings, refusal := found.settings()
	if refusal != nil {
		c.refuse(refusal)
		return
	}
	link, err := c.dial(settings)
	if err != nil {
		// The error is not passed on, as it may quote the settings.
		c.refuse(kubeconfig.Refuse(kubeconfig.Unusable, "no client can be made from the cluster's settings"))
		return
	}
	c.linked, c.refused = sha256.Sum256(found.content), kubeconfig.Refusal{}
	c.servers[c.key.Name] = settings.Host
	c.workers.Connect(c.key.Name, link)
}

// refuse drops any link that the worker has: credentials that were withdrawn must not stay in use.
func (c *connection) refuse(refusal *kubeconfig.Refusal) {
	if c.refused == *refusal {
		return
	}
	c.linked, c.refused = [sha256.Size]byte{}, *refusal
	delete(c.servers, c.key.Name)
	c.workers.Disconnect(c.key.Name, refusal)
}
