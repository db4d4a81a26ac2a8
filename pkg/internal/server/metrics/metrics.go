package metrics

import (
	"context"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/labels"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/runtime/version"
)

// Names of labels.
const (
	clusterQueue  = "cluster_queue"
	cohort        = "cohort"
	flavor        = "flavor"
	name          = "name"
	namespace     = "namespace"
	priorityClass = "priority_class"
	reason        = "reason"
	resource      = "resource"
	role          = "replica_role"
	cause         = "underlying_cause"
)

// scrapeTimeout bounds how long a scrape waits for the loop.
const scrapeTimeout = 5 * time.Second

// Collector implements prometheus.Collector.
type Collector struct {
	*controller.Controllers
	options config.Metrics
	// elected is false if there is no election.
	elected  bool
	counters *counters
}

// New returns a collector that follows the loop from now on. Call it before the loop runs.
func New(controllers *controller.Controllers, options config.Metrics, elected bool) *Collector {
	c := &Collector{Controllers: controllers, options: options, elected: elected}
	c.counters = newCounters(c)
	return c
}

// Describe sends nothing, as the set of metrics depends on the objects.
func (*Collector) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (c *Collector) Collect(out chan<- prometheus.Metric) {
	out <- buildInfo()
	for _, vector := range c.counters.all {
		vector.Collect(out)
	}

	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	s := &scrape{Collector: c, descs: map[string]*prometheus.Desc{}}
	if err := c.Driver.Inspect(ctx, s.read); err != nil {
		// Failing the scrape makes a stuck loop show as a target that is down.
		out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
		return
	}
	for _, sample := range s.samples {
		out <- prometheus.MustNewConstMetric(sample.desc, prometheus.GaugeValue, sample.value, sample.labels...)
	}
}

// leaderRole is the role under which a replica counts.
func (c *Collector) leaderRole() string {
	if c.elected {
		return "leader"
	}
	return "standalone"
}

// shows reports whether the LocalQueue, which may be nil, has metrics of its own.
func (c *Collector) shows(lq *kueue.LocalQueue) bool {
	return lq != nil && c.options.LocalQueues != nil && c.options.LocalQueues.Matches(labels.Set(lq.Labels))
}

func buildInfo() prometheus.Metric {
	settings := map[string]string{}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			settings[s.Key] = s.Value
		}
	}

	desc := prometheus.NewDesc("kueue_build_info", "Always 1; the labels describe the build.", nil, prometheus.Labels{
		"git_version": version.String(), "git_commit": settings["vcs.revision"], "build_date": settings["vcs.time"],
		"go_version": runtime.Version(), "compiler": runtime.Compiler, "platform": runtime.GOOS + "/" + runtime.GOARCH,
	})
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, 1)
}
