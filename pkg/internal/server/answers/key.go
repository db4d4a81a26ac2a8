package answers

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	informers "k8s.io/client-go/informers/admissionregistration/v1"
	"k8s.io/client-go/kubernetes"
	listers "k8s.io/client-go/listers/admissionregistration/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// webhookName is the chart's for the webhook, and path is what its key follows.
	webhookName, path = "questions.allot.dev", "/answer/"
	// minKeyLength keeps a key from being guessed. keyRetry is the pause after one could not be stored.
	minKeyLength = 24
	keyRetry     = 5 * time.Second
)

// gate lets only the API server ask.
//
// A review says who the caller is, so whoever could send one to the manager's port could ask as anybody. The API server
// shows webhooks no credentials unless its own flags are changed. So the webhook's path ends in a random key, which
// only those know who may read webhook configurations. The chart has the API server ignore failures of this webhook, as
// it would otherwise quote the path to the caller.
type gate struct {
	writer   client.Writer
	informer cache.SharedIndexInformer
	// tried is set once the key has been read or written, or that has failed.
	tried atomic.Bool
}

func newGate(cluster kubernetes.Interface, writer client.Writer) *gate {
	informer := informers.NewMutatingWebhookConfigurationInformer(cluster, 0, nil)
	return &gate{writer: writer, informer: informer}
}

func (g *gate) configurations() []*admissionv1.MutatingWebhookConfiguration {
	all, _ := listers.NewMutatingWebhookConfigurationLister(g.informer.GetIndexer()).List(labels.Everything())
	return all
}

// keyOf returns the key of Allot's webhook, or "" if it has none or is another.
func keyOf(webhook *admissionv1.MutatingWebhook) string {
	address := ptr.Deref(webhook.ClientConfig.URL, "")
	if service := webhook.ClientConfig.Service; service != nil {
		address = ptr.Deref(service.Path, "")
	}
	_, key, _ := strings.Cut(address, path)
	if webhook.Name != webhookName || len(key) < minKeyLength {
		return ""
	}
	return key
}

// guard passes on the requests that have the key.
func (g *gate) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if g.opensTo(strings.TrimPrefix(request.URL.Path, path)) {
			next.ServeHTTP(w, request)
		} else {
			http.NotFound(w, request)
		}
	})
}

func (g *gate) opensTo(given string) bool {
	for _, configuration := range g.configurations() {
		for i := range configuration.Webhooks {
			key := keyOf(&configuration.Webhooks[i])
			if key != "" && subtle.ConstantTimeCompare([]byte(key), []byte(given)) == 1 {
				return true
			}
		}
	}
	return false
}

// NeedLeaderElection is false: every replica answers.
func (*gate) NeedLeaderElection() bool { return false }

// Ready is a readiness check. A key that cannot be stored stops only answers, so it does not keep the manager unready.
func (g *gate) Ready(*http.Request) error {
	if !g.tried.Load() {
		return errors.New("the webhook for questions has no key yet")
	}
	return nil
}

// Start gives the webhook a key whenever it lacks one, until ctx ends.
func (g *gate) Start(ctx context.Context) error {
	changed := make(chan struct{}, 1)
	notify := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	_, err := g.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: notify, UpdateFunc: func(_, item any) { notify(item) },
	})
	if err != nil {
		return err
	}
	go g.informer.RunWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), g.informer.HasSynced)

	for ctx.Err() == nil {
		var retry <-chan time.Time
		wrote, err := g.addKeys(ctx)
		if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Questions get no answers")
			retry = time.After(keyRetry)
		}
		if !wrote || err != nil {
			g.tried.Store(true)
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-retry:
		}
	}
	return nil
}

// addKeys reports whether it has tried to store one. A replica that loses the race then sees the winner's.
func (g *gate) addKeys(ctx context.Context) (wrote bool, err error) {
	for _, stored := range g.configurations() {
		for i := range stored.Webhooks {
			if stored.Webhooks[i].Name != webhookName || keyOf(&stored.Webhooks[i]) != "" {
				continue
			}
			next := stored.DeepCopy()
			setPath(&next.Webhooks[i].ClientConfig, path+strings.ToLower(rand.Text()))
			err := g.writer.Patch(ctx, next, client.StrategicMergeFrom(stored, client.MergeFromWithOptimisticLock{}))
			if err != nil && !apierrors.IsConflict(err) {
				return true, fmt.Errorf("giving webhook %s of %s a key: %w", webhookName, stored.Name, err)
			}
			wrote = true
		}
	}
	return wrote, nil
}

func setPath(config *admissionv1.WebhookClientConfig, keyed string) {
	if config.Service != nil {
		config.Service.Path = &keyed
		return
	}
	host, _, _ := strings.Cut(ptr.Deref(config.URL, ""), path)
	config.URL = new(strings.TrimSuffix(host, "/") + keyed)
}
