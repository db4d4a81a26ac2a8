//go:build e2e

package operators_test

import (
	"fmt"
	"strings"

	"allot.dev/allot/test/e2e/internal/story"
)

const (
	lead   = "cpu: 1, memory: 2Gi"
	worker = "cpu: 2, memory: 1Gi, nvidia.com/gpu: 1"
	// Less than any init container that an operator adds.
	tiny = "cpu: 10m, memory: 5Mi"
)

func trainingKinds(stage *story.Stage) {
	stage.Play("PyTorchJob, with workers smaller than their init container", story.Kind{
		Pods:     3,
		Manifest: kubeflowJob("v1", "PyTorchJob", "pytorch", "", role{"Master", 1, worker}, role{"Worker", 2, tiny}),
		Finish:   story.EndPods,
	}.Tell)
	stage.Play("PyTorchJob with an elastic policy", story.Kind{
		Pods:     2,
		Manifest: kubeflowJob("v1", "PyTorchJob", "pytorch", "elasticPolicy: {minReplicas: 1, maxReplicas: 4}", role{"Worker", 2, worker}),
		Finish:   story.EndPods,
	}.Tell)
	stage.Play("TFJob, with a role in lower case", story.Kind{
		Pods:     5,
		Manifest: kubeflowJob("v1", "TFJob", "tensorflow", "", role{"Chief", 1, lead}, role{"ps", 1, lead}, role{"Worker", 2, worker}, role{"Evaluator", 1, tiny}),
		Finish:   story.EndPods,
	}.Tell)
	stage.Play("XGBoostJob", story.Kind{
		Pods:     3,
		Manifest: kubeflowJob("v1", "XGBoostJob", "xgboost", "", role{"Master", 1, lead}, role{"Worker", 2, worker}),
		Finish:   story.EndPods,
	}.Tell)
	stage.Play("PaddleJob", story.Kind{
		Pods:     3,
		Manifest: kubeflowJob("v1", "PaddleJob", "paddle", "", role{"Master", 1, lead}, role{"Worker", 2, worker}),
		Finish:   story.EndPods,
	}.Tell)
	stage.Play("JAXJob", story.Kind{
		Pods:     2,
		Manifest: kubeflowJob("v1", "JAXJob", "jax", "", role{"Worker", 2, worker}),
		Finish:   story.EndPods,
	}.Tell)
	stage.Play("MPIJob v1, with a launcher smaller than its init container", story.Kind{
		Pods:     3,
		Manifest: kubeflowJob("v1", "MPIJob", "mpi", "", role{"Launcher", 1, tiny}, role{"Worker", 2, worker}),
		Finish:   story.EndPods,
	}.Tell)
}

func mpiKinds(stage *story.Stage) {
	stage.Play("MPIJob v2beta1", story.Kind{
		Pods:     3,
		Manifest: kubeflowJob("v2beta1", "MPIJob", "mpi", "", role{"Launcher", 1, lead}, role{"Worker", 2, worker}),
		Finish:   story.EndPods,
	}.Tell)
	stage.Play("MPIJob v2beta1 whose launcher waits for the workers", story.Kind{
		Pods:     3,
		Manifest: kubeflowJob("v2beta1", "MPIJob", "mpi", "launcherCreationPolicy: WaitForWorkersReady", role{"Launcher", 1, lead}, role{"Worker", 2, worker}),
	}.Tell)
}

type role struct {
	name     string
	replicas int
	limits   string
}

func kubeflowJob(version, kind, container, more string, roles ...role) string {
	var specs []string
	for _, r := range roles {
		specs = append(specs, fmt.Sprintf("%s: {replicas: %d, restartPolicy: Never, template: %s}", r.name, r.replicas, story.Template(container, r.limits)))
	}
	prefix := strings.NewReplacer("tensorflow", "tf", "xgboost", "xgb").Replace(container)
	return fmt.Sprintf(`
apiVersion: kubeflow.org/%s
kind: %s
metadata: {name: train}
spec:
  %sReplicaSpecs: {%s}
  %s`, version, kind, prefix, strings.Join(specs, ", "), more)
}
