//go:build integration

package multicluster_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"allot.dev/allot/pkg/cli"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

// allot runs a command with the fleet's kubeconfig, unless it names another, and returns all that it prints.
func allot(format string, args ...any) (string, error) {
	var out strings.Builder
	words := strings.Fields(fmt.Sprintf(format, args...))
	if !slices.Contains(words, "--kubeconfig") {
		words = append(words, "--kubeconfig", fleet.Kubeconfig)
	}
	cmd := cli.NewCommand()
	cmd.SetArgs(words)
	cmd.SetOut(&out)
	cmd.SetErr(&out)
	err := cmd.ExecuteContext(context.Background())
	return out.String(), err
}

// printed is allot for Eventually, and for a command whose exit status does not matter.
func printed(format string, args ...any) func() string {
	return func() string {
		out, _ := allot(format, args...)
		return out
	}
}

func refusalOf(format string, args ...any) error {
	_, err := allot(format, args...)
	return err
}

// fillTokens plays the controller that puts a token in the Secret of an account of config/worker, until the spec ends.
func fillTokens(cluster *rig.Cluster, account string) {
	ctx, stop := context.WithCancel(context.Background())
	DeferCleanup(stop)
	secret := rig.Find(cluster, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.WorkerNamespace, Name: account + "-token"}})
	go func() {
		_ = sandbox.Await(ctx, func(ctx context.Context) error {
			empty, err := secret.Get()
			if err != nil || len(empty.Data) > 0 {
				return fmt.Errorf("nothing to fill: %w", err)
			}
			token, err := cluster.TokenFor(ctx, sandbox.WorkerNamespace, account)
			if err != nil {
				return err
			}
			empty.Data = map[string][]byte{"token": []byte(token), "ca.crt": cluster.Config.CAData}
			return fmt.Errorf("waiting for the next: %w", cluster.Client.Update(ctx, empty))
		})
	}()
}

func storedKubeconfig(name string) string {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.ManagerNamespace, Name: name + "-kubeconfig"}}
	return string(rig.Find(manager, secret).Now().Data["kubeconfig"])
}

var _ = Describe("allot clusters join", func() {
	var name string
	BeforeEach(func() {
		name = manager.Name("joined")
		DeferCleanup(func() {
			if !clusterNamed(name).Gone() {
				clusterNamed(name).Delete()
			}
		})
	})

	It("connects a worker, can be repeated, and rotates the token of a running job's worker", func() {
		fillTokens(b.Cluster, name)
		join := fmt.Sprintf("clusters join %[1]s --worker-context worker-2 --check %[1]s", name)
		Expect(allot("%s --account %s --worker-server https://%s", join, name, b.Remote.Link.Port.Address())).To(And(
			ContainSubstring("worker: serviceaccount/%s created", name), ContainSubstring("%s is connected", name)))
		first := storedKubeconfig(name)
		Expect(first).NotTo(ContainSubstring(b.Config.BearerToken))

		team := fleet.TeamBehind(name, "cpu=2", []string{"", "cpu=2"})
		job := team.Submit("train", 1, "cpu=1").Starts()
		running := jobOn(b, job).RunPods()
		admitted := job.Workload().Now().Status

		Expect(allot("%s", join)).NotTo(MatchRegexp("created|configured"))
		Expect(storedKubeconfig(name)).To(Equal(first), "the account and the address stay")

		before := clusterNamed(name).Now().ResourceVersion
		Expect(allot("%s --rotate", join)).To(ContainSubstring("manager: secret/%s-kubeconfig configured", name))
		Expect(storedKubeconfig(name)).NotTo(Equal(first))
		later := team.Submit("later", 1, "cpu=1").Starts()
		Expect(clusterNamed(name).Now().ResourceVersion).To(Equal(before))
		Expect(job.Workload().Now().Status).To(And(HaveField("Admission", admitted.Admission), HaveField("SchedulingStats", BeNil())))
		Expect(running.Now()).NotTo(rig.BeSuspended())

		Expect(refusalOf("clusters join %s --worker-context worker-1", name)).To(MatchError(ContainSubstring("another cluster")))
		Expect(allot("%s --print manager", join)).To(And(ContainSubstring("kind: Secret"), ContainSubstring("kind: MultiKueueCluster")))
		job.Delete()
		later.Delete()
		Eventually(jobOn(b, later).Gone).Should(BeTrue())
	})

	It("makes the manager its own worker", func() {
		fillTokens(manager, name)
		Expect(refusalOf("clusters join %s --worker-context manager", name)).To(MatchError(ContainSubstring("use --self")))
		Expect(allot("clusters join %[1]s --self --check %[1]s --account %[1]s --automate-quota", name)).To(ContainSubstring("is connected"))

		team := fleet.TeamBehind(name, "cpu=0", nil)
		Eventually(printed("check")).Should(ContainSubstring("it has no LocalQueue main-local in namespace %s", team.Name))
		team.AddQueue("main-local", manager.Team("cpu=3").Name)
		Eventually(nominal(team.Team)).Should(Equal("plain: cpu=3"))
		job := team.Submit("train", 1, "cpu=1").Starts()
		beside := &rig.Job{Ref: rig.Find(manager, &batchv1.Job{ObjectMeta: team.Meta("train-local")})}
		printFrom(manager, beside.RunPods(), "loss 0.25")
		Expect(allot("logs train -n %s", team.Name)).To(Equal("loss 0.25\n"))
		job.Delete()
		Eventually(beside.Gone).Should(BeTrue())
	})

	It("changes nothing when it prints or refuses", func() {
		Expect(allot("clusters join %s --print worker", name)).To(And(ContainSubstring("kind: ClusterRole\n"), Not(ContainSubstring("token:"))))
		for flags, says := range map[string]string{
			"":                "your kubeconfig has no context",
			"--print both":    "--print takes",
			"--check Workers": "not a valid name",
			"--worker-context worker-1 --worker-server http://127.0.0.1": "https://",
			"--worker-context worker-1 --account nobody --print manager": "no token for the manager yet",
		} {
			Expect(refusalOf("clusters join %s %s", name, flags)).To(MatchError(ContainSubstring(says)), flags)
		}
		Expect(clusterNamed(name).Gone()).To(BeTrue())
	})
})

// printFrom plays the kubelet of a Job's one pod, whose container has printed a line.
func printFrom(cluster *rig.Cluster, job *rig.Job, line string) {
	GinkgoHelper()
	kubelet := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, line) }))
	DeferCleanup(kubelet.Close)
	address := kubelet.Listener.Addr().(*net.TCPAddr)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node"}}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.IP.String()}}
	node.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(address.Port)
	stored := rig.Create(cluster, node)
	DeferCleanup(func() { stored.Delete() })
	job.Pods[0].EditStatus(func(pod *corev1.Pod) {
		pod.Status.Phase = corev1.PodRunning
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}}
	})
}

var _ = Describe("The commands on a manager", func() {
	It("show where a job runs, what it prints, and what each cluster answers", func() {
		team := fleet.Team("cpu=8", "cpu=1", "cpu=2")
		printFrom(b.Cluster, startsOn(b, team.Submit("train", 1, "cpu=2")).RunPods(), "loss 0.5")
		team.Submit("next", 1, "cpu=2").Says("worker-2 has it waiting")

		Eventually(printed("jobs -n %s", team.Name)).Should(MatchRegexp(`(?s)CLUSTER.*train.*worker-2`))
		Expect(allot("explain train -n %s", team.Name)).To(And(ContainSubstring("RUNNING"), ContainSubstring("on cluster worker-2")))
		Expect(allot("explain next -n %s", team.Name)).To(MatchRegexp(
			`worker-1 +cannot run it \(ExceedsMaximumQuota.*\n.*worker-2 +has it waiting \(InsufficientQuota`))

		Expect(allot("logs train -n %s", team.Name)).To(Equal("loss 0.5\n"))
		Expect(refusalOf("logs train -f -n %s --kubeconfig %s", team.Name, manager.Kubeconfig)).To(MatchError(
			`job/train runs in the worker cluster worker-2, and your kubeconfig has no context "worker-2"; ` +
				"name your context for that cluster with --worker-context"))
		Expect(refusalOf("logs train -n %s --worker-context worker-2=west", team.Name)).To(MatchError(ContainSubstring(`no context "west"`)))

		By("telling a tenant only of their own namespace")
		manager.Must(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {namespace: %[1]s, name: ann}, rules: [
  {apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [list]}, {apiGroups: [allot.dev], resources: [questions], verbs: [create]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: %[1]s, name: ann},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ann}, subjects: [{kind: User, name: %[1]s}]}`, team.Name)
		Eventually(printed("clusters -n %[1]s --as %[1]s", team.Name)).Should(MatchRegexp(
			`^CLUSTER +HEALTH +LAST CONTACT +RUNNING +OFFERED +FREE\n` +
				`worker-1 +Connected +\d+s ago +0 +\d +1 of 1 cpu in plain\nworker-2 +Connected +\d+s ago +1 +1 +0 of 2 cpu in plain\n$`))
		Expect(allot("clusters -o json -n %[1]s --as %[1]s", team.Name)).NotTo(ContainSubstring("https://"))
	})

	It("find what a worker lacks, and one that is down", func() {
		addFlavors(manager, "h100")
		noQueue, noNamespace := fleet.Team("cpu=1", "cpu=1", "cpu=1"), fleet.Team("cpu=1", "cpu=1")
		noQueue.AddQueue("extra", noQueue.Name)
		noNamespace.SetQuota("cpu=1", rig.Flavor, "h100")
		manager.Must(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: paddlejobs.kubeflow.org},
  spec: {group: kubeflow.org, scope: Namespaced, names: {kind: PaddleJob, plural: paddlejobs}, versions: [{name: v1, served: true, storage: true,
    subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
		DeferCleanup(func(ctx context.Context) error {
			return manager.Kubectl(ctx, "delete", "crd", "paddlejobs.kubeflow.org").Run()
		})

		clusterNamed("worker-1").Has("Active=True Active: Connected, but takes no PaddleJob (no CRD)")
		Eventually(printed("check")).Should(And(
			ContainSubstring("it has no namespace %s;", noNamespace.Name),
			ContainSubstring("it has no LocalQueue extra in namespace %s;", noQueue.Name),
			ContainSubstring("its ClusterQueue %s has no flavor h100", noNamespace.Name),
			ContainSubstring("it takes no PaddleJob, as it lacks the CRD paddlejobs.kubeflow.org")))

		a.Cut()
		Eventually(printed("check")).Should(ContainSubstring("it takes no jobs: the connection to the worker breaks"))
		type worker struct{ Name, Health, Server, LastContact, LostAt string }
		Eventually(func() ([]worker, error) {
			var answer struct{ Workers []worker }
			err := json.Unmarshal([]byte(printed("clusters -o json")()), &answer)
			return answer.Workers, err
		}).Should(ContainElement(And(
			HaveField("Name", "worker-1"), HaveField("Health", "Disconnected"), HaveField("Server", HavePrefix("https://127.0.0.1:")),
			HaveField("LastContact", Not(BeEmpty())), HaveField("LostAt", Not(BeEmpty())))))
		a.Restore()
		clusterNamed("worker-1").Has("Active=True")
	})
})
