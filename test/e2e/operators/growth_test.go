//go:build e2e

package operators_test

import (
	"context"
	"encoding/json"
	"fmt"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/e2e/internal/story"
)

func children(stage *story.Stage) {
	stage.Play("a RayCluster may not grow beyond its RayJob's admission, though the queue has room", func(ctx context.Context, s *story.Scene) {
		job := s.NewTeam(ctx, 16).Submit(ctx, rayJob("", ""))
		before := job.ExpectRunning(ctx, 4)
		child := clusterOf(ctx, job)

		s.Expect(scaleRay(ctx, child, 3, nil)).To(MatchError(ContainSubstring("admitted for 2")))
		s.Expect(child.Patch(ctx, `[{"op": "add", "path": "/spec/workerGroupSpecs/0/numOfHosts", "value": 2}]`)).
			To(MatchError(ContainSubstring("admitted for 2")))
		s.Expect(child.Patch(ctx, `[{"op": "add", "path": "/spec/workerGroupSpecs/0/template/spec/containers/0/resources/limits/cpu", "value": "2"}]`)).
			To(MatchError(ContainSubstring("more cpu")))
		s.Expect(child.Patch(ctx, `[
			{"op": "copy", "from": "/spec/workerGroupSpecs/0", "path": "/spec/workerGroupSpecs/-"},
			{"op": "add", "path": "/spec/workerGroupSpecs/1/groupName", "value": "twins"}]`)).
			To(MatchError(ContainSubstring("admitted for")), "a copy of a group, labels and all")
		s.Expect(story.Names(job.ExpectRunning(ctx, 4))).To(ConsistOf(story.Names(before)))
	})

	stage.Play("a JobSet's Job may not grow into its siblings' share", func(ctx context.Context, s *story.Scene) {
		team := s.NewTeam(ctx, 16)
		job := team.Submit(ctx, fmt.Sprintf(`{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {name: set}, spec: {replicatedJobs: [
			{name: work, replicas: 2, template: {spec: {parallelism: 2, completions: 9, template: %s}}}]}}`, story.Template("main", "cpu: 1")))
		job.ExpectRunning(ctx, 4)
		child := team.Follow(ctx, "batch/v1", "Job", "set-work-1")
		resize := func(pods int) error {
			return child.Patch(ctx, fmt.Sprintf(`[{"op": "add", "path": "/spec/parallelism", "value": %d}]`, pods))
		}

		s.Log("suspending it, as no webhook sees a Job without a queue label, and not letting JobSet resume it")
		s.Expect(resize(3)).To(Succeed())
		s.Eventually(ctx, child.Field("metadata", "annotations", "allot.dev/status")).Should(ContainSubstring("5 pods in all"))
		s.Eventually(ctx, job.Pods).Should(HaveLen(2))
		s.Consistently(ctx, job.Pods).Should(HaveLen(2))

		s.Log("letting it run again at its own size")
		s.Expect(resize(2)).To(Succeed())
		job.ExpectRunning(ctx, 4)
		s.Expect(resize(3)).To(MatchError(ContainSubstring("admitted for 4")))
	})
}

// A resizable job starts with two workers of one CPU, in a queue of 8.
type resizable struct {
	manifest string
	// others counts the pods that are not workers. They request at most 2 CPUs.
	others int
	// resize asks for so many workers. The spare ones are among those that run.
	resize func(ctx context.Context, job *story.Job, workers int, spare []string) error
}

func elastic(stage *story.Stage) {
	const autoscaling = "enableInTreeAutoscaling: true"
	stage.Play("an elastic Job", resizable{
		manifest: batchJob("elastic", 2),
		resize: func(ctx context.Context, job *story.Job, workers int, _ []string) error {
			return job.Patch(ctx, fmt.Sprintf(`[{"op": "add", "path": "/spec/parallelism", "value": %d}]`, workers))
		},
	}.growAndShrink)
	stage.Play("an autoscaling RayCluster", resizable{
		manifest: "{apiVersion: ray.io/v1, kind: RayCluster, metadata: {name: ray}, spec: " + rayCluster(autoscaling) + "}",
		others:   1,
		resize:   scaleRay,
	}.growAndShrink)
	stage.Play("an autoscaling RayJob", resizable{
		manifest: rayJob("", autoscaling),
		others:   2,
		resize: func(ctx context.Context, job *story.Job, workers int, spare []string) error {
			return scaleRay(ctx, clusterOf(ctx, job), workers, spare)
		},
	}.growAndShrink)
}

func (kind resizable) growAndShrink(ctx context.Context, s *story.Scene) {
	team := s.NewTeam(ctx, 8)
	job := team.Submit(ctx, kind.manifest, kueue.ElasticJobAnnotation)
	small := job.ExpectRunning(ctx, kind.others+2)

	s.Log("growing within quota")
	s.Expect(kind.resize(ctx, job, 4, nil)).To(Succeed())
	grown := job.ExpectRunning(ctx, kind.others+4)
	s.Expect(story.Names(grown)).To(ContainElements(story.Names(small)))

	s.Log("waiting beyond it")
	s.Expect(kind.resize(ctx, job, 9, nil)).To(Succeed())
	s.Eventually(ctx, job.Pods).Should(HaveLen(kind.others + 9))
	s.Eventually(ctx, job.Workloads).Should(HaveLen(2))
	s.Consistently(ctx, job.Running).Should(WithTransform(story.Names, ConsistOf(story.Names(grown))))
	s.Expect(job.Charged(ctx)).To(Equal(story.Requests(grown...)))

	s.Log("asking for less, which fits")
	s.Expect(kind.resize(ctx, job, 5, workersOf(ctx, job, corev1.PodPending)[:4])).To(Succeed())
	// Until the operator has deleted the spare pods, one of them may be the pod that starts.
	s.Eventually(ctx, job.Pods).Should(HaveLen(kind.others + 5))
	largest := job.ExpectRunning(ctx, kind.others+5)
	s.Expect(story.Names(largest)).To(ContainElements(story.Names(grown)))

	s.Log("shrinking")
	s.Expect(kind.resize(ctx, job, 1, workersOf(ctx, job, corev1.PodRunning)[:4])).To(Succeed())
	s.Expect(story.Names(largest)).To(ContainElements(story.Names(job.ExpectRunning(ctx, kind.others+1))))
	s.Expect(job.Workloads(ctx)).To(HaveLen(1))
}

func workersOf(ctx context.Context, job *story.Job, phase corev1.PodPhase) (names []string) {
	job.Helper()
	pods, err := job.Pods(ctx)
	job.Expect(err).NotTo(HaveOccurred())
	for _, pod := range pods {
		if set := pod.Labels[kueue.PodSetLabel]; pod.Status.Phase == phase && (set == "workers" || set == "main") {
			names = append(names, pod.Name)
		}
	}
	return names
}

// scaleRay writes what Ray's autoscaler would, from the head pod.
func scaleRay(ctx context.Context, rayCluster *story.Job, workers int, spare []string) error {
	names, err := json.Marshal(append([]string{}, spare...))
	if err != nil {
		return err
	}
	return rayCluster.Patch(ctx, fmt.Sprintf(`[
		{"op": "add", "path": "/spec/workerGroupSpecs/0/replicas", "value": %d},
		{"op": "add", "path": "/spec/workerGroupSpecs/0/scaleStrategy", "value": {"workersToDelete": %s}}]`, workers, names))
}
