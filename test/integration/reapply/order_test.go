//go:build integration

package reapply_test

import (
	"context"
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

var _ = It("Jobs of any kind start in the order of their submission, whatever they claim, after a replace and a restart", func(ctx context.Context) {
	u := newUser(ctx, "stopPolicy: Hold")
	u.SetQuota("cpu=0", flavor)
	const template = `{spec: {restartPolicy: Never, containers: [{name: main, image: none, resources: {requests: {cpu: 1}}}]}}`
	shapes := []string{
		`apiVersion: batch/v1, kind: Job, spec: {template: ` + template + `}`,
		`apiVersion: kubeflow.org/v1, kind: JAXJob, spec: {jaxReplicaSpecs: {Worker: {template: ` + template + `}}}`,
		`apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, spec: {queueName: main, podSets: [{name: main, count: 1, template: ` + template + `}]}`,
		`apiVersion: v1, kind: Pod, ` + template[1:len(template)-1],
	}
	var manifests []object
	var names []string
	for i := range 12 {
		names = append(names, fmt.Sprint("job-", 99-i))
		manifests = append(manifests, must(sandbox.Decode(fmt.Sprintf(
			`{%s, metadata: {name: %s, labels: {%s: main}, annotations: {allot.dev/submitted: "%d-01-01T00:00:00Z"}}}`,
			shapes[i%len(shapes)], names[i], kueue.QueueLabel, 2020-i)))...)
	}
	admin := user{u.Team, cluster.Kubeconfig}
	Expect(create.send(ctx, admin, "", manifests...)).To(Succeed())
	Eventually(ctx, u.workloads).Should(HaveLen(len(manifests)))
	for _, manifest := range slices.Backward(manifests) {
		u.find(manifest).Patch("metadata: {annotations: {allot.dev/submitted: %q}}", manifest.GetAnnotations()["allot.dev/submitted"])
	}
	slices.Reverse(manifests)
	Expect(replace.send(ctx, admin, "", manifests...)).To(Succeed())
	cluster.Crash()

	u.ClusterQueue.Patch("spec: {stopPolicy: None}")
	admitted := func() (names []string) {
		for _, wl := range u.workloads(ctx) {
			if name := wl.Name; meta.IsStatusConditionTrue(wl.Status.Conditions, kueue.WorkloadAdmitted) {
				if len(wl.OwnerReferences) > 0 {
					name = wl.OwnerReferences[0].Name
				}
				names = append(names, name)
			}
		}
		return names
	}
	for n := 1; n <= len(names); n++ {
		u.ClusterQueue.Edit(func(queue *kueue.ClusterQueue) { queue.Spec.ResourceGroups = rig.Groups(fmt.Sprint("cpu=", n), flavor) })
		Eventually(admitted).Should(HaveLen(n))
		Expect(admitted()).To(ConsistOf(names[:n]))
	}
})
