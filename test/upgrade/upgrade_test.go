//go:build e2e

// Package upgrade_test has an earlier commit's manager run every kind of job on its real operator, and then
// upgrades it to the checkout's.
package upgrade_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/neighbour"
	"allot.dev/allot/test/sandbox"
	"allot.dev/allot/test/tools"
)

var from = flag.String("from", "", "the commit or tag to upgrade from")

// running has jobs that run through the upgrade, and waiting has the same in a queue that is held until after it.
const running, waiting = "running", "waiting"

// unsuited are the samples that make no job of their own, or need the operator that cannot run beside training-operator.
var unsuited = []string{"cronjob.yaml", "mpijob.yaml"}

const queues = `
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: large},
  spec: {nodeLabels: {size: large}, tolerations: [{key: example.com/spot, operator: Exists}]}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: all}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [cpu, memory, ephemeral-storage, nvidia.com/gpu]
    flavors:
    - name: large
      resources:
      - {name: cpu, nominalQuota: 1k}
      - {name: memory, nominalQuota: 10Ti}
      - {name: ephemeral-storage, nominalQuota: 10Ti}
      - {name: nvidia.com/gpu, nominalQuota: 1k}`

const team = `
{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {namespace: %[1]s, name: main}, spec: {clusterQueue: all, stopPolicy: %s}}`

const batchJob = `
{apiVersion: batch/v1, kind: Job, metadata: {namespace: team-a, name: batch, labels: {kueue.x-k8s.io/queue-name: main}},
  spec: {parallelism: 2, template: {spec: {restartPolicy: Never, nodeSelector: {size: large},
    containers: [{name: main, image: none, resources: {requests: {cpu: 1}}}]}}}}`

// A site is a cluster whose manager can be exchanged.
type site struct {
	*sandbox.Sandbox
	*WithT
	t *testing.T
	// program is the link that the sandbox runs as the manager.
	program string
}

func TestNoPodIsRestartedByAnUpgrade(t *testing.T) {
	if *from == "" {
		t.Skip(`only with -from, as in "make test-upgrade"`)
	}
	s := &site{WithT: NewWithT(t), t: t, program: filepath.Join(t.TempDir(), "allot-manager")}
	s.SetDefaultEventuallyTimeout(4 * time.Minute)
	s.SetDefaultEventuallyPollingInterval(time.Second)
	current, err := tools.Build(t.Context(), "cmd/allot-manager")
	s.Expect(err).NotTo(HaveOccurred())
	s.start(current)
	earlier := s.checkOut(*from)

	s.install(earlier, filepath.Join(earlier, "allot-manager"))
	s.apply(queues)
	s.apply(fmt.Sprintf(team, running, kueue.None))
	s.apply(fmt.Sprintf(team, waiting, kueue.Hold))
	s.submit(running)
	s.submit(waiting)
	before := s.settled(running)
	t.Logf("Under %s:\n%s", *from, strings.Join(before, "\n"))
	runs := Or(HaveSuffix(" Running"), HaveSuffix(" admitted"))
	s.Expect(before).To(HaveEach(runs))

	s.install(s.Root, current)
	s.Consistently(s.state).WithArguments(running).WithTimeout(20 * time.Second).WithPolling(time.Second).Should(Equal(before))
	s.submit(running) // The same manifests again, by server-side apply.
	s.Expect(s.state(waiting)).NotTo(ContainElement(runs))
	s.apply(fmt.Sprintf(team, waiting, kueue.None))
	s.Eventually(s.state).WithArguments(waiting).Should(And(HaveLen(len(before)), HaveEach(runs)))
	s.Expect(s.state(running)).To(Equal(before))
}

func (s *site) start(program string) {
	ctx := s.t.Context()
	s.Expect(os.Symlink(program, s.program)).To(Succeed())
	s.t.Setenv(sandbox.ManagerVariable, s.program)
	var err error
	s.Sandbox, err = sandbox.Start(ctx, sandbox.Options{Nodes: true, Operators: []*sandbox.Operator{
		sandbox.KubeRay, sandbox.TrainingOperator, sandbox.JobSet, sandbox.LWS, sandbox.Trainer,
	}})
	s.Expect(err).NotTo(HaveOccurred())
	s.t.Cleanup(s.Stop)
	s.Manager.LogOnFailure(s.t)
	for i := range 12 {
		node := sandbox.Node(fmt.Sprint("large-", i), 16, map[string]string{"size": "large"})
		node.Spec.Taints = nil
		s.Expect(s.Client.Create(ctx, node)).To(Succeed())
	}
	endless, err := neighbour.Start(ctx, s.Sandbox, neighbour.Webhook{
		Namespaces: []string{running, waiting}, Resources: []string{"pods", "rayjobs"}, Do: runForever, Early: true,
	})
	s.Expect(err).NotTo(HaveOccurred())
	s.t.Cleanup(func() { _ = endless.Stop(context.WithoutCancel(ctx)) })
}

func runForever(_ context.Context, call neighbour.Call) error {
	call.Object.SetAnnotations(labels.Merge(call.Object.GetAnnotations(), labels.Set{sandbox.RunFor: sandbox.Forever}))
	return nil
}

// checkOut returns a folder with the commit's files, and its manager built.
func (s *site) checkOut(commit string) string {
	dir := s.t.TempDir()
	archive := filepath.Join(dir, "source.tar")
	for _, command := range [][]string{
		{"git", "-C", s.Root, "archive", "--output", archive, "--end-of-options", commit},
		{"tar", "-x", "-f", archive},
		{"go", "build", "-buildvcs=false", "-ldflags=-s -w", "./cmd/allot-manager"},
	} {
		cmd := exec.CommandContext(s.t.Context(), command[0], command[1:]...)
		cmd.Dir = dir
		output, err := cmd.CombinedOutput()
		s.Expect(err).NotTo(HaveOccurred(), "%s", output)
	}
	return dir
}

// install applies a checkout's manifests, and runs its manager.
func (s *site) install(checkout, program string) {
	ctx := s.t.Context()
	objects, err := s.Kustomize(ctx, filepath.Join(checkout, "config", "default"))
	s.Expect(err).NotTo(HaveOccurred())
	s.Expect(s.Install(ctx, objects, s.Manager.Webhook)).To(Succeed())
	s.Expect(os.Remove(s.program)).To(Succeed())
	s.Expect(os.Symlink(program, s.program)).To(Succeed())
	s.Expect(s.Manager.Restart(ctx)).To(Succeed())
}

func (s *site) apply(manifests string) {
	s.Eventually(s.Apply).WithArguments(s.t.Context(), manifests).WithTimeout(time.Minute).Should(Succeed())
}

func (s *site) submit(namespace string) {
	files, err := filepath.Glob(filepath.Join(s.Root, "config", "samples", "kinds", "*.yaml"))
	s.Expect(err).NotTo(HaveOccurred())
	manifests := []string{batchJob}
	for _, file := range files {
		text, err := os.ReadFile(file)
		s.Expect(err).NotTo(HaveOccurred())
		if !slices.Contains(unsuited, filepath.Base(file)) {
			manifests = append(manifests, string(text))
		}
	}
	for _, text := range manifests {
		s.apply(strings.ReplaceAll(text, "team-a", namespace))
	}
}

// state changes if a pod is restarted, or a Workload is replaced or loses its admission.
func (s *site) state(namespace string) (facts []string) {
	var pods corev1.PodList
	var workloads kueue.WorkloadList
	s.Expect(s.Client.List(s.t.Context(), &pods, client.InNamespace(namespace))).To(Succeed())
	s.Expect(s.Client.List(s.t.Context(), &workloads, client.InNamespace(namespace))).To(Succeed())
	for _, pod := range pods.Items {
		facts = append(facts, fmt.Sprint("pod ", pod.Name, " ", pod.UID, " deleted: ", pod.DeletionTimestamp != nil, " ", pod.Status.Phase))
	}
	for _, wl := range workloads.Items {
		state := fmt.Sprint(wl.Status.Conditions)
		if meta.IsStatusConditionTrue(wl.Status.Conditions, kueue.WorkloadAdmitted) && wl.Status.SchedulingStats == nil {
			state = "admitted"
		}
		facts = append(facts, fmt.Sprint("Workload ", wl.Name, " ", wl.UID, " ", state))
	}
	return facts
}

// settled returns the state once it has stopped changing.
func (s *site) settled(namespace string) (facts []string) {
	s.Eventually(func() bool {
		earlier := facts
		facts = s.state(namespace)
		return slices.Equal(earlier, facts)
	}).MustPassRepeatedly(15).Should(BeTrue())
	return facts
}
