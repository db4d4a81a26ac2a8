package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"allot.dev/allot/test/sandbox"
)

// A contender is what a scenario measures.
type contender string

const (
	allot contender = "Allot"
	peer  contender = "Kueue"
	// floor is a bare client on Allot's CRDs, with no manager, webhook or finalizer.
	floor contender = "Floor"
)

const peerNamespace = "kueue-system"

// sameLimit is both managers' default. It is set all the same, so that a change to either shows no gain.
const sameLimit = "clientConnection: {qps: 300, burst: 500}\n"

func contenders() ([]contender, error) {
	switch program, manifests := os.Getenv("PEER_BIN"), os.Getenv("PEER_MANIFESTS"); {
	case program == "" && manifests == "":
		return []contender{allot}, nil
	case program == "" || manifests == "":
		return nil, errors.New("set both PEER_BIN, to Kueue's manager, and PEER_MANIFESTS, to the manifests.yaml of its release; or neither")
	default:
		_, errProgram := os.Stat(program)
		_, errManifests := os.Stat(manifests)
		return []contender{allot, peer}, errors.Join(errProgram, errManifests)
	}
}

func (s *stand) install(ctx context.Context) error {
	if err := s.ReservePorts(ctx, &s.pprof); err != nil {
		return err
	}
	switch s.who {
	case allot:
		s.manager = s.Manager.Process
		return s.reconfigure(ctx, "")
	case peer:
		return s.installPeer(ctx, s.config())
	default:
		crds, err := s.Kustomize(ctx, "config/crd")
		if err != nil {
			return err
		}
		return s.Install(ctx, crds, 0)
	}
}

func (s *stand) config() string {
	return fmt.Sprintf("%spprofBindAddress: %q\n", s.settings, s.pprof.Address())
}

// reconfigure starts Allot again, with more settings than the stand's.
func (s *stand) reconfigure(ctx context.Context, more string) error {
	return errors.Join(s.Manager.Configure(s.config()+more), s.Manager.Restart(ctx))
}

// installPeer runs Kueue as its manifests say, but as a process on loopback and without its visibility API.
func (s *stand) installPeer(ctx context.Context, addition string) error {
	manifests, err := os.ReadFile(os.Getenv("PEER_MANIFESTS"))
	if err != nil {
		return err
	}
	objects, err := sandbox.Decode(string(manifests))
	if err != nil {
		return fmt.Errorf("PEER_MANIFESTS: %w", err)
	}
	objects = slices.DeleteFunc(objects, func(o *unstructured.Unstructured) bool { return o.GetKind() == "APIService" })
	var webhook, health, metrics sandbox.Port
	if err := s.ReservePorts(ctx, &webhook, &health, &metrics); err != nil {
		return err
	}
	if err := s.Install(ctx, objects, webhook); err != nil {
		return err
	}
	certDir, err := s.certifyPeer(ctx)
	if err != nil {
		return err
	}
	var shipped corev1.ConfigMap
	if err := s.Client.Get(ctx, client.ObjectKey{Namespace: peerNamespace, Name: "kueue-manager-config"}, &shipped); err != nil {
		return fmt.Errorf("PEER_MANIFESTS is not a release of Kueue: %w", err)
	}
	base, errBase := yaml.YAMLToJSON([]byte(shipped.Data["controller_manager_config.yaml"]))
	patch, errPatch := yaml.YAMLToJSON(fmt.Appendf([]byte(addition), `
namespace: %[1]s
leaderElection: {resourceNamespace: %[1]s}
webhook: {host: 127.0.0.1, port: %[2]d, certDir: %[3]q}
health: {healthProbeBindAddress: %[4]q}
metrics: {bindAddress: "0"}
visibilityServer: {bindAddress: 127.0.0.1}
featureGates: {VisibilityOnDemand: false}`, peerNamespace, webhook, certDir, health.Address()))
	config, errMerge := jsonpatch.MergePatch(base, patch)
	file := filepath.Join(s.Dir, "peer.yaml")
	kubeconfig, err := s.KubeconfigFor(ctx, peerNamespace, "kueue-controller-manager")
	if err := errors.Join(errBase, errPatch, errMerge, err, os.WriteFile(file, config, 0o600)); err != nil {
		return err
	}
	s.manager, err = s.Run("peer", []string{os.Getenv("PEER_BIN"), "--config=" + file}, "KUBECONFIG="+kubeconfig)
	return err
}

// certifyPeer gives Kueue a certificate that is good for loopback too. It keeps one that has the names it
// expects, and has the API server trust it.
func (s *stand) certifyPeer(ctx context.Context) (dir string, err error) {
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, []string{"kueue-ca", "kueue-webhook-service." + peerNamespace + ".svc"})
	if err != nil {
		return "", err
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: peerNamespace, Name: "kueue-webhook-server-cert"},
		Data:       map[string][]byte{"ca.crt": chain, "ca.key": key, "tls.crt": chain, "tls.key": key},
	}
	dir = filepath.Join(s.Dir, "peer-certs")
	err = errors.Join(s.Client.Update(ctx, secret), os.Mkdir(dir, 0o700))
	for name, content := range secret.Data {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return dir, err
}
