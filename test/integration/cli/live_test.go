//go:build integration

package cli_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	allotv1 "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/cli"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

// live is the cluster of the specs that need a running manager. Each keeps to its own teams.
var live *rig.Cluster

var _ = Describe("With a running manager", Ordered, ContinueOnFailure, func() {
	BeforeAll(func() {
		live = rig.Start(sandbox.Options{})
		live.Must(`
{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: urgent}, value: 100}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: critical}, value: 200}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: east}, spec: {nodeLabels: {zone: east}}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: west}, spec: {nodeLabels: {zone: west}}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: spot}, spec: {nodeTaints: [{key: spot, value: "yes", effect: NoSchedule}]}}`)
	})

	// First, as it counts on a cluster without others' mistakes.
	Describe("check", checkSpecs)
	Describe("explain", explainSpecs)
	Describe("a suggestion of explain", suggestionSpecs)
	Describe("what-if", whatIfSpecs)
	Describe("what-if --delete", deletionSpecs)
	Describe("explain -f", unsubmittedSpecs)
	Describe("check, queues and explain", nodeSpecs)
	Describe("the commands that know users", userSpecs)
	Describe("queues", queuesSpecs)
	Describe("the commands that manage objects", manageSpecs)
	Describe("hold, release, requeue and cancel", controlSpecs)
	Describe("wait", waitSpecs)
	Describe("logs", logsSpecs)
	Describe("submit", submitSpecs)
	Describe("jobs and share", jobsSpecs)

	DescribeTable("a command says in one line why it cannot work", func(ctx SpecContext, command string) {
		var unused sandbox.Port
		Expect(live.ReservePorts(ctx, &unused)).To(Succeed())
		args := strings.Fields(strings.ReplaceAll(command, "FILE", file("{apiVersion: v1, kind: Namespace, metadata: {name: new}}")))
		Expect(refusal(live, append(args, "--server=https://"+unused.Address())...)).To(MatchRegexp(`^Error: cannot reach the cluster at https://127.0.0.1:\d+: .*refused`))
		Expect(refusal(live, append(args, "--as=visitor")...)).To(ContainSubstring(`is forbidden: User "visitor" cannot`))
		Expect(refusal(live, append(args, "--token=expired")...)).To(ContainSubstring("does not accept your credentials"))
	},
		Entry(nil, "queues"), Entry(nil, "explain train"), Entry(nil, "what-if -f FILE"), Entry(nil, "check"),
		Entry(nil, "list workload"), Entry(nil, "list pods --for job/train"), Entry(nil, "create rf new"), Entry(nil, "stop cq any"), Entry(nil, "delete workload any"),
	)
})

const withinQueue = "preemption: {withinClusterQueue: LowerPriority}"

var urgent = rig.WithLabel(kueue.WorkloadPriorityClassLabel, "urgent")

func limit(seconds int) string {
	return rig.WithLabel(kueue.MaxExecTimeSecondsLabel, fmt.Sprint(seconds))
}

// printed returns a command's output, with each run of spaces as one.
func printed(args ...string) string {
	GinkgoHelper()
	lines := allot(live, args...)
	for i, line := range lines {
		lines[i] = strings.Join(strings.Fields(line), " ")
	}
	return strings.Join(lines, "\n")
}

// decoded returns a command's JSON. The tests have types of their own for it, as scripts do.
func decoded[T any](args ...string) (value T) {
	GinkgoHelper()
	Expect(json.Unmarshal([]byte(strings.Join(allot(live, append(args, "-o", "json")...), "\n")), &value)).To(Succeed())
	return value
}

func containAll(parts ...string) types.GomegaMatcher {
	all := make([]types.GomegaMatcher, len(parts))
	for i, part := range parts {
		all[i] = ContainSubstring("%s", part)
	}
	return And(all...)
}

func file(content string) string {
	GinkgoHelper()
	path := filepath.Join(GinkgoT().TempDir(), "objects.yaml")
	Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return path
}

// manifest spells an object as its author would have.
func manifest(object client.Object) string {
	GinkgoHelper()
	kind, err := apiutil.GVKForObject(object, live.Client.Scheme())
	Expect(err).NotTo(HaveOccurred())
	object.GetObjectKind().SetGroupVersionKind(kind)
	text, err := json.Marshal(object)
	Expect(err).NotTo(HaveOccurred())
	return string(text) + "\n---\n"
}

// member returns the flag to act as a user who may read only the team's namespace.
func member(team *rig.Team) string {
	GinkgoHelper()
	live.Must(`
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: member, namespace: %[1]s}
rules:
- {apiGroups: [kueue.x-k8s.io, batch, ""], resources: [localqueues, workloads, jobs, pods, events], verbs: [get, list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: member, namespace: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: member}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: %[1]s}]`, team.Name)
	user, err := live.ClientFor(team.Name)
	Expect(err).NotTo(HaveOccurred())
	Eventually(func() error { return user.List(GinkgoT().Context(), &corev1.PodList{}, client.InNamespace(team.Name)) }).Should(Succeed())
	return "--as=" + team.Name
}

// policy gives the team a QueuePolicy, and waits until the manager has it.
func policy(team *rig.Team, spec string) {
	GinkgoHelper()
	live.Must("{apiVersion: allot.dev/v1alpha1, kind: QueuePolicy, metadata: {name: %s}, spec: {%s}}", team.Name, spec)
	rig.Find(live, &allotv1.QueuePolicy{ObjectMeta: metav1.ObjectMeta{Name: team.Name}}).Has("Active=True")
}

// lenders returns two teams in a cohort of their own.
func lenders(quota string, spec ...string) (a, b *rig.Team) {
	GinkgoHelper()
	spec = append(spec, "cohortName: "+live.Name("cohort"))
	return live.Team(quota, spec...), live.Team(quota, spec...)
}

// queued submits a Job, and waits for its Workload.
func queued(team *rig.Team, name string, pods int32, requests string, fields ...string) *rig.Job {
	GinkgoHelper()
	job := team.Submit(name, pods, requests, fields...)
	job.Workload()
	return job
}

// run is execute with an input, and with no flag added.
func run(ctx context.Context, stdin string, args ...string) (stdout, stderr string, err error) {
	var out, complaint strings.Builder
	cmd := cli.NewCommand()
	cmd.SetArgs(args)
	cmd.SetIn(strings.NewReader(stdin))
	cmd.SetOut(&out)
	cmd.SetErr(&complaint)
	err = cmd.ExecuteContext(ctx)
	return out.String(), complaint.String(), err
}
