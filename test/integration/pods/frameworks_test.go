//go:build integration

package pods_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

var _ = Describe("With other frameworks", Ordered, func() {
	AfterAll(func() { cluster.Reconfigure("") })

	It("those that Kueue ships with start, with a warning about AppWrapper, though no operator is installed", func() {
		cluster.Reconfigure(`integrations: {frameworks: [batch/job, kubeflow.org/mpijob, ray.io/rayjob, ray.io/raycluster, ray.io/rayservice,
  jobset.x-k8s.io/jobset, kubeflow.org/paddlejob, kubeflow.org/pytorchjob, kubeflow.org/tfjob, kubeflow.org/xgboostjob, kubeflow.org/jaxjob,
  workload.codeflare.dev/appwrapper, trainer.kubeflow.org/trainjob, pod, deployment, statefulset, leaderworkerset.x-k8s.io/leaderworkerset]}`)
		Expect(cluster.Manager.Log()).To(ContainSubstring("does not queue AppWrappers"))
		cluster.Team("cpu=1").Submit("job", 1, "cpu=1").Starts()
	})

	It("a pod cannot skip the queue by naming a parent whose kind is off", func() {
		cluster.Reconfigure("integrations: {frameworks: [pod]}")
		team := cluster.Team("cpu=1")
		p := submit(team, "orphan", "cpu=2", rig.WithAnnotation(kueue.SuspendedByParentAnnotation, "statefulset"))
		p.Says("NeverFits")
		team.SetQuota("cpu=2")
		p.starts()
	})
})
