// Package sandbox runs Allot on a real Kubernetes control plane, without
// containers. Everything listens on free loopback ports, so several sandboxes
// can run at once, and every process ends with the one that started it.
package sandbox

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/test/tools"
	"allot.dev/allot/test/tools/watchdog"
)

// Options says what to run. The zero value gives etcd, kube-apiserver and Allot.
type Options struct {
	// Kubernetes is one of tools.KubernetesVersions. The default is that of tools.KubernetesVariable, or the newest.
	Kubernetes string
	// Nodes adds kube-controller-manager, kube-scheduler and simulated nodes.
	// Without them no pod is created, run or garbage-collected, and a deleted
	// namespace never goes away.
	Nodes bool
	// WithoutAllot installs nothing and starts no manager.
	WithoutAllot bool
	// FromImage runs the manager as its Deployment would, from the image that "make image" builds, and has
	// the API server reach it through its Service. With WithoutAllot, install it and then call RunDeployment.
	FromImage bool
	// Operators are run, in this order. Of CRDs, only the CRDs are installed.
	Operators, CRDs []*Operator
	// History, if set, keeps a history in that database. It does not go with FromImage.
	History Database
	// Users get a token each, and no rights. SignIn acts as one of them.
	Users []string
	// ManagerConfig is YAML to merge into the shipped Configuration.
	ManagerConfig string
	// ManagerFlags and APIServerFlags follow the sandbox's own flags.
	ManagerFlags   []string
	APIServerFlags []string
	// ManagerEnv is added to the environment of a manager that is not run FromImage.
	ManagerEnv []string
	// PrivateEtcd puts etcd, which has no password, on a socket that only this user can open, and not on a port.
	PrivateEtcd bool
	// Progress hears of slow builds. The default is standard error.
	Progress io.Writer
}

// A Sandbox is a running cluster.
type Sandbox struct {
	// Config, Client and Kubeconfig (a path) act as the cluster's administrator,
	// with no cache and no rate limit.
	Config     *rest.Config
	Client     client.WithWatch
	Kubeconfig string
	// Version is the API server's.
	Version *version.Version

	// Root is the checkout. Dir holds data and logs, and is removed by Stop.
	Root string
	Dir  string
	// CertDir holds a tls.crt and tls.key for 127.0.0.1 that Config trusts, and
	// so do the webhooks that Install sets up.
	CertDir string
	EtcdURL string

	Etcd      *Process
	APIServer *Process
	// Manager is nil under Options.WithoutAllot.
	Manager *Manager
	// History is nil without Options.History.
	History *History
	// Operators has the processes of Options.Operators.
	Operators map[*Operator]*Process

	options    Options
	kubernetes string // the minor version to run
	programs   map[string]string
	tokens     map[string]string
	watchdog   *watchdog.Watchdog

	mu        sync.Mutex
	processes []*Process
	ports     []io.Closer
	pods      []*Pod
}

// Start returns once the cluster is ready for use. The context bounds only the
// start: the cluster runs until Stop is called or this process ends.
func Start(ctx context.Context, options Options) (*Sandbox, error) {
	if options.Progress == nil {
		options.Progress = os.Stderr
	}
	s := &Sandbox{options: options, Operators: map[*Operator]*Process{}}
	if err := s.start(ctx); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

func (s *Sandbox) start(ctx context.Context) (err error) {
	if s.Root, err = tools.Root(); err != nil {
		return err
	}
	if s.kubernetes, err = tools.Kubernetes(s.options.Kubernetes); err != nil {
		return err
	}
	if err := s.findPrograms(ctx); err != nil {
		return err
	}
	if s.Dir, err = os.MkdirTemp("", "allot-sandbox-"); err != nil {
		return err
	}
	if s.watchdog, err = watchdog.Start(s.Dir); err != nil {
		return errors.Join(err, os.Remove(s.Dir))
	}
	if s.options.FromImage {
		if err := s.routeServices(ctx); err != nil {
			return err
		}
	}
	if err := s.startControlPlane(ctx); err != nil {
		return err
	}
	if err := s.InstallCRDs(ctx, slices.Concat(s.options.CRDs, s.options.Operators)...); err != nil {
		return err
	}
	for _, o := range s.options.Operators {
		if s.Operators[o], err = s.startOperator(ctx, o); err != nil {
			return err
		}
	}
	if !s.options.WithoutAllot {
		if err := s.startAllot(ctx); err != nil {
			return err
		}
	}
	if s.options.Nodes {
		// Last, because the garbage collector looks for new kinds only every 30 s.
		return s.startNodes(ctx)
	}
	return nil
}

// Stop ends every process and removes Dir. It may be called twice, or on nil.
func (s *Sandbox) Stop() {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range slices.Backward(s.processes) {
		p.Kill()
	}
	if s.watchdog != nil {
		s.watchdog.Release()
	}
	for _, port := range s.ports {
		port.Close()
	}
	s.processes, s.ports = nil, nil
}

// AtLeast reports whether the API server is of a minor version, such as "1.34", or of a later one.
func (s *Sandbox) AtLeast(minor string) bool {
	return s.Version.AtLeast(version.MustParseGeneric(minor))
}

func (s *Sandbox) path(name string) string {
	return filepath.Join(s.Dir, name)
}

func (s *Sandbox) write(name string, content []byte) error {
	return os.WriteFile(s.path(name), content, 0o600)
}
