//go:build integration

package answers_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"allot.dev/allot/test/integration/internal/rig"
)

var _ = Describe("A tenant", Ordered, ContinueOnFailure, func() {
	var team *rig.Team
	var ada, bo *person
	var in, pod string

	BeforeAll(func() {
		team = cluster.Team("cpu=4", "preemption: {withinClusterQueue: LowerPriority}")
		in = "namespace: " + team.Name
		cluster.Must(`
apiVersion: allot.dev/v1alpha1
kind: QueuePolicy
metadata: {name: %s}
spec:
  users: {fairShare: {}}
  ageing: {every: 6h, by: 10, upTo: 100}
  maxTimeLimit: 72h
  budgets: [{resource: cpu, hours: 1000, period: Month, whenExhausted: Hold}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
metadata: {name: urgent}
value: 100`, team.Name)
		ada, bo = tenant("ada", team), tenant("bo", team)
		ada.hears("offer", in, has(".localQueues[0].maxTimeLimitSeconds", "259200"))

		pod = ada.submit(team, "train", "cpu=3", limitedTo("3600")).RunPods().Pods[0].Name
		for i := range 3 {
			ada.submit(team, fmt.Sprint("sweep-", i), "cpu=2", limitedTo("600"),
				rig.WithLabel("allot.dev/array", "sweep"), rig.WithLabel("allot.dev/array-index", fmt.Sprint(i)))
		}
		bo.submit(team, "tune", "cpu=4", limitedTo("600"), rig.WithLabel("project", "x"))
		bo.submit(team, "huge", "cpu=9")
		bo.submit(team, "later", "cpu=1", rig.WithAnnotation("allot.dev/hold", "true"))
		Expect(bo.Create(ctx, team.NewJob("typo", 1, "cpu=1", rig.WithLabel("kueue.x-k8s.io/priority-class", "urgnet")))).
			To(Succeed())
	})

	It("learns who they are, and what they may do", func() {
		ada.hears("self", "", has(".name", "ada"), has(".allNamespaces", "false"), has(".namespaces[*].name", team.Name),
			has(".namespaces[0].may", `{"cancel":true,"hold":true,"submit":true}`))
	})

	It("sees the jobs in queue order, with an array as one row", func() {
		ada.hears("jobs", in,
			has(".jobs[*].name", "train tune sweep later typo huge"),
			has(".jobs[*].state", "Running Waiting Waiting Held Blocked NeverFits"),
			has(".jobs[*].user", "ada bo ada bo bo bo"),
			has(".jobs[*].requests.cpu", "3 4 2 1 9"),
			has(".jobs[0].flavors[*]", rig.Flavor), has(".jobs[0].deadline", Not(BeEmpty())),
			has(".jobs[1].place", "1"), has(".jobs[1].estimatedStart", Not(BeEmpty())),
			has(".jobs[2].array.size", "3"), has(".jobs[2].array.nextStart", Not(BeEmpty())),
			has(".total", "6"), has(".states.Waiting", "4"))
	})

	DescribeTable("filters, sorts and pages them", func(parameters, names string) {
		ada.hears("jobs", parameters, has(".jobs[*].name", names))
	},
		Entry(nil, "mine: true, elements: true", "train sweep-0 sweep-1 sweep-2"),
		Entry(nil, "user: bo, states: [Held, NeverFits]", "later huge"),
		Entry(nil, "selector: project=x", "tune"),
		Entry(nil, "text: SWE", "sweep"),
		Entry(nil, "name: sweep, elements: true, descending: true", "sweep-2 sweep-1 sweep-0"),
		Entry(nil, "sort: name, offset: 1, limit: 2", "later sweep"),
		Entry(nil, "sort: name, mineFirst: true, limit: 3", "sweep train huge"),
		Entry(nil, "queue: none", ""),
		Entry(nil, "offset: 100", ""),
	)

	It("gets the whole explanation, with tried suggestions", func() {
		ada.hears("job", in+", name: tune",
			has(".explanation.position", "1"), has(".explanation.start.by", Not(BeEmpty())),
			has(".explanation.standing.message", HavePrefix("holds nothing")),
			has(".explanation.ageing.added", "0"), has(".explanation.budgets[0]", ContainSubstring("1000 hours")),
			has(".explanation.suggestions[*].change", "SmallerPods PriorityClass"),
			has(".explanation.suggestions[0].amounts.cpu", "1"), has(".explanation.suggestions[1].preempts", "1"),
			has(".explanation.notes", ""), has(".job.place", "1"))
		ada.hears("job", in+", name: huge", has(".explanation.verdict", "NeverFits"),
			has(".explanation.suggestions[*].change", "SmallerPods"))
		ada.hears("job", in+", name: typo", has(".explanation.suggestions[0].name", "urgent"))
	})

	It("finds a job by its array or its pod", func() {
		ada.hears("job", in+", name: sweep", has(".explanation.job.name", "sweep-0"))
		answer := ada.hears("job", "name: job/train", has(".podCount", "1"), has(".may.cancel", "true"))
		Expect(answer).To(has(".pods[0].name", pod))
		ada.hears("job", in+", name: pod/"+pod, has(".explanation.job.name", "train"))
	})

	It("tries a job before submitting it", func() {
		ada.hears("manifest", in+", manifest: "+manifestOf(team, "small", "cpu=1"),
			has(".explanation.verdict", "Running"), has(".explanation.user", "ada"))
		ada.hears("manifest", in+", manifest: "+manifestOf(team, "large", "cpu=4"),
			has(".explanation.verdict", "Waiting"), has(".explanation.position", "6"),
			has(".explanation.start.by", Not(BeEmpty())), has(".explanation.suggestions[*].change", "SmallerPods PriorityClass"))
		ada.hears("jobs", "name: small", has(".total", "0"))
	})

	It("sees who holds their queue, and who is next", func() {
		ada.hears("queue", in+", name: main, timeline: true",
			has(".summary.name", team.Name), has(".summary.waiting", "5"), has(".summary.usage[0].free", "1"),
			has(".users[*].name", "bo ada"), has(".users[1].share", "0.75"), has(".users[1].held.cpu", "3"),
			has(".budgets[0].hours", "1000"), has(".holders[*].job.name", "train"),
			has(".timeline[*].entry.job.name", "train sweep-0 sweep-1 sweep-2 tune"), // once train ends, the shares are equal
			has(".message", HavePrefix("first in line is job/tune, which needs 4 cpu")))
		Expect(ada.allot("explain", "clusterqueue/"+team.Name)).To(And(
			ContainSubstring("has 1 running and 5 waiting"), ContainSubstring("3 of 4 cpu used in plain; 1 free"),
			ContainSubstring("1st job/tune -n "+team.Name+", of bo: 4 cpu; estimated to start in")))
	})

	It("sees their queue's quota, what is wrong, and what is on offer", func() {
		ada.hears("cluster", "findings: true", has(".overview.queues[*].name", team.Name),
			has(".overview.queues[0].demand.cpu", "19"), has(".findings[*].rule", "never-fits blocked-job"))
		ada.hears("offer", in, has(".localQueues[0].resources[*]", "cpu"), has(".flavors[*].name", rig.Flavor),
			has(".priorityClasses[*].name", ContainSubstring("urgent")))
	})

	DescribeTable("is told what is wrong with a question", func(topic, parameters, message string) {
		err := ada.refusal(topic, parameters)
		Expect(err).To(MatchError(ContainSubstring(message)))
		Expect(apierrors.IsBadRequest(err) || apierrors.IsNotFound(err)).To(BeTrue())
	},
		Entry(nil, "job-list", "", `no topic "job-list"`),
		Entry(nil, "jobs", "limt: 3", `unknown field "limt"`),
		Entry(nil, "jobs", "limit: 501", "at most 500"),
		Entry(nil, "jobs", "offset: -1", "below 0"),
		Entry(nil, "jobs", "states: [Pending]", `no state "Pending"`),
		Entry(nil, "jobs", `selector: "a in ("`, "selector is invalid"),
		Entry(nil, "jobs", `namespace: "a/b"`, "not the name of a namespace"),
		Entry(nil, "job", "name: none", "found no job none"),
		Entry(nil, "queue", "", "needs the name"),
		Entry(nil, "cluster", "resources: [gold]", `no ClusterQueue covers "gold"`),
	)
})
