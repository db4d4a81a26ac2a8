//go:build e2e

package operators_test

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/test/e2e/internal/story"
)

func batchKinds(stage *story.Stage) {
	stage.Play("JobSet", story.Kind{Pods: 1 + 2*2, Manifest: jobSet, Finish: story.EndPods}.Tell)
	stage.Play("a CronJob's Job", story.Kind{Pods: 2, Submit: runCronJob, Finish: story.EndPods}.Tell)
}

var jobSet = fmt.Sprintf(`
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: set}
spec:
  replicatedJobs:
  - {name: driver, template: {spec: {template: %s}}}
  - {name: workers, replicas: 2, template: {spec: {parallelism: 2, completions: 2, template: %s}}}`,
	story.Template("main", lead), story.Template("main", worker))

// batchJob has pods of one CPU each.
func batchJob(name string, pods int) string {
	return fmt.Sprintf(`
apiVersion: batch/v1
kind: Job
metadata: {name: %s}
spec: {parallelism: %d, completions: 100, template: %s}`, name, pods, story.Template("main", "cpu: 1"))
}

// runCronJob has a yearly CronJob miss its last run, which it then makes at once.
func runCronJob(ctx context.Context, team *story.Team) *story.Job {
	lastRun := time.Now().UTC().AddDate(0, -18, 0)
	cronJob := team.Object(fmt.Sprintf(`
apiVersion: batch/v1
kind: CronJob
metadata: {name: yearly}
spec:
  schedule: 0 0 1 %d *
  jobTemplate:
    metadata: {labels: {kueue.x-k8s.io/queue-name: main}}
    spec: {parallelism: 2, completions: 2, template: %s}`, lastRun.Month(), story.Template("main", worker)))
	team.Create(ctx, cronJob)
	patch := fmt.Appendf(nil, `{"status":{"lastScheduleTime":%q}}`, lastRun.Format(time.RFC3339))
	team.Expect(team.Cluster.Client.Status().Patch(ctx, cronJob, client.RawPatch(client.Merge.Type(), patch))).To(Succeed())

	var made batchv1.CronJob
	team.Eventually(ctx, func() (batchv1.CronJob, error) {
		err := team.Cluster.Client.Get(ctx, client.ObjectKeyFromObject(cronJob), &made)
		return made, err
	}).Should(HaveField("Status.Active", HaveLen(1)))
	job := team.Follow(ctx, "batch/v1", "Job", made.Status.Active[0].Name)
	team.Expect(job.Field("metadata", "annotations", "allot.dev/user")(ctx)).To(Equal("admin"))
	return job
}
