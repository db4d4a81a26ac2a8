//go:build integration

package manager_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/sandbox"
)

const (
	mutateJob, validateJob = "/mutate-batch-v1-job", "/validate-batch-v1-job"
	validateWorkload       = "/validate-kueue-x-k8s-io-v1beta2-workload"
	queueLabel             = "kueue.x-k8s.io/queue-name"
)

// recorder stands in for the manager: it admits everything, and notes the paths called.
type recorder struct {
	*httptest.Server
	mu    sync.Mutex
	paths []string
	// version, if set, is the only one whose edits count. The API server tries a patch on its cached copy
	// first, and calls the webhooks again if that was behind.
	version string
}

func startRecorder(ctx context.Context, on *sandbox.Sandbox, port sandbox.Port) *recorder {
	r := &recorder{}
	r.Server = &httptest.Server{
		Listener: must(new(net.ListenConfig).Listen(ctx, "tcp", port.Address())),
		Config:   &http.Server{Handler: r},
		TLS:      &tls.Config{Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(filepath.Join(on.CertDir, "tls.crt"), filepath.Join(on.CertDir, "tls.key")))}},
	}
	r.StartTLS()
	DeferCleanup(r.Close)
	return r
}

func (r *recorder) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	defer GinkgoRecover()
	if request.URL.Path == "/convert" {
		// Only the API server's own v1beta1 cache asks, and no spec reads from that.
		http.NotFound(w, request)
		return
	}
	var review admissionv1.AdmissionReview
	Expect(json.NewDecoder(request.Body).Decode(&review)).To(Succeed())
	var old metav1.PartialObjectMetadata
	if raw := review.Request.OldObject.Raw; raw != nil {
		Expect(json.Unmarshal(raw, &old)).To(Succeed())
	}
	r.mu.Lock()
	if r.version == "" || r.version == old.ResourceVersion {
		r.paths = append(r.paths, request.URL.Path)
	}
	r.mu.Unlock()
	review.Request, review.Response = nil, &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	Expect(json.NewEncoder(w).Encode(review)).To(Succeed())
}

// called takes the result of a write, and returns it with the paths called since the last one.
func (r *recorder) called(err error) ([]string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	paths := r.paths
	r.paths, r.version = nil, ""
	return paths, err
}

func (r *recorder) expectEdit(object client.Object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.version = object.GetResourceVersion()
}

func newJob(in string, labelled bool) *batchv1.Job {
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: in, GenerateName: "job-"}}
	job.Spec.Template.Spec = corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "main", Image: "example"}}}
	if labelled {
		job.Labels = map[string]string{queueLabel: "team"}
	}
	return job
}

var _ = Describe("The chart's webhooks", Ordered, ContinueOnFailure, func() {
	var (
		own      *sandbox.Sandbox
		port     sandbox.Port
		manager  *recorder
		bothOnce = HaveExactElements(mutateJob, validateJob)
	)
	installAll := func(ctx context.Context, values ...string) {
		manifests := must(helm(ctx, own, append([]string{"template", release, "charts/allot"}, values...)...))
		Expect(own.Install(ctx, must(sandbox.Decode(manifests)), port)).To(Succeed())
	}
	// install leaves the rest alone: applying the CRDs takes seconds.
	install := func(ctx context.Context, values ...string) {
		installAll(ctx, append(values, "--show-only=templates/webhooks.yaml")...)
	}
	create := func(ctx context.Context, in string, labelled bool) ([]string, error) {
		return manager.called(own.Client.Create(ctx, newJob(in, labelled)))
	}
	change := func(ctx context.Context, as client.Client, object client.Object, merge string) ([]string, error) {
		manager.expectEdit(object)
		return manager.called(as.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(merge))))
	}

	BeforeAll(func(ctx context.Context) {
		own = startCluster(ctx)
		Expect(own.ReservePorts(ctx, &port)).To(Succeed())
		for name, labels := range map[string]map[string]string{
			namespace: {"allot.dev/manage-all-jobs": "true"}, "plain": nil, "chosen": {"batch": "yes"}, "all": {"allot.dev/manage-all-jobs": "true"},
		} {
			Expect(own.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}})).To(Succeed())
		}
		installAll(ctx)
	})
	BeforeEach(func(ctx context.Context) {
		manager = startRecorder(ctx, own, port)
		install(ctx)
		Eventually(func(g Gomega) {
			g.Expect(create(ctx, "plain", true)).To(bothOnce)
			g.Expect(create(ctx, "plain", false)).To(BeEmpty())
			g.Expect(create(ctx, "chosen", false)).To(BeEmpty())
		}).Should(Succeed())
	})

	It("see each managed job once, and no other job", func(ctx context.Context) {
		for _, labelled := range []bool{true, false} {
			Expect(create(ctx, "all", labelled)).To(bothOnce)
			Expect(create(ctx, "kube-system", labelled)).To(BeEmpty())
			Expect(create(ctx, namespace, labelled)).To(BeEmpty())
		}
		for _, in := range []string{"plain", "all"} {
			job := newJob(in, false)
			must(manager.called(own.Client.Create(ctx, job)))
			for _, queue := range []string{`"team"`, "null"} {
				Expect(change(ctx, own.Client, job, `{"metadata": {"labels": {"`+queueLabel+`": `+queue+`}}}`)).To(bothOnce)
			}
		}
	})

	It("see every job in the managed namespaces under manageJobsWithoutQueueName", func(ctx context.Context) {
		install(ctx, "--set=config.manageJobsWithoutQueueName=true", "--set=config.managedJobsNamespaceSelector.matchLabels.batch=yes")
		Eventually(create).WithArguments(ctx, "chosen", false).Should(bothOnce)
		Expect(create(ctx, "chosen", true)).To(bothOnce)
		Expect(create(ctx, "plain", true)).To(BeEmpty())
	})

	It("see only the edits that could part a job's pod from its admission, even if pods are not queued", func(ctx context.Context) {
		install(ctx, "--set=config.integrations.frameworks={batch/job}")
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "plain", GenerateName: "pod-"}, Spec: newJob("", false).Spec.Template.Spec}
		pod.Labels = map[string]string{queueLabel: "team", kueue.PodSetLabel: "main"}
		pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: kueue.TopologySchedulingGate}}
		Eventually(func() ([]string, error) { return manager.called(own.Client.Create(ctx, pod.DeepCopy())) }).Should(BeEmpty())
		must(manager.called(own.Client.Create(ctx, pod)))

		Expect(change(ctx, own.Client, pod, `{"metadata": {"labels": {"note": "mine"}, "finalizers": ["example.com/hold"]}}`)).To(BeEmpty())
		for _, edit := range []string{`{"spec": {"schedulingGates": null}}`, `{"metadata": {"labels": {"` + kueue.PodSetLabel + `": null}}}`} {
			Expect(change(ctx, own.Client, pod, edit)).To(HaveExactElements("/validate--v1-pod"))
		}
	})

	It("check everyone's writes but the manager's, whose edits of a spec reach only the webhook for them", func(ctx context.Context) {
		job := newJob("plain", true)
		must(manager.called(own.Client.Create(ctx, job)))
		asManager := must(own.ClientFor("system:serviceaccount:" + namespace + ":" + account))
		workload := &kueue.Workload{ObjectMeta: metav1.ObjectMeta{Namespace: "plain", Name: "made"}}
		workload.Spec.PodSets = []kueue.PodSet{{Name: "main", Count: 1, Template: job.Spec.Template}}

		Expect(manager.called(asManager.Create(ctx, workload))).To(BeEmpty())
		Expect(manager.called(asManager.Status().Update(ctx, workload))).To(BeEmpty())
		Expect(change(ctx, asManager, job, `{"metadata": {"annotations": {"note": "mine"}}}`)).To(BeEmpty())
		Expect(change(ctx, asManager, job, `{"spec": {"suspend": true}}`)).To(HaveExactElements("/mutate-own-writes"))
		Expect(manager.called(own.Client.Status().Update(ctx, workload))).To(HaveExactElements(validateWorkload))
	})

	It("refuse only managed jobs while the manager is down, and let deletions finish", func(ctx context.Context) {
		leaving := newJob("plain", true)
		leaving.Finalizers = []string{"example.com/hold"}
		must(manager.called(own.Client.Create(ctx, leaving)))
		manager.Close()

		unanswered := MatchError(ContainSubstring("failed calling webhook"))
		Expect(own.Client.Create(ctx, newJob("plain", false))).To(Succeed())
		Expect(own.Client.Create(ctx, newJob("kube-system", true))).To(Succeed())
		Expect(own.Client.Create(ctx, newJob("plain", true))).To(unanswered)
		Expect(own.Client.Create(ctx, newJob("all", false))).To(unanswered)

		Expect(own.Client.Delete(ctx, leaving, client.PropagationPolicy(metav1.DeletePropagationBackground))).To(Succeed())
		Expect(change(ctx, own.Client, leaving, `{"spec": {"parallelism": 9}}`)).Error().To(unanswered)
		must(change(ctx, own.Client, leaving, `{"metadata": {"finalizers": null}}`))
	})
})

var _ = Describe("The chart", func() {
	It("runs a pod that restricted pod security admits", func(ctx context.Context) {
		patch(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, `{"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`)
		create := func(spec corev1.PodSpec) error {
			return cluster.Client.Create(ctx, &corev1.Pod{ObjectMeta: named("trial"), Spec: spec}, client.DryRunAll)
		}
		Eventually(create).WithArguments(newJob(namespace, false).Spec.Template.Spec).Should(MatchError(ContainSubstring("violates PodSecurity")))
		Expect(create(fetch(ctx, &appsv1.Deployment{ObjectMeta: named("controller-manager")}).Spec.Template.Spec)).To(Succeed())
	})

	It("lets users edit jobs but only see queues and Workloads", func(ctx context.Context) {
		var roles rbacv1.ClusterRoleList
		selector := fetch(ctx, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: prefix + "batch-user-role"}}).AggregationRule.ClusterRoleSelectors[0]
		Expect(cluster.Client.List(ctx, &roles, client.MatchingLabels(selector.MatchLabels))).To(Succeed())
		var read, write []string
		for _, role := range roles.Items {
			if rule := role.Rules[0]; len(rule.Verbs) > 3 {
				write = append(write, rule.Resources...)
			} else {
				read = append(read, rule.Resources...)
			}
		}
		Expect(write).To(ContainElements("jobs", "rayjobs", "leaderworkersets"))
		Expect(write).To(HaveEach(MatchRegexp(`jobs$|^jobsets$|^leaderworkersets$|^ray`)))
		Expect(read).To(ContainElements("jobs", "localqueues", "workloads"))
		Expect(read).NotTo(ContainElement("clusterqueues"))
	})

	DescribeTable("refuses values that cannot work",
		func(ctx context.Context, value, message string) {
			Expect(helm(ctx, cluster, "template", release, "charts/allot", "--set="+value)).Error().To(MatchError(ContainSubstring(message)))
		},
		Entry(nil, "replica=1", "'replica' not allowed"),
		Entry(nil, "config.integrations.frameworks={example.com/job}", `"example.com/job" is not supported`),
		Entry(nil, "config.namespace=elsewhere", "config.namespace: the chart sets this"),
		Entry(nil, "config.leaderElection.leaderElect=false", "two managers would give out the same quota"),
	)

	It("installs under the longest release name, and leaves the CRDs when it is uninstalled", func(ctx context.Context) {
		own, name := startCluster(ctx), "0."+strings.Repeat("x", 51)
		must(helm(ctx, own, "install", name, "charts/allot", "--create-namespace"))
		must(helm(ctx, own, "uninstall", name))

		var crds apiextensionsv1.CustomResourceDefinitionList
		Expect(own.Client.List(ctx, &crds)).To(Succeed())
		Expect(crds.Items).To(HaveLen(len(must(filepath.Glob(filepath.Join(own.Root, "config/crd/bases/*.yaml"))))))
		Expect(crds.Items).To(HaveEach(HaveField("DeletionTimestamp", BeNil())))
		Expect(own.Client.Create(ctx, newJob("default", true))).To(Succeed())
	})
})
