//go:build e2e

package serving_test

import (
	"context"
	"fmt"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/test/e2e/internal/story"
	"allot.dev/allot/test/neighbour"
)

// A scaler sets the replicas of the object that a manifest made.
type scaler func(ctx context.Context, job *story.Job, manifest string, replicas int)

func byEdit(ctx context.Context, job *story.Job, _ string, replicas int) {
	job.Helper()
	patch := fmt.Sprintf(`[{"op": "replace", "path": "/spec/replicas", "value": %d}]`, replicas)
	job.Expect(job.Patch(ctx, patch)).To(Succeed())
}

// bySubresource does what "kubectl scale" and autoscalers do.
func bySubresource(ctx context.Context, job *story.Job, manifest string, replicas int) {
	job.Helper()
	object := job.Object(manifest)
	object.SetNamespace(job.Team.Name)
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, replicas))
	job.Expect(job.Cluster.Client.SubResource("scale").Patch(ctx, object, patch)).To(Succeed())
}

func uids(pods []corev1.Pod) (all []types.UID) {
	for _, pod := range pods {
		all = append(all, pod.UID)
	}
	return all
}

func waitingForQuota() OmegaMatcher {
	return And(HaveField("Spec.SchedulingGates", Not(BeEmpty())),
		HaveField("Annotations", HaveKeyWithValue("allot.dev/status", HavePrefix("Waiting"))))
}

func scaling(stage *story.Stage) {
	// Each manifest has two replicas of one CPU.
	resize := func(manifest string, scale scaler) func(context.Context, *story.Scene) {
		return func(ctx context.Context, s *story.Scene) {
			team := s.NewTeam(ctx, 3)
			other := team.Submit(ctx, "{apiVersion: batch/v1, kind: Job, metadata: {name: other}, spec: {template: "+
				story.Template("main", "cpu: 1")+"}}")
			job := team.Submit(ctx, manifest)
			s.Eventually(ctx, other.Running).Should(HaveLen(1))
			s.Eventually(ctx, job.Running).Should(HaveLen(2))
			first, err := job.Running(ctx)
			s.Expect(err).NotTo(HaveOccurred())

			scale(ctx, job, manifest, 3)
			s.Eventually(ctx, job.Pods).Should(ContainElement(waitingForQuota()))
			s.Expect(job.Running(ctx)).To(WithTransform(uids, ConsistOf(uids(first))))

			other.Delete(ctx)
			grown := expectRunning(ctx, job, 3)
			s.Expect(uids(grown)).To(ContainElements(uids(first)))

			scale(ctx, job, manifest, 1)
			s.Expect(uids(grown)).To(ContainElements(uids(expectRunning(ctx, job, 1))))
		}
	}
	for kind, manifest := range map[string]string{
		"StatefulSet":     apps("StatefulSet", 2),
		"Deployment":      apps("Deployment", 2),
		"LeaderWorkerSet": leaderWorkerSet("model", "replicas: 2", "size: 1"),
	} {
		stage.Play("a "+kind+" grows and shrinks by edits while its other pods run on", resize(manifest, byEdit))
		stage.Play("a "+kind+" does so through its scale subresource", resize(manifest, bySubresource))
	}

	stage.Play("a StatefulSet that has grown rolls out, is preempted and comes back", func(ctx context.Context, s *story.Scene) {
		team := s.NewTeam(ctx, 3)
		job := team.Submit(ctx, apps("StatefulSet", 2))
		expectRunning(ctx, job, 2)
		byEdit(ctx, job, "", 3)
		expectRunning(ctx, job, 3)
		roll(ctx, job, "/spec/template")
		expectRunning(ctx, job, 3, beUpdated())

		urgent := team.Occupy(ctx)
		urgent.ExpectRunning(ctx, 1)
		byEdit(ctx, job, "", 50)
		urgent.Delete(ctx)
		expectRunning(ctx, job, 3)
		s.Eventually(ctx, job.Field("metadata", "annotations", "allot.dev/status")).Should(HavePrefix("NeverFits"))
	})
}

func addNeighbour(ctx context.Context, team *story.Team, do neighbour.Action) {
	team.Helper()
	webhook := neighbour.Webhook{Namespaces: []string{team.Name}, Resources: []string{"pods"}, Do: do}
	n, err := neighbour.Start(ctx, team.Cluster, webhook)
	team.Expect(err).NotTo(HaveOccurred())
	team.Cleanup(func() { team.Expect(n.Stop(context.WithoutCancel(ctx))).To(Succeed()) })
}

func sidecars(stage *story.Stage) {
	stage.Play("a StatefulSet whose pods come back with a sidecar replaces them one by one", func(ctx context.Context, s *story.Scene) {
		team := s.NewTeam(ctx, 6)
		job := team.Submit(ctx, apps("StatefulSet", 3))
		expectRunning(ctx, job, 3)
		addNeighbour(ctx, team, neighbour.AddSidecar("1"))
		roll(ctx, job, "/spec/template")
		expectRunning(ctx, job, 3, HaveField("Spec.Containers", HaveLen(2)))
	})

	stage.Play("a LeaderWorkerSet pays for sidecars that it sees only once its leader runs", func(ctx context.Context, s *story.Scene) {
		team := s.NewTeam(ctx, 5)
		addNeighbour(ctx, team, neighbour.AddSidecar("1"))
		job := team.Submit(ctx, leaderWorkerSet("model", "replicas: 1, startupPolicy: LeaderReady",
			"size: 2, leaderTemplate: "+template("cpu: 2")))
		expectRunning(ctx, job, 2, HaveField("Spec.Containers", HaveLen(2)))
	})
}
