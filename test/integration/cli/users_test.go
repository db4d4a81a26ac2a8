//go:build integration

package cli_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"

	"allot.dev/allot/test/integration/internal/rig"
)

// submitAs submits a Job of one pod for a user. The suite's own account may name any.
func submitAs(team *rig.Team, user, name, requests string) *rig.Job {
	GinkgoHelper()
	return queued(team, name, 1, requests, "metadata: {annotations: {allot.dev/user: "+user+"}}")
}

func userSpecs() {
	It("give a manifest the user that the caller would get", func() {
		team := live.Team("cpu=2")
		rules := shipped(adminRole)
		reader := grant("reader-"+team.Name, "", rules)
		hub := grant("hub-"+team.Name, "", append(rules, rbacv1.PolicyRule{
			APIGroups: []string{"allot.dev"}, Resources: []string{"users"}, ResourceNames: []string{"u1"}, Verbs: []string{"use"},
		}))
		userOf := func(as, named string) string {
			job := team.NewJob("next", 1, "cpu=1")
			job.Annotations = map[string]string{"allot.dev/user": named}
			path := file(manifest(job))
			user := decoded[struct{ User string }]("explain", "-f", path, as).User
			Expect(decoded[struct{ Started []struct{ User string } }]("what-if", "-f", path, as).Started).To(
				ConsistOf(HaveField("User", user)))
			return user
		}
		Expect(userOf(reader, "u1")).To(Equal("reader-" + team.Name))
		Expect(userOf(hub, "u1")).To(Equal("u1"))
		Expect(userOf(hub, "u2")).To(Equal("hub-" + team.Name))
		account := grant("system:serviceaccount:tools:"+team.Name, "", rules)
		Expect(userOf(account, "")).To(Equal("system:serviceaccounts:" + team.Name))
	})

	It("show the order of fair share to an administrator, and no wrong one to a tenant", func() {
		team := live.Team("cpu=1")
		submitAs(team, "u1", "runs", "cpu=1").Starts()
		submitAs(team, "u1", "older", "cpu=1")
		submitAs(team, "u2", "newer", "cpu=1")
		tenant, here := owner(team), "--namespace="+team.Name
		line := func(name, position, user string) OmegaMatcher {
			return MatchRegexp(`(?m) %s main \S+ PENDING %s \w+ %s$`, name, position, user)
		}
		Expect(printed("list", "workload", "-o=wide", here, tenant)).To(And(line("older", "0", "u1"), line("newer", "1", "u2")))

		const fair = "users: {fairShare: {}}"
		change := file("{apiVersion: allot.dev/v1alpha1, kind: QueuePolicy, metadata: {name: " + team.Name + "}, spec: {" + fair + "}}")
		Expect(printed("what-if", "-f", change)).To(containAll("1 job would MOVE UP", "/newer from 2nd to 1st"))
		policy(team, fair)
		Eventually(printed).WithArguments("list", "workload", "-o=wide", here, tenant).Should(line("newer", `\?`, "u2"))
		Expect(printed("list", "workload", "-o=wide", here)).To(And(line("older", "1", "u1"), line("newer", "0", "u2")))
		Expect(printed("explain", "older", here)).To(containAll("2nd in", "user u1 holds 1 cpu; has a share of 100%"))
		Expect(printed("explain", "older", here, tenant)).To(And(
			containAll("2nd in", "user u1 holds 1 cpu; has a share of 100%"), Not(ContainSubstring("u2"))))

		policy(team, "backfill: {}")
		Eventually(printed).WithArguments("list", "workload", "-o=wide", here, tenant).Should(line("newer", "1", "u2"))
	})

	It("list the order that ageing has made", func() {
		team := live.Team("cpu=1")
		policy(team, "ageing: {every: 1s, by: 200, upTo: 20000}")
		team.Submit("runs", 1, "cpu=1").Starts()
		old := queued(team, "old", 1, "cpu=1")
		Eventually(printed).WithArguments("explain", "old", "-n", team.Name).Should(MatchRegexp(`ageing has added ([4-9]|\d\d+)00 `))
		queued(team, "new", 1, "cpu=1", urgent)
		Eventually(printed).WithArguments("list", "workload", "-n", team.Name).Should(
			ContainSubstring(old.Name + " main " + team.Name + " PENDING 0 "))
	})

	It("suggest an override that then starts the job, and check the policy", func() {
		team := live.Team("cpu=4")
		policy(team, "users: {limits: {cpu: 2}, overrides: [{name: u2}]}")
		submitAs(team, "u1", "runs", "cpu=2").Starts()
		job := submitAs(team, "u1", "waits", "cpu=1")
		job.Says("UserLimitReached")
		checked, _, _ := execute(live, []string{"check"}) // the mistakes of other specs are errors
		Expect(checked).To(ContainSubstring("QueuePolicy " + team.Name + `: the override for "u2" changes nothing`))

		suggestions := explained(job).Suggestions
		Expect(suggestions).To(ConsistOf(And(HaveField("Change", "UserLimit"), HaveField("Name", "u1"))))
		policy(team, "users: {limits: {cpu: 2}, overrides: [{name: u1, limits: {cpu: "+suggestions[0].Amounts.Cpu().String()+"}}]}")
		job.Starts()

		exported, _, _ := execute(live, []string{"trace", "-n", team.Name})
		Expect(strings.Fields(exported)).To(HaveExactElements(HaveSuffix(",cpu,user"), HaveSuffix(",2,u1"), HaveSuffix(",1,u1")))
	})
}
