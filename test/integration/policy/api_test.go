//go:build integration

package policy_test

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

func budget(fields string) string { return "budgets: [{" + fields + "}]" }

var _ = Describe("A QueuePolicy", func() {
	try := func(spec string) error {
		return cluster.Apply(context.Background(), fmt.Sprintf(policyManifest, cluster.Name("trial"), spec))
	}

	It("is refused with an invalid duration", func() {
		for field, spec := range map[string]string{
			"defaultTimeLimit": "defaultTimeLimit: %s", "minimumRuntime": "minimumRuntime: %s", "expressLimit": "backfill: {expressLimit: %s}",
			"maxTimeLimit": "maxTimeLimit: %s", "timeSlice": "timeSlice: %s", "ageing.every": "ageing: {every: %s, by: 1, upTo: 1}",
		} {
			for _, value := range []string{`""`, "0s", "-5m", "1d", `"600"`, "1H", "1h 30m", "30m1h", "500ms", "1:30:00h", "9999999h"} {
				Expect(try(fmt.Sprintf(spec, value))).To(MatchError(And(ContainSubstring(field), ContainSubstring("such as 90s, 1h30m or 48h"))), value)
			}
			Expect(try(fmt.Sprintf(spec, "600"))).To(MatchError(ContainSubstring(field)))
		}
	})

	// One that the schema takes and Go cannot decode would fail every list.
	It("is read by the manager with any value that is accepted", func() {
		for value, want := range map[string]time.Duration{
			"1s": time.Second, "1.5h": 90 * time.Minute, "1h0m0s": time.Hour, "99999h9999999m999999999s": 99999*time.Hour + 9999999*time.Minute + 999999999*time.Second,
		} {
			Expect(newPolicy(cluster.Name("odd"), "minimumRuntime: "+value).Now().Spec.MinimumRuntime.Duration).To(Equal(want))
		}
		for value, want := range map[string]string{`"0.5"`: "0.5", "1500m": "1.5", "5k": "5000", "5000": "5000"} {
			policy := newPolicy(cluster.Name("odd"), budget("resource: cpu, period: Day, hours: "+value)).Now()
			Expect(policy.Status.Budgets).To(ConsistOf(HaveField("LeftHours", want)))
			Expect(policy.Spec.Budgets[0].WhenExhausted).To(Equal(allot.BudgetHold))
		}
	})

	DescribeTable("is refused with an invalid budget", func(fields, complaint string) {
		Expect(try(budget(fields))).To(MatchError(ContainSubstring(complaint)))
	},
		Entry(nil, "resource: cpu, period: Day, hours: 0", "above 0"),
		Entry(nil, "resource: cpu, period: Day, hours: -5", "above 0"),
		Entry(nil, `resource: cpu, period: Day, hours: "0"`, "above 0"),
		Entry(nil, `resource: cpu, period: Day, hours: "-5"`, "budgets[0].hours"),
		Entry(nil, "resource: cpu, period: Day, hours: 5000h", "without an h"),
		Entry(nil, `resource: cpu, period: Day, hours: "5,000"`, "such as 5000"),
		Entry(nil, "resource: cpu, period: Day", "hours: Required"),
		Entry(nil, "resource: cpu, hours: 5", "period: Required"),
		Entry(nil, "resource: cpu, hours: 5, period: Year", `"Day", "Week", "Month"`),
		Entry(nil, "resource: cpu, hours: 5, period: Day, whenExhausted: Stop", `"Hold", "Warn"`),
		Entry(nil, `resource: "", hours: 5, period: Day`, "the name of a resource"),
		Entry(nil, `resource: cpu, flavor: "*", hours: 5, period: Day`, "for all flavors, leave the field out"),
		Entry(nil, "resource: cpu, hours: 5, period: Day}, {resource: cpu, hours: 6, period: Day, whenExhausted: Hold", "keep one"),
	)

	DescribeTable("is refused with the fix", func(spec, complaint string) {
		Expect(try(spec)).To(MatchError(ContainSubstring(complaint)))
	},
		Entry(nil, "defaultTimeLimit: 3h, maxTimeLimit: 179m", "is above maxTimeLimit; shorten it"),
		Entry(nil, "ageing: {every: 6h, by: 10}", "needs all of every, by and upTo, such as"),
		Entry(nil, "ageing: {every: 6h, by: 0, upTo: 10}", "must be at least 1"),
		Entry(nil, "ageing: {every: 6h, by: 2, upTo: 201}", "over 100 steps to reach upTo; raise by"),
		Entry(nil, "users: {limits: {cpu: -1}}", "use 0 to allow none"),
		Entry(nil, `users: {limits: {cpu: "1e-999999999"}}`, "is out of range"),
		Entry(nil, "users: {fairShare: {}, overrides: [{name: a, weight: -0.5}]}", "must not be negative; use 0.5"),
		Entry(nil, "users: {overrides: [{name: a, weight: 2}]}", `add "fairShare: {}"`),
		Entry(nil, "users: {overrides: [{name: a}, {name: a}]}", "merge the two"),
	)

	It("takes any name and each way to write a weight, and no limit on what its queue lacks", func() {
		team := cluster.Team("cpu=1 nvidia.com/gpu=1")
		policy := newPolicy(team.Name, `timeSlice: 4h, maxTimeLimit: 72h, ageing: {every: 6h, by: 2, upTo: 200}, users: {
			fairShare: {}, limits: {nvidia.com/gpu: 32, cpu: 1.5},
			overrides: [{name: "<b>Zoë</b>, 1e999", weight: 2}, {name: b, weight: 0.5}, {name: c, weight: "0.5"}]}`)
		policy.Has("Active=True Ready: In force: maximum time limit, fair share, user limits, user overrides, time slices, ageing")
		overrides := policy.Now().Spec.Users.Overrides
		Expect(overrides[0].Name).To(Equal("<b>Zoë</b>, 1e999"))
		Expect([]string{overrides[1].Weight.String(), overrides[2].Weight.String()}).To(HaveEach("500m"))
		Expect(policy.TryPatch("spec: {users: {limits: {nvidia.com/gpus: 1}}}")).To(MatchError(ContainSubstring("such as nvidia.com/gpu")))

		By("reporting a resource that the queue loses, which does not freeze the policy")
		team.SetQuota("cpu=1")
		policy.Has(`Active=False LimitUnmatched: spec.users.limits: Invalid value: "nvidia.com/gpu"`)
		policy.Patch("spec: {timeSlice: 5h}")
	})

	It("says when its queue is missing, or lacks what a budget names", func() {
		name := cluster.Name("late")
		policy := newPolicy(name, "backfill: {}, "+budget("resource: nvidia.com/gpus, hours: 5, period: Day"))
		policy.Has("Active=False ClusterQueueNotFound: ClusterQueue " + name + " does not exist")

		queue := rig.Create(cluster, &kueue.ClusterQueue{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: kueue.ClusterQueueSpec{ResourceGroups: rig.Groups("cpu=1 nvidia.com/gpu=1", rig.Flavor)},
		})
		policy.Has(`Active=False BudgetUnmatched: spec.budgets[0].resource: Invalid value: "nvidia.com/gpus": ClusterQueue ` + name +
			" has no quota of this resource; name one that it has, such as nvidia.com/gpu")
		policy.Patch("spec: {%s}", budget("resource: cpu, flavor: spot, hours: 5, period: Day"))
		policy.Has("Active=False BudgetUnmatched: spec.budgets[0].flavor")
		policy.Patch("spec: {budgets: null}")
		policy.Has("Active=True Ready: In force: backfill")
		Expect(policy.Now().Status).To(And(HaveField("Conditions", HaveLen(1)), HaveField("Budgets", BeEmpty())))

		queue.Delete()
		policy.Has("Active=False ClusterQueueNotFound")
	})

	It("applies whole, as the sample has it", func(ctx context.Context) {
		Expect(cluster.ApplyFile(ctx, "config/samples/1-queues.yaml")).To(Succeed())
		Expect(cluster.ApplyFile(ctx, "config/samples/policy/team-a.yaml")).To(Succeed())
		rig.Find(cluster, &allot.QueuePolicy{ObjectMeta: metav1.ObjectMeta{Name: "team-a"}}).
			Has("Active=True Ready: In force: backfill, express lane, default time limit, minimum runtime, budgets")
	})
})
