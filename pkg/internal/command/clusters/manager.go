package clusters

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/multicluster/health"
	"allot.dev/allot/pkg/internal/controller/multicluster/workers"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/kubeconfig"
	"allot.dev/allot/pkg/internal/object/workerrole"
)

// On the Secret with a worker's kubeconfig, these say which cluster it is for, and as whom.
const (
	identityAnnotation = "allot.dev/worker-uid"
	accountAnnotation  = "allot.dev/worker-account"
)

// manager is what the manager has already.
type manager struct {
	*cluster
	describedKinds []schema.GroupResource
	// secret has only its name if there is none yet. The others are then nil.
	secret     *corev1.Secret
	worker     *kueue.MultiKueueCluster
	workerList *kueue.MultiKueueConfig
}

// find returns the cluster-wide object of a name, or nil.
func find[T any, P interface {
	*T
	client.Object
}](ctx context.Context, c client.Client, name string) (P, error) {
	object := P(new(T))
	if err := c.Get(ctx, client.ObjectKey{Name: name}, object); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return object, nil
}

func (j *join) readManager(ctx context.Context) (*manager, error) {
	connection, err := j.connection.Config()
	if err != nil {
		return nil, err
	}
	m := &manager{}
	m.cluster, err = connect(ctx, "manager", connection)
	if err != nil {
		return nil, err
	}
	m.worker, err = find[kueue.MultiKueueCluster](ctx, m, j.name)
	if meta.IsNoMatchError(err) {
		return nil, errors.New("it does not serve MultiKueueClusters; install Allot on it first")
	}
	if err != nil {
		return nil, err
	}
	m.workerList, err = find[kueue.MultiKueueConfig](ctx, m, j.list)
	if err != nil {
		return nil, err
	}
	return m, cmp.Or(j.checkAdmissionCheck(ctx, m), j.readSecret(ctx, m), m.readDescribedKinds(ctx))
}

func (j *join) checkAdmissionCheck(ctx context.Context, m *manager) error {
	check, err := find[kueue.AdmissionCheck](ctx, m, j.list)
	if check == nil {
		return err
	}
	name, _ := health.ConfigName(check)
	if name != j.list || check.Spec.ControllerName != kueue.MultiKueueControllerName {
		return fmt.Errorf("AdmissionCheck %s has another controller or config; name another with --check", j.list)
	}
	return nil
}

func (j *join) readSecret(ctx context.Context, m *manager) (err error) {
	key := client.ObjectKey{Namespace: *j.connection.Flags.Namespace, Name: j.name + "-kubeconfig"}
	if m.worker != nil {
		source := m.worker.Spec.ClusterSource.KubeConfig
		if source == nil || source.LocationType == kueue.PathLocationType {
			return fmt.Errorf("MultiKueueCluster %s takes its credentials from a file or a ClusterProfile; "+
				"choose another name", j.name)
		}
		key.Name = source.Location
	}
	if key.Namespace == "" {
		key.Namespace, err = m.namespace(ctx)
		if err != nil {
			return err
		}
	}
	m.secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	return client.IgnoreNotFound(m.Get(ctx, key, m.secret))
}

// namespace returns the manager's own, which is where the Workloads' CRD sends its conversions.
func (m *manager) namespace(ctx context.Context) (string, error) {
	crd := &unstructured.Unstructured{}
	crd.SetAPIVersion("apiextensions.k8s.io/v1")
	crd.SetKind("CustomResourceDefinition")
	err := m.Get(ctx, client.ObjectKey{Name: "workloads." + kueue.GroupVersion.Group}, crd)
	name, _, _ := unstructured.NestedString(crd.Object,
		"spec", "conversion", "webhook", "clientConfig", "service", "namespace")
	return cmp.Or(name, config.Default().Namespace), err
}

// readDescribedKinds finds the kinds of job that are not built in. A JobKind has the name of its kind's CRD.
func (m *manager) readDescribedKinds(ctx context.Context) error {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(allot.GroupVersion.WithKind("JobKindList"))
	if err := m.List(ctx, list); err != nil && !meta.IsNoMatchError(err) {
		return err
	}
	for _, kind := range list.Items {
		resource := schema.ParseGroupResource(kind.Name)
		// A JobKind that names one of Kubernetes' own resources must not earn the manager rights to it.
		if m.isCustom(ctx, kind.Name) {
			m.describedKinds = append(m.describedKinds, resource)
		}
	}
	return nil
}

func (m *manager) isCustom(ctx context.Context, resource string) bool {
	crd := &metav1.PartialObjectMetadata{
		TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"},
	}
	return m.Get(ctx, client.ObjectKey{Name: resource}, crd) == nil
}

func kueueKind(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: kueue.GroupVersion.String(), Kind: kind}
}

func (j *join) managerObjects(m *manager, w *worker, credentials []byte) []workerrole.Object {
	secret := &corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: m.secret.Namespace, Name: m.secret.Name,
			Annotations: map[string]string{identityAnnotation: w.identity, accountAnnotation: w.account},
		},
		Data: map[string][]byte{kubeconfig.SecretKey: credentials},
	}

	cluster := &kueue.MultiKueueCluster{TypeMeta: kueueKind("MultiKueueCluster")}
	cluster.Name = j.name
	cluster.Spec.ClusterSource.KubeConfig = &kueue.KubeConfig{
		Location: secret.Name, LocationType: kueue.SecretLocationType,
	}
	if j.self {
		cluster.Annotations = map[string]string{workers.OwnClusterAnnotation: "true"}
	}

	check := &kueue.AdmissionCheck{TypeMeta: kueueKind("AdmissionCheck")}
	check.Name = j.list
	check.Spec = kueue.AdmissionCheckSpec{
		ControllerName: kueue.MultiKueueControllerName,
		Parameters: &kueue.AdmissionCheckParametersReference{
			APIGroup: kueue.GroupVersion.Group, Kind: "MultiKueueConfig", Name: j.list,
		},
	}
	return []workerrole.Object{secret, cluster, j.extended(m.workerList), check}
}

// extended returns the config with the worker in it. The stored one may be nil.
func (j *join) extended(stored *kueue.MultiKueueConfig) *kueue.MultiKueueConfig {
	next := &kueue.MultiKueueConfig{TypeMeta: kueueKind("MultiKueueConfig")}
	next.Name = j.list
	if stored != nil {
		next.Spec = *stored.Spec.DeepCopy()
	}
	if !slices.Contains(next.Spec.Clusters, j.name) {
		next.Spec.Clusters = append(next.Spec.Clusters, j.name)
	}
	if j.automation {
		next.Spec.QuotaManagement = new(kueue.QuotaManagementAutomated)
	}
	return next
}

func (j *join) storeOnManager(ctx context.Context, m *manager, objects []workerrole.Object) error {
	for _, object := range objects {
		var err error
		if _, shared := object.(*kueue.MultiKueueConfig); shared {
			err = j.addToConfig(ctx, m)
		} else {
			err = m.apply(ctx, j.out, object)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addToConfig changes only the version that it has read, so that two workers can be joined at once.
func (j *join) addToConfig(ctx context.Context, m *manager) error {
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return retry.OnError(retry.DefaultBackoff, raced, func() error {
		stored, err := find[kueue.MultiKueueConfig](ctx, m, j.list)
		if err != nil {
			return err
		}
		next := j.extended(stored)
		done := "unchanged"
		if stored == nil {
			done = "created"
			err = m.Create(ctx, next, client.FieldOwner(fieldManager))
		} else if !equality.Semantic.DeepEqual(stored.Spec, next.Spec) {
			done = "configured"
			stored.Spec = next.Spec
			err = m.Update(ctx, stored, client.FieldOwner(fieldManager))
		}
		if err == nil {
			fmt.Fprintf(j.out, "manager: multikueueconfig/%s %s\n", j.list, done)
		}
		return err
	})
}

func (j *join) awaitConnection(ctx context.Context, m *manager) error {
	if j.wait <= 0 {
		return nil
	}
	why := "it has not said why; see whether it runs"
	connected := func(ctx context.Context) (bool, error) {
		cluster, err := find[kueue.MultiKueueCluster](ctx, m, j.name)
		if cluster == nil {
			return false, err
		}
		active := meta.FindStatusCondition(cluster.Status.Conditions, kueue.MultiKueueClusterActive)
		if active == nil {
			return false, nil
		}
		why = active.Message
		return active.Status == metav1.ConditionTrue, nil
	}
	err := wait.PollUntilContextTimeout(ctx, pollInterval, j.wait, true, connected)
	if wait.Interrupted(err) {
		return fmt.Errorf("the objects are stored, but the manager has not connected to %s: %s. "+
			"If it needs another address than yours, repeat with --worker-server", j.name, why)
	}
	if err == nil {
		fmt.Fprintf(j.out, "%s is connected. It gets the jobs of each ClusterQueue that has the AdmissionCheck %s.\n",
			j.name, j.list)
	}
	return err
}
