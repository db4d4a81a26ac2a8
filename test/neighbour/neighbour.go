// Package neighbour is somebody else's mutating webhook, for tests: one that adds a sidecar or a label, fails or hangs.
package neighbour

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/test/sandbox"
)

// Webhook says what a neighbour is called for, and what it does.
type Webhook struct {
	// Namespaces and Resources, such as "pods" or "jobs", select the objects. It sees them created and updated.
	Namespaces, Resources []string
	Do                    Action
	// Early has it called before Allot's webhooks. Otherwise it is called after them.
	Early bool
	// Timeout is how long the API server waits for it, in whole seconds. The default is 10.
	Timeout time.Duration
}

// A Neighbour is a registered Webhook.
type Neighbour struct {
	cluster       *sandbox.Sandbox
	server        *httptest.Server
	configuration *registration.MutatingWebhookConfiguration
	endCalls      context.CancelFunc
}

// Start returns once the API server calls the webhook.
func Start(ctx context.Context, cluster *sandbox.Sandbox, webhook Webhook) (*Neighbour, error) {
	pair, err := tls.LoadX509KeyPair(filepath.Join(cluster.CertDir, "tls.crt"), filepath.Join(cluster.CertDir, "tls.key"))
	if err != nil {
		return nil, err
	}
	lifetime, endCalls := context.WithCancel(context.Background())
	routes := http.NewServeMux()
	routes.Handle("/review", serve(lifetime, webhook.Do))
	routes.Handle("/probe", serve(lifetime, AddLabel(probeLabel, "answered")))
	server := httptest.NewUnstartedServer(routes)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()

	n := &Neighbour{cluster: cluster, server: server, endCalls: endCalls}
	n.configuration = n.configure(webhook)
	if err := cluster.Client.Create(ctx, n.configuration); err != nil {
		return nil, errors.Join(err, n.Stop(ctx))
	}
	return n, n.awaitCalled(ctx, true)
}

// Stop returns once the API server no longer calls the webhook. It may be called twice.
func (n *Neighbour) Stop(ctx context.Context) error {
	defer n.server.Close()
	defer n.endCalls()
	if err := n.cluster.Client.Delete(ctx, n.configuration); err != nil {
		return client.IgnoreNotFound(err)
	}
	return n.awaitCalled(ctx, false)
}

// probeLabel marks the ConfigMap whose dry run shows whether a configuration is in force.
const probeLabel = "neighbour.allot.dev/probe"

func (n *Neighbour) configure(webhook Webhook) *registration.MutatingWebhookConfiguration {
	// The API server calls configurations in the order of their names.
	name := "zz-neighbour-"
	if webhook.Early {
		name = "aa-neighbour-"
	}
	name += strings.ToLower(rand.Text())

	review := n.entry("review", webhook.Resources...)
	review.NamespaceSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: webhook.Namespaces},
	}}
	if webhook.Timeout > 0 {
		review.TimeoutSeconds = new(int32(webhook.Timeout.Seconds()))
	}
	probe := n.entry("probe", "configmaps")
	probe.ObjectSelector = &metav1.LabelSelector{MatchLabels: map[string]string{probeLabel: name}}
	return &registration.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Webhooks:   []registration.MutatingWebhook{review, probe},
	}
}

func (n *Neighbour) entry(path string, resources ...string) registration.MutatingWebhook {
	return registration.MutatingWebhook{
		Name:                    path + ".neighbour.example.com",
		ClientConfig:            registration.WebhookClientConfig{URL: new(n.server.URL + "/" + path), CABundle: n.cluster.Config.CAData},
		SideEffects:             new(registration.SideEffectClassNone),
		AdmissionReviewVersions: []string{"v1"},
		Rules: []registration.RuleWithOperations{{
			Operations: []registration.OperationType{registration.Create, registration.Update},
			Rule:       registration.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: resources},
		}},
	}
}

func (n *Neighbour) awaitCalled(ctx context.Context, wanted bool) error {
	name := n.configuration.Name
	return wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
			Namespace: metav1.NamespaceDefault, Name: name, Labels: map[string]string{probeLabel: name},
		}}
		err := n.cluster.Client.Create(ctx, probe, client.DryRunAll)
		called := probe.Labels[probeLabel] != name
		return called == wanted, err
	})
}

func serve(lifetime context.Context, action Action) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(lifetime, cancel)()
		var review admissionv1.AdmissionReview
		body, err := io.ReadAll(r.Body)
		if err == nil {
			err = json.Unmarshal(body, &review)
		}
		if err == nil {
			review.Response, err = answer(ctx, review.Request, action)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		review.Request = nil
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review)
	}
}

func answer(ctx context.Context, request *admissionv1.AdmissionRequest, action Action) (*admissionv1.AdmissionResponse, error) {
	call := Call{Object: &unstructured.Unstructured{}}
	err := call.Object.UnmarshalJSON(request.Object.Raw)
	if err == nil && request.Operation == admissionv1.Update {
		call.Old = &unstructured.Unstructured{}
		err = call.Old.UnmarshalJSON(request.OldObject.Raw)
	}
	if err != nil {
		return nil, fmt.Errorf("decoding the object: %w", err)
	}
	if err := action(ctx, call); err != nil {
		return nil, err
	}
	changed, err := call.Object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	response := &admissionv1.AdmissionResponse{UID: request.UID, Allowed: true}
	operations, err := jsonpatch.CreatePatch(request.Object.Raw, changed)
	if err != nil || len(operations) == 0 {
		return response, err
	}
	response.PatchType = new(admissionv1.PatchTypeJSONPatch)
	response.Patch, err = json.Marshal(operations)
	return response, err
}
