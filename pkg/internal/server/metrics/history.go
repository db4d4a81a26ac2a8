package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"allot.dev/allot/pkg/internal/history/recorder"
)

// NewHistory returns the metrics of a history's outbox.
func NewHistory(r *recorder.Recorder) prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "allot_history_outbox_usage_ratio",
		Help: "The records that wait for the history's database, as a part of all that may. At 1, some may be lost.",
	}, r.Fullness)
}
