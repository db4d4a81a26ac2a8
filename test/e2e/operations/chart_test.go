//go:build e2e

package operations_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/test/sandbox"
)

func render(ctx context.Context, values ...string) []*unstructured.Unstructured {
	GinkgoHelper()
	return must(sandbox.Decode(must(helm(ctx, append([]string{"template", release, "charts/allot"}, values...)...))))
}

func ofKind(objects []*unstructured.Unstructured, kind string) []*unstructured.Unstructured {
	return slices.DeleteFunc(slices.Clone(objects), func(object *unstructured.Unstructured) bool { return object.GetKind() != kind })
}

var _ = Describe("The chart", func() {
	It("runs two pods under restricted pod security", func(ctx context.Context) {
		Eventually(ctx, func() int32 {
			return fetch(ctx, &appsv1.Deployment{ObjectMeta: named("controller-manager")}).Status.ReadyReplicas
		}).Should(BeEquivalentTo(2))
	})

	DescribeTable("gives the visibility API a port and rights only when the manager serves it", func(ctx context.Context, config string, served bool) {
		text := must(helm(ctx, "template", release, "charts/allot", "--set-json=config="+config))
		Expect([]bool{strings.Contains(text, "targetPort: visibility"), strings.Contains(text, "apiservices")}).To(HaveEach(served))
	},
		Entry(nil, `{}`, false),
		Entry(nil, `{"visibilityServer": {}}`, true),
		Entry(nil, `{"visibilityServer": {"bindPort": 9000}, "featureGates": {"VisibilityOnDemand": false}}`, false),
	)

	It("lets the manager ungate pods and delete those of a lost node, but create none, when it queues only Jobs", func(ctx context.Context) {
		var verbs []string
		for _, object := range ofKind(render(ctx, "--set=config.integrations.frameworks={batch/job}"), "ClusterRole") {
			if strings.HasSuffix(object.GetName(), "-viewer-role") { // people's, not the manager's
				continue
			}
			var role rbacv1.ClusterRole
			Expect(json.Unmarshal(must(json.Marshal(object)), &role)).To(Succeed())
			for _, rule := range role.Rules {
				if slices.Contains(rule.Resources, "pods") {
					verbs = append(verbs, rule.Verbs...)
				}
			}
		}
		Expect(verbs).To(ConsistOf("get", "list", "watch", "patch", "delete"))
	})

	It("can leave the certificate to cert-manager", func(ctx context.Context) {
		objects := render(ctx, "--set=certManager.enabled=true,serviceMonitor.enabled=true,config.featureGates.VisibilityOnDemand=true")
		for _, object := range slices.Concat(ofKind(objects, "Issuer"), ofKind(objects, "Certificate")) {
			Expect(cluster.Client.Create(ctx, object.DeepCopy(), client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict))).To(Succeed())
		}
		var certificate *unstructured.Unstructured
		Expect(ofKind(objects, "Certificate")).To(ContainElement(HaveField("Object", HaveKeyWithValue("spec",
			HaveKeyWithValue("dnsNames", ConsistOf(prefix+"webhook-service."+namespace+".svc")))), &certificate))
		secret, _, _ := unstructured.NestedString(certificate.Object, "spec", "secretName")

		texts := map[string]string{}
		for _, object := range objects {
			text := string(must(json.Marshal(object)))
			texts[object.GetKind()] += text
			if strings.Contains(text, `"service":{"name":"`+prefix+`webhook-service"`) {
				Expect(object.GetAnnotations()).To(HaveKeyWithValue("cert-manager.io/inject-ca-from", namespace+"/"+certificate.GetName()), object.GetName())
			}
		}
		Expect(texts["Deployment"]).To(And(ContainSubstring(`"secretName":%q`, secret), ContainSubstring(`"mountPath":"/etc/allot-certificate"`)))
		Expect(texts["ConfigMap"]).To(And(ContainSubstring(`certDir: /etc/allot-certificate\n`), ContainSubstring(`internalCertManagement:\n  enable: false`)))
		Expect(texts["ServiceMonitor"]).To(ContainSubstring(`{"key":"ca.crt","name":%q}`, secret))
		// It may only read the key of the webhook for questions.
		const readsKey = `{"apiGroups":["admissionregistration.k8s.io"],"resources":["mutatingwebhookconfigurations"],"verbs":["list","watch"]}`
		Expect(texts["Role"] + strings.Replace(texts["ClusterRole"], readsKey, "", 1)).NotTo(MatchRegexp("webhook-server-cert|webhookconfigurations"))
		Expect(texts["MutatingWebhookConfiguration"]).To(MatchRegexp(`"path":"/answer/[a-z0-9]{32}"`))
	})

	DescribeTable("keeps a history in one pod of its own, on which the managers do not depend", func(ctx context.Context, values, database string, claims int) {
		objects := render(ctx, "--set=history.enabled=true", "--set="+values)
		Expect(ofKind(objects, "PersistentVolumeClaim")).To(HaveLen(claims))
		deployments := map[bool]*unstructured.Unstructured{}
		for _, object := range objects {
			isHistory := strings.Contains(object.GetName(), "-history")
			if isHistory {
				object = object.DeepCopy()
				object.SetNamespace(namespace)
				Expect(cluster.Client.Create(ctx, object.DeepCopy(), client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict))).To(Succeed())
			}
			if object.GetKind() == "Deployment" {
				deployments[isHistory] = object
			}
		}
		Expect(json.Marshal(deployments[true])).To(And(ContainSubstring(`"replicas":1,`), ContainSubstring(`"type":"Recreate"`), ContainSubstring(database)))
		Expect(json.Marshal(deployments[false])).To(And(ContainSubstring(`"replicas":2,`), ContainSubstring("--history-server="),
			ContainSubstring(`"mountPath":"/etc/allot-certificate"`), Not(MatchRegexp("postgres|persistentVolumeClaim"))))
	},
		Entry(nil, "history.retentionMonths=24", "--sqlite=", 1),
		Entry(nil, "history.volume.existingClaim=mine", `"claimName":"mine"`, 0),
		Entry(nil, "history.postgres.secretName=postgres", "--postgres-url-file=/etc/allot-postgres/url", 0),
	)

	DescribeTable("refuses values that cannot work", func(ctx context.Context, values, message string) {
		Expect(helm(ctx, "template", release, "charts/allot", "--set-json="+values)).Error().To(MatchError(ContainSubstring(message)))
	},
		Entry(nil, `serviceMonitor.enabled=true,config.metrics.bindAddress="0"`, "need metrics"),
		Entry(nil, `dashboard.enabled=true,config.metrics.enableClusterQueueResources=false`, "the dashboard shows these metrics"),
		Entry(nil, `extraArgs=["--feature-gates=VisibilityOnDemand=true"]`, "set it in config.featureGates"),
		Entry(nil, `history.postgres.secretName="postgres"`, "set history.enabled to true"),
		Entry(nil, `history.enabled=true,history.replicas=2`, "'replicas' not allowed"),
		Entry(nil, `history.enabled=true,history.retentionMonths=0`, "retentionMonths"),
		Entry(nil, `certManager.enable=true`, "'enable' not allowed"),
	)
})
