//go:build integration

package manager_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	jsonpatch "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	kueuev1beta1 "allot.dev/allot/apis/kueue/v1beta1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/sandbox"
)

// replica is one manager. It ends with the spec that started it.
type replica struct {
	*sandbox.Process
	webhook, health, metrics sandbox.Port
}

// launch starts a manager with the chart's configuration, on its own ports, plus some YAML.
func launch(ctx context.Context, addition string, flags ...string) *replica {
	GinkgoHelper()
	r := &replica{}
	Expect(cluster.ReservePorts(ctx, &r.webhook, &r.health, &r.metrics)).To(Succeed())
	ports := fmt.Sprintf("{webhook: {host: 127.0.0.1, port: %d}, health: {healthProbeBindAddress: %q}, metrics: {bindAddress: %q}}",
		r.webhook, r.health.Address(), r.metrics.Address())
	config := []byte("{}")
	for _, layer := range []string{chartConfig, ports, addition} {
		if layer != "" {
			config = must(jsonpatch.MergePatch(config, must(yaml.YAMLToJSON([]byte(layer)))))
		}
	}
	name := fmt.Sprint("manager-", r.webhook)
	file := filepath.Join(cluster.Dir, name+".json")
	Expect(os.WriteFile(file, config, 0o600)).To(Succeed())

	r.Process = must(cluster.Run(name, append([]string{managerPath, "--config=" + file, "--kubeconfig=" + kubeconfig}, flags...)))
	r.LogOnFailure(GinkgoT())
	DeferCleanup(func(ctx context.Context) {
		r.Kill()
		Expect(cluster.Client.DeleteAllOf(ctx, &coordinationv1.Lease{}, client.InNamespace(namespace))).To(Succeed())
	})
	return r
}

// start launches a manager, waits until it is ready, and sends it the webhook calls.
func start(ctx context.Context, addition string) *replica {
	GinkgoHelper()
	r := launch(ctx, addition)
	r.awaitReady(ctx)
	routeTo(ctx, r.webhook)
	return r
}

func (r *replica) awaitReady(ctx context.Context) {
	GinkgoHelper()
	Expect(sandbox.Await(ctx, func(ctx context.Context) error { return r.probe(ctx, "/readyz") }, r.Process)).To(Succeed())
}

func (r *replica) probe(ctx context.Context, path string) error {
	_, err := sandbox.Get(ctx, http.DefaultClient, "http://"+r.health.Address()+path)
	return err
}

// failure waits for the manager to exit with status 1, and returns its output.
func (r *replica) failure() string {
	GinkgoHelper()
	Eventually(r.Exited()).Should(BeClosed())
	Expect(r.Err()).To(MatchError(ContainSubstring("exit status 1")))
	return r.Log()
}

// hook is one admission or conversion webhook of the release.
type hook struct {
	owner client.Object
	// pointer locates its clientConfig for a JSON patch.
	pointer string
	bundle  []byte
}

func hooks(ctx context.Context) (all []hook) {
	GinkgoHelper()
	mutating := fetch(ctx, &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: prefix + "mutating-webhook-configuration"}})
	for i, w := range mutating.Webhooks {
		all = append(all, hook{mutating, fmt.Sprintf("/webhooks/%d/clientConfig", i), w.ClientConfig.CABundle})
	}
	validating := fetch(ctx, &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: prefix + "validating-webhook-configuration"}})
	for i, w := range validating.Webhooks {
		all = append(all, hook{validating, fmt.Sprintf("/webhooks/%d/clientConfig", i), w.ClientConfig.CABundle})
	}
	var crds apiextensionsv1.CustomResourceDefinitionList
	Expect(cluster.Client.List(ctx, &crds)).To(Succeed())
	for i, crd := range crds.Items {
		if w := crd.Spec.Conversion.Webhook; w != nil {
			all = append(all, hook{&crds.Items[i], "/spec/conversion/webhook/clientConfig", w.ClientConfig.CABundle})
		}
	}
	return all
}

// set writes a field, given as JSON, of the hook's clientConfig.
func (h hook) set(ctx context.Context, field string, value any) {
	GinkgoHelper()
	change := fmt.Appendf(nil, `[{"op": "add", "path": "%s/%s", "value": %v}]`, h.pointer, field, value)
	Expect(cluster.Client.Patch(ctx, h.owner.DeepCopyObject().(client.Object), client.RawPatch(types.JSONPatchType, change))).To(Succeed())
}

// routeTo does the Service's job of choosing a replica.
func routeTo(ctx context.Context, port sandbox.Port) {
	GinkgoHelper()
	for _, h := range hooks(ctx) {
		h.set(ctx, "service/port", port)
	}
}

// callWebhooks has the API server convert, mutate and validate a queue, and stores nothing.
func callWebhooks(ctx context.Context) error {
	queue := &kueuev1beta1.ClusterQueue{ObjectMeta: metav1.ObjectMeta{Name: "trial"}}
	if err := cluster.Client.Create(ctx, queue, client.DryRunAll); err != nil {
		return err
	}
	if len(queue.Finalizers) != 1 || queue.Finalizers[0] != kueue.ResourceInUseFinalizerName {
		return errors.New("the mutating webhook was not called")
	}
	return nil
}
