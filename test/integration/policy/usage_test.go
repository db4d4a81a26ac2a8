//go:build integration

package policy_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

// A record is stored 3 s after a restart, and then every 45 s.
const twoRecordings = 2 * time.Minute

// recorded returns the CPU-seconds that "allot usage" shows for each of a team's LocalQueues.
func recorded(team *rig.Team) func() (map[string]int, error) {
	return func() (map[string]int, error) {
		out, err := usage("--by localqueue -o json")
		if err != nil {
			return nil, err
		}
		var statement struct {
			Usage []struct {
				Namespace, LocalQueue string
				Hours                 float64
			}
		}
		err = json.Unmarshal([]byte(out), &statement)
		seconds := map[string]int{}
		for _, line := range statement.Usage {
			if line.Namespace == team.Name {
				seconds[line.LocalQueue] = int(math.Round(line.Hours * 3600))
			}
		}
		return seconds, err
	}
}

// metric returns the value of a team's one series of a name.
func metric(name string, team *rig.Team) func(Gomega) float64 {
	cluster.Must(`{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: %[1]s, name: scraper}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %[1]s}, subjects: [{kind: ServiceAccount, namespace: %[1]s, name: scraper}],
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: allot-metrics-reader}}`, team.Name)
	path, err := cluster.KubeconfigFor(context.Background(), team.Name, "scraper")
	Expect(err).NotTo(HaveOccurred())
	config, err := clientcmd.BuildConfigFromFlags("https://"+cluster.Manager.Metrics.Address(), path)
	Expect(err).NotTo(HaveOccurred())
	series := regexp.MustCompile(fmt.Sprintf(`(?m)^%s\{cluster_queue="%s",.*\} (\S+)$`, name, team.Name))
	return func(g Gomega) float64 {
		text, err := kubernetes.NewForConfigOrDie(config).RESTClient().Get().AbsPath("/metrics").DoRaw(context.Background())
		g.Expect(err).NotTo(HaveOccurred())
		found := series.FindAllSubmatch(text, -1)
		g.Expect(found).To(HaveLen(1))
		value, err := strconv.ParseFloat(string(found[0][1]), 64)
		g.Expect(err).NotTo(HaveOccurred())
		return value
	}
}

var _ = Describe("Usage", func() {
	It("stays right through deleted jobs and a killed manager", func() {
		team := cluster.Team("cpu=10")
		counter := metric("allot_resource_hours_total", team)
		type run struct {
			*rig.Job
			workload rig.Ref[*kueue.Workload]
			start    time.Time
		}
		start := func(name string, cpus int32) run {
			team.AddQueue(name, team.Name).Has("Active=True")
			job := team.Submit(name, cpus, "cpu=1", inQueue(name)).Starts()
			return run{job, job.Workload(), since(job.Workload(), kueue.WorkloadQuotaReserved)}
		}
		seconds := func(r run, until time.Time) int { return int(until.Unix() - r.start.Unix()) }
		held := func(r run) int { return seconds(r, since(r.workload, kueue.WorkloadFinished)) }
		finished, deleted, vanished, lasting := start("finished", 2), start("deleted", 3), start("vanished", 1), start("lasting", 4)
		Eventually(func() int { return seconds(lasting, time.Now()) }).Should(BeNumerically(">=", 1))
		finished.Complete()
		want := map[string]int{"finished": 2 * held(finished)}

		By("counting what ended before the crash, and what was deleted meanwhile")
		var killed time.Time
		cluster.Crash(func() {
			killed = time.Now()
			deleted.Delete()
			vanished.Delete()
			vanished.workload.Delete()
		})
		want["deleted"] = 3 * held(deleted)
		Eventually(vanished.workload.Gone).Should(BeTrue())
		gone := time.Now()
		var first map[string]int
		Eventually(func(g Gomega) {
			var err error
			first, err = recorded(team)()
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(first["lasting"]).To(BeNumerically(">=", 4*seconds(lasting, gone)))
		}).WithTimeout(twoRecordings).WithPolling(300 * time.Millisecond).Should(Succeed())
		want["vanished"], want["lasting"] = first["vanished"], first["lasting"]
		Expect(first).To(Equal(want))
		Expect(first["vanished"]).To(And(BeNumerically(">=", seconds(vanished, killed)), BeNumerically("<=", seconds(vanished, gone))))

		By("counting nothing twice and forgetting nothing after another, whether or not the Workloads are still there")
		deleted.workload.Delete()
		Eventually(deleted.workload.Gone).Should(BeTrue())
		lasting.Complete()
		want["lasting"] = 4 * held(lasting)
		// This one shows that the new manager has stored what it counted.
		witness := start("witness", 1)
		var before map[string]int
		cluster.Crash(func() {
			Eventually(func() (err error) { before, err = recorded(team)(); return err }).Should(Succeed())
		})
		restarted := time.Now()
		Eventually(recorded(team)).WithTimeout(twoRecordings).WithPolling(300 * time.Millisecond).
			Should(HaveKeyWithValue("witness", BeNumerically(">=", max(1, seconds(witness, restarted)))))
		last, err := recorded(team)()
		Expect(err).NotTo(HaveOccurred())
		want["witness"] = last["witness"]
		Expect(last).To(Equal(want))

		By("exporting what this manager has added")
		Eventually(func(g Gomega) {
			now, err := recorded(team)()
			g.Expect(err).NotTo(HaveOccurred())
			var added int
			for queue, seconds := range now {
				added += seconds - before[queue]
			}
			g.Expect(counter(g) * 3600).To(BeNumerically("~", added, 0.01))
		}).Should(Succeed())
	})

	It("is for those who may see every team's", func() {
		cluster.Must(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: accountant}, subjects: [{kind: User, name: accountant}],
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: allot-usagerecord-viewer-role}}`)
		_, err := usage("--as nobody")
		Expect(err).To(MatchError(ContainSubstring("allot-usagerecord-viewer-role")))
		Eventually(func() (string, error) { return usage("--as accountant") }).Should(ContainSubstring("You may not list QueuePolicies"))
	})
})

var _ = Describe("A budget", func() {
	// 3,600 CPUs use an hour each second.
	const quota, hourly = "cpu=8000 memory=8Gi", "cpu=3600"

	It("that is spent holds what uses its resource, across a crash and until it is raised, and stops nothing", func() {
		team := cluster.Team(quota)
		policy := newPolicy(team.Name, budget("resource: cpu, hours: 2, period: Day"))
		policy.Has("BudgetSpent=False WithinBudget")
		first := team.Submit("first", 1, hourly).Starts()
		policy.Has("BudgetSpent=True Holding: 2 hours of cpu a day: spent")
		Expect(since(first.Workload(), kueue.WorkloadQuotaReserved).Add(2 * time.Second)).To(BeTemporally("<=", policy.Now().Status.CountedAt.Time))

		midnight := time.Now().UTC().Truncate(24 * time.Hour).Add(24 * time.Hour)
		second := team.Submit("second", 1, "cpu=1")
		second.Says("Waiting (BudgetSpent): ", "budget for the day", "the next begins at "+midnight.Format(time.RFC3339))
		Expect(usage("--clusterqueue %s", team.Name)).To(MatchRegexp(`%s +<all> +cpu +Day +2 +[\d.]+ +0 +Hold +%s`, team.Name, midnight.Format(time.DateOnly)))

		cluster.Crash()
		team.Submit("other-resource", 1, "memory=1Gi").Starts()
		Expect(second.Now()).To(rig.BeSuspended())
		Expect(first.Now()).NotTo(rig.BeSuspended())

		policy.Patch("spec: {%s}", budget("resource: cpu, hours: 1M, period: Day"))
		second.Starts()
		policy.Has("BudgetSpent=False WithinBudget")
	})

	It("only reports under Warn, and for one flavor leaves the others open", func() {
		team := cluster.Team(quota)
		cluster.Must("{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: spare}}")
		team.SetQuota(quota, rig.Flavor, "spare")
		Eventually(team.ClusterQueue.Get).Should(HaveField("Status.FlavorsReservation", HaveLen(2)))
		const spec = "resource: cpu, flavor: plain, hours: 1, period: Month, whenExhausted: "
		policy := newPolicy(team.Name, budget(spec+"Warn"))
		flavor := func(name string) kueue.ResourceFlavorReference {
			return team.Submit(name, 1, "cpu=1").Starts().Workload().Now().Status.Admission.PodSetAssignments[0].Flavors["cpu"]
		}
		team.Submit("first", 1, hourly)
		policy.Has("BudgetSpent=True Warning")
		Expect(flavor("warned")).To(BeEquivalentTo(rig.Flavor))
		policy.Patch("spec: {%s}", budget(spec+"Hold"))
		policy.Has("BudgetSpent=True Holding")
		Expect(flavor("diverted")).To(BeEquivalentTo("spare"))
	})

	It("counts the records that were there before it", func(ctx context.Context) {
		team := cluster.Team(quota)
		today := time.Now().UTC().Format(time.DateOnly)
		Expect(cluster.Apply(ctx, fmt.Sprintf(`
apiVersion: allot.dev/v1alpha1
kind: UsageRecord
metadata: {name: %[1]s.restored, labels: {allot.dev/month: %[2]s}}
day: "%[1]s"
until: %[1]sT00:00:00Z
totals: [{clusterQueue: %[3]s, namespace: gone, localQueue: main, flavor: plain, resource: memory, seconds: 5400Gi}]`, today, today[:7], team.Name))).To(Succeed())
		policy := newPolicy(team.Name, budget("resource: memory, hours: 2Gi, period: Week"))
		Eventually(policy.Get).Should(HaveField("Status.Budgets", ConsistOf(And(HaveField("UsedHours", "1.5Gi"), HaveField("LeftHours", "0.5Gi")))))
		Eventually(metric("allot_budget_left_hours", team)).Should(BeEquivalentTo(1 << 29))
	})
})
