package store_test

import (
	"encoding/json"
	"fmt"
	"math/rand"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/apitesting/fuzzer"
	"k8s.io/apimachinery/pkg/api/equality"
	metafuzzer "k8s.io/apimachinery/pkg/apis/meta/fuzzer"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// packing returns a table that keeps one object decoded.
func packing[T client.Object]() (*store.Tracker, *store.Table[T]) {
	tracker := &store.Tracker{Decoded: 1}
	t := store.NewTable[T](tracker, store.Resource{})
	t.Pack()
	return tracker, t
}

func named[T client.Object](obj T, i int) T {
	obj.SetNamespace("")
	obj.SetName(fmt.Sprint(i))
	obj.SetResourceVersion(fmt.Sprint(i + 1))
	return obj
}

// expectWhole passes the objects through a list and through the watch. All but the last must come back as copies.
func expectWhole[T client.Object](t *testing.T, objects []T) {
	g := NewWithT(t)
	_, listed := packing[T]()
	_, watched := packing[T]()
	var list []client.Object
	for i, obj := range objects {
		watched.Observe(named(obj, i), false)
		list = append(list, listed.Shrink(obj))
	}
	listed.Replace(list, "1000")
	for _, obj := range objects[:len(objects)-1] {
		for _, table := range []*store.Table[T]{listed, watched} {
			got := table.Get(store.KeyOf(obj))
			g.Expect(got).NotTo(BeIdenticalTo(obj))
			g.Expect(equality.Semantic.DeepEqual(got, obj)).To(BeTrue(), "got %+v, want %+v", got, obj)
		}
	}
}

// random returns objects with every field filled, as the API server would send them.
func random[T any](t *testing.T) (objects []*T) {
	filler := fuzzer.FuzzerFor(metafuzzer.Funcs, rand.NewSource(1), serializer.CodecFactory{})
	for range 20 {
		filled, sent := new(T), new(T)
		filler.Fill(filled)
		data, err := json.Marshal(filled)
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		NewWithT(t).Expect(json.Unmarshal(data, sent)).To(Succeed())
		objects = append(objects, sent)
	}
	return objects
}

func TestPackingLosesNothing(t *testing.T) {
	expectWhole(t, random[kueue.Workload](t))
	expectWhole(t, random[batchv1.Job](t))
	custom := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "example.com/v1", "kind": "Run", "spec": map[string]any{"seed": int64(1<<62 + 1), "rate": 0.5, "empty": map[string]any{}},
	}}
	expectWhole(t, []*unstructured.Unstructured{custom, custom.DeepCopy()})
}

func TestAnObjectThatWouldNotUnpackStaysAsItIs(t *testing.T) {
	_, table := packing[*kueue.Workload]()
	late := metav1.NewTime(time.Date(9999, 12, 31, 23, 0, 0, 0, time.FixedZone("", -5*3600)))
	odd := named(&kueue.Workload{Spec: kueue.WorkloadSpec{PodSets: []kueue.PodSet{{
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: late}},
	}}}}, 0)
	table.Replace([]client.Object{table.Shrink(odd), table.Shrink(named(&kueue.Workload{}, 1))}, "9")
	NewWithT(t).Expect(table.Get(store.KeyOf(odd))).To(BeIdenticalTo(odd))
}

func TestARunSeesOnePointerForEachObject(t *testing.T) {
	g := NewWithT(t)
	tracker, table := packing[*kueue.Workload]()
	all := table.Index(func(*kueue.Workload) []string { return []string{""} })
	for i := range 3 {
		table.Observe(named(&kueue.Workload{}, i), false)
	}
	tracker.Run(&store.Reader{Wake: func() {}}, func() {
		for _, wl := range all.List("") {
			g.Expect(table.Get(store.KeyOf(wl))).To(BeIdenticalTo(wl))
		}
	})
}

func TestDetachedObjectsStayAsTheyWere(t *testing.T) {
	_, table := packing[*kueue.Workload]()
	for i := range 2 {
		table.Observe(named(&kueue.Workload{}, i), false)
	}
	detached := table.Detach([]store.Key{{Name: "1"}, {Name: "missing"}, {Name: "0"}})
	table.Replace(nil, "9")
	NewWithT(t).Expect(slices.Collect(detached)).To(HaveExactElements(HaveField("Name", "1"), HaveField("Name", "0")))
}
