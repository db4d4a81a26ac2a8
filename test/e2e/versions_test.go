//go:build e2e

package e2e_test

import (
	"context"
	"os"
	"os/exec"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/e2e/internal/story"
	"allot.dev/allot/test/sandbox"
	"allot.dev/allot/test/tools"
)

var oldestKubernetes = tools.KubernetesVersions()[0]

// need skips a spec on a machine that lacks a program. CI makes sure that it has them.
func need(program string) {
	if _, err := exec.LookPath(program); err != nil {
		Skip("this takes " + program)
	}
}

func needKubernetes(minor string) {
	if os.Getenv(sandbox.BinVariable) != "" {
		Skip(sandbox.BinVariable + " decides the version")
	}
	if minor != tools.NewestKubernetes {
		need("micromamba")
	}
}

// The oldest cannot stream lists. On the newest, the manager is tried with them and without.
var _ = DescribeTableSubtree("On Kubernetes", func(minor string, env ...string) {
	Describe("the manager", Ordered, func() {
		var running, waiting submitted
		var pods []types.UID
		podsOf := func(ctx context.Context, job submitted) (uids []types.UID) {
			for _, pod := range job.now(ctx).Pods {
				uids = append(uids, pod.UID)
			}
			return uids
		}

		BeforeAll(func() { needKubernetes(minor) })
		story.UseCluster(&cluster, sandbox.Options{Kubernetes: minor, Nodes: true, ManagerEnv: env})

		It("runs one job and holds the next", func(ctx SpecContext) {
			Expect(cluster.ApplyFile(ctx, "config/samples/1-queues.yaml")).To(Succeed())
			running = submit(ctx, newJob(teamA, "first", 2, 4))
			Eventually(ctx, running).Should(beRunning())
			waiting = submit(ctx, newJob(teamA, "second", 2, 4))
			Eventually(ctx, waiting).Should(And(beHeld(), HaveField("Reason()", Not(BeEmpty()))))
			pods = podsOf(ctx, running)
		})

		It("finds both as they were after a crash", func(ctx SpecContext) {
			cluster.Manager.Kill()
			Expect(cluster.Manager.Start(ctx)).To(Succeed())
			small := submit(ctx, newJob(teamA, "small", 1, 0))
			small.finish(ctx)
			Expect(waiting.now(ctx)).To(beHeld())
			Expect(podsOf(ctx, running)).To(ConsistOf(pods))
		})

		It("hands over to a follower, which starts the next job when the first ends", func(ctx SpecContext) {
			follower, err := cluster.Manager.Replica(ctx)
			Expect(err).NotTo(HaveOccurred())
			follower.LogOnFailure(GinkgoT())
			Expect(cluster.Manager.Stop()).To(Succeed())
			Eventually(ctx, follower.Log).Should(ContainSubstring("acquired lease"))
			Consistently(ctx, waiting).Should(beHeld())
			Expect(podsOf(ctx, running)).To(ConsistOf(pods))

			running.finish(ctx)
			Eventually(ctx, running).Should(haveCondition(kueue.WorkloadFinished))
			Eventually(ctx, waiting).Should(beRunning())
			Expect(cluster.Manager.Log() + follower.Log()).NotTo(ContainSubstring("Failed to watch"))
		})
	})
},
	Entry(oldestKubernetes, oldestKubernetes),
	Entry(tools.NewestKubernetes, tools.NewestKubernetes),
	Entry(tools.NewestKubernetes+" without streamed lists", tools.NewestKubernetes, "KUBE_FEATURE_WatchListClient=false"),
)
