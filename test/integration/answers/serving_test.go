//go:build integration

package answers_test

import (
	"net/http"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/test/integration/internal/rig"
)

var _ = Describe("Questions", Ordered, func() {
	var team *rig.Team
	var di *person
	var configuration rig.Ref[*admissionv1.MutatingWebhookConfiguration]

	address := func(stored *admissionv1.MutatingWebhookConfiguration) *string {
		at := slices.IndexFunc(stored.Webhooks, func(w admissionv1.MutatingWebhook) bool { return w.Name == "questions.allot.dev" })
		return stored.Webhooks[at].ClientConfig.URL
	}
	key := func() string {
		stored, err := configuration.Get()
		Expect(err).NotTo(HaveOccurred())
		_, key, _ := strings.Cut(*address(stored), "/answer/")
		return key
	}

	BeforeAll(func() {
		team = cluster.Team("cpu=2")
		di = tenant("di", team)
		di.submit(team, "runs", "cpu=2", limitedTo("3600")).Starts()
		di.submit(team, "waits", "cpu=1").Says("InsufficientQuota")
		configuration = rig.Find(cluster, &admissionv1.MutatingWebhookConfiguration{
			ObjectMeta: metav1.ObjectMeta{Name: "allot-mutating-webhook-configuration"},
		})
	})

	It("are never stored", func() {
		Expect(di.Create(ctx, di.question("self", ""))).To(MatchError(ContainSubstring("--dry-run=server")))
	})

	It("take a right", func() {
		stranger, err := cluster.ClientFor("stranger")
		Expect(err).NotTo(HaveOccurred())
		p := &person{Client: stranger, name: "stranger", namespace: team.Name}
		Expect(p.refusal("self", "")).To(Satisfy(apierrors.IsForbidden))
		out, _ := p.allot("explain", "clusterqueue/"+team.Name)
		Expect(out).To(ContainSubstring("a RoleBinding to allot-batch-user-role grants"))
	})

	It("are answered only at the address that the API server has", func() {
		web, err := rest.HTTPClientFor(rest.AnonymousClientConfig(cluster.Config))
		Expect(err).NotTo(HaveOccurred())
		status := func(path string) int {
			request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+cluster.Manager.Webhook.Address()+path, nil)
			Expect(err).NotTo(HaveOccurred())
			response, err := web.Do(request)
			Expect(err).NotTo(HaveOccurred())
			defer response.Body.Close()
			return response.StatusCode
		}
		old := key()
		Expect(status("/answer/" + old)).To(Equal(http.StatusOK))
		Expect(status("/answer/")).To(Equal(http.StatusNotFound))
		Expect(status("/answer/" + old[1:])).To(Equal(http.StatusNotFound))

		By("removing the key, which has a new one made")
		configuration.Edit(func(stored *admissionv1.MutatingWebhookConfiguration) {
			*address(stored) = "https://" + cluster.Manager.Webhook.Address()
		})
		Eventually(key).ShouldNot(BeElementOf("", old))
		di.hears("self", "", has(".name", "di"))
		Expect(status("/answer/" + old)).To(Equal(http.StatusNotFound))
	})

	It("are refused past a size", func() {
		Expect(di.refusal("jobs", "text: "+strings.Repeat("x", 256<<10))).To(MatchError(ContainSubstring("may have 256")))
	})

	It("get the same answers from a replica that follows", func() {
		expected := And(has(".explanation.position", "1"), has(".explanation.cause", "InsufficientQuota"),
			has(".explanation.start.by", Not(BeEmpty())), has(".explanation.flavors[0].shortages[0].free", "0"))
		di.hears("job", "name: waits", expected)

		follower, err := cluster.Manager.Replica(ctx)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(follower.Kill)
		sendTo := func(host, key string) {
			configuration.Edit(func(stored *admissionv1.MutatingWebhookConfiguration) {
				*address(stored) = "https://" + host + "/answer/" + key
			})
		}
		// The new key shows when the API server has switched: the leader accepts the old one no longer.
		sendTo(follower.Webhook.Address(), strings.Repeat("follower", 4))
		Eventually(func() (string, error) { return di.try("job", "name: waits") }).MustPassRepeatedly(5).Should(expected)
		sendTo(cluster.Manager.Webhook.Address(), strings.Repeat("leader", 5))
	})

	It("say that the manager is away, and nothing of its address", func() {
		secret := key()
		cluster.Crash(func() {
			Eventually(func() error { return di.Create(ctx, di.question("self", ""), client.DryRunAll) }).
				Should(And(Satisfy(apierrors.IsInvalid), Not(MatchError(ContainSubstring(secret)))))
			out, err := di.allot("explain", "clusterqueue/"+team.Name)
			Expect(err).To(HaveOccurred())
			Expect(out).To(HavePrefix("Error: the manager is away"))
			Expect(di.allot("explain", "waits")).To(ContainSubstring("the manager is away, so this goes by what is stored"))

			answered := di.question("self", "")
			answered.Object["answer"] = map[string]any{}
			Expect(di.Create(ctx, answered)).To(MatchError(ContainSubstring("never stored")))
		})
		di.hears("self", "", has(".name", "di"))
	})
})
