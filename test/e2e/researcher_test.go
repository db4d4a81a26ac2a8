//go:build e2e

package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/test/e2e/internal/story"
	"allot.dev/allot/test/sandbox"
	"allot.dev/allot/test/tools"
)

// lab is a queue of 8 GPUs, in whose namespace two people have the user role and nothing else.
const lab = `
{apiVersion: v1, kind: Namespace, metadata: {name: lab}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: gpu},
  spec: {nodeLabels: {sandbox.allot.dev/pool: gpu}, tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: urgent}, value: 100}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: lab}, spec: {
  namespaceSelector: {}, preemption: {withinClusterQueue: LowerPriority},
  resourceGroups: [{coveredResources: [nvidia.com/gpu], flavors: [{name: gpu, resources: [{name: nvidia.com/gpu, nominalQuota: 8}]}]}]}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {namespace: lab, name: main}, spec: {clusterQueue: lab}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: lab, name: users},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: allot-batch-user-role},
  subjects: [{kind: User, name: researcher-1}, {kind: User, name: researcher-2}]}`

// signIn returns a terminal whose kubeconfig acts as a user of the lab, with two base manifests in its folder.
func signIn(ctx context.Context, user string) terminal {
	GinkgoHelper()
	t := openTerminal(ctx)
	config, err := clientcmd.LoadFromFile(cluster.Kubeconfig)
	Expect(err).NotTo(HaveOccurred())
	current := config.Contexts[config.CurrentContext]
	current.Namespace = "lab"
	config.AuthInfos[current.AuthInfo].Impersonate = user
	path := filepath.Join(t.dir, "kubeconfig")
	Expect(clientcmd.WriteToFile(*config, path)).To(Succeed())
	t.env = append(t.env, "KUBECONFIG="+path)

	const base = `{apiVersion: batch/v1, kind: Job, spec: {ttlSecondsAfterFinished: 0, template: {
  metadata: {annotations: {sandbox.allot.dev/run-for: %s}}, spec: {containers: [{name: main, image: none}]}}}}`
	for name, runFor := range map[string]string{"long.yaml": sandbox.Forever, "brief.yaml": "1s"} {
		Expect(os.WriteFile(filepath.Join(t.dir, name), fmt.Appendf(nil, base, runFor), 0o600)).To(Succeed())
	}
	return t
}

// reading returns a function that runs a command with -o json. The tests have types of their own for that, as scripts do.
func reading[T any](t terminal, command string) func(context.Context) (T, error) {
	return func(ctx context.Context) (value T, err error) {
		output, err := t.run(ctx, command+" -o json 2>/dev/null")
		if err != nil {
			return value, err
		}
		err = json.Unmarshal([]byte(output), &value)
		return value, err
	}
}

type (
	jobRows struct {
		Jobs []struct {
			Name, User, State        string
			Place                    int
			Deadline, EstimatedStart time.Time
			Array                    struct{ Size int }
		}
	}
	records struct {
		Jobs []struct{ Name, User, Outcome string }
	}
	advice struct {
		Suggestions []struct{ Change, Name string }
	}
	hours struct {
		Usage []struct {
			User, Resource string
			Hours          float64
		}
	}
)

var _ = DescribeTableSubtree("With only the user role in one namespace, on Kubernetes", func(minor string) {
	Describe("a researcher", Ordered, func() {
		const often = 500 * time.Millisecond
		var me, teammate terminal
		BeforeAll(func() { needKubernetes(minor) })
		story.UseCluster(&cluster, sandbox.Options{Kubernetes: minor, Nodes: true, History: sandbox.SQLite})
		BeforeAll(func(ctx SpecContext) {
			Expect(cluster.Apply(ctx, lab)).To(Succeed())
			me, teammate = signIn(ctx, "researcher-1"), signIn(ctx, "researcher-2")
			Eventually(ctx, me.run).WithArguments("allot submit --gpus 1 -f long.yaml --dry-run").WithPolling(often).Should(ContainSubstring("RUNNING"))
			Expect(me.run(ctx, "kubectl get clusterqueues")).Error().To(MatchError(ContainSubstring("Forbidden")))
		})

		It("starts a gang whose pods have the names that they are told", func(ctx SpecContext) {
			Expect(teammate.run(ctx, "allot submit --name pretrain --nodes 2 --gpus 8 --time 2:00:00 -f long.yaml")).To(
				ContainSubstring("2 pods, each with 4 nvidia.com/gpu; time limit 2h"))
			// The sandbox has no DNS. A cluster's has a record HOSTNAME.SERVICE for each ready endpoint.
			Eventually(ctx, func() (names []string, err error) {
				var slices discoveryv1.EndpointSliceList
				err = cluster.Client.List(ctx, &slices, client.InNamespace("lab"))
				for _, slice := range slices.Items {
					for _, endpoint := range slice.Endpoints {
						if endpoint.Hostname != nil && *endpoint.Conditions.Ready {
							names = append(names, *endpoint.Hostname+"."+slice.Labels[discoveryv1.LabelServiceName])
						}
					}
				}
				return names, err
			}).Should(ConsistOf("pretrain-0.pretrain-peers", "pretrain-1.pretrain-peers"))

			var pods corev1.PodList
			Expect(cluster.Client.List(ctx, &pods, client.InNamespace("lab"))).To(Succeed())
			Expect(pods.Items[0].Spec.Containers[0].Env).To(ContainElement(corev1.EnvVar{Name: "MASTER_ADDR", Value: "pretrain-0.pretrain-peers"}))
		})

		It("submits an array, and sees its place and estimate", func(ctx SpecContext) {
			Expect(me.run(ctx, "allot submit --name sweep --array 1-3 --gpus 4 --time 30m -f long.yaml")).To(HavePrefix("array/sweep (3 jobs) submitted"))
			all, err := reading[jobRows](me, "allot jobs --state running")(ctx)
			Expect(all.Jobs, err).To(ConsistOf(HaveField("Name", "pretrain")))
			Eventually(ctx, reading[jobRows](me, "allot jobs --mine")).WithPolling(often).Should(HaveField("Jobs", ConsistOf(And(
				HaveField("Name", "sweep"), HaveField("Array.Size", 3), HaveField("State", "Waiting"), HaveField("Place", 1),
				HaveField("EstimatedStart", BeTemporally("~", all.Jobs[0].Deadline, time.Minute)),
			))))
		})

		It("follows a suggestion", func(ctx SpecContext) {
			Eventually(ctx, reading[advice](me, "allot explain sweep")).WithPolling(often).Should(
				HaveField("Suggestions", ContainElement(And(HaveField("Change", "PriorityClass"), HaveField("Name", "urgent")))))
			Expect(me.run(ctx, "kubectl label jobs -l allot.dev/array=sweep kueue.x-k8s.io/priority-class=urgent")).Error().To(Succeed())
			Eventually(ctx, me.run).WithArguments("allot jobs --mine").WithPolling(often).Should(ContainSubstring("2 Running, 1 Waiting"))
			Consistently(ctx, me.run).WithArguments("allot jobs --mine").WithPolling(often).Should(ContainSubstring("2 Running"))
		})

		It("cancels it, and leaves the teammate's job", func(ctx SpecContext) {
			Expect(me.run(ctx, "allot cancel --all")).To(ContainSubstring("3 jobs of array/sweep cancelled"))
			Eventually(ctx, reading[jobRows](me, "allot jobs")).WithPolling(often).Should(
				HaveField("Jobs", ConsistOf(And(HaveField("Name", "pretrain"), HaveField("State", "Running")))))
			Expect(teammate.run(ctx, "allot cancel pretrain")).To(Equal("job/pretrain cancelled\n"))
			Eventually(ctx, func() (services corev1.ServiceList, err error) {
				err = cluster.Client.List(ctx, &services, client.InNamespace("lab"))
				return services, err
			}).Should(HaveField("Items", BeEmpty()))
		})

		It("waits for jobs that are deleted the moment they end, before and after they have gone", func(ctx SpecContext) {
			Expect(me.run(ctx, `allot wait "$(allot submit -o name --name quick --array 1-3 --gpus 4 -f brief.yaml)"`)).To(
				Equal("array/quick: 3 of 3 jobs succeeded\n"))
			Eventually(ctx, me.run).WithArguments("kubectl get jobs -o name").WithPolling(often).Should(BeEmpty())
			Expect(me.run(ctx, "allot wait quick")).To(Equal("array/quick: 3 of 3 jobs succeeded\n"))
			Expect(me.run(ctx, "allot wait sweep")).Error().To(MatchError(ContainSubstring("exit status 1")))
		})

		It("finds the array in their history and usage", func(ctx SpecContext) {
			cancelled := func(name string) OmegaMatcher {
				return And(HaveField("Name", name), HaveField("User", "researcher-1"), HaveField("Outcome", "Cancelled"))
			}
			Eventually(ctx, reading[records](me, "allot history --user researcher-1 --state cancelled")).WithPolling(often).Should(
				HaveField("Jobs", ConsistOf(cancelled("sweep-1"), cancelled("sweep-2"), cancelled("sweep-3"))))
			Eventually(ctx, reading[hours](me, "allot usage --by user")).WithPolling(time.Second).Should(HaveField("Usage", ContainElement(And(
				HaveField("User", "researcher-1"), HaveField("Resource", "nvidia.com/gpu"), HaveField("Hours", BeNumerically(">", 0))))))
		})
	})
},
	Entry(oldestKubernetes, oldestKubernetes),
	Entry(tools.NewestKubernetes, tools.NewestKubernetes),
)
