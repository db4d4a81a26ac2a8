package faults

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/config"
)

const (
	workersCheck = "workers"
	lostTimeout  = 3 * time.Minute
)

// worker is a cluster to which another dispatches jobs. It is a world like any other, with its own manager and faults,
// and what must hold after every write is checked there too.
type worker struct {
	*world
	// honoursGates is false for one of which the manager is told that it preempts without asking.
	honoursGates bool
	// cutAt is when the link to it was cut, or zero. The manager's probes fail from noticed on.
	cutAt, noticed time.Time
	// lost is true if, since the last rest, the manager may have given it up or lost the right to use it.
	lost bool
}

func (w *worker) cut() bool { return !w.cutAt.IsZero() }

// newFleet returns a manager with two or three workers.
func newFleet(seed uint64) *world {
	w := newCluster(rand.New(rand.NewPCG(seed, 1)), nil, "")
	w.packs = seed%4 == 0
	w.runs = map[string]*run{}
	w.options.MultiKueue.WorkerLostTimeout = lostTimeout
	w.options.MultiKueue.Dispatcher = oneOf(w, config.AllAtOnce, config.Incremental, config.BestFit)
	w.options.MultiKueue.StepSize = 1
	w.drawOptions()
	for i := range 2 + w.IntN(2) {
		other := &worker{world: newCluster(w.Rand, w, fmt.Sprint("worker-", i)), honoursGates: w.chance(0.8)}
		other.drawOptions()
		w.workers = append(w.workers, other)
	}

	flavors := 1 + w.IntN(len(flavors))
	for _, c := range w.clusters() {
		c.drawQueues(flavors)
	}
	w.elasticJobs = w.chance(0.3)
	return w
}

// clusters returns the world itself, and its workers.
func (w *world) clusters() []*world {
	clusters := []*world{w}
	for _, other := range w.workers {
		clusters = append(clusters, other.world)
	}
	return clusters
}

// worker returns the named one, or nil.
func (w *world) worker(name string) *worker {
	if at := slices.IndexFunc(w.workers, func(other *worker) bool { return other.name == name }); at >= 0 {
		return w.workers[at]
	}
	return nil
}

// keepTime gives all clusters the time and the count of steps of the one that is furthest.
func (w *world) keepTime() {
	for _, other := range w.workers {
		if other.now.After(w.now) {
			w.now = other.now
		}
	}
	for _, other := range w.workers {
		other.now, other.steps = w.now, w.steps
		// A manager that restarts during a partition may count from the loss that an earlier one noticed.
		if other.cut() && w.now.Sub(other.cutAt) > lostTimeout-vagueness {
			other.lost = true
		}
	}
}

// installWorkers joins the workers to their manager.
func (w *world) installWorkers() {
	var names []string
	for _, other := range w.workers {
		other.install()
		other.leader = other.newReplica()
		other.leader.lead()

		w.rotateToken(other)
		source := kueue.ClusterSource{KubeConfig: &kueue.KubeConfig{Location: other.name, LocationType: kueue.SecretLocationType}}
		gates := map[string]string{"allot.dev/preemption-gates": fmt.Sprint(other.honoursGates)}
		w.create(&kueue.MultiKueueCluster{ObjectMeta: metav1.ObjectMeta{Name: other.name, Annotations: gates}, Spec: kueue.MultiKueueClusterSpec{ClusterSource: source}})
		names = append(names, other.name)
	}
	w.create(&kueue.MultiKueueConfig{ObjectMeta: metav1.ObjectMeta{Name: workersCheck}, Spec: kueue.MultiKueueConfigSpec{Clusters: names}})
	w.create(&kueue.AdmissionCheck{ObjectMeta: inUse(workersCheck), Spec: kueue.AdmissionCheckSpec{
		ControllerName: kueue.MultiKueueControllerName,
		Parameters:     &kueue.AdmissionCheckParametersReference{APIGroup: kueue.GroupVersion.Group, Kind: "MultiKueueConfig", Name: workersCheck},
	}})
}

const kubeconfig = `{"apiVersion": "v1", "kind": "Config", "current-context": "c",
	"contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
	"clusters": [{"name": "c", "cluster": {"server": "https://%s"}}], "users": [{"name": "c", "user": {"token": "t%d"}}]}`

func (w *world) rotateToken(other *worker) {
	data := map[string][]byte{"kubeconfig": fmt.Appendf(nil, kubeconfig, other.name, w.version)}
	if stored := get[*corev1.Secret](w.server, other.name); stored != nil {
		edit(w, stored, func(next *corev1.Secret) { next.Data = data })
		return
	}
	w.create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: w.options.Namespace, Name: other.name}, Data: data})
}

func (w *world) cutLink(other *worker) {
	w.count("partitions")
	w.tracef("the link to %s is cut", other.name)
	other.cutAt = w.now
	other.noticed = w.now.Add(time.Duration(w.Int64N(int64(probeDelay))))
}

func (w *world) restoreLink(other *worker) {
	if other.cut() {
		w.tracef("the link to %s is restored", other.name)
		other.cutAt = time.Time{}
	}
}
