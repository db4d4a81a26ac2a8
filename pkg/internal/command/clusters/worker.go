package clusters

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/kubeconfig"
	"allot.dev/allot/pkg/internal/object/workerrole"
)

// tokenTimeout is how long Kubernetes may take to fill in a token.
const tokenTimeout = 30 * time.Second

// worker is the cluster that is being joined, as the caller reaches it.
type worker struct {
	*cluster
	account string
}

func (j *join) readWorker(ctx context.Context, account string) (*worker, error) {
	config, err := j.workerConfig()
	if err != nil {
		return nil, err
	}
	c, err := connect(ctx, "worker", config)
	if err != nil {
		return nil, err
	}
	workloads := schema.GroupKind{Group: kueue.GroupVersion.Group, Kind: "Workload"}
	_, err = c.RESTMapper().RESTMapping(workloads, kueue.GroupVersion.Version)
	if meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("it does not serve Workloads of %s; install Allot on it first", kueue.GroupVersion)
	}
	return &worker{cluster: c, account: account}, err
}

func (j *join) workerConfig() (*rest.Config, error) {
	if j.self {
		return j.connection.Config()
	}
	context := j.context
	if j.kubeconfig == "" {
		context = cmp.Or(context, j.name)
	}
	config, err := j.connection.Other(j.kubeconfig, context)
	if err != nil {
		return nil, fmt.Errorf("%w; name yours with --worker-context or --worker-kubeconfig", err)
	}
	return config, nil
}

// address returns how the manager is to reach the worker. One that was chosen in an earlier run stays.
func (j *join) address(m *manager, w *worker) (*clientcmdapi.Cluster, error) {
	own := rest.CopyConfig(w.config)
	if err := rest.LoadTLSFiles(own); err != nil {
		return nil, err
	}
	address := &clientcmdapi.Cluster{Server: own.Host, TLSServerName: own.ServerName}
	stored, refusal := kubeconfig.Parse(m.secret.Data[kubeconfig.SecretKey])
	switch {
	case j.server != "":
		address = &clientcmdapi.Cluster{Server: j.server}
	case refusal == nil && m.secret.Annotations[identityAnnotation] == w.identity:
		address = &clientcmdapi.Cluster{Server: stored.Host, TLSServerName: stored.ServerName}
	}
	address.CertificateAuthorityData = own.CAData

	trial, err := kubeconfig.Write(j.name, address, "trial")
	if err != nil {
		return nil, err
	}
	if _, refusal := kubeconfig.Parse(trial); refusal != nil {
		return nil, fmt.Errorf("the manager could not use this address, as %s; set --worker-server",
			refusal.Message)
	}
	return address, nil
}

func (j *join) prepareWorker(ctx context.Context, w *worker, rights []workerrole.Object) error {
	if j.rotate {
		if err := w.Delete(ctx, workerrole.Token(w.account)); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	for _, object := range rights {
		if err := w.apply(ctx, j.out, object); err != nil {
			return err
		}
	}
	return nil
}

// credentials returns the manager's kubeconfig for the worker.
func (j *join) credentials(ctx context.Context, w *worker, address *clientcmdapi.Cluster) ([]byte, error) {
	secret := workerrole.Token(w.account)
	filled := func(ctx context.Context) (bool, error) {
		err := w.Get(ctx, client.ObjectKeyFromObject(secret), secret)
		return len(secret.Data[corev1.ServiceAccountTokenKey]) > 0, err
	}
	switch err := wait.PollUntilContextTimeout(ctx, pollInterval, tokenTimeout, true, filled); {
	case apierrors.IsNotFound(err):
		return nil, errors.New("it has no token for the manager yet; first apply what --print worker prints")
	case wait.Interrupted(err):
		return nil, fmt.Errorf("no token was put in Secret %s/%s; see whether kube-controller-manager runs",
			secret.Namespace, secret.Name)
	case err != nil:
		return nil, err
	}

	// The caller may come in through a gateway with another certificate, or check none. What the cluster says of its
	// own authority holds for its own addresses. If the caller trusts the public authorities, so does the manager.
	own := secret.Data[corev1.ServiceAccountRootCAKey]
	trusted := address.CertificateAuthorityData
	if (w.config.Insecure || address.Server != w.config.Host) && !bytes.Contains(trusted, own) {
		address.CertificateAuthorityData = slices.Concat(trusted, []byte("\n"), own)
	}
	return kubeconfig.Write(j.name, address, string(secret.Data[corev1.ServiceAccountTokenKey]))
}
