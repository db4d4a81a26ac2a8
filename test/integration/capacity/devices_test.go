//go:build integration

package capacity_test

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

const claimsGPUs = "resourceClaims: [{name: gpus, resourceClaimTemplateName: gpus}]"

func claimTemplate(team *rig.Team, name, request string) string {
	return fmt.Sprintf(`{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {namespace: %s, name: %s},
  spec: {spec: {devices: {requests: [{name: r, %s}]}}}}`, team.Name, name, request)
}

func usage(job *rig.Job) corev1.ResourceList {
	GinkgoHelper()
	return job.Starts().Workload().Now().Status.Admission.PodSetAssignments[0].ResourceUsage
}

var _ = Describe("Devices", func() {
	BeforeEach(func() {
		if !cluster.AtLeast(devicesSince) {
			Skip("the manager refuses device mappings here, as the manager's suite shows")
		}
	})

	It("are charged to one quota, whether claimed or asked for as an extended resource", func() {
		first := sample("devices", "lab")
		Expect(usage(first)).To(rig.BeResources("cpu=3 example.com/gpu=6"))

		manifest := cluster.Namespace().NewJob("classic", 1, "", rig.WithPodSpec("containers: [{name: c, image: none, resources: {limits: {example.com/accelerator: 4}}}]"))
		manifest.Namespace = "lab"
		second := cluster.Submit(manifest)
		second.Says("Waiting (InsufficientQuota): ", "4 example.com/gpu")

		Expect(allot("explain", "job/classic", "--namespace=lab")).To(MatchRegexp(`needs +4 example.com/gpu\n`))

		first.Complete()
		Expect(usage(second)).To(rig.BeResources("example.com/gpu=4"))
	})

	It("follow a template and a class that come after the job", func() {
		team := cluster.Team("example.com/gpu=4")
		job := team.Submit("train", 1, "", rig.WithPodSpec(claimsGPUs+", containers: [{name: c, image: none, resources: {limits: {example.com/big: 1}}}]"))
		job.Says("Blocked (DeviceClaims): ", `ResourceClaimTemplate "gpus", which does not exist`)
		job.Workload().Has("QuotaReserved=False Inadmissible")
		cluster.Must("%s", claimTemplate(team, "gpus", "exactly: {deviceClassName: gpu.example.com, count: 2}"))
		job.Says("NeverFits (ResourceNotCovered): ", "example.com/big")
		cluster.Must("{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: big-gpu.example.com}, spec: {extendedResourceName: example.com/big}}")
		Expect(usage(job)).To(rig.BeResources("example.com/gpu=3"))
	})

	It("block a job where they cannot be counted", func() {
		team := cluster.Team("example.com/gpu=4")
		rig.Find(cluster, &corev1.Namespace{ObjectMeta: named(team.Name)}).Patch(`metadata: {labels: {resource.kubernetes.io/admin-access: "true"}}`)
		jobs := map[string]*rig.Job{"use resourceClaimTemplateName": team.Submit("shared", 1, "", rig.WithPodSpec("resourceClaims: [{name: c, resourceClaimName: shared}]"))}
		for want, request := range map[string]string{
			`DeviceClass "fpga"`: "exactly: {deviceClassName: fpga}",
			"allocationMode All": "exactly: {deviceClassName: gpu.example.com, allocationMode: All}",
			"adminAccess":        "exactly: {deviceClassName: gpu.example.com, adminAccess: true}",
			"firstAvailable":     "firstAvailable: [{name: a, deviceClassName: gpu.example.com}]",
		} {
			name := cluster.Name("odd")
			cluster.Must("%s", claimTemplate(team, name, request))
			jobs[want] = team.Submit(name, 1, "", rig.WithPodSpec("resourceClaims: [{name: c, resourceClaimTemplateName: "+name+"}]"))
		}
		for want, job := range jobs {
			job.Says("Blocked (DeviceClaims): ", want)
		}
		invalid := claimTemplate(team, "invalid", `exactly: {deviceClassName: gpu.example.com, selectors: [{cel: {expression: "device.("}}]}`)
		Expect(cluster.Apply(context.Background(), invalid)).To(MatchError(ContainSubstring("compilation failed")))
	})

	It("keep a pod from joining a running group with a claim that is not charged", func() {
		team := cluster.Team("cpu=4 example.com/gpu=4")
		cluster.Must("%s", claimTemplate(team, "gpus", "exactly: {deviceClassName: gpu.example.com}"))
		member := func(name string, claim corev1.PodResourceClaim) rig.Ref[*corev1.Pod] {
			pod := &corev1.Pod{ObjectMeta: team.Meta(name), Spec: rig.Template("cpu=1").Spec}
			pod.Labels = map[string]string{kueue.QueueLabel: rig.Queue, kueue.PodGroupNameLabel: "group"}
			pod.Annotations = map[string]string{
				kueue.PodGroupTotalCountAnnotation: "2", kueue.PodGroupFastAdmissionAnnotation: "true", kueue.RoleHashAnnotation: "worker",
			}
			pod.Spec.ResourceClaims = []corev1.PodResourceClaim{claim}
			return rig.Create(cluster, pod)
		}
		first := member("first", corev1.PodResourceClaim{Name: "c", ResourceClaimTemplateName: new("gpus")})
		Eventually(first.Get).Should(HaveField("Spec.SchedulingGates", BeEmpty()))
		team.Uses("cpu=2 example.com/gpu=2")
		member("second", corev1.PodResourceClaim{Name: "c", ResourceClaimName: new("shared")}).Says("Blocked (DeviceClaims): in pod second")
	})
})
