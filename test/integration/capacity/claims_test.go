//go:build integration

package capacity_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

var _ = It("A reservation that waits for a check follows a claim template that is replaced", func() {
	if !cluster.AtLeast(devicesSince) {
		Skip("the manager refuses device mappings here, as the manager's suite shows")
	}
	check := rig.Create(cluster, &kueue.AdmissionCheck{
		ObjectMeta: named(cluster.Name("check")), Spec: kueue.AdmissionCheckSpec{ControllerName: "example.com/checker"},
	})
	check.EditStatus(func(check *kueue.AdmissionCheck) {
		check.Status.Conditions = []metav1.Condition{
			{Type: "Active", Status: metav1.ConditionTrue, Reason: "Active", LastTransitionTime: metav1.Now()},
		}
	})
	team := cluster.Team("example.com/gpu=4", checkedBy(check.Name))
	cluster.Must("%s", claimTemplate(team, "gpus", "exactly: {deviceClassName: gpu.example.com, count: 1}"))
	job := team.Submit("train", 1, "", rig.WithPodSpec(claimsGPUs))
	team.Uses("example.com/gpu=1")

	rig.Find(cluster, &resourcev1.ResourceClaimTemplate{ObjectMeta: team.Meta("gpus")}).Delete()
	job.Says("Blocked (DeviceClaims): ")
	team.Uses("example.com/gpu=0")
	cluster.Must("%s", claimTemplate(team, "gpus", "exactly: {deviceClassName: gpu.example.com, count: 3}"))
	team.Uses("example.com/gpu=3")
	Expect(job.Now()).To(rig.BeSuspended())
})
