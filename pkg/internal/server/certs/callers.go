package certs

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// callerKind is a kind of object that can make the API server call a Service.
type callerKind struct {
	object client.Object
	list   client.ObjectList
}

var callerKinds = []callerKind{
	{&admissionv1.MutatingWebhookConfiguration{}, &admissionv1.MutatingWebhookConfigurationList{}},
	{&admissionv1.ValidatingWebhookConfiguration{}, &admissionv1.ValidatingWebhookConfigurationList{}},
	{&apiextensionsv1.CustomResourceDefinition{}, &apiextensionsv1.CustomResourceDefinitionList{}},
}

// bundlesFor returns the CA bundles by which an object trusts a Service.
func bundlesFor(service client.ObjectKey, object client.Object) (bundles []*[]byte) {
	admission := func(config *admissionv1.WebhookClientConfig) {
		if to := config.Service; to != nil && to.Namespace == service.Namespace && to.Name == service.Name {
			bundles = append(bundles, &config.CABundle)
		}
	}
	switch object := object.(type) {
	case *admissionv1.MutatingWebhookConfiguration:
		for i := range object.Webhooks {
			admission(&object.Webhooks[i].ClientConfig)
		}
	case *admissionv1.ValidatingWebhookConfiguration:
		for i := range object.Webhooks {
			admission(&object.Webhooks[i].ClientConfig)
		}
	case *apiextensionsv1.CustomResourceDefinition:
		conversion := object.Spec.Conversion
		if conversion != nil && conversion.Webhook != nil && conversion.Webhook.ClientConfig != nil {
			config := conversion.Webhook.ClientConfig
			if to := config.Service; to != nil && to.Namespace == service.Namespace && to.Name == service.Name {
				bundles = append(bundles, &config.CABundle)
			}
		}
	}
	return bundles
}

// dropSchemas keeps a cluster's CRDs, which can add up to hundreds of megabytes, out of memory.
func dropSchemas(object any) (any, error) {
	if crd, ok := object.(*apiextensionsv1.CustomResourceDefinition); ok {
		crd.Spec.Versions, crd.Annotations, crd.ManagedFields = nil, nil, nil
	}
	return object, nil
}

// publish gives the bundle to everything that calls the Service. One failure does not stop the rest.
func (k *Keeper) publish(ctx context.Context, bundle []byte) error {
	var failures []error
	for _, kind := range callerKinds {
		list := kind.list.DeepCopyObject().(client.ObjectList)
		if err := k.cache.List(ctx, list); err != nil {
			return err
		}
		items, err := meta.ExtractList(list)
		if err != nil {
			return err
		}
		for _, item := range items {
			failures = append(failures, k.publishTo(ctx, item.(client.Object), bundle))
		}
	}
	return errors.Join(failures...)
}

func (k *Keeper) publishTo(ctx context.Context, object client.Object, bundle []byte) error {
	before := object.DeepCopyObject().(client.Object)
	stale := false
	for _, trusted := range bundlesFor(k.service, object) {
		stale = stale || !bytes.Equal(*trusted, bundle)
		*trusted = bundle
	}
	if !stale {
		return nil
	}
	err := k.client.Patch(ctx, object, client.StrategicMergeFrom(before, client.MergeFromWithOptimisticLock{}))
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("giving the CA to %s: %w", before.GetName(), err)
	}
	return nil
}
