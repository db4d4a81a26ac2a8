package sandbox

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"

	jsonpatch "github.com/evanphx/json-patch/v5"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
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
	managerDeployment = "allot-controller-manager"
	managerConfigMap  = "allot-manager-config"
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
	// pod is nil unless it runs from its image.
	pod *Pod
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
	if s.options.FromImage {
		err = m.installAsShipped(ctx, objects)
	} else {
		err = m.installForProcess(ctx, objects)
	}
	if err != nil {
		return err
	}
	s.Manager = m
	return m.Start(ctx)
}

func (m *Manager) installForProcess(ctx context.Context, objects []*unstructured.Unstructured) error {
	s := m.sandbox
	if err := s.Install(ctx, objects, m.Webhook); err != nil {
		return err
	}
	if _, err := m.adaptDeployment(ctx); err != nil {
		return err
	}
	kubeconfig, err := s.KubeconfigFor(ctx, ManagerNamespace, ManagerServiceAccount)
	if err != nil {
		return err
	}
	argv := []string{s.programs[managerName], "--kubeconfig=" + kubeconfig, "--config=" + s.path(managerConfigFile)}
	if s.options.History != "" {
		flags, err := s.startHistory(ctx)
		if err != nil {
			return err
		}
		argv = append(argv, flags...)
	}
	env := append([]string{"KUBECONFIG=" + kubeconfig}, s.options.ManagerEnv...)
	m.Process = s.newProcess(managerName, append(argv, s.options.ManagerFlags...), env...)
	return nil
}

func (m *Manager) installAsShipped(ctx context.Context, objects []*unstructured.Unstructured) error {
	if err := m.sandbox.applyObjects(ctx, objects); err != nil {
		return err
	}
	deployment, err := m.adaptDeployment(ctx)
	if err != nil {
		return err
	}
	if m.pod, err = m.sandbox.newPod(ctx, deployment); err != nil {
		return err
	}
	m.Process = m.pod.Process
	return nil
}

// adaptDeployment gives the Deployment the flags and ports that the manager runs with, and no simulated pods.
func (m *Manager) adaptDeployment(ctx context.Context) (*appsv1.Deployment, error) {
	deployment := &appsv1.Deployment{}
	key := client.ObjectKey{Namespace: ManagerNamespace, Name: managerDeployment}
	if err := m.sandbox.Client.Get(ctx, key, deployment); err != nil {
		return nil, err
	}
	shipped := deployment.DeepCopy()
	deployment.Spec.Replicas = new(int32(0))
	container := &deployment.Spec.Template.Spec.Containers[0]
	container.Args = append(container.Args, m.sandbox.options.ManagerFlags...)
	if m.sandbox.options.FromImage {
		ports := map[string]Port{"webhook": m.Webhook, "health": m.Health, "metrics": m.Metrics}
		for i, port := range container.Ports {
			container.Ports[i].ContainerPort = int32(ports[port.Name])
		}
	}
	return deployment, m.sandbox.Client.Patch(ctx, deployment, client.MergeFrom(shipped))
}

// publishConfig puts the configuration in the manager's ConfigMap, where the commands look for it.
func (m *Manager) publishConfig(ctx context.Context) error {
	config, err := os.ReadFile(m.sandbox.path(m.configFile))
	if err != nil {
		return err
	}
	blank := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: ManagerNamespace, Name: managerConfigMap}}
	filled := blank.DeepCopy()
	filled.Data = map[string]string{shippedConfigKey: string(config)}
	return m.sandbox.Client.Patch(ctx, filled, client.MergeFrom(blank))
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
	if m == m.sandbox.Manager {
		if err := m.publishConfig(ctx); err != nil {
			return err
		}
	}
	if m.pod != nil {
		return m.pod.Start(ctx)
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
	webhook := map[string]any{"host": loopback, "port": m.Webhook}
	own := map[string]any{
		"namespace": ManagerNamespace,
		"webhook":   webhook,
		"health":    map[string]any{"healthProbeBindAddress": m.Health.Address(), "readinessEndpointName": "readyz"},
		"metrics":   map[string]any{"bindAddress": m.Metrics.Address()},
	}
	if !m.sandbox.options.FromImage {
		own["internalCertManagement"], webhook["certDir"] = map[string]any{"enable": false}, m.sandbox.CertDir
	}
	config, err := mergeConfig(m.shippedConfig, addition, own)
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
