package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// The operators that the sandbox can run.
var (
	// KubeRay runs without its webhooks, as it does by default, and with a simulated Ray.
	KubeRay = &Operator{
		Name:     "kuberay",
		module:   "github.com/ray-project/kuberay/ray-operator",
		crds:     "config/crd/bases/*.yaml",
		settings: kubeRaySettings,
	}
	JobSet = &Operator{
		Name:     "jobset",
		module:   "sigs.k8s.io/jobset",
		crds:     "config/components/crd/bases/*.yaml",
		webhooks: "config/components/webhook",
		settings: configured("config.jobset.x-k8s.io/v1alpha1"),
	}
	LWS = &Operator{
		Name:     "lws",
		module:   "sigs.k8s.io/lws",
		crds:     "config/crd/bases/*.yaml",
		webhooks: "config/webhook",
		settings: configured("config.lws.x-k8s.io/v1alpha1"),
	}
	// Trainer needs JobSet to run before it.
	Trainer = &Operator{
		Name:     "trainer",
		module:   "github.com/kubeflow/trainer/v2",
		crds:     "manifests/base/crds/trainer.*.yaml",
		webhooks: "manifests/base/webhook",
		settings: trainerSettings,
	}
	// TrainingOperator and MPIOperator both define mpijobs.kubeflow.org, so a cluster has only one of them.
	TrainingOperator = &Operator{
		Name:     "training-operator",
		module:   "github.com/kubeflow/training-operator",
		crds:     "manifests/base/crds/kubeflow.org_*.yaml",
		webhooks: "manifests/base/webhook",
		settings: func(_ context.Context, s *Sandbox, webhooks Port) (settings, error) {
			return settings{flags: []string{fmt.Sprint("--webhook-port=", webhooks), "--cert-dir=" + s.CertDir}}, nil
		},
	}
	MPIOperator = &Operator{
		Name:     "mpi-operator",
		module:   "github.com/kubeflow/mpi-operator",
		crds:     "manifests/base/kubeflow.org_*.yaml",
		settings: func(context.Context, *Sandbox, Port) (settings, error) { return settings{}, nil },
	}
)

// The oldest releases whose objects Allot takes, for their CRDs and samples.
var (
	OldKubeRay = &Operator{Name: "kuberay-1.1", module: KubeRay.module + "@v1.1.0", crds: KubeRay.crds}
	OldLWS     = &Operator{Name: "lws-0.4", module: LWS.module + "@v0.4.2", crds: LWS.crds}
)

// Autoscaler is the cluster autoscaler's ProvisioningRequest CRD. The autoscaler itself needs a cloud, so tests play it.
var Autoscaler = &Operator{
	Name:   "cluster-autoscaler",
	module: "k8s.io/autoscaler/cluster-autoscaler/apis@v0.0.0-20240830133931-adfbe7e45277",
	crds:   "config/crd/*.yaml",
}

// CertManager issues certificates from self-signed and CA issuers, and injects their CAs. Its webhook does not run.
var CertManager = &Operator{
	Name:     "cert-manager",
	module:   "github.com/cert-manager/cert-manager@v1.21.3", // as in test/tools/certmanager
	crds:     "deploy/crds/cert-manager.io_*.yaml",
	settings: func(context.Context, *Sandbox, Port) (settings, error) { return settings{}, nil },
}

// OperatorsNamed returns the operators in a list such as "kuberay,jobset".
func OperatorsNamed(list string) ([]*Operator, error) {
	known := []*Operator{KubeRay, TrainingOperator, MPIOperator, JobSet, LWS, Trainer}
	var names []string
	for _, o := range known {
		names = append(names, o.Name)
	}
	wanted := strings.Fields(strings.ToLower(strings.ReplaceAll(list, ",", " ")))
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("no operator is called %q: choose from %s", name, strings.Join(names, ", "))
		}
	}
	if slices.Contains(wanted, TrainingOperator.Name) && slices.Contains(wanted, MPIOperator.Name) {
		return nil, errors.New("training-operator and mpi-operator both define mpijobs.kubeflow.org: choose one")
	}
	if slices.Contains(wanted, Trainer.Name) {
		wanted = append(wanted, JobSet.Name)
	}
	return slices.DeleteFunc(known, func(o *Operator) bool { return !slices.Contains(wanted, o.Name) }), nil
}

func kubeRaySettings(ctx context.Context, s *Sandbox, _ Port) (settings, error) {
	ray, err := s.serveRay(ctx)
	return settings{
		flags: []string{"--enable-leader-election=false", "--metrics-addr=0", "--health-probe-bind-address=0"},
		// Go never sends a request for loopback to a proxy, so the API server is still reached.
		env: []string{"ENABLE_WEBHOOKS=false", "HTTP_PROXY=" + ray, "HTTPS_PROXY=" + ray, "NO_PROXY=", "no_proxy="},
	}, err
}

// configured is for JobSet and LWS, whose Configuration files have one shape.
func configured(apiVersion string) func(context.Context, *Sandbox, Port) (settings, error) {
	return func(_ context.Context, s *Sandbox, webhooks Port) (settings, error) {
		return s.configFile(webhooks, fmt.Sprintf(`
apiVersion: %s
internalCertManagement: {enable: false}
webhook: {host: %s, port: %d, certDir: %q}`, apiVersion, loopback, webhooks, s.CertDir))
	}
}

func trainerSettings(_ context.Context, s *Sandbox, webhooks Port) (settings, error) {
	// Trainer looks for its certificate only here, under TMPDIR.
	if err := os.CopyFS(s.path("k8s-webhook-server/serving-certs"), os.DirFS(s.CertDir)); err != nil {
		return settings{}, err
	}
	return s.configFile(webhooks, fmt.Sprintf(`
apiVersion: config.trainer.kubeflow.org/v1alpha1
certManagement: {enable: false}
webhook: {host: %s, port: %d}`, loopback, webhooks))
}

func (s *Sandbox) configFile(webhooks Port, particulars string) (settings, error) {
	name := fmt.Sprintf("operator-%d.yaml", webhooks)
	return settings{flags: []string{"--config=" + s.path(name)}}, s.write(name, fmt.Appendf(nil, `%s
kind: Configuration
leaderElection: {leaderElect: false}
metrics: {bindAddress: "0"}
health: {healthProbeBindAddress: "0"}
`, particulars))
}
