//go:build integration

package history_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

var _ = DescribeTableSubtree("A history", Ordered, ContinueOnFailure, func(database sandbox.Database) {
	const ada, rival = "=ada'; --", "secret-rival"
	var c cluster
	var lab, shop *rig.Team
	BeforeAll(func() { c = start(database) })
	BeforeEach(func() {
		c.Manager.LogOnFailure(GinkgoT())
		c.History.LogOnFailure(GinkgoT())
	})
	asAda := func(args ...string) (string, error) {
		return c.allot(append([]string{args[0], "-n=lab", "--as=" + ada}, args[1:]...)...)
	}

	It("has each run of a job, and who stopped it", func() {
		// The name of a ClusterQueue is no secret, so shop's differs from that of its namespace.
		owner := c.TeamNamed("owners", "cpu=4", "cohortName: all", "preemption: {reclaimWithinCohort: Any}")
		lab, shop = c.TeamNamed("lab", "cpu=2", "cohortName: all"), c.Namespace()
		shop.AddQueue(rig.Queue, owner.Name)

		train := c.submitAs(ada, lab, "train", "cpu=4").Starts()
		Eventually(c.allot).WithArguments("usage", "--by=user", "--since=7d").Should(ContainSubstring(ada))
		urgent := c.submitAs(rival, shop, "secret-job", "cpu=4").Starts()
		Expect(c.allot("explain", "train", "-n", lab.Name, "--history")).To(ContainSubstring("preempted by"))
		urgent.Fail()
		train.Starts().Complete()
		Eventually(remove(train)).Should(BeTrue())
		Eventually(remove(c.submitAs(ada, lab, "huge", "cpu=99"))).Should(BeTrue())

		Eventually(c.records).WithArguments("-A").Should(ConsistOf(ended("train", "Succeeded", 2), ended("huge", "Cancelled", 0), ended("secret-job", "Failed", 1)))
		Expect(c.allot("history", "job/train", "-n", lab.Name)).To(ContainSubstring("Preempted by Job %s/secret-job of %s in ClusterQueue owners", shop.Name, rival))
		Expect(c.records("-A", "--state=completed,TimeOut", "--since=1h", "--user", ada)).To(ConsistOf(HaveField("Name", "train")))
		Expect(c.allot("history", "-A", "--limit=1")).To(ContainSubstring("These are the last 1 of 3 jobs."))
		Eventually(c.batches).Should(BeEmpty())
	})

	It("shows a tenant their own namespace, and no name from another", func() {
		for _, command := range []string{
			"history -A --runs", "history -A -o json", "history --runs -o csv", "history --mine", "explain train --history",
			"usage -A --by user --since 7d", "usage --by user --since 7d -o csv", "trace -A --history",
		} {
			Expect(asAda(strings.Fields(command)...)).To(And(ContainSubstring(ada), Not(ContainSubstring("secret")), Not(ContainSubstring(shop.Name))), command)
		}
		Expect(asAda("history", "train")).To(ContainSubstring("Preempted: preempted by a job in ClusterQueue owners"))
		Expect(asAda("history", "-A", "--search=secret")).To(HavePrefix("The history has no such job."))
		Expect(asAda("usage", "-A", "--by=namespace", "--since=7d")).To(And(ContainSubstring("\nlab "), Not(ContainSubstring(shop.Name))))
		for _, command := range []string{"history", "usage"} {
			_, err := asAda(command, "-n", shop.Name)
			Expect(err).To(MatchError(ContainSubstring("you may not")))
		}
	})

	It("charges for own and borrowed hours, in a CSV that a spreadsheet does not run", func() {
		prices := filepath.Join(GinkgoT().TempDir(), "prices.csv")
		Expect(os.WriteFile(prices, []byte("resource,price,borrowed_price\ncpu,3600,0\n"), 0o600)).To(Succeed())
		printed, _, err := c.execute([]string{"usage", "--by=user", "--since=7d", "-n", lab.Name, "--prices", prices, "-o=csv"})
		Expect(err).NotTo(HaveOccurred())
		lines := strings.Split(printed, "\n")
		Expect(lines[0]).To(Equal("user,flavor,resource,hours,own_hours,borrowed_hours,cost"))
		cells := strings.Split(lines[1], ",")
		Expect(cells[:3]).To(Equal([]string{"'" + ada, rig.Flavor, "cpu"}))
		// Half of its 4 CPUs were borrowed, and a second of the others costs 2.
		Expect(number(cells[5])).To(And(BeNumerically(">", 0), BeNumerically("~", number(cells[4]), 2e-6)))
		Expect(number(cells[6])).To(BeNumerically("~", 3600*number(cells[4]), 0.011))

		for _, by := range []string{"clusterqueue", "day", "flavor"} {
			Expect(c.allot("usage", "--by", by, "--since=7d")).To(MatchRegexp(`HOURS +OWN +BORROWED\n(?s:.*)\n<total> +cpu`))
		}
	})

	It("gives a trace of deleted jobs that can be simulated", func() {
		printed, notes, err := c.execute([]string{"trace", "-n", lab.Name, "--since=1h"})
		Expect(err).NotTo(HaveOccurred())
		Expect(notes).To(ContainSubstring("never ran: 1"))
		dir := GinkgoT().TempDir()
		setUp, err := c.Kubectl(context.Background(), "get", "resourceflavors,clusterqueues,localqueues", "-A", "-o=yaml").Output()
		Expect(err).NotTo(HaveOccurred())
		Expect(os.WriteFile(dir+"/jobs.csv", []byte(printed), 0o600)).To(Succeed())
		Expect(os.WriteFile(dir+"/queues.yaml", setUp, 0o600)).To(Succeed())
		var out strings.Builder
		Expect(offline(&out, "simulate", "--trace", dir+"/jobs.csv", "-f", dir+"/queues.yaml")).To(Succeed())
		Expect(out.String()).To(ContainSubstring("1 job"))
	})

	It("admits and deletes while the database is away, and then catches up", func(ctx context.Context) {
		team := c.Team("cpu=1")
		first, second := team.Submit("first", 1, "cpu=1").Starts(), team.Submit("second", 1, "cpu=1")
		resume := c.History.Start
		if c.History.Postgres != nil {
			c.History.Postgres.Crash()
			resume = func() error { return c.History.Postgres.Resume(ctx) }
		} else {
			c.History.Kill()
		}

		Eventually(remove(first)).Should(BeTrue())
		second.Starts()
		_, err := c.allot("history", "-A")
		Expect(err).To(MatchError(And(ContainSubstring("does not answer; jobs are not affected"), Not(ContainSubstring("127.0.0.1")))))
		Expect(c.allot("usage", "--since=7d")).To(And(ContainSubstring("lab "), ContainSubstring("not shown apart")))
		Expect(c.batches()).NotTo(BeEmpty())

		// It ends and is deleted while no manager runs, either.
		wl := second.Workload()
		c.Crash(second.Complete, func() { second.Delete(client.PropagationPolicy("Foreground")) }, func() { wl.Delete() })
		Eventually(wl.Gone).Should(BeTrue())

		Expect(resume()).To(Succeed())
		Eventually(c.records).WithArguments("-n", team.Name).Should(ConsistOf(ended("first", "Cancelled", 1), ended("second", "Succeeded", 1)))
		Eventually(c.batches).Should(BeEmpty())
		if c.History.Postgres != nil {
			Expect(c.History.Log()).To(And(ContainSubstring("cannot be written"), Not(ContainSubstring(c.History.Postgres.Password))))
		}
	})

	It("shows a damaged batch as a gap, and goes on", func() {
		rig.Create(c.Cluster, &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.ManagerNamespace, Name: "allot-history-0", Labels: map[string]string{"allot.dev/history": "outbox"}},
			BinaryData: map[string][]byte{"v1.json.gz": []byte("torn")},
		})
		Eventually(c.batches).Should(BeEmpty())
		Expect(c.allot("history", "-A")).To(And(ContainSubstring("train"), ContainSubstring("a batch of records was damaged")))
		Expect(c.Manager.Log() + c.History.Log()).NotTo(ContainSubstring("panic"))
	})
},
	Entry("in SQLite", sandbox.SQLite),
	Entry("in PostgreSQL", sandbox.PostgreSQL),
)
