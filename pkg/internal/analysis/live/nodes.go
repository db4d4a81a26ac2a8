package live

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/runtime/store"
)

const (
	// nodeAge is for how long each node lets a list of them be used: five minutes for 3,000.
	nodeAge = 100 * time.Millisecond
	// fewNodes is the number below which every answer waits for a new list.
	fewNodes = 20
	// An answer waits nodeWait for a list, which may take nodeTimeout.
	nodeWait, nodeTimeout = 2 * time.Second, time.Minute
)

// nodeCache lists the nodes on demand. Without a topology the manager does not watch them, and an answer needs them
// only to say what they lack, which it can do without.
type nodeCache struct {
	mu     sync.Mutex
	nodes  []snapshot.Stored
	listed time.Time
	// listing is nil unless a list is on its way, and is closed when that has come.
	listing chan struct{}
}

// get returns the nodes, as far as they are known. The caller must not change the list.
func (c *nodeCache) get(ctx context.Context, cluster client.Client) []snapshot.Stored {
	c.mu.Lock()
	nodes := c.nodes
	few := len(nodes) < fewNodes
	if c.listing == nil && (few || time.Since(c.listed) > time.Duration(len(nodes))*nodeAge) {
		c.listing = make(chan struct{})
		go c.list(context.WithoutCancel(ctx), cluster)
	}
	listing := c.listing
	c.mu.Unlock()
	if !few {
		return nodes
	}

	select {
	case <-listing:
	case <-time.After(nodeWait):
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.nodes
}

var stripNode = sync.OnceValue(func() func(client.Object) {
	return store.NewCluster(&store.Tracker{}).Nodes.Resource().Strip
})

func (c *nodeCache) list(ctx context.Context, cluster client.Client) {
	ctx, cancel := context.WithTimeout(ctx, nodeTimeout)
	defer cancel()
	entries, err := snapshot.Cluster{Client: cluster}.List(ctx, snapshot.Query{Kind: snapshot.KindOf[*corev1.Node]()})
	nodes := make([]snapshot.Stored, len(entries))
	for i, e := range entries {
		stripNode()(e.Object)
		e.SetCreationTimestamp(metav1.Now())
		nodes[i] = snapshot.Stored{Kind: e.Kind, Object: e.Object}
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		c.nodes = nodes
	} else {
		log.FromContext(ctx).Info("The nodes could not be listed for an answer", "error", err.Error())
	}
	c.listed = time.Now()
	close(c.listing)
	c.listing = nil
}
