//go:build integration

package multicluster_test

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

type clusterRef = rig.Ref[*kueue.MultiKueueCluster]

// credentials is a kubeconfig with one context, in a form that is easy to spoil.
type credentials struct {
	*clientcmdapi.Cluster
	*clientcmdapi.AuthInfo
}

func credentialsFor(ctx context.Context, w *sandbox.Worker) credentials {
	GinkgoHelper()
	text, err := w.Credentials(ctx)
	Expect(err).NotTo(HaveOccurred())
	file, err := clientcmd.Load(text)
	Expect(err).NotTo(HaveOccurred())
	return credentials{file.Clusters[w.Name], file.AuthInfos[w.Name]}
}

func (c credentials) text() string {
	GinkgoHelper()
	text, err := clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"w": c.Cluster}, AuthInfos: map[string]*clientcmdapi.AuthInfo{"w": c.AuthInfo},
		Contexts: map[string]*clientcmdapi.Context{"w": {Cluster: "w", AuthInfo: "w"}}, CurrentContext: "w",
	})
	Expect(err).NotTo(HaveOccurred())
	return string(text)
}

// leadTo points the credentials at a server that the spec plays.
func (c credentials) leadTo(handler http.HandlerFunc) {
	server := httptest.NewTLSServer(handler)
	DeferCleanup(server.Close)
	c.Server = server.URL
	c.CertificateAuthorityData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
}

func storeKubeconfig(name, text string) {
	GinkgoHelper()
	manager.Must(`{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: %s}, stringData: {kubeconfig: %q}}`,
		sandbox.ManagerNamespace, name, text)
}

func clusterNamed(name string) clusterRef {
	return rig.Find(manager, &kueue.MultiKueueCluster{ObjectMeta: metav1.ObjectMeta{Name: name}})
}

func checkNamed(name string) rig.Ref[*kueue.AdmissionCheck] {
	return rig.Find(manager, &kueue.AdmissionCheck{ObjectMeta: metav1.ObjectMeta{Name: name}})
}

// addCluster creates a MultiKueueCluster that lasts as long as the spec.
func addCluster(name, source string) clusterRef {
	GinkgoHelper()
	manager.Must(`{apiVersion: kueue.x-k8s.io/v1beta2, kind: MultiKueueCluster, metadata: {name: %s}, spec: {clusterSource: {%s}}}`, name, source)
	DeferCleanup(func() { clusterNamed(name).Delete() })
	return clusterNamed(name)
}

func addClusterWith(kubeconfig string) clusterRef {
	GinkgoHelper()
	name := manager.Name("extra")
	storeKubeconfig(name, kubeconfig)
	return addCluster(name, "kubeConfig: {location: "+name+"}")
}

func activeSince(cluster clusterRef) metav1.Time {
	return meta.FindStatusCondition(cluster.Now().Status.Conditions, "Active").LastTransitionTime
}

// expectUnseen checks that a credential is in no log, status or Event of the manager's.
func expectUnseen(ctx context.Context, credential string) {
	GinkgoHelper()
	var clusters kueue.MultiKueueClusterList
	var events corev1.EventList
	Expect(manager.Client.List(ctx, &clusters)).To(Succeed())
	Expect(manager.Client.List(ctx, &events)).To(Succeed())
	stored, err := json.Marshal([]any{clusters, events})
	Expect(err).NotTo(HaveOccurred())
	Expect(strings.Contains(string(stored)+manager.Manager.Log(), credential)).To(BeFalse(), "the credential was shown")
}

var _ = Describe("A worker cluster", func() {
	const failed = "Active=False ClientConnectionFailed: "

	DescribeTable("that is wrong says why, and harms no other",
		func(ctx context.Context, spoil func(credentials), condition string) {
			c := credentialsFor(ctx, b.Remote)
			token := c.Token
			spoil(c)
			cluster := addClusterWith(c.text())
			cluster.Has(condition)
			cluster.Reports("Warning ")
			checkNamed(sandbox.WorkersCheck).Has("Active=True Active")
			expectUnseen(ctx, token)
		},
		Entry("runs a program", func(c credentials) { c.Exec = &clientcmdapi.ExecConfig{Command: "true"} },
			"Active=False InsecureKubeConfig: the kubeconfig has exec"),
		Entry("skips the check of the certificate", func(c credentials) { c.InsecureSkipTLSVerify = true },
			"Active=False InsecureKubeConfig: the kubeconfig has insecure-skip-tls-verify"),
		Entry("has no credentials", func(c credentials) { c.Token = "" }, "Active=False BadRestConfig"),
		Entry("has a wrong token", func(c credentials) { c.Token += "x" }, failed+"the worker does not accept the credentials"),
		Entry("has another cluster's authority", func(c credentials) { c.CertificateAuthorityData = a.Config.CAData },
			failed+"the worker's certificate is not signed"),
		Entry("has another name", func(c credentials) { c.TLSServerName = "other.example.com" },
			failed+"the worker's certificate is not for its address"),
		Entry("is not there", func(c credentials) {
			var port sandbox.Port
			Expect(manager.ReservePorts(context.Background(), &port)).To(Succeed())
			c.Server = "https://" + port.Address()
		}, failed+"the worker's address refuses connections"),
		Entry("speaks plain HTTP", func(c credentials) { c.Server = "https://" + b.Manager.Health.Address() },
			failed+"what answers at the worker's address does not speak TLS"),
		Entry("has an older Kueue, or none", func(c credentials) { c.leadTo(http.NotFound) },
			failed+"the worker does not serve Workloads of kueue.x-k8s.io/v1beta2"),
		Entry("is a gateway that quotes the request", func(c credentials) {
			c.leadTo(func(w http.ResponseWriter, r *http.Request) {
				if strings.Contains(r.URL.Path, "allot.dev") {
					http.NotFound(w, r)
					return
				}
				http.Error(w, "no route for "+r.Header.Get("Authorization"), http.StatusBadGateway)
			})
		}, failed+`an error on the server ("no route for Bearer ***`),
	)

	It("connects once its Secret is there and right", func(ctx context.Context) {
		name := manager.Name("late")
		cluster := addCluster(name, "kubeConfig: {location: "+name+"}")
		cluster.Has("Active=False BadKubeConfig: the Secret that kubeConfig.location names is not in")
		since := activeSince(cluster)

		c := credentialsFor(ctx, b.Remote)
		storeKubeconfig(name, c.text()+"\n\t"+c.Token+": [")
		cluster.Has("Active=False InsecureKubeConfig: the kubeconfig cannot be parsed")
		Expect(activeSince(cluster)).To(Equal(since), "an outage is timed from its start")
		expectUnseen(ctx, c.Token)

		storeKubeconfig(name, c.text())
		cluster.Has("Active=True Active: Connected")
		rig.Find(manager, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.ManagerNamespace, Name: name}}).Delete()
		cluster.Has("Active=False BadKubeConfig")
	})

	It("is not read from a file outside the folder for kubeconfigs", func() {
		addCluster(manager.Name("path"), "kubeConfig: {locationType: Path, location: "+b.Kubeconfig+"}").
			Has("Active=False BadKubeConfig: the kubeconfig's path must be absolute, and lead to a file below /etc/multikueue")
	})

	It("needs a gate to be described by a ClusterProfile", func() {
		addCluster(manager.Name("profile"), "clusterProfileRef: {name: east}").Has("Active=False MultiKueueClusterProfileFeatureDisabled")
	})

	It("says which rights the manager lacks, and takes the other kinds", func(ctx context.Context) {
		account := rig.Create(b.Cluster, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: b.Name("weak")}})
		weak, err := b.TokenFor(ctx, "default", account.Name)
		Expect(err).NotTo(HaveOccurred())
		c := credentialsFor(ctx, b.Remote)
		c.Token = weak
		cluster := addClusterWith(c.text())
		cluster.Has(failed + "the manager may not list and watch the worker's Workloads")

		name := metav1.ObjectMeta{Name: account.Name}
		rig.Create(b.Cluster, &rbacv1.ClusterRole{ObjectMeta: name, Rules: []rbacv1.PolicyRule{{
			APIGroups: []string{"", "apps", "kueue.x-k8s.io"}, Resources: []string{"pods", "statefulsets", "workloads"}, Verbs: []string{"list", "watch"},
		}}})
		rig.Create(b.Cluster, &rbacv1.ClusterRoleBinding{
			ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: account.Name},
			Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: "default", Name: account.Name}},
		})
		// Other specs may have installed more kinds, which are listed too.
		cluster.Has("Active=True Active: Connected, but takes no ")
		Eventually(cluster.Get).Should(HaveField("Status.Conditions", ContainElement(HaveField("Message",
			And(ContainSubstring(" Job (no right)"), Not(ContainSubstring("StatefulSet")))))))
	})

	It("keeps the time of an outage through a restart, and shows no restart otherwise", func() {
		first, second := clusterNamed("worker-1"), clusterNamed("worker-2")
		check := checkNamed(sandbox.WorkersCheck)
		check.Has("Active=True Active")
		untouched := second.Now().ResourceVersion

		a.Cut()
		first.Has(failed)
		check.Has("Active=True SomeActiveClusters: 1 of 2 clusters are connected, and not worker-1 (ClientConnectionFailed)")
		since := activeSince(first)
		manager.Crash()
		Consistently(func() metav1.Time { return activeSince(first) }).Should(Equal(since))

		a.Restore()
		check.Has("Active=True Active")
		Expect(second.Now().ResourceVersion).To(Equal(untouched))
	})
})

var _ = Describe("A check that sends jobs to workers", func() {
	It("says what is wrong with its config", func(ctx context.Context) {
		name := manager.Name("check")
		check := rig.Create(manager, &kueue.AdmissionCheck{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: kueue.AdmissionCheckSpec{ControllerName: kueue.MultiKueueControllerName},
		})
		team := fleet.TeamBehind(name, "cpu=1", nil)
		check.Has("Active=False BadConfig: spec.parameters must name a MultiKueueConfig")
		check.Patch("spec: {parameters: {apiGroup: kueue.x-k8s.io, kind: MultiKueueConfig, name: %s}}", name)
		check.Has(`Active=False BadConfig: MultiKueueConfig "` + name + `" does not exist`)

		Expect(manager.AddWorkersCheck(ctx, name, "typo")).To(Succeed())
		check.Has("Active=False NoUsableClusters: No cluster is connected: typo (no such MultiKueueCluster)")
		team.ClusterQueue.Has("Active=False AdmissionCheckInactive")
		Expect(manager.AddWorkersCheck(ctx, name, "typo", "worker-2")).To(Succeed())
		check.Has("Active=True SomeActiveClusters")
		team.ClusterQueue.Has("Active=True")
	})

	It("must be a queue's only one, and cover all its flavors", func(ctx context.Context) {
		second := manager.Name("check")
		Expect(manager.AddWorkersCheck(ctx, second, "worker-1")).To(Succeed())
		rig.Create(manager, &kueue.ResourceFlavor{ObjectMeta: metav1.ObjectMeta{Name: second}})
		team := fleet.Team("cpu=1")
		team.SetQuota("cpu=1", rig.Flavor, second)
		withChecks := func(list string) {
			team.ClusterQueue.Patch("spec: {admissionChecksStrategy: {admissionChecks: [%s]}}", list)
		}

		withChecks("{name: workers}, {name: " + second + "}")
		team.ClusterQueue.Has("Active=False MultipleMultiKueueAdmissionChecks")
		withChecks("{name: workers, onFlavors: [plain]}")
		team.ClusterQueue.Has("Active=False MultiKueueAdmissionCheckAppliedPerFlavor")
		withChecks("{name: workers, onFlavors: [plain, " + second + "]}")
		team.ClusterQueue.Has("Active=True")
	})
})
