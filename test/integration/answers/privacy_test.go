//go:build integration

package answers_test

import (
	"fmt"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"allot.dev/allot/test/integration/internal/rig"
)

// All that belongs to the others has this in its name.
const canary = "canary"

var _ = Describe("What belongs to another namespace", Ordered, func() {
	var own, other *rig.Team
	var cy *person
	var in string
	jobs := []string{"victim", "small", "waits", "huge"}

	// The others share the tenant's StrictFIFO queue, and have one of their own in its cohort. They hold its quota, are
	// first in its line, have preempted the tenant, and have mistakes and overrides.
	BeforeAll(func() {
		own = cluster.Team("cpu=6", "cohortName: shared", "queueingStrategy: StrictFIFO",
			"preemption: {withinClusterQueue: LowerPriority}")
		other = cluster.TeamNamed(canary+"-space", "cpu=0 memory=1Gi")
		other.ClusterQueue.Patch("spec: {cohortName: shared}")
		other.AddQueue(canary+"-shared", own.Name).Has("Active=")
		other.AddQueue(canary+"-broken", canary+"-missing")
		in = "namespace: " + own.Name
		cluster.Must(`
apiVersion: allot.dev/v1alpha1
kind: QueuePolicy
metadata: {name: %s}
spec:
  users:
    limits: {cpu: 6}
    overrides: [{name: %[2]s-user, limits: {cpu: 50}}, {name: %[2]s-absent, limits: {cpu: 1}}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
metadata: {name: high}
value: 10`, own.Name, canary)

		cy = tenant("cy", own)
		neighbour := tenant(canary+"-user", other)
		shared := rig.WithLabel("kueue.x-k8s.io/queue-name", canary+"-shared")
		high := rig.WithLabel("kueue.x-k8s.io/priority-class", "high")
		neighbour.submit(other, canary+"-borrows", "cpu=2").Starts()
		victim := cy.submit(own, "victim", "cpu=4").Starts()
		neighbour.submit(other, canary+"-preempts", "cpu=3", shared, high).Starts().RunPods()
		victim.Stops()
		neighbour.submit(other, canary+"-first", "cpu=4", shared, high, rig.WithLabel("allot.dev/array", canary+"-array"))
		neighbour.submit(other, canary+"-huge", "cpu=40", shared)
		neighbour.submit(other, canary+"-lost", "cpu=1", rig.WithLabel("kueue.x-k8s.io/queue-name", canary+"-none"))
		cy.submit(own, "small", "cpu=1")
		cy.submit(own, "waits", "cpu=2", limitedTo("60"))
		cy.submit(own, "huge", "cpu=7")
	})

	questions := func() map[string][]string {
		all := map[string][]string{
			"self":    {""},
			"offer":   {in},
			"cluster": {"findings: true", "resources: [gold]", "resources: [memory]"},
			"jobs": {"", in, "elements: true, states: [Running, Waiting, Blocked, NeverFits]", "text: cana", "queue: " + own.Name,
				"selector: allot.dev/array", "sort: user"},
			"queue": {"timeline: true, name: " + own.Name, in + ", name: main", "name: canar-space", in + ", name: canar-shared"},
			"job":   {"name: canar-first", in + ", name: canar-first"},
			"manifest": {in + ", manifest: " + manifestOf(own, "new", "cpu=4"),
				in + ", manifest: " + manifestOf(own, "new", "cpu=1", rig.WithLabel("kueue.x-k8s.io/queue-name", "canar-shared"))},
		}
		for _, name := range jobs {
			all["job"] = append(all["job"], "name: "+name)
		}
		return all
	}

	It("is in an administrator's answers, so that its absence means something", func() {
		admin := administrator()
		admin.hears("queue", "name: "+own.Name, has(".line[0].job.name", canary+"-first"),
			has(".holders[*].job.user", canary+"-user"), has(".borrowers[*].clusterQueue", other.Name),
			has(".policy.users.overrides[*].name", ContainSubstring(canary+"-absent")))
		admin.hears("cluster", "findings: true", has(".findings[*].object", ContainSubstring(canary+"-broken")))
		admin.hears("job", in+", name: victim", has(".explanation.flavors[0].message", ContainSubstring(other.Name)))
	})

	It("counts in a tenant's answers", func() {
		cy.hears("queue", "name: "+own.Name, has(".line[0].requests.cpu", "4"), has(".line[0].job", ""),
			has(".holders[0].requests.cpu", "3"), has(".users[*].name", "cy"), has(".users[*].waiting", "2 4"),
			has(".borrowers[0].borrowed", "2"))
		cy.hears("job", "name: victim", has(".explanation.eviction", HavePrefix("preempted by a job in")),
			has(".explanation.position", "2"), has(".explanation.start.message", HaveSuffix("outside this namespace")),
			has(".explanation.flavors[0].message", ContainSubstring("other queues borrow 2")))
		cy.hears("cluster", "", has(".hiddenQueues", "1"), has(".overview.queues[*].waiting", "6"))
	})

	It("is named in no answer and no error, on any topic", func() {
		asked := questions()
		listed := regexp.MustCompile(`it has (.*)`).FindStringSubmatch(cy.refusal("none", "").Error())[1]
		for topic := range strings.SplitSeq(listed, ", ") {
			// A topic that is not known here is at least asked about everything.
			for _, parameters := range append(asked[topic], "") {
				answer, err := cy.try(topic, parameters)
				Expect(fmt.Sprint(answer, err)).NotTo(ContainSubstring(canary), "%s: %s", topic, parameters)
				Expect(apierrors.IsInternalError(err)).To(BeFalse(), "%s: %s", topic, parameters)
			}
		}
	})

	It("is named by no command", func() {
		commands := [][]string{{"queues"}, {"queues", "-o=json"}, {"explain", "clusterqueue/" + own.Name}, {"explain", "canar-first", "-A"}}
		for _, name := range jobs {
			commands = append(commands, []string{"explain", name, "--history"})
		}
		for _, command := range commands {
			out, _ := cy.allot(command...)
			Expect(out).NotTo(Or(BeEmpty(), ContainSubstring(canary)), "%v", command)
		}
	})

	It("cannot be told from what does not exist", func() {
		for _, question := range [][2]string{
			{"job", "name: canary-first"}, {"job", "name: canary-array"}, {"queue", "name: canary-space"},
			{"job", "namespace: canary-space, name: x"}, {"jobs", "namespace: canary-space"}, {"offer", "namespace: canary-space"},
			{"queue", "namespace: canary-space, name: main"},
		} {
			exists := cy.refusal(question[0], question[1]).Error()
			absent := cy.refusal(question[0], strings.ReplaceAll(question[1], canary, "nothing")).Error()
			Expect(strings.ReplaceAll(exists, canary, "nothing")).To(Equal(absent))
		}
		Expect(cy.refusal("manifest", in+", manifest: "+manifestOf(other, "new", "cpu=1"))).To(Satisfy(apierrors.IsBadRequest))
	})

	It("is shown once the tenant may list it", func() {
		cy.bind("allot-workload-viewer-role", other)
		cy.hears("jobs", "namespace: "+other.Name, has(".total", "5"))
		cy.hears("queue", "name: "+own.Name, has(".line[0].job.name", canary+"-first"),
			has(".policy.users.overrides[*].name", canary+"-user"))
		cy.hears("job", "name: "+canary+"-preempts", has(".podCount", "0"), has(".may.cancel", "false"))
	})
})
