package controller

import (
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// load stores an object in each table that would have it.
func (p *pair) load(obj *unstructured.Unstructured) {
	for _, table := range p.leader.Loop.Tables() {
		if table.Resource().Kind.Kind != obj.GetKind() {
			continue
		}
		data, err := obj.MarshalJSON()
		p.Expect(err).NotTo(HaveOccurred())
		typed := store.Blank(table)
		p.Expect(yaml.Unmarshal(data, typed)).To(Succeed())
		if strip := table.Resource().Strip; strip != nil {
			strip(typed)
		}
		p.publish(table, typed, false)
	}
}

func TestAStatefulSetOfTheFirstReleaseRunsOnAndGrows(t *testing.T) {
	p := newPair(t)
	dump, err := os.ReadFile("testdata/statefulset-v0.1.0.yaml")
	p.Expect(err).NotTo(HaveOccurred())
	var set *unstructured.Unstructured
	for _, document := range strings.Split(string(dump), "\n---\n")[1:] {
		obj := &unstructured.Unstructured{}
		p.Expect(yaml.Unmarshal([]byte(document), obj)).To(Succeed())
		p.load(obj)
		if obj.GetKind() == "StatefulSet" {
			set, p.now = obj, obj.GetCreationTimestamp().Add(time.Minute)
		}
	}
	p.onWrite = func(w *commit.Write) {
		p.Expect(w.Verb).NotTo(Equal(commit.Delete))
		p.Expect(w.Table.Resource().Kind.Kind).NotTo(Equal("Pod"))
	}
	running := func() (counts []int32) {
		for wl := range p.leader.Cluster.Workloads.All() {
			if workload.MayRun(wl) {
				counts = append(counts, wl.Spec.PodSets[0].Count)
			}
		}
		return counts
	}
	p.runFor(time.Hour)
	p.Expect(running()).To(ConsistOf(int32(2)))
	p.Expect(p.leader.Cluster.Pods.Keys()).To(HaveLen(2))

	p.Expect(unstructured.SetNestedField(set.Object, int64(3), "spec", "replicas")).To(Succeed())
	p.load(set)
	p.runFor(time.Minute)
	p.Expect(running()).To(ConsistOf(int32(2), int32(1)))
}
