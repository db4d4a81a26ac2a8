//go:build e2e

package serving_test

import (
	"context"
	"strings"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/e2e/internal/story"
)

func leftovers(stage *story.Stage) {
	stage.Play("an evicted serving group lets a StatefulSet replace its member", func(ctx context.Context, s *story.Scene) {
		team := s.NewTeam(ctx, 2)
		member := inGroupOfTwo + ", " + kueue.PodGroupServingAnnotation + `: "true"`
		// Only the template names the queue, so its pod is a plain one.
		set := team.Create(ctx, s.Object(strings.Replace(apps("StatefulSet", 1), "{metadata: {labels: {",
			"{metadata: {annotations: {"+member+"}, labels: {"+kueue.QueueLabel+": main, ", 1)))
		team.Submit(ctx, plainPod("partner", "cpu: 1", member))
		before := expectRunning(ctx, set, 2)

		urgent := team.Occupy(ctx)
		urgent.ExpectRunning(ctx, 1)
		expectHeld(ctx, set)
		s.Eventually(ctx, set.Pods).Should(ConsistOf(HaveField("Name", "served-0")))

		urgent.Delete(ctx)
		s.Eventually(ctx, team.Pods).Should(HaveLen(1))
		team.Submit(ctx, plainPod("partner", "cpu: 1", member))
		s.Expect(story.Names(expectRunning(ctx, set, 2))).NotTo(ContainElement(BeElementOf(story.Names(before))))
	})

	stage.Play("a StatefulSet that is deleted without its pods and created anew restarts none", func(ctx context.Context, s *story.Scene) {
		team := s.NewTeam(ctx, 2)
		set := team.Submit(ctx, apps("StatefulSet", 2))
		before := expectRunning(ctx, set, 2)
		set.Delete(ctx, client.PropagationPolicy(metav1.DeletePropagationOrphan))
		s.Eventually(ctx, set.Exists).Should(BeFalse())

		set = team.Submit(ctx, apps("StatefulSet", 2))
		s.Eventually(ctx, set.Workloads).Should(ConsistOf(is(kueue.WorkloadAdmitted)))
		s.Expect(story.Names(expectRunning(ctx, set, 2))).To(Equal(story.Names(before)))
		s.Expect(team.WorkloadsEver()).To(HaveLen(1))
	})
}
