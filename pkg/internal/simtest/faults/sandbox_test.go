//go:build integration

package faults

import (
	"slices"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/kube"
	"allot.dev/allot/pkg/internal/runtime/store"
	"allot.dev/allot/test/sandbox"
)

func TestAPIServerKeepsTheContract(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	cluster := must(sandbox.Start(ctx, sandbox.Options{WithoutAllot: true}))
	t.Cleanup(cluster.Stop)
	for _, object := range must(cluster.Kustomize(ctx, "config/default")) {
		if object.GetName() == "workloads."+kueue.GroupVersion.Group {
			unstructured.RemoveNestedField(object.Object, "spec", "conversion")
			check(cluster.Client.Create(ctx, object))
		}
	}
	check(cluster.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}))
	check(cluster.Client.Create(ctx, &corev1.ServiceAccount{ObjectMeta: named("default")}))
	g.Eventually(func() error { return cluster.Client.List(ctx, &kueue.WorkloadList{}) }, time.Minute).Should(Succeed())

	server := kube.NewServer(cluster.Config, must(rest.HTTPClientFor(cluster.Config)), cluster.Client.Scheme())
	checkContract(t, backend{
		do: func(w *commit.Write) (client.Object, error) { return server.Do(ctx, w) },
		watch: func(table store.Objects) ([]client.Object, func() []event) {
			var mu sync.Mutex
			var events []event
			lists := make(chan []client.Object, 10)
			go server.Watch(ctx, table, func(list []client.Object, _ string) { lists <- list }, func(obj client.Object, gone bool) {
				mu.Lock()
				defer mu.Unlock()
				events = append(events, event{obj, gone})
			})
			return <-lists, func() []event {
				mu.Lock()
				defer mu.Unlock()
				return slices.Clone(events)
			}
		},
	})
}
