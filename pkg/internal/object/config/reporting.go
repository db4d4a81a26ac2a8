package config

import (
	"net"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// Metrics says which of the optional metrics are served.
type Metrics struct {
	ClusterQueueResources, Cohorts, CreationLatency bool
	// LocalQueues selects those that have metrics. It is nil for none.
	LocalQueues labels.Selector
}

func (r *resolver) metrics() Metrics {
	file := r.file.Metrics
	metrics := Metrics{
		ClusterQueueResources: file.EnableClusterQueueResources,
		Cohorts:               r.gates.on(cohortMetrics),
		CreationLatency:       r.gates.on(creationLatencyMetric),
	}

	const field = "metrics.localQueueMetrics"
	local := orEmpty(file.LocalQueueMetrics)
	off := r.switchedOff(field, local.Enable, localQueueMetrics, false)
	switch {
	case off:
	case file.LocalQueueMetrics != nil && !local.Enable:
		if local.LocalQueueSelector != nil {
			r.warn(field+".localQueueSelector", "enable is not true")
		}
	case local.LocalQueueSelector == nil:
		metrics.LocalQueues = labels.Everything()
	default:
		var err error
		metrics.LocalQueues, err = metav1.LabelSelectorAsSelector(local.LocalQueueSelector)
		if err != nil {
			r.refuse(field+".localQueueSelector",
				"%v; write a label selector with the operators In, NotIn, Exists and DoesNotExist", err)
		}
	}
	return metrics
}

// visibility returns the address of that API, or "".
// It is off unless asked for, as it takes another port and the right to register an API.
func (r *resolver) visibility() string {
	const field = "visibilityServer"
	asked := r.file.VisibilityServer != nil
	on, set := r.gates[visibilityOnDemand]
	if set && !on {
		r.switchedOff(field, asked, visibilityOnDemand, false) // for its warning
		return ""
	}
	if !on && !asked {
		return ""
	}

	file := orEmpty(r.file.VisibilityServer)
	if file.BindAddress != "" && net.ParseIP(file.BindAddress) == nil {
		r.refuse(field+".bindAddress",
			"%q is not an IP address; write one without a port, or remove the field for all",
			file.BindAddress)
	}
	port := ptr.Deref(file.BindPort, 8082)
	if port < 1 || port > 65535 {
		r.refuse(field+".bindPort", "%d is not a port; use 1 to 65535", port)
	}
	return net.JoinHostPort(file.BindAddress, strconv.Itoa(int(port)))
}
