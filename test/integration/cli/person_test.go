//go:build integration

package cli_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/cli"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

// A person has the shipped user role in a team's namespace, and no other right unless one is given.
type person struct {
	*rig.Team
	user string
}

func join(team *rig.Team, name string, more ...rbacv1.PolicyRule) person {
	GinkgoHelper()
	p := person{team, name + "-" + team.Name}
	grant(p.user, team.Name, append(shipped(userRole), more...))
	return p
}

// A session is a command that is running.
type session struct {
	out, err *gbytes.Buffer
	exit     chan int
}

func (p person) start(args ...string) session {
	s := session{out: gbytes.NewBuffer(), err: gbytes.NewBuffer(), exit: make(chan int, 1)}
	ctx, stop := context.WithCancel(context.Background())
	DeferCleanup(stop)
	at := 1
	if args[0] == "__complete" {
		at = 2
	}
	cmd := cli.NewCommand()
	cmd.SetArgs(slices.Insert(slices.Clone(args), at, "--kubeconfig="+live.Kubeconfig, "--as="+p.user, "--namespace="+p.Name))
	cmd.SetOut(s.out)
	cmd.SetErr(s.err)
	go func() {
		err := cmd.ExecuteContext(ctx)
		coded, isCoded := errors.AsType[interface {
			error
			ExitCode() int
		}](err)
		switch {
		case isCoded:
			s.exit <- coded.ExitCode()
		case err != nil:
			s.exit <- 2
		default:
			s.exit <- 0
		}
	}()
	return s
}

// exits waits for an exit status, and returns all that was printed, with each run of spaces as one.
func (s session) exits(want int) string {
	GinkgoHelper()
	var got int
	Eventually(s.exit, "60s").Should(Receive(&got))
	var lines []string
	for line := range strings.Lines(string(s.out.Contents()) + string(s.err.Contents())) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	Expect(got).To(Equal(want), strings.Join(lines, "\n"))
	return strings.Join(lines, "\n")
}

// does runs a command line that must succeed, and cannot runs one that must not.
func (p person) does(line string) string {
	GinkgoHelper()
	return p.start(strings.Fields(line)...).exits(0)
}

func (p person) cannot(line string) string {
	GinkgoHelper()
	return p.start(strings.Fields(line)...).exits(2)
}

// submits makes a Job of one CPU for the person, without the command. The suite's own account may name any user.
func (p person) submits(name string, fields ...string) *rig.Job {
	GinkgoHelper()
	return queued(p.Team, name, 1, "cpu=1", append(fields, rig.WithAnnotation("allot.dev/user", p.user))...)
}

// job returns one that a command has made.
func (p person) job(name string) *rig.Job {
	GinkgoHelper()
	return &rig.Job{Ref: rig.Find(live, rig.Find(live, &batchv1.Job{ObjectMeta: p.Meta(name)}).Now())}
}

// creates makes an object of any kind for the person, in the team's queue.
func (p person) creates(format string, args ...any) rig.Ref[*unstructured.Unstructured] {
	GinkgoHelper()
	objects, err := sandbox.Decode(fmt.Sprintf(format, args...))
	Expect(err).NotTo(HaveOccurred())
	obj := objects[0]
	obj.SetNamespace(p.Name)
	Expect(unstructured.SetNestedField(obj.Object, rig.Queue, "metadata", "labels", kueue.QueueLabel)).To(Succeed())
	Expect(unstructured.SetNestedField(obj.Object, p.user, "metadata", "annotations", "allot.dev/user")).To(Succeed())
	return rig.Create(live, obj)
}

const (
	containers = "containers: [{name: main, image: none, resources: {requests: {cpu: 1}}}]"
	plainPod   = "{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {restartPolicy: Never, " + containers + "}}"
	groupedPod = `{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {kueue.x-k8s.io/pod-group-name: etl},
  annotations: {kueue.x-k8s.io/pod-group-total-count: "2"}}, spec: {restartPolicy: Never, ` + containers + "}}"
	service = `{apiVersion: apps/v1, kind: %s, metadata: {name: %s}, spec: {replicas: 1, selector: {matchLabels: {app: a}},
  template: {metadata: {labels: {app: a}}, spec: {` + containers + "}}}}"
	widget = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: %s}, spec: {suspend: true, template: {spec: {" + containers + "}}}}"
)

// editing is what the built-in role edit adds, and what the chart adds for a JobKind.
var editing = []rbacv1.PolicyRule{
	{APIGroups: []string{"", "apps", "example.com"}, Resources: []string{"pods", "deployments", "statefulsets", "widgets"}, Verbs: []string{"*"}},
}

// describeWidgets gives the cluster a kind that only a JobKind tells of.
func describeWidgets() {
	GinkgoHelper()
	live.Must(`
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, spec: {
  group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: widgets},
  rules: [{apiGroups: [example.com], resources: [widgets], verbs: ["*"]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: widgets},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: widgets},
  subjects: [{kind: ServiceAccount, namespace: %s, name: %s}]}
---
{apiVersion: allot.dev/v1alpha1, kind: JobKind, metadata: {name: widgets.example.com}, spec: {version: v1,
  hold: {path: spec.suspend}, podSets: [{template: spec.template}], progress: {ready: 'true', succeeded: "'Done' in conditions"}}}`,
		sandbox.ManagerNamespace, sandbox.ManagerServiceAccount)
}

func setPhase(pod rig.Ref[*corev1.Pod], phase corev1.PodPhase) {
	GinkgoHelper()
	pod.EditStatus(func(pod *corev1.Pod) { pod.Status.Phase = phase })
}
