package clusters_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/workload"
)

const (
	// moment is long enough for anything that waits for no clock of its own.
	moment = 2 * time.Second
	// lostAfter is the default workerLostTimeout.
	lostAfter = 15 * time.Minute

	urgent     = "metadata: {labels: {kueue.x-k8s.io/priority-class: high}}"
	atMostOnce = `metadata: {annotations: {allot.dev/at-most-once: "true"}}`
	preempts   = "spec: {preemption: {withinClusterQueue: LowerPriority}}"
	elastic    = `{metadata: {annotations: {kueue.x-k8s.io/elastic-job: "true"}},
		spec: {template: {spec: {schedulingGates: [{name: kueue.x-k8s.io/elastic-job}]}}}}`
)

// apply creates an object, or changes the one of that name. Each text is YAML that sets fields of it.
func apply[T any, P interface {
	*T
	client.Object
}](c *cluster, name string, texts ...string) {
	set := func(obj P) {
		for _, text := range texts {
			c.world.Expect(yaml.UnmarshalStrict([]byte(text), obj)).To(Succeed())
		}
	}
	if get[P](c.server, name) != nil {
		edit(c.server, name, set)
		return
	}
	obj := P(new(T))
	obj.SetName(name)
	set(obj)
	c.create(obj)
}

// quota returns the YAML of a queue that has so many CPUs in each of the flavors.
func quota(cpus int, flavors ...string) string {
	for i, name := range flavors {
		flavors[i] = fmt.Sprintf("{name: %s, resources: [{name: cpu, nominalQuota: %d}]}", name, cpus)
	}
	return "spec: {namespaceSelector: {}, resourceGroups: [{coveredResources: [cpu], flavors: [" + strings.Join(flavors, ",") + "]}]}"
}

func (c *cluster) setQueue(texts ...string) { apply[kueue.ClusterQueue](c, "main", texts...) }

func (c *cluster) furnish(cpus int) {
	apply[corev1.Namespace](c, "team")
	apply[kueue.ResourceFlavor](c, "plain")
	apply[kueue.WorkloadPriorityClass](c, "high", "value: 100")
	apply[kueue.LocalQueue](c, "main", "{metadata: {namespace: team}, spec: {clusterQueue: main}}")
	c.setQueue(quota(cpus, "plain"))
}

// newWorld starts a manager with so many CPUs, and workers named a, b, c and so on with theirs.
func newWorld(t *testing.T, dispatcher config.Dispatcher, cpus int, onWorkers ...int) *world {
	t.Parallel()
	return build(t, dispatcher, cpus, onWorkers...)
}

func build(t *testing.T, dispatcher config.Dispatcher, cpus int, onWorkers ...int) *world {
	w := &world{WithT: NewWithT(t), t: t, now: time.Date(2100, 1, 1, 12, 0, 0, 0, time.UTC)}
	w.manager = w.newCluster("manager")
	w.manager.options.MultiKueue.Dispatcher = dispatcher
	w.manager.furnish(cpus)
	w.manager.setQueue("spec: {admissionChecksStrategy: {admissionChecks: [{name: workers}]}}")
	apply[kueue.AdmissionCheck](w.manager, "workers", `spec: {controllerName: kueue.x-k8s.io/multikueue,
		parameters: {apiGroup: kueue.x-k8s.io, kind: MultiKueueConfig, name: workers}}`)

	var names []string
	for i, cpus := range onWorkers {
		names = append(names, string(rune('a'+i)))
		worker := w.newCluster(names[i])
		worker.furnish(cpus)
		w.join(worker.name, worker)
	}
	w.use(names...)
	first := append(slices.Clone(w.clusters), nil, nil)
	w.a, w.b, w.c = first[1], first[2], first[3]

	for _, c := range w.clusters {
		c.start()
	}
	w.run(moment)
	t.Cleanup(func() {
		if t.Failed() {
			w.dump()
		}
	})
	return w
}

func (w *world) dump() {
	for _, c := range w.clusters {
		for _, wl := range all[*kueue.Workload](c.server) {
			status, _ := yaml.Marshal(wl.Status)
			w.t.Logf("%s at %s: %s\n%s", c.name, w.now, wl.Name, status)
		}
	}
	w.t.Log(strings.Join(w.events, "\n"))
}

// join gives the manager a MultiKueueCluster that leads to a cluster.
func (w *world) join(name string, to *cluster, texts ...string) {
	kubeconfig := fmt.Sprintf(`{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
		clusters: [{name: c, cluster: {server: "https://worker.invalid"}}], users: [{name: u, user: {token: %s}}]}`, to.name)
	w.manager.create(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.manager.options.Namespace, Name: name},
		Data:       map[string][]byte{"kubeconfig": []byte(kubeconfig)},
	})
	source := "spec: {clusterSource: {kubeConfig: {locationType: Secret, location: " + name + "}}}"
	apply[kueue.MultiKueueCluster](w.manager, name, append(texts, source)...)
}

// use sets the clusters to which the manager's queue sends its jobs.
func (w *world) use(names ...string) {
	apply[kueue.MultiKueueConfig](w.manager, "workers", "spec: {clusters: ["+strings.Join(names, ",")+"]}")
}

// submit creates a Job as the webhook leaves it, with pods of one CPU. On the manager it is for a worker to run.
func (c *cluster) submit(name string, pods int, texts ...string) {
	job := fmt.Sprintf(`{metadata: {namespace: team, labels: {kueue.x-k8s.io/queue-name: main}},
		spec: {suspend: true, parallelism: %d, completions: 100, template: {spec: {restartPolicy: Never,
			containers: [{name: main, image: trainer, resources: {requests: {cpu: 1}}}]}}}}`, pods)
	if c == c.world.manager {
		texts = append(texts, "spec: {managedBy: kueue.x-k8s.io/multikueue}")
	}
	apply[batchv1.Job](c, name, append([]string{job}, texts...)...)
}

// submit gives the manager a Job of two pods, and waits a moment.
func (w *world) submit(name string, texts ...string) {
	w.t.Helper()
	w.manager.submit(name, 2, texts...)
	w.run(moment)
}

func (c *cluster) job(name string) *batchv1.Job { return get[*batchv1.Job](c.server, name) }

// workload returns the unfinished Workload of a Job or its copy, or else any, or nil.
func (c *cluster) workload(job string) (found *kueue.Workload) {
	for _, wl := range all[*kueue.Workload](c.server) {
		if strings.HasPrefix(wl.Name, "job-"+job+"-") && (found == nil || workload.Finished(found)) {
			found = wl
		}
	}
	return found
}

func (c *cluster) complete(name string) {
	edit(c.server, name, func(job *batchv1.Job) {
		job.Status.Active, job.Status.Succeeded = 0, *job.Spec.Completions
		job.Status.CompletionTime = new(metav1.NewTime(c.world.now.Truncate(time.Second)))
		job.Status.Conditions = []batchv1.JobCondition{
			{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue},
			{Type: batchv1.JobComplete, Status: corev1.ConditionTrue},
		}
	})
}

// letStop ends slowToStop.
func (c *cluster) letStop() {
	c.slowToStop = false
	for _, job := range all[*batchv1.Job](c.server) {
		c.dirty = append(c.dirty, job.Name)
	}
}

// running returns the workers on which a copy of the Job has pods.
func (w *world) running(name string) (clusters []string) {
	for _, c := range w.clusters[1:] {
		if job := c.job(name); job != nil && workload.IsCopy(job) && job.Status.Active > 0 {
			clusters = append(clusters, c.name)
		}
	}
	return clusters
}

// holders returns the workers that have a copy of the Job or of its Workload.
func (w *world) holders(name string) (clusters []string) {
	for _, c := range w.clusters[1:] {
		job, wl := c.job(name), c.workload(name)
		if job != nil && workload.IsCopy(job) || wl != nil && workload.IsCopy(wl) {
			clusters = append(clusters, c.name)
		}
	}
	return clusters
}

// runsOn checks that the Job runs on that worker, that the manager says so, and that no other has anything of it.
func (w *world) runsOn(name string, c *cluster) {
	w.t.Helper()
	wl := w.manager.workload(name)
	w.Expect(ptr.Deref(wl.Status.ClusterName, "")).To(Equal(c.name))
	w.Expect(workload.MayRun(wl)).To(BeTrue())
	w.Expect(w.running(name)).To(ConsistOf(c.name))
	w.Expect(w.holders(name)).To(ConsistOf(c.name))
	w.Expect(w.manager.job(name).Status.Active).To(Equal(c.job(name).Status.Active))
}

// nominated returns the clusters that are asked for the job "train".
func (w *world) nominated() []string {
	return w.manager.workload("train").Status.NominatedClusterNames
}

func (w *world) status(name string) string {
	return w.manager.job(name).Annotations[jobs.StatusAnnotation]
}

func (w *world) holdsQuota(name string) bool { return workload.HoldsQuota(w.manager.workload(name)) }

// evictions counts those of a Job's Workload in a cluster.
func (c *cluster) evictions(name string) int { return int(workload.Evictions(c.workload(name))) }

// rests checks that nothing is written for an hour.
func (w *world) rests() {
	w.t.Helper()
	w.run(10 * time.Second)
	w.written = nil
	w.run(time.Hour)
	w.Expect(w.written).To(BeEmpty(), "writes at rest")
}
