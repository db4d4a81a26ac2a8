package sandbox

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	jsonpatch "github.com/evanphx/json-patch/v5"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// Where config/default puts the manager, and who it runs as.
const (
	ManagerNamespace      = "allot-system"
	ManagerServiceAccount = "allot-controller-manager"
)

const (
	managerName       = "allot-manager"
	managerConfigFile = "allot-manager.yaml"
	shippedConfigKey  = "controller_manager_config.yaml"
)

// Manager is allot-manager, running as its ServiceAccount with only the rights
// that config/default grants.
type Manager struct {
	*Process
	Webhook, Health, Metrics Port

	sandbox       *Sandbox
	shippedConfig string
	configFile    string
}

func (s *Sandbox) startAllot(ctx context.Context) error {
	objects, err := s.Kustomize(ctx, "config/default")
	if err != nil {
		return err
	}
	m := &Manager{sandbox: s, configFile: managerConfigFile}
	if m.shippedConfig, err = shippedConfig(objects); err != nil {
		return err
	}
	if err := s.ReservePorts(ctx, &m.Webhook, &m.Health, &m.Metrics); err != nil {
		return err
	}
	if err := m.Configure(s.options.ManagerConfig); err != nil {
		return err
	}
	if err := s.Install(ctx, objects, m.Webhook); err != nil {
		return err
	}
	kubeconfig, err := s.KubeconfigFor(ctx, ManagerNamespace, ManagerServiceAccount)
	if err != nil {
		return err
	}
	argv := []string{s.programs[managerName], "--kubeconfig=" + kubeconfig, "--config=" + s.path(managerConfigFile)}
	m.Process = s.newProcess(managerName, append(argv, s.options.ManagerFlags...), "KUBECONFIG="+kubeconfig)
	s.Manager = m
	return m.Start(ctx)
}

func shippedConfig(objects []*unstructured.Unstructured) (string, error) {
	for _, object := range objects {
		if config, found, _ := unstructured.NestedString(object.Object, "data", shippedConfigKey); found {
			return config, nil
		}
	}
	return "", errors.New("config/default has no ConfigMap with the key " + shippedConfigKey)
}

// Start runs a stopped or killed manager again, and waits until it is ready.
func (m *Manager) Start(ctx context.Context) error {
	if r := m.lastRun(); r != nil && r.ended() {
		// Spare the new process the wait for a dead one's lease to expire.
		if err := m.sandbox.Client.DeleteAllOf(ctx, &coordinationv1.Lease{}, client.InNamespace(ManagerNamespace)); err != nil {
			return err
		}
	}
	trust, err := rest.TLSConfigFor(m.sandbox.Config)
	if err != nil {
		return err
	}
	if err := m.Process.Start(); err != nil {
		return err
	}
	return Await(ctx, func(ctx context.Context) error {
		if err := answersOK(http.DefaultClient, "http://"+m.Health.Address()+"/readyz")(ctx); err != nil {
			return err
		}
		connection, err := (&tls.Dialer{Config: trust}).DialContext(ctx, "tcp", m.Webhook.Address())
		if err != nil {
			return err
		}
		return connection.Close()
	}, m.Process)
}

// Restart stops the manager, if it is running, and starts it again.
func (m *Manager) Restart(ctx context.Context) error {
	if err := m.Stop(); err != nil {
		return err
	}
	return m.Start(ctx)
}

// Configure replaces Options.ManagerConfig from the next start on.
func (m *Manager) Configure(addition string) error {
	config, err := mergeConfig(m.shippedConfig, addition, map[string]any{
		"namespace":              ManagerNamespace,
		"internalCertManagement": map[string]any{"enable": false},
		"webhook":                map[string]any{"host": loopback, "port": m.Webhook, "certDir": m.sandbox.CertDir},
		"health":                 map[string]any{"healthProbeBindAddress": m.Health.Address(), "readinessEndpointName": "readyz"},
		"metrics":                map[string]any{"bindAddress": m.Metrics.Address()},
	})
	if err != nil {
		return fmt.Errorf("the manager's configuration: %w", err)
	}
	return m.sandbox.write(m.configFile, config)
}

// mergeConfig lays the addition, and then the sandbox's own settings, over the
// shipped configuration as JSON merge patches. An addition in another API
// version stands alone, since the same fields mean other things there.
func mergeConfig(shipped, addition string, own map[string]any) ([]byte, error) {
	var base, added metav1.TypeMeta
	patches, err := toJSON(addition)
	switch {
	case err != nil:
		return nil, err
	case len(patches) > 1:
		return nil, errors.New(`it must be one YAML document: remove the "---" between its parts`)
	case len(patches) == 1:
		if err := json.Unmarshal(patches[0], &added); err != nil {
			return nil, err
		}
	}
	settings, err := json.Marshal(own)
	if err != nil {
		return nil, err
	}
	config, err := yaml.YAMLToJSON([]byte(shipped))
	if err := errors.Join(err, json.Unmarshal(config, &base)); err != nil {
		return nil, err
	}
	if added.APIVersion != "" && added.APIVersion != base.APIVersion {
		config = []byte("{}")
	}
	for _, patch := range append(patches, settings) {
		if config, err = jsonpatch.MergePatch(config, patch); err != nil {
			return nil, err
		}
	}
	return yaml.JSONToYAML(config)
}
