package config

import (
	"crypto/tls"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"allot.dev/allot/pkg/internal/engine/model"
)

const (
	v1beta2File = "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\n"
	v1beta1File = "apiVersion: config.kueue.x-k8s.io/v1beta1\nkind: Configuration\n"
)

func load(t *testing.T, text string, gates map[string]bool) (Settings, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return Load(Source{Path: path, Gates: gates})
}

func mustLoad(t *testing.T, text string) Settings {
	t.Helper()
	settings, err := load(t, text, nil)
	must(t, err)
	return settings
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmp.Transformer("text", labels.Selector.String)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func selector(t *testing.T, text string) labels.Selector {
	t.Helper()
	parsed, err := labels.Parse(text)
	must(t, err)
	return parsed
}

// released returns a file that the first release accepted, and which must keep its meaning.
func released(tb testing.TB, name string) string {
	tb.Helper()
	text, err := os.ReadFile("../../../../test/integration/released/testdata/v0.1.0/" + name)
	if err != nil {
		tb.Fatal(err)
	}
	return string(text)
}

func everything(t *testing.T) string {
	t.Helper()
	return released(t, "config.everything.yaml")
}

func TestTheFirstChartsFileMeansTheDefaultsWithEveryKind(t *testing.T) {
	want, got := mustLoad(t, v1beta2File), mustLoad(t, released(t, "config.yaml"))
	same(t, 16, len(got.Options.Jobs.Frameworks))
	want.Options.Jobs.Frameworks = got.Options.Jobs.Frameworks
	same(t, want, got)
}

func TestDefaults(t *testing.T) {
	want := Settings{
		Options: Options{
			MultiKueue: MultiKueue{
				Enabled: true, Origin: "multikueue", GCInterval: time.Minute, WorkerLostTimeout: 15 * time.Minute,
				Dispatcher: "kueue.x-k8s.io/multikueue-dispatcher-all-at-once", StepSize: 3,
				OrchestratePreemption: true, SyncSpec: true, AutomateQuota: true,
			},
			Namespace: "allot-system",
			Jobs: Jobs{
				Namespaces:       selector(t, "kubernetes.io/metadata.name notin (kube-system,allot-system)"),
				Frameworks:       []string{"batch/job"},
				PartialAdmission: true,
				ReclaimablePods:  true,
			},
			PodsReady: &PodsReady{
				Timeout: 30 * time.Minute, RecoveryTimeout: 30 * time.Minute, RequeueByEviction: true,
				BackoffBase: time.Minute, BackoffMax: time.Hour,
			},
		},
		Process: Process{
			WebhookPort:    9443,
			Certificates:   &Certificates{Service: "allot-webhook-service", Secret: "allot-webhook-server-cert"},
			CertDir:        filepath.Join(os.TempDir(), "k8s-webhook-server/serving-certs"),
			TLS:            TLS{MinVersion: tls.VersionTLS12},
			MetricsAddress: ":8443", HealthAddress: ":8081", PprofAddress: "0",
			ReadinessPath: "/readyz", LivenessPath: "/healthz",
			QPS: 300, Burst: 500,
			Metrics: Metrics{Cohorts: true, CreationLatency: true, LocalQueues: labels.Everything()},
			Lease: &Lease{
				Namespace: "allot-system", Name: "c1f6bfd2.kueue.x-k8s.io",
				Duration: 15 * time.Second, RenewDeadline: 10 * time.Second, RetryPeriod: 2 * time.Second,
			},
		},
	}
	withoutFile, err := Load(Source{})
	must(t, err)
	same(t, want, withoutFile)
	same(t, want, mustLoad(t, v1beta2File))
	same(t, want, mustLoad(t, v1beta2File+"webhook:\nintegrations: {}\nwaitForPodsReady: {}\nleaderElection: {}\n"))
	same(t, want.Options, Default())
}

func TestPodNamespaceIsTheDefault(t *testing.T) {
	got, err := Load(Source{Namespace: "queues"})
	must(t, err)
	same(t, "queues", got.Options.Namespace)
	same(t, "queues", got.Process.Lease.Namespace)
	same(t, selector(t, "kubernetes.io/metadata.name notin (kube-system,queues)"), got.Options.Jobs.Namespaces)
}

func TestEveryField(t *testing.T) {
	same(t, Settings{
		Options: Options{
			Namespace: "queues",
			Jobs: Jobs{
				ManageWithoutQueueName: true,
				Namespaces:             selector(t, "batch=true,kubernetes.io/metadata.name notin (kube-system,queues)"),
				Frameworks:             []string{"batch/job"},
				ExternalFrameworks:     []schema.GroupVersionKind{{Group: "example.com", Version: "v1", Kind: "Pipeline"}},
				LabelKeysToCopy:        []string{"example.com/team"},
				ShortWorkloadNames:     true,
				DefaultPriorityClass:   true,
			},
			PodsReady: &PodsReady{Timeout: 10 * time.Minute, BackoffLimit: new(int32(0)), BackoffBase: 5 * time.Second, BackoffMax: 50 * time.Second},
			Resources: Resources{
				ExcludePrefixes: []string{"example.com/"},
				Transformations: []Transformation{
					{Input: "nvidia.com/gpumem", MultiplyBy: "nvidia.com/gpu", Replace: true, Outputs: corev1.ResourceList{"gpu-memory": resource.MustParse("1Mi")}},
					{Input: "cpu", Outputs: corev1.ResourceList{"credits": resource.MustParse("2")}},
				},
			},
			Retention:  Retention{AfterFinished: new(time.Duration(0)), AfterDeactivated: new(24 * time.Hour)},
			MultiKueue: Default().MultiKueue,
			Scheduling: model.Options{
				FairSharing: []model.FairStrategy{model.LessThanInitialShare},
				AdmissionFairSharing: &model.AdmissionFairSharing{
					HalfLife: 168 * 60 * model.Minute, SamplingInterval: model.Minute,
					Weights: map[corev1.ResourceName]float64{"memory": 0, "nvidia.com/gpu": 2.5},
				},
				BlockAdmission: true,
			},
		},
		Process: Process{
			WebhookHost: "127.0.0.1", WebhookPort: 9444,
			Certificates: &Certificates{Service: "hooks", Secret: "hooks-cert"},
			CertDir:      filepath.Join(os.TempDir(), "k8s-webhook-server/serving-certs"),
			TLS: TLS{
				MinVersion:   tls.VersionTLS12,
				CipherSuites: []uint16{tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256},
				Curves:       []tls.CurveID{tls.X25519, tls.CurveP256},
			},
			MetricsAddress: "0", HealthAddress: ":8091", PprofAddress: "127.0.0.1:6060",
			ReadinessPath: "/ready", LivenessPath: "/live",
			Metrics:           Metrics{ClusterQueueResources: true, Cohorts: true, CreationLatency: true, LocalQueues: labels.SelectorFromSet(labels.Set{"watched": "yes"})},
			VisibilityAddress: "127.0.0.1:8083",
			QPS:               50.5, Burst: 100, CacheSyncTimeout: 2 * time.Minute,
			Lease: &Lease{Namespace: "kueue-system", Name: "leader", Duration: 30 * time.Second, RenewDeadline: 20 * time.Second, RetryPeriod: 4 * time.Second},
		},
	}, mustLoad(t, everything(t)))
}

func TestSwitches(t *testing.T) {
	got := mustLoad(t, v1beta2File+`
leaderElection: {leaderElect: false}
internalCertManagement: {enable: false}
webhook: {certDir: /certs}
clientConnection: {qps: -1}
resources: {quotaCheckStrategy: IgnoreUndeclared}
waitForPodsReady: {timeout: 1m}
admissionFairSharing: {}
`)
	same(t, nil, got.Process.Lease)
	same(t, nil, got.Process.Certificates)
	same(t, "/certs", got.Process.CertDir)
	same(t, -1, got.Process.QPS)
	same(t, time.Minute, got.Options.PodsReady.RecoveryTimeout)
	same(t, model.Options{IgnoreUndeclared: true, AdmissionFairSharing: &model.AdmissionFairSharing{SamplingInterval: 5 * model.Minute}}, got.Options.Scheduling)
	same(t, nil, got.Warnings)
}

func TestV1beta1(t *testing.T) {
	for _, off := range []string{"", "waitForPodsReady: {timeout: 1m}\nfairSharing: {preemptionStrategies: [LessThanInitialShare]}"} {
		want := Default()
		want.PodsReady = nil
		same(t, want, mustLoad(t, v1beta1File+off).Options)
	}

	on := mustLoad(t, v1beta1File+"waitForPodsReady: {enable: true}\nfairSharing: {enable: true}").Options
	same(t, &PodsReady{Timeout: 5 * time.Minute, RecoveryTimeout: 5 * time.Minute, RequeueByEviction: true, BackoffBase: time.Minute, BackoffMax: time.Hour}, on.PodsReady)
	same(t, model.Options{BlockAdmission: true, FairSharing: []model.FairStrategy{model.LessThanOrEqualToFinalShare, model.LessThanInitialShare}}, on.Scheduling)

	same(t, mustLoad(t, everything(t)), mustLoad(t, released(t, "config.everything.v1beta1.yaml")))
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := everything(t)
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	must(t, err)
	for name, text := range map[string]string{
		"BOM":               "\ufeff" + clean,
		"CRLF":              crlf,
		"BOM, CRLF, marker": "\ufeff---\r\n" + crlf,
		"UTF-16":            utf16,
		"Latin-1 comment":   "# caf\xe9\n" + clean,
		"empty documents":   "# Our settings\n---\n" + clean + "---\n\n",
		"no final newline":  strings.TrimSpace(clean),
	} {
		t.Run(name, func(t *testing.T) { same(t, mustLoad(t, clean), mustLoad(t, text)) })
	}
}

func TestWarnings(t *testing.T) {
	for field, text := range map[string]string{
		"controller.groupKindConcurrency": v1beta2File + "controller: {groupKindConcurrency: {Job.batch: 5}}",
		"webhook.certDir":                 v1beta2File + "webhook: {certDir: /certs}",
		"queueVisibility":                 v1beta1File + "queueVisibility: {clusterQueues: {maxCount: 10}}",
		"integrations.podOptions":         v1beta1File + "integrations: {podOptions: {podSelector: {}}}",
		"waitForPodsReady":                v1beta2File + "waitForPodsReady: {blockAdmission: true}\nfeatureGates: {DisableWaitForPodsReady: true}",
		"admissionFairSharing":            v1beta2File + "admissionFairSharing: {}\nfeatureGates: {AdmissionFairSharing: false}",
		"resources.quotaCheckStrategy":    v1beta2File + "resources: {quotaCheckStrategy: IgnoreUndeclared}\nfeatureGates: {QuotaCheckStrategy: false}",
	} {
		t.Run(field, func(t *testing.T) {
			got := mustLoad(t, text)
			if len(got.Warnings) != 1 || !strings.HasPrefix(got.Warnings[0].String(), field+" has no effect: ") {
				t.Errorf("warnings: %q", got.Warnings)
			}
			same(t, model.Options{}, got.Options.Scheduling)
		})
	}
}
