//go:build integration

package kinds_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

func removeCRD(name string) {
	GinkgoHelper()
	crd := rig.Find(cluster, &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: name}})
	crd.Delete()
	Eventually(crd.Gone).Should(BeTrue())
}

var _ = Describe("Kubeflow's kinds", Ordered, func() {
	It("are held from the first job on when their CRDs come after the manager", func(ctx context.Context) {
		team := cluster.Team("cpu=2 memory=1Gi")
		first := team.Submit("first", 2, "cpu=1").Starts()
		Expect(cluster.InstallCRDs(ctx, sandbox.TrainingOperator)).To(Succeed())
		j := submit(sample(team, "pytorchjob", "/spec/pytorchReplicaSpecs/Master"+oneCPU, "/spec/pytorchReplicaSpecs/Worker"+oneCPU, "/spec/pytorchReplicaSpecs/Worker/replicas: 1"))
		Expect(j.created).To(Satisfy(held))
		j.Workload().Has("QuotaReserved=False")
		first.Complete()
		j.starts()
	})

	DescribeTable("start, stop and end",
		func(name, charge string) {
			team := cluster.Team(plenty)
			j := goesRound(team, sample(team, name, "/spec/runPolicy: {backoffLimit: 1}"), charge)
			j.reports(condition("Succeeded"))
			j.Workload().Has("Finished=True Succeeded")
		},
		Entry(nil, "pytorchjob", "cpu=6 ephemeral-storage=0 memory=24Gi nvidia.com/gpu=3"),
		Entry(nil, "tfjob", "cpu=5 ephemeral-storage=0 memory=18Gi nvidia.com/gpu=2"),
		Entry(nil, "xgboostjob", "cpu=3 ephemeral-storage=0 memory=6Gi nvidia.com/gpu=0"),
		Entry(nil, "paddlejob", "cpu=4 ephemeral-storage=0 memory=16Gi nvidia.com/gpu=2"),
		Entry(nil, "jaxjob", "cpu=4 ephemeral-storage=0 memory=16Gi nvidia.com/gpu=2"),
		Entry(nil, "mpijob-v1", "cpu=5 ephemeral-storage=5Gi memory=18Gi nvidia.com/gpu=2"),
	)

	It("leave no quota behind when their CRD is removed, and follow the one that replaces it", func(ctx context.Context) {
		team := cluster.Team(plenty)
		workload := submit(sample(team, "mpijob-v1")).starts().Workload()
		removeCRD("mpijobs.kubeflow.org")
		workload.Delete() // as the garbage collector would
		Eventually(workload.Gone).Should(BeTrue())

		Expect(cluster.InstallCRDs(ctx, sandbox.MPIOperator)).To(Succeed())
		goesRound(team, sample(team, "mpijob"), "cpu=5 ephemeral-storage=0 memory=18Gi nvidia.com/gpu=2")
	})
})
