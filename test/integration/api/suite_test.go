//go:build integration

// Package api_test checks the schemas, webhooks and conversion of the kueue.x-k8s.io API.
package api_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/sandbox"
)

func TestAPI(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "API")
}

var cluster *sandbox.Sandbox

// The manager runs as a follower. It serves the webhooks and writes nothing, so an object holds
// exactly what a spec put in it.
var _ = BeforeSuite(func(ctx SpecContext) {
	var err error
	cluster, err = sandbox.Start(ctx, sandbox.Options{})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(cluster.Stop)

	Expect(cluster.Manager.Stop()).To(Succeed())
	Expect(cluster.Apply(ctx, `
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {namespace: `+sandbox.ManagerNamespace+`, name: c1f6bfd2.kueue.x-k8s.io}
spec: {holderIdentity: the-suite, leaseDurationSeconds: 86400}
`)).To(Succeed())
	// Manager.Start would clear the lease.
	Expect(cluster.Manager.Process.Start()).To(Succeed())
	Expect(sandbox.Await(ctx, func(ctx context.Context) error {
		return cluster.Client.Create(ctx, object("Cohort", ""), client.DryRunAll)
	}, cluster.Manager.Process)).To(Succeed())
})

var _ = BeforeEach(func() { cluster.Manager.LogOnFailure(GinkgoT()) })

// object makes an object from a kind, "Workload" or "v1beta1 Workload", and the inside of a YAML
// flow mapping with its other fields.
func object(kind, fields string) *unstructured.Unstructured {
	GinkgoHelper()
	version := "v1beta2"
	if prefix, rest, found := strings.Cut(kind, " "); found {
		version, kind = prefix, rest
	}
	o := &unstructured.Unstructured{}
	Expect(o.UnmarshalJSON(toJSON(fmt.Sprintf("apiVersion: %s/%s, kind: %s, %s", kueue.GroupName, version, kind, fields)))).To(Succeed())
	if o.GetName() == "" {
		o.SetGenerateName("test-")
	}
	if kind == "Workload" || kind == "LocalQueue" {
		o.SetNamespace(metav1.NamespaceDefault)
	}
	return o
}

func toJSON(fields string) []byte {
	GinkgoHelper()
	raw, err := yaml.YAMLToJSONStrict([]byte("{" + strings.ReplaceAll(fields, "\t", " ") + "}"))
	Expect(err).NotTo(HaveOccurred(), fields)
	return raw
}

// create stores an object and then its status, if it has one.
func create(ctx context.Context, c client.Client, o *unstructured.Unstructured) error {
	status, hasStatus := o.Object["status"]
	if err := c.Create(ctx, o, client.FieldValidation(metav1.FieldValidationStrict)); err != nil || !hasStatus {
		return err
	}
	o.Object["status"] = status
	return c.Status().Update(ctx, o, client.FieldValidation(metav1.FieldValidationStrict))
}

func stored(ctx context.Context, kind, fields string) *unstructured.Unstructured {
	GinkgoHelper()
	o := object(kind, fields)
	Expect(create(ctx, cluster.Client, o)).To(Succeed())
	return o
}

// patch merges fields into an object, or into its status if they begin with that.
func patch(ctx context.Context, o *unstructured.Unstructured, fields string) error {
	GinkgoHelper()
	merge := client.RawPatch(types.MergePatchType, toJSON(fields))
	if strings.HasPrefix(fields, "status:") {
		return cluster.Client.Status().Patch(ctx, o, merge)
	}
	return cluster.Client.Patch(ctx, o, merge)
}

// readAs fetches an object in the given version.
func readAs(ctx context.Context, version string, o *unstructured.Unstructured) *unstructured.Unstructured {
	GinkgoHelper()
	read := object(version+" "+o.GetKind(), "")
	Expect(cluster.Client.Get(ctx, client.ObjectKeyFromObject(o), read)).To(Succeed())
	return read
}

// haveFields matches an object whose top-level fields, of those given, are exactly as given.
func haveFields(fields string) OmegaMatcher {
	want := toJSON(fields)
	return WithTransform(func(o *unstructured.Unstructured) ([]byte, error) {
		var picked map[string]any
		if err := json.Unmarshal(want, &picked); err != nil {
			return nil, err
		}
		for key := range picked {
			picked[key] = o.Object[key]
		}
		return json.Marshal(picked)
	}, MatchJSON(want))
}

// accepted is the outcome of a valid write.
var accepted = Succeed()

// refused is the outcome of a write whose error names the field and says what is given.
func refused(field, saying string) OmegaMatcher {
	return MatchError(And(ContainSubstring(field+":"), ContainSubstring(saying)))
}

// creating is the body of a table of new objects.
func creating(kind string) func(SpecContext, string, OmegaMatcher) {
	return func(ctx SpecContext, fields string, outcome OmegaMatcher) {
		Expect(create(ctx, cluster.Client, object(kind, fields))).To(outcome)
	}
}

// updating is the body of a table of edits to stored objects.
func updating(kind string) func(SpecContext, string, string, OmegaMatcher) {
	return func(ctx SpecContext, fields, edit string, outcome OmegaMatcher) {
		Expect(patch(ctx, stored(ctx, kind, fields), edit)).To(outcome)
	}
}

// times joins n copies of an item with commas, with each # replaced by the copy's number.
func times(n int, item string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(item, "#", fmt.Sprint(i))
	}
	return strings.Join(items, ", ")
}

func letters(n int) string { return strings.Repeat("a", n) }
