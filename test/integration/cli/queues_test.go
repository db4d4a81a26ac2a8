//go:build integration

package cli_test

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"allot.dev/allot/pkg/cli"
)

func queuesSpecs() {
	It("shows use, borrowing and backlog, and to a member their own LocalQueues", func() {
		team, lender := lenders("cpu=8", "preemption: {reclaimWithinCohort: Any}")
		team.Submit("large", 1, "cpu=12").Starts()
		queued(team, "next", 2, "cpu=3")
		Expect(printed("queues")).To(containAll(
			fmt.Sprintf("─ %s plain cpu ████████▓▓▓▓ 12/8 4 4 1 (6) ", team.Name),
			fmt.Sprintf("─ %s plain cpu ░░░░░░░░ 0/8 - 4 (+4 to reclaim) 0", lender.Name)))

		Eventually(func(user string) string { return printed("queues", "-n", team.Name, user) }).WithArguments(member(team)).Should(And(
			ContainSubstring(team.Name+"/main plain cpu 12 1 (6)"), Not(ContainSubstring(lender.Name))))
	})

	It("prints again when something changes, until it is interrupted", func(ctx context.Context) {
		team, out, done := live.Team("cpu=8"), gbytes.NewBuffer(), make(chan error)
		ctx, interrupt := context.WithCancel(ctx)
		defer interrupt()
		cmd := cli.NewCommand()
		cmd.SetArgs([]string{"queues", "--watch", "--kubeconfig", live.Kubeconfig})
		cmd.SetOut(out)
		go func() { done <- cmd.ExecuteContext(ctx) }()
		Eventually(out).Should(gbytes.Say(team.Name + ` .* 0/8`))
		team.Submit("train", 1, "cpu=3")
		Eventually(out).Should(gbytes.Say(team.Name + ` .* 3/8`))
		interrupt()
		Eventually(done).Should(Receive(Succeed()))
	})
}
