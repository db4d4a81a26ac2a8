//go:build e2e

package services_test

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/e2e/internal/story"
	"allot.dev/allot/test/sandbox"
)

// rayService has a head of one CPU and two workers of one CPU each.
func rayService(inService, inCluster string) string {
	return fmt.Sprintf(`
apiVersion: ray.io/v1
kind: RayService
metadata: {name: serve, labels: {kueue.x-k8s.io/queue-name: main}}
spec:
  serveConfigV2: "applications: [{name: first, import_path: app:main}]"
  rayClusterDeletionDelaySeconds: 0
  rayClusterConfig:
    headGroupSpec: {rayStartParams: {}, template: %s}
    workerGroupSpecs: [{groupName: workers, replicas: 2, rayStartParams: {}, template: %s}]
    %s
  %s`, strings.Replace(story.Template("ray", "cpu: 1, memory: 2Gi"), "image: none", "image: none, ports: [{name: serve, containerPort: 8000}, {name: dashboard, containerPort: 8265}]", 1),
		story.Template("ray", "cpu: 1, memory: 1Gi"), inCluster, inService)
}

const (
	workerSpec    = "/spec/rayClusterConfig/workerGroupSpecs/0/template/spec"
	largerWorkers = `[{"op": "replace", "path": "` + workerSpec + `/containers/0/resources/limits/cpu", "value": "2"}]`
	// newVersion changes nothing that a Workload holds.
	newVersion = `[{"op": "add", "path": "/spec/rayClusterConfig/rayVersion", "value": "2.99.0"}]`
)

func activeCluster(job *story.Job) func(context.Context) (string, error) {
	return job.Field("status", "activeServiceStatus", "rayClusterName")
}

func statusOf(job *story.Job) func(context.Context) (string, error) {
	return job.Field("metadata", "annotations", "allot.dev/status")
}

// serving waits until the service answers from three pods that are paid for, and names them.
func serving(ctx context.Context, job *story.Job) []string {
	job.Helper()
	job.Eventually(ctx, activeCluster(job)).ShouldNot(BeEmpty())
	return story.Names(job.ExpectRunning(ctx, 3))
}

func expectWaitingUpgrade(ctx context.Context, job *story.Job, pods []string) {
	job.Helper()
	job.Eventually(ctx, job.Workloads).Should(HaveLen(2))
	job.Eventually(ctx, statusOf(job)).Should(ContainSubstring("cpu"))
	job.Consistently(ctx, job.Pods).Should(WithTransform(story.Names, ConsistOf(pods)))
}

func setCPUs(ctx context.Context, team *story.Team, cpus int) {
	team.Helper()
	patch := fmt.Sprintf(`[{"op": "replace", "path": "/spec/resourceGroups/0/flavors/0/resources/0/nominalQuota", "value": %d}]`, cpus)
	team.Expect(team.Cluster.Kubectl(ctx, "patch", "clusterqueue", team.Name, "--type=json", "-p", patch).Run()).To(Succeed())
}

func setActive(ctx context.Context, s *story.Scene, w kueue.Workload, active bool) {
	s.Helper()
	patch := fmt.Sprintf(`{"spec": {"active": %t}}`, active)
	s.Expect(s.Cluster.Kubectl(ctx, "patch", "workload", "-n", w.Namespace, w.Name, "--type=merge", "-p", patch).Run()).To(Succeed())
}

func onlyWorkload(ctx context.Context, job *story.Job) kueue.Workload {
	job.Helper()
	var workloads []kueue.Workload
	job.Eventually(ctx, func() (_ []kueue.Workload, err error) {
		workloads, err = job.Workloads(ctx)
		return workloads, err
	}).Should(HaveLen(1))
	return workloads[0]
}

func cpus(n int64) OmegaMatcher { return HaveKeyWithValue(corev1.ResourceCPU, 1000*n) }

func rayServices(stage *story.Stage) {
	stage.Play("a RayService is held, charged, preempted, resumed and deleted", story.Kind{
		Pods: 3, Manifest: rayService("", ""),
		Started: func(ctx context.Context, job *story.Job) {
			job.Eventually(ctx, activeCluster(job)).ShouldNot(BeEmpty())
		},
	}.Tell)

	stage.PlayAlone("a RayService serves on while its upgrade waits, and pays for both clusters until the old one's pods are gone", func(ctx context.Context, s *story.Scene) {
		team := s.NewTeam(ctx, 8)
		setCPUs(ctx, team, 7)
		job := team.Submit(ctx, rayService("", ""))
		pods := serving(ctx, job)
		first, _ := activeCluster(job)(ctx)
		job.AnnotatePods(ctx, sandbox.StopAfter, sandbox.Forever)

		s.Expect(job.Patch(ctx, largerWorkers)).To(Succeed())
		expectWaitingUpgrade(ctx, job, pods)
		s.Expect(job.Charged(ctx)).To(cpus(3))

		s.Log("starting the second cluster once there is quota, even across a restart")
		s.Cluster.Manager.Kill()
		s.Expect(s.Cluster.Manager.Start(ctx)).To(Succeed())
		setCPUs(ctx, team, 8)
		s.Eventually(ctx, activeCluster(job)).Should(And(Not(BeEmpty()), Not(Equal(first))))
		s.Eventually(ctx, job.Running).Should(And(HaveLen(3), WithTransform(story.Names, Not(ContainElement(BeElementOf(pods))))))
		s.Consistently(ctx, team.Reserved).Should(cpus(3 + 5))

		job.AnnotatePods(ctx, sandbox.StopAfter, "0s")
		serving(ctx, job)
		s.Expect(job.Charged(ctx)).To(cpus(5))
		onlyWorkload(ctx, job)
		s.Expect(statusOf(job)(ctx)).To(BeEmpty())
		s.Expect(team.WorkloadsEver()).To(HaveLen(2))
	})

	stage.Play("a RayService pays for an upgrade that leaves its pods as they are, which a pause can force through", func(ctx context.Context, s *story.Scene) {
		team := s.NewTeam(ctx, 5)
		job := team.Submit(ctx, rayService("", ""))
		pods := serving(ctx, job)
		first := onlyWorkload(ctx, job)
		s.Expect(job.Patch(ctx, newVersion)).To(Succeed())
		expectWaitingUpgrade(ctx, job, pods)

		s.Expect(job.Patch(ctx, `[{"op": "add", "path": "`+workerSpec+`/nodeSelector/kubernetes.io~1hostname", "value": "gpu-2"}]`)).To(Succeed())
		setActive(ctx, s, first, false)
		s.Eventually(ctx, job.Pods).Should(BeEmpty())
		s.Eventually(ctx, team.Reserved).Should(BeEmpty())
		s.Expect(onlyWorkload(ctx, job).UID).To(Equal(first.UID))
		setActive(ctx, s, first, true)
		serving(ctx, job)
		s.Expect(job.Running(ctx)).To(ContainElement(HaveField("Spec.NodeSelector", HaveKey(corev1.LabelHostname))), "the edit outlives the stop")
	})

	stage.Play("a RayService gives up both clusters when it is preempted in the middle of an upgrade", func(ctx context.Context, s *story.Scene) {
		team := s.NewTeam(ctx, 8)
		job := team.Submit(ctx, strings.Replace(rayService("", ""), "DelaySeconds: 0", "DelaySeconds: 3600", 1))
		serving(ctx, job)
		s.Expect(job.Patch(ctx, largerWorkers)).To(Succeed())
		job.ExpectRunning(ctx, 6)

		urgent := team.Occupy(ctx)
		urgent.ExpectRunning(ctx, 1)
		s.Expect(job.Pods(ctx)).To(BeEmpty())
		urgent.Delete(ctx)
		serving(ctx, job)
		s.Expect(job.Charged(ctx)).To(cpus(5))
		onlyWorkload(ctx, job)
	})

	stage.Play("a RayService keeps its cluster when kubectl applies a new Serve configuration", func(ctx context.Context, s *story.Scene) {
		team := s.NewTeam(ctx, 3)
		apply := func(manifest string) {
			command := s.Cluster.Kubectl(ctx, "apply", "-n", team.Name, "-f", "-")
			command.Stdin, command.Stderr = strings.NewReader(manifest), s.Output()
			s.Expect(command.Run()).To(Succeed())
		}
		apply(rayService("", ""))
		job := team.Follow(ctx, "ray.io/v1", "RayService", "serve")
		pods := serving(ctx, job)

		apply(strings.Replace(rayService("", ""), "name: first", "name: second", 1))
		s.Eventually(ctx, job.Field("status", "activeServiceStatus", "applicationStatuses", "second", "status")).Should(Equal("RUNNING"))
		s.Expect(serving(ctx, job)).To(ConsistOf(pods))
		s.Expect(team.WorkloadsEver()).To(HaveLen(1))
	})

	stage.Play("a RayService is stopped and queued again for an edit if its upgrade strategy is None", func(ctx context.Context, s *story.Scene) {
		team := s.NewTeam(ctx, 5)
		job := team.Submit(ctx, rayService("upgradeStrategy: {type: None}", ""))
		serving(ctx, job)
		s.Expect(job.Patch(ctx, largerWorkers)).To(Succeed())
		s.Eventually(ctx, job.Charged).Should(cpus(5))
		serving(ctx, job)
	})

	stage.Play("a RayService follows its autoscaler, if it is elastic, and grows for an upgrade", func(ctx context.Context, s *story.Scene) {
		team := s.NewTeam(ctx, 16)
		manifest := strings.Replace(rayService("", "enableInTreeAutoscaling: true"), "DelaySeconds: 0", "DelaySeconds: 3600", 1)
		s.Expect(try(ctx, team, s.Object(manifest))).To(MatchError(ContainSubstring(kueue.ElasticJobAnnotation)))
		job := team.Submit(ctx, manifest, kueue.ElasticJobAnnotation)
		pods := serving(ctx, job)

		name, _ := activeCluster(job)(ctx)
		s.Expect(team.Follow(ctx, "ray.io/v1", "RayCluster", name).
			Patch(ctx, `[{"op": "replace", "path": "/spec/workerGroupSpecs/0/replicas", "value": 4}]`)).To(Succeed())
		s.Expect(story.Names(job.ExpectRunning(ctx, 5))).To(ContainElements(pods))
		s.Expect(job.Patch(ctx, newVersion)).To(Succeed())
		s.Expect(story.Names(job.ExpectRunning(ctx, 5+3))).To(ContainElements(pods))
	})

	stage.Play("a RayService holds no quota while KubeRay finds it invalid", func(ctx context.Context, s *story.Scene) {
		team := s.NewTeam(ctx, 3)
		job := team.Submit(ctx, rayService("upgradeStrategy: {type: Sideways}", ""))
		s.Eventually(ctx, statusOf(job)).Should(ContainSubstring("Sideways"))
		s.Eventually(ctx, job.Workloads).Should(BeEmpty())
		s.Expect(job.Patch(ctx, `[{"op": "remove", "path": "/spec/upgradeStrategy"}]`)).To(Succeed())
		serving(ctx, job)
	})

	stage.Play("a RayService runs as in the sample", func(ctx context.Context, s *story.Scene) {
		serving(ctx, s.NewTeam(ctx, 16).Create(ctx, s.Sample("rayservice")[0]))
	})
}
