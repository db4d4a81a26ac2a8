package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const serviceAccountPath = "/var/run/secrets/kubernetes.io/serviceaccount"

// A Pod is one replica of a Deployment, run from the manager's image under bubblewrap. It has the
// image's files and user, the template's arguments, mounts and probes, and nothing else of this
// machine but its network. So its configuration must name ports on loopback.
type Pod struct {
	*Process

	sandbox   *Sandbox
	namespace string
	template  corev1.PodTemplateSpec
	// dir holds a folder for each volume.
	dir string
}

// RunDeployment starts one pod of a Deployment and waits until it is ready. It takes Options.FromImage.
func (s *Sandbox) RunDeployment(ctx context.Context, key client.ObjectKey) (*Pod, error) {
	var deployment appsv1.Deployment
	if err := s.Client.Get(ctx, key, &deployment); err != nil {
		return nil, err
	}
	pod, err := s.newPod(ctx, &deployment)
	if err != nil {
		return nil, err
	}
	return pod, pod.Start(ctx)
}

func (s *Sandbox) newPod(ctx context.Context, deployment *appsv1.Deployment) (*Pod, error) {
	dir, err := os.MkdirTemp(s.Dir, "pod-")
	if err != nil {
		return nil, err
	}
	image, err := unpackImage(ctx, s.programs[managerName], dir)
	if err != nil {
		return nil, err
	}
	p := &Pod{sandbox: s, namespace: deployment.Namespace, template: deployment.Spec.Template}
	p.dir = filepath.Join(dir, "volumes")
	mounts := map[string]string{serviceAccountPath: filepath.Join(p.dir, ".account")}
	for _, mount := range p.container().VolumeMounts {
		mounts[mount.MountPath] = filepath.Join(p.dir, mount.Name)
	}
	host, port, err := net.SplitHostPort(strings.TrimPrefix(s.Config.Host, "https://"))
	if err != nil {
		return nil, err
	}
	inCluster := []string{"KUBERNETES_SERVICE_HOST=" + host, "KUBERNETES_SERVICE_PORT=" + port}
	args, err := image.bubblewrapArgs(&p.template.Spec, mounts, inCluster)
	if err != nil {
		return nil, err
	}
	p.Process = s.newProcess(deployment.Name+"-"+filepath.Base(dir), append([]string{s.programs[bubblewrap]}, args...))
	p.wrapped = filepath.Join(dir, "container.json")
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pods = append(s.pods, p)
	return p, nil
}

func (p *Pod) container() *corev1.Container { return &p.template.Spec.Containers[0] }

// Start runs the container once its volumes exist, and waits until both of its probes pass.
func (p *Pod) Start(ctx context.Context) error {
	token, err := p.sandbox.TokenFor(ctx, p.namespace, p.template.Spec.ServiceAccountName)
	if err != nil {
		return err
	}
	account := map[string][]byte{
		"token": []byte(token), "ca.crt": p.sandbox.Config.CAData, "namespace": []byte(p.namespace),
	}
	if err := errors.Join(p.fill(".account", account), Await(ctx, p.RefreshVolumes)); err != nil {
		return err
	}
	if err := p.Process.Start(); err != nil {
		return err
	}
	return Await(ctx, func(ctx context.Context) error {
		return errors.Join(p.probe(ctx, p.container().LivenessProbe), p.probe(ctx, p.container().ReadinessProbe))
	}, p.Process)
}

// RefreshVolumes brings the mounted ConfigMaps and Secrets up to date, as a kubelet does every minute or so.
func (p *Pod) RefreshVolumes(ctx context.Context) error {
	for _, volume := range p.template.Spec.Volumes {
		files, err := p.read(ctx, volume.VolumeSource)
		if err != nil {
			return fmt.Errorf("the volume %s: %w", volume.Name, err)
		}
		if err := p.fill(volume.Name, files); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pod) read(ctx context.Context, source corev1.VolumeSource) (map[string][]byte, error) {
	switch {
	case source.Secret != nil:
		var secret corev1.Secret
		err := p.sandbox.Client.Get(ctx, client.ObjectKey{Namespace: p.namespace, Name: source.Secret.SecretName}, &secret)
		return secret.Data, err
	case source.ConfigMap != nil:
		var configMap corev1.ConfigMap
		err := p.sandbox.Client.Get(ctx, client.ObjectKey{Namespace: p.namespace, Name: source.ConfigMap.Name}, &configMap)
		files := map[string][]byte{}
		for name, text := range configMap.Data {
			files[name] = []byte(text)
		}
		return files, err
	}
	return nil, errors.New("the sandbox mounts only ConfigMaps and Secrets")
}

func (p *Pod) fill(volume string, files map[string][]byte) error {
	dir := filepath.Join(p.dir, volume)
	err := os.MkdirAll(dir, 0o700)
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return err
}

func (p *Pod) probe(ctx context.Context, probe *corev1.Probe) error {
	if probe == nil {
		return nil
	}
	port, err := p.port(probe.HTTPGet.Port)
	if err != nil {
		return err
	}
	return answersOK(http.DefaultClient, "http://"+port.Address()+probe.HTTPGet.Path)(ctx)
}

func (p *Pod) port(target intstr.IntOrString) (Port, error) {
	for _, port := range p.container().Ports {
		if port.Name == target.String() || port.ContainerPort == target.IntVal {
			return Port(port.ContainerPort), nil
		}
	}
	return 0, fmt.Errorf("the container has no port %s", target.String())
}

// routeServices has the API server reach pods through their Services.
func (s *Sandbox) routeServices(ctx context.Context) error {
	network, err := StartNetwork(ctx, s.Dir, s.readyPodBehind)
	if err != nil {
		return err
	}
	s.ports = append(s.ports, network)
	s.options.APIServerFlags = append(slices.Clone(s.options.APIServerFlags), network.Flag)
	return nil
}

func (s *Sandbox) readyPodBehind(ctx context.Context, ip, number string) (Port, error) {
	s.mu.Lock()
	pods := slices.Clone(s.pods)
	s.mu.Unlock()
	for _, pod := range pods {
		if pod.probe(ctx, pod.container().ReadinessProbe) != nil {
			continue
		}
		var services corev1.ServiceList
		if err := s.Client.List(ctx, &services, client.InNamespace(pod.namespace)); err != nil {
			return 0, err
		}
		for _, service := range services.Items {
			selects := labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pod.template.Labels))
			for _, port := range service.Spec.Ports {
				if selects && service.Spec.ClusterIP == ip && strconv.Itoa(int(port.Port)) == number {
					return pod.port(port.TargetPort)
				}
			}
		}
	}
	return 0, fmt.Errorf("no ready pod is behind %s:%s", ip, number)
}
