//go:build integration

package policy_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

const defaultLimit = "allot.dev/default-time-limit-seconds"

// bindRoles gives the users "admin" and "tenant" the shipped roles in the team's namespace.
func bindRoles(team *rig.Team) {
	GinkgoHelper()
	for user, role := range map[string]string{"admin": "allot-batch-admin-role", "tenant": "allot-batch-user-role"} {
		cluster.Aggregate(role)
		cluster.Must(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %s, namespace: %s},
			roleRef: {kind: ClusterRole, name: %s}, subjects: [{kind: User, name: %[1]s}]}`, user, team.Name, role)
	}
}

var _ = Describe("A maximum time limit", func() {
	serving := rig.WithAnnotation("allot.dev/serving", "true")

	It("refuses a longer limit, at submission and in an edit, and is the default", func(ctx context.Context) {
		team := cluster.Team("cpu=4")
		newPolicy(team.Name, "maxTimeLimit: 2h")
		bindRoles(team)
		tenant, err := cluster.ClientFor("tenant")
		Expect(err).NotTo(HaveOccurred())
		for field, fix := range map[string]string{
			limit(2*time.Hour + time.Second):      "set the label " + kueue.MaxExecTimeSecondsLabel + " to 7200 or less",
			"spec: {activeDeadlineSeconds: 7201}": "set activeDeadlineSeconds to 7200 or less",
			serving:                               "does not lift the maxTimeLimit",
		} {
			Eventually(tenant.Create).WithArguments(ctx, team.NewJob("long", 1, "cpu=1", field)).Should(MatchError(ContainSubstring(fix)))
		}
		vouchedFor := team.Submit("service", 1, "cpu=1", serving).Starts()
		Expect(vouchedFor.Workload().Now().Annotations).NotTo(HaveKey(defaultLimit))
		team.Submit("exact", 1, "cpu=1", limit(2*time.Hour), "spec: {activeDeadlineSeconds: 9000}").Starts()

		plain := team.Submit("plain", 1, "cpu=1").Starts()
		Expect(plain.Workload().Now().Annotations).To(HaveKeyWithValue(defaultLimit, "7200"))
		Expect(plain.TryPatch("%s", serving)).To(MatchError(ContainSubstring("does not lift the maxTimeLimit")))
		bounded := team.Submit("bounded", 1, "cpu=1", "spec: {activeDeadlineSeconds: 600}").Starts()
		for _, deadline := range []string{"601", "null"} {
			Expect(bounded.TryPatch("spec: {activeDeadlineSeconds: %s}", deadline)).To(MatchError(ContainSubstring("cannot be raised or removed")))
		}
		elsewhere := team.Submit("elsewhere", 1, "cpu=1", inQueue("other"), limit(3*time.Hour))
		Expect(elsewhere.TryPatch("%s", inQueue(rig.Queue))).To(MatchError(ContainSubstring("to 7200 or less")))

		By("stopping a job whose deadline is no longer the one that it was admitted with")
		bounded.Workload().Patch("%s", rig.WithAnnotation("allot.dev/deadline-seconds", "1"))
		bounded.Says("in a queue with a maxTimeLimit, a running job cannot extend it")
	})

	It("that comes later cuts no running job, and lets no waiting job start beyond it", func() {
		team := cluster.Team("cpu=2")
		running := team.Submit("running", 1, "cpu=1", limit(9*time.Hour)).Starts()
		endless := team.Submit("endless", 1, "cpu=1").Starts()
		long := team.Submit("long", 1, "cpu=1", limit(9*time.Hour))
		unlimited := team.Submit("unlimited", 1, "cpu=1")
		unlimited.Says("Waiting (InsufficientQuota)")

		newPolicy(team.Name, "maxTimeLimit: 1s")
		team.SetQuota("cpu=8")
		long.Says("Blocked (ExceedsMaxTimeLimit): the time limit of 9h0m0s", "to 1 or less")
		handMade := rig.Create(cluster, &kueue.Workload{ObjectMeta: team.Meta("hand-made"), Spec: kueue.WorkloadSpec{
			QueueName: rig.Queue, MaximumExecutionTimeSeconds: new(int32(2)),
			PodSets: []kueue.PodSet{{Name: "main", Count: 1, Template: rig.Template("cpu=1")}},
		}})
		handMade.Has("QuotaReserved=False Pending: Blocked (ExceedsMaxTimeLimit)")
		unlimited.Workload().Has(overran)

		running.Patch("%s", rig.WithLabel("edited", "true"))
		Expect(running.Now()).NotTo(rig.BeSuspended())
		Expect(endless.Now()).NotTo(rig.BeSuspended())
		long.Patch("%s", limit(time.Second))
		long.Workload().Has(overran)
	})
})

var _ = Describe("allot extend", func() {
	It("lets an administrator, and no tenant, lengthen a running job, and bookings follow", func() {
		team := cluster.Team("cpu=2")
		newPolicy(team.Name, "backfill: {}, maxTimeLimit: 1h")
		bindRoles(team)
		extend := func(user, arguments string) (string, error) {
			return command("extend", "--as=%s -n %s %s", user, team.Name, arguments)
		}
		team.Submit("bounded", 1, "cpu=1", "spec: {activeDeadlineSeconds: 600}").Starts()
		job := team.Submit("train", 1, "cpu=1", limit(5*time.Second)).Starts()
		start := since(job.Workload(), kueue.WorkloadAdmitted)
		generation := job.Now().Generation
		Expect(extend("admin", "train 1h")).To(ContainSubstring("job/train extended by 1h0m0s: its time limit is 1h0m5s"))

		large := team.Submit("large", 2, "cpu=1")
		end := start.Add(time.Hour + 5*time.Second + grace)
		Eventually(promised(large)).Should(BeTemporally("~", end, time.Second))
		Expect(extend("admin", "train 9h --dry-run=server")).To(ContainSubstring("(server dry run)"))
		Expect(extend("admin", "job/train 3h")).To(ContainSubstring("its time limit is 4h0m5s"))
		Eventually(promised(large)).Should(BeTemporally("~", end.Add(3*time.Hour), time.Second))

		_, err := extend("tenant", "train 1h")
		Expect(err).To(MatchError(ContainSubstring("only an administrator")))
		for arguments, why := range map[string]string{
			"bounded 1h": "activeDeadlineSeconds of 600", "large 1h": "not running", "trian 1h": "did you mean train?", "train 2d": "such as 90m",
		} {
			_, err := extend("admin", arguments)
			Expect(err).To(MatchError(ContainSubstring(why)))
		}

		By("keeping the time through an edit of the job and a restart")
		job.Patch("%s", rig.WithAnnotation("allot.dev/extension-seconds", "1"))
		cluster.Crash()
		Eventually(time.Now).Should(BeTemporally(">", start.Add(6*time.Second)))
		team.Submit("later", 2, "cpu=1").Says("Waiting (")
		Expect(job.Now()).To(And(Not(rig.BeSuspended()), HaveField("Generation", generation)))
		Expect(job.Workload().Now().Annotations).To(HaveKeyWithValue("allot.dev/extension-seconds", "14400"))
	})
})
