package config

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/client-go/tools/leaderelection"
	cliflag "k8s.io/component-base/cli/flag"
	"k8s.io/utils/ptr"
)

// Off is the address of a listener that is turned off.
const Off = "0"

// Process is how the manager listens and connects. None of it affects a decision.
type Process struct {
	History History

	WebhookHost string
	WebhookPort int
	// Certificates is nil when tls.crt and tls.key come from CertDir.
	Certificates *Certificates
	CertDir      string
	TLS          TLS

	MetricsAddress, HealthAddress, PprofAddress string
	ReadinessPath, LivenessPath                 string

	Metrics Metrics
	// VisibilityAddress is empty when that API is off.
	VisibilityAddress string

	// QPS is negative for no limit.
	QPS   float32
	Burst int
	// CacheSyncTimeout is zero for no limit.
	CacheSyncTimeout time.Duration
	// Lease is nil when there is no election.
	Lease *Lease
}

// Certificates names, in the manager's namespace, the Service that its own
// certificate is for and the Secret that holds it.
type Certificates struct {
	Service, Secret string
}

// TLS restricts the servers' connections. Empty lists leave the choice to Go.
type TLS struct {
	MinVersion   uint16
	CipherSuites []uint16
	Curves       []tls.CurveID
}

// Lease is what replicas compete for.
type Lease struct {
	Namespace, Name                      string
	Duration, RenewDeadline, RetryPeriod time.Duration
}

func (r *resolver) process(namespace string) Process {
	file := r.file
	defaultCertDir := filepath.Join(os.TempDir(), "k8s-webhook-server", "serving-certs")
	process := Process{
		WebhookHost:    file.Webhook.Host,
		WebhookPort:    ptr.Deref(file.Webhook.Port, 9443),
		Certificates:   r.certificates(),
		CertDir:        cmp.Or(file.Webhook.CertDir, defaultCertDir),
		TLS:            r.tls(),
		MetricsAddress: r.address("metrics.bindAddress", file.Metrics.BindAddress, ":8443"),
		HealthAddress:  r.address("health.healthProbeBindAddress", file.Health.HealthProbeBindAddress, ":8081"),
		PprofAddress:   r.address("pprofBindAddress", file.PprofBindAddress, Off),
		ReadinessPath:  r.path("health.readinessEndpointName", file.Health.ReadinessEndpointName, "readyz"),
		LivenessPath:   r.path("health.livenessEndpointName", file.Health.LivenessEndpointName, "healthz"),
		QPS:            ptr.Deref(orEmpty(file.ClientConnection).QPS, 300),
		Lease:          r.lease(namespace),
	}

	if host := process.WebhookHost; host != "" && !isHost(host) {
		r.refuse("webhook.host", "%q is not a host; use an IP address or a name, without a port", host)
	}
	if process.WebhookPort < 1 || process.WebhookPort > 65535 {
		r.refuse("webhook.port", "%d is not a port; use 1 to 65535", process.WebhookPort)
	}
	if process.ReadinessPath == process.LivenessPath {
		r.refuse("health.readinessEndpointName", "is the same as health.livenessEndpointName; rename one")
	}

	if process.QPS == 0 {
		r.refuse("clientConnection.qps", "0 would allow no request; use more, or -1 for no limit")
	} else if process.QPS > 0 {
		process.Burst = int(r.atLeast(1, "clientConnection.burst", orEmpty(file.ClientConnection).Burst, 500))
	}

	controller := orEmpty(file.Controller)
	process.CacheSyncTimeout = orEmpty(controller.CacheSyncTimeout)
	if process.CacheSyncTimeout != 0 && process.CacheSyncTimeout < time.Second {
		r.refuse("controller.cacheSyncTimeout",
			"%d is under a second; it counts nanoseconds, so 2 minutes is 120000000000",
			process.CacheSyncTimeout)
	}
	if len(controller.GroupKindConcurrency) > 0 {
		r.warn("controller.groupKindConcurrency",
			"Allot has no pool of workers for each kind; clientConnection sets the pace of its writes")
	}

	process.Metrics = r.metrics()
	process.VisibilityAddress = r.visibility()
	return process
}

func isHost(host string) bool {
	return net.ParseIP(host) != nil || len(dnsSubdomain.faults(strings.ToLower(host))) == 0
}

func (r *resolver) address(field, value, fallback string) string {
	value = cmp.Or(value, fallback)
	if value == Off {
		return Off
	}
	_, port, _ := net.SplitHostPort(value)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		r.refuse(field, `%q is not an address; write "host:port" or ":port", or "0" to turn it off`, value)
	}
	return value
}

var pathSyntax = regexp.MustCompile(`^/?\w[\w.-]*(/\w[\w.-]*)*$`)

func (r *resolver) path(field, value, fallback string) string {
	value = cmp.Or(value, fallback)
	if !pathSyntax.MatchString(value) {
		r.refuse(field, "%q is not a path; use a word such as %s", value, fallback)
	}
	return "/" + strings.TrimPrefix(value, "/")
}

func (r *resolver) certificates() *Certificates {
	file := orEmpty(r.file.InternalCertManagement)
	if !ptr.Deref(file.Enable, true) {
		return nil
	}
	if r.file.Webhook.CertDir != "" {
		r.warn("webhook.certDir", "the manager makes its own certificate and keeps it off the disk; "+
			"set internalCertManagement.enable to false to use yours")
	}

	const field = "internalCertManagement."
	return &Certificates{
		Service: r.name(field+"webhookServiceName", file.WebhookServiceName, "allot-webhook-service", dnsLabel),
		Secret:  r.name(field+"webhookSecretName", file.WebhookSecretName, "allot-webhook-server-cert", dnsSubdomain),
	}
}

var curves = []tls.CurveID{
	tls.CurveP256, tls.CurveP384, tls.CurveP521, tls.X25519,
	tls.SecP256r1MLKEM768, tls.X25519MLKEM768, tls.SecP384r1MLKEM1024,
}

func (r *resolver) tls() TLS {
	file := orEmpty(r.file.TLS)
	options := TLS{MinVersion: tls.VersionTLS12}
	minVersion := r.choice("tls.minVersion", ifSet(file.MinVersion), "VersionTLS12", "VersionTLS13")
	if minVersion == "VersionTLS13" {
		options.MinVersion = tls.VersionTLS13
		if len(file.CipherSuites) > 0 {
			r.refuse("tls.cipherSuites",
				"the suites of TLS 1.3 cannot be chosen; remove the field, or set tls.minVersion to VersionTLS12")
		}
	}

	for i, name := range file.CipherSuites {
		if id, err := cliflag.TLSCipherSuites([]string{name}); err != nil {
			r.refuse(fmt.Sprintf("tls.cipherSuites[%d]", i), "%q is unknown; use one of: %s",
				name, strings.Join(cliflag.PreferredTLSCipherNames(), ", "))
		} else {
			options.CipherSuites = append(options.CipherSuites, id...)
		}
	}

	for i, number := range file.CurvePreferences {
		if known := slices.IndexFunc(curves, func(id tls.CurveID) bool { return int32(id) == number }); known < 0 {
			r.refuse(fmt.Sprintf("tls.curvePreferences[%d]", i), "%d is unknown; use one of %d, which are %v",
				number, curves, curves)
		} else {
			options.Curves = append(options.Curves, curves[known])
		}
	}
	return options
}

func (r *resolver) lease(namespace string) *Lease {
	const field = "leaderElection."
	file := orEmpty(r.file.LeaderElection)
	if !ptr.Deref(file.LeaderElect, true) {
		return nil
	}

	r.choice(field+"resourceLock", ifSet(file.ResourceLock), "leases")
	lease := &Lease{
		Namespace: r.name(field+"resourceNamespace", ifSet(file.ResourceNamespace), namespace, dnsLabel),
		// Kueue's name, so that in one namespace the two can never both decide.
		Name:          r.name(field+"resourceName", ifSet(file.ResourceName), "c1f6bfd2.kueue.x-k8s.io", dnsSubdomain),
		Duration:      r.duration(field+"leaseDuration", ifSet(file.LeaseDuration), 15*time.Second),
		RenewDeadline: r.duration(field+"renewDeadline", ifSet(file.RenewDeadline), 10*time.Second),
		RetryPeriod:   r.duration(field+"retryPeriod", ifSet(file.RetryPeriod), 2*time.Second),
	}

	// A Lease stores whole seconds, so followers would not wait for a fraction.
	if lease.Duration.Truncate(time.Second) <= lease.RenewDeadline {
		r.refuse(field+"leaseDuration", "%s, in whole seconds, is not over renewDeadline (%s); raise it",
			lease.Duration, lease.RenewDeadline)
	}
	if lease.RenewDeadline.Seconds() <= leaderelection.JitterFactor*lease.RetryPeriod.Seconds() {
		r.refuse(field+"renewDeadline", "%s is not over %g times retryPeriod (%s); raise it",
			lease.RenewDeadline, leaderelection.JitterFactor, lease.RetryPeriod)
	}
	return lease
}
