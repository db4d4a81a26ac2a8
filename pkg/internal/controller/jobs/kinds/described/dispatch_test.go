package described_test

import (
	"testing"

	"allot.dev/allot/pkg/internal/controller/jobs"
)

// The names are those in each operator's source. A job that states one is still its operator's.
func TestEachKindKnowsItsOwnOperator(t *testing.T) {
	for name, edit := range map[string]string{
		"jobset":     "/spec/managedBy: jobset.sigs.k8s.io/jobset-controller",
		"raycluster": "/spec/managedBy: ray.io/kuberay-operator",
		"rayjob":     "/spec/managedBy: ray.io/kuberay-operator",
		"pytorchjob": "/spec/runPolicy/managedBy: kubeflow.org/training-operator",
		"mpijob-v1":  "/spec/runPolicy/managedBy: kubeflow.org/training-operator",
		"mpijob":     "/spec/runPolicy/managedBy: kubeflow.org/mpi-operator",
	} {
		job := view(sample(name, edit)).(jobs.Portable)
		expect(t, name+" is managed by", job.Portability().ManagedBy, "")
		handedOver := view(job.HandOver()).(jobs.Portable)
		expect(t, name+" is handed over", jobs.HandedOver(handedOver), true)
		expect(t, name+"'s copy is", view(handedOver.ForWorker()).PodSets(), job.PodSets())
	}
}

func TestOnlyAnElasticCopyFollowsTheSize(t *testing.T) {
	const replicas = "/spec/rayClusterSpec/workerGroupSpecs/0/replicas: 3"
	remote := sample("rayjob", "/spec/entrypoint: rewritten")
	job := view(sample("rayjob", replicas)).(jobs.Portable)

	expect(t, "without resizing", job.Follow(remote, false), nil)
	expect[any](t, "resized", job.Follow(remote, true), sample("rayjob", "/spec/entrypoint: rewritten", replicas))
}
