package clusters

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workerrole"
)

const (
	fieldManager   = "allot-clusters-join"
	pollInterval   = 200 * time.Millisecond
	requestTimeout = 30 * time.Second
)

// cluster is the manager or the worker.
type cluster struct {
	client.Client
	role   string
	config *rest.Config
	// identity is the UID of kube-system, which is the usual way to tell clusters apart.
	identity string
}

func connect(ctx context.Context, role string, config *rest.Config) (*cluster, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), kueue.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	if config.Timeout == 0 {
		config.Timeout = requestTimeout
	}
	c, err := client.New(config, client.Options{Scheme: scheme})
	if err != nil {
		return nil, err
	}

	var system corev1.Namespace
	err = c.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system)
	if transport, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("cannot reach the cluster at %s: %w", config.Host, transport.Err)
	}
	if apierrors.IsUnauthorized(err) {
		return nil, fmt.Errorf("the cluster at %s does not accept your credentials", config.Host)
	}
	return &cluster{Client: c, role: role, config: config, identity: string(system.UID)}, err
}

// apply creates an object or sets its fields, and says what that did.
func (c *cluster) apply(ctx context.Context, out io.Writer, object workerrole.Object) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return err
	}
	delete(fields, "status")
	wanted := &unstructured.Unstructured{Object: fields}
	before := &metav1.PartialObjectMetadata{}
	before.SetGroupVersionKind(wanted.GroupVersionKind())
	if err := c.Get(ctx, client.ObjectKeyFromObject(wanted), before); client.IgnoreNotFound(err) != nil {
		return err
	}

	name := strings.ToLower(wanted.GetKind()) + "/" + wanted.GetName()
	configuration := client.ApplyConfigurationFromUnstructured(wanted)
	if err := c.Apply(ctx, configuration, client.FieldOwner(fieldManager), client.ForceOwnership); err != nil {
		return fmt.Errorf("applying %s: %w", name, err)
	}
	done := "configured"
	switch before.ResourceVersion {
	case "":
		done = "created"
	case wanted.GetResourceVersion():
		done = "unchanged"
	}
	fmt.Fprintf(out, "%s: %s %s\n", c.role, name, done)
	return nil
}
