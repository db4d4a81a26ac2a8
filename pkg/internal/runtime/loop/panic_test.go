package loop_test

import (
	"context"
	"testing"
	"testing/synctest"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
)

func breakEngine(f *fixture, turn *loop.Turn, pod *corev1.Pod) {
	tellAndWrite(f, turn, pod)
	if pod.ResourceVersion == "2" {
		turn.Apply((*model.Workload)(nil))
	}
}

func TestAPanicInTheEngineEndsTheLoop(t *testing.T) {
	g, f := NewWithT(t), newFixture(t, breakEngine)
	f.Lead()
	f.list("odd")
	f.pods.Observe(pod("odd", "2"), false)
	g.Expect(func() { f.Advance(start) }).To(Panic())
	g.Expect(f.trace).To(Equal([]string{"run odd"}), "nothing was decided")
	g.Expect(f.log).To(ContainSubstring(`"odd"`))
}

// slowServer answers no write until it is given up on.
type slowServer struct{ server }

func (*slowServer) Do(ctx context.Context, _ *commit.Write) (client.Object, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestAPanicInTheEngineEndsTheDriverThoughAWriteIsOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, s, elected := newFixture(t, breakEngine), &slowServer{server{allow: make(chan struct{})}}, make(chan struct{})
		close(s.allow)
		close(elected)
		driver := loop.NewDriver(f.Loop, s, elected)
		go func() {
			synctest.Wait()
			_ = driver.Inspect(t.Context(), func() { f.pods.Observe(pod("a", "2"), false) })
			_ = driver.Inspect(t.Context(), func() {})
		}()
		NewWithT(t).Expect(func() { _ = driver.Start(t.Context()) }).To(Panic())
	})
}
