package sandbox

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const (
	// WorkersCheck names a fleet's AdmissionCheck, and its MultiKueueConfig, which lists every worker.
	WorkersCheck = "workers"
	// ManagerContext is the manager's context in a fleet's Kubeconfig. A worker's context has the worker's name.
	ManagerContext = "manager"

	// Who a manager is on its workers, by config/worker.
	WorkerNamespace      = "allot-multikueue"
	WorkerServiceAccount = "manager"
)

// A Fleet is a manager cluster and its workers, each a sandbox of its own.
type Fleet struct {
	Manager *Sandbox
	Workers []*Worker
	// Kubeconfig is the path of a file with an administrator's context for each cluster. The manager's is current.
	Kubeconfig string
}

// A Worker is a cluster that a manager may use. Its own Client and Config do not go through the link.
type Worker struct {
	*Sandbox
	// Name is that of its MultiKueueCluster, and of the Secret with its credentials.
	Name string
	// Link is the manager's only way to it.
	Link *Link
}

// StartFleet starts all the clusters at once, and joins the workers as worker-1, worker-2 and so on. It creates no
// queue. A worker WithoutAllot is joined too, and is of use once the caller has put another queue manager on it.
// With a manager WithoutAllot, call Join once the other program is installed.
func StartFleet(ctx context.Context, manager Options, workers ...Options) (*Fleet, error) {
	f := &Fleet{Workers: make([]*Worker, len(workers))}
	if err := f.start(ctx, manager, workers); err != nil {
		f.Stop()
		return nil, err
	}
	return f, nil
}

func (f *Fleet) start(ctx context.Context, manager Options, workers []Options) error {
	starts, starting := errgroup.WithContext(ctx)
	starts.Go(func() (err error) {
		f.Manager, err = Start(starting, manager)
		return err
	})
	for i, options := range workers {
		starts.Go(func() (err error) {
			f.Workers[i], err = StartWorker(starting, fmt.Sprint("worker-", i+1), options)
			return err
		})
	}
	if err := starts.Wait(); err != nil {
		return err
	}
	if err := f.writeKubeconfig(); err != nil {
		return err
	}
	if manager.WithoutAllot {
		return nil
	}
	return f.Join(ctx, ManagerNamespace)
}

// Stop ends every cluster. It may be called twice, or on nil.
func (f *Fleet) Stop() {
	if f == nil {
		return
	}
	f.Manager.Stop()
	for _, w := range f.Workers {
		if w != nil {
			w.Stop()
		}
	}
}

// Join gives the manager, which runs in the namespace, every worker and the AdmissionCheck WorkersCheck.
// It does not wait for them to be active.
func (f *Fleet) Join(ctx context.Context, namespace string) error {
	var names []string
	for _, w := range f.Workers {
		if err := f.Manager.AddWorker(ctx, namespace, w); err != nil {
			return err
		}
		names = append(names, w.Name)
	}
	if len(names) == 0 {
		return nil
	}
	return f.Manager.AddWorkersCheck(ctx, WorkersCheck, names...)
}

func (f *Fleet) writeKubeconfig() error {
	config := clientcmdapi.NewConfig()
	addContext(config, ManagerContext, f.Manager.Config.Host, f.Manager.Config.CAData, f.Manager.Config.BearerToken)
	for _, w := range f.Workers {
		addContext(config, w.Name, w.Config.Host, w.Config.CAData, w.Config.BearerToken)
	}
	config.CurrentContext = ManagerContext
	f.Kubeconfig = f.Manager.path("fleet.kubeconfig")
	return clientcmd.WriteToFile(*config, f.Kubeconfig)
}

// StartWorker starts a cluster that is ready to be added to a manager.
func StartWorker(ctx context.Context, name string, options Options) (*Worker, error) {
	s, err := Start(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	w, err := s.AsWorker(ctx, name)
	if err != nil {
		s.Stop()
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return w, nil
}

// AsWorker installs config/worker, and opens a new link to the cluster. A manager can be its own worker in this way.
func (s *Sandbox) AsWorker(ctx context.Context, name string) (*Worker, error) {
	if err := s.ApplyFile(ctx, "config/worker/role.yaml"); err != nil {
		return nil, err
	}
	link, err := s.NewLink(ctx, strings.TrimPrefix(s.Config.Host, "https://"))
	if err != nil {
		return nil, err
	}
	return &Worker{Sandbox: s, Name: name, Link: link}, nil
}

// Credentials returns a kubeconfig that leads through the link, with a new token that has the rights of config/worker.
func (w *Worker) Credentials(ctx context.Context) ([]byte, error) {
	token, err := w.TokenFor(ctx, WorkerNamespace, WorkerServiceAccount)
	if err != nil {
		return nil, err
	}
	config := clientcmdapi.NewConfig()
	addContext(config, w.Name, "https://"+w.Link.Port.Address(), w.Config.CAData, token)
	return clientcmd.Write(*config)
}

// AddWorker creates a worker's Secret, in the namespace of the manager, and its MultiKueueCluster.
// Calling it again replaces the token.
func (s *Sandbox) AddWorker(ctx context.Context, namespace string, w *Worker) error {
	credentials, err := w.Credentials(ctx)
	if err != nil {
		return err
	}
	return s.Apply(ctx, fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {namespace: %[1]q, name: %[2]q}
stringData: {kubeconfig: %[3]q}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: MultiKueueCluster
metadata: {name: %[2]q}
spec: {clusterSource: {kubeConfig: {locationType: Secret, location: %[2]q}}}`, namespace, w.Name, credentials))
}

// AddWorkersCheck creates or changes a MultiKueueConfig that lists the workers, and an AdmissionCheck of the same name.
func (s *Sandbox) AddWorkersCheck(ctx context.Context, name string, workers ...string) error {
	return s.Apply(ctx, fmt.Sprintf(`
apiVersion: kueue.x-k8s.io/v1beta2
kind: MultiKueueConfig
metadata: {name: %[1]q}
spec: {clusters: [%[2]s]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: AdmissionCheck
metadata: {name: %[1]q}
spec:
  controllerName: kueue.x-k8s.io/multikueue
  parameters: {apiGroup: kueue.x-k8s.io, kind: MultiKueueConfig, name: %[1]q}`, name, strings.Join(workers, ", ")))
}
