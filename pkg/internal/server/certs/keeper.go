package certs

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// checkEvery is how often rotation is considered when nothing changes.
const checkEvery = 10 * time.Minute

// The pauses after a sync that failed.
const firstRetry, longestRetry = 100 * time.Millisecond, 30 * time.Second

// Keeper runs in every replica. They agree through the Secret: the first write wins.
type Keeper struct {
	service, secret client.ObjectKey
	client          client.Client
	cache           cache.Cache

	certificate atomic.Pointer[tls.Certificate]
	trusted     atomic.Bool
	// published is the bundle that every caller had after the last sync, if they all had one.
	published []byte
}

// NewKeeper returns a Keeper of a certificate for the Service, stored in the Secret.
func NewKeeper(config *rest.Config, service, secret client.ObjectKey) (*Keeper, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	direct, err := client.New(config, client.Options{Scheme: scheme})
	if err != nil {
		return nil, err
	}
	watched, err := cache.New(config, cache.Options{
		Scheme:           scheme,
		Mapper:           direct.RESTMapper(),
		DefaultTransform: dropSchemas,
		ByObject: map[client.Object]cache.ByObject{&corev1.Secret{}: {
			Namespaces: map[string]cache.Config{secret.Namespace: {}},
			Field:      fields.OneTermEqualSelector("metadata.name", secret.Name),
		}},
	})
	if err != nil {
		return nil, err
	}
	return &Keeper{service: service, secret: secret, client: direct, cache: watched}, nil
}

// GetCertificate is for tls.Config.
func (k *Keeper) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if certificate := k.certificate.Load(); certificate != nil {
		return certificate, nil
	}
	return nil, fmt.Errorf("no certificate has been read from the Secret %s yet", k.secret)
}

// Ready fails until the API server has been given the CA. It does not fail
// again later: every replica would leave the Service at once, and fix nothing.
func (k *Keeper) Ready(*http.Request) error {
	if !k.trusted.Load() {
		return errors.New("the webhooks do not have the CA yet")
	}
	return nil
}

// Start keeps the certificate current and trusted until ctx ends.
func (k *Keeper) Start(ctx context.Context) error {
	changed := make(chan struct{}, 1)
	notify := func(item any) {
		object, _ := item.(client.Object)
		// An item that is not an object stands for a deletion that the watch missed.
		if _, secret := item.(*corev1.Secret); secret || object == nil || len(bundlesFor(k.service, object)) > 0 {
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	}
	watched := []client.Object{&corev1.Secret{}}
	for _, kind := range callerKinds {
		watched = append(watched, kind.object)
	}
	for _, object := range watched {
		informer, err := k.cache.GetInformer(ctx, object)
		if err != nil {
			return err
		}
		if _, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc: notify, DeleteFunc: notify, UpdateFunc: func(_, item any) { notify(item) },
		}); err != nil {
			return err
		}
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return k.cache.Start(ctx) })
	if k.cache.WaitForCacheSync(ctx) {
		k.keep(ctx, changed)
	}
	return group.Wait()
}

// keep syncs after each change, and from time to time, until ctx ends.
func (k *Keeper) keep(ctx context.Context, changed <-chan struct{}) {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[client.ObjectKey](firstRetry, longestRetry)
	for ctx.Err() == nil {
		delay := checkEvery
		if err := k.sync(ctx); err != nil && ctx.Err() == nil {
			delay = backoff.When(k.secret)
			// Losing a race with another replica is no fault, unless it keeps happening.
			if !apierrors.IsConflict(err) || backoff.NumRequeues(k.secret) > 5 {
				log.FromContext(ctx).Error(err, "Cannot keep the webhook certificate", "secret", k.secret)
			}
		} else {
			backoff.Forget(k.secret)
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(delay):
		}
	}
}

// sync takes any step of rotation that is due, serves the certificate, and publishes the bundle.
func (k *Keeper) sync(ctx context.Context) error {
	// Not from the cache: a replica whose watch lags would keep restoring an old bundle.
	secret := &corev1.Secret{}
	err := k.client.Get(ctx, k.secret, secret)
	if apierrors.IsNotFound(err) {
		// Unlike a create, an apply names its object, so RBAC can allow just this Secret.
		secret.Namespace, secret.Name = k.secret.Namespace, k.secret.Name
		empty := fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": %q}}`, secret.Name)
		err = k.client.Patch(ctx, secret, client.RawPatch(types.ApplyPatchType, empty),
			client.FieldOwner("allot-manager"))
	}
	if err != nil {
		return err
	}

	host := k.service.Name + "." + k.service.Namespace + ".svc"
	published := k.published != nil && bytes.Equal(k.published, secret.Data[bundleKey])
	keys, err := keyring(secret.Data).advance(host, published)
	if err != nil {
		return err
	}
	if !maps.EqualFunc(keys, secret.Data, bytes.Equal) {
		secret.Data = keys
		if err := k.client.Update(ctx, secret); err != nil {
			return err
		}
		log.FromContext(ctx).Info("Renewed the webhook certificate",
			"secret", k.secret, "staged", keys[staged.cert] != nil)
	}
	k.certificate.Store(keys.load(serving, host))

	k.published = nil
	if err := k.publish(ctx, keys[bundleKey]); err != nil {
		return err
	}
	k.published = keys[bundleKey]
	k.trusted.Store(true)
	return nil
}
