package convert_test

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/randfill"

	"allot.dev/allot/apis/kueue/v1beta1"
	"allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/convert"
)

var (
	older, newer = v1beta1.GroupVersion, v1beta2.GroupVersion
	scheme       = runtime.NewScheme()

	kinds = []string{
		"AdmissionCheck", "ClusterQueue", "Cohort", "LocalQueue", "MultiKueueCluster", "MultiKueueConfig",
		"ProvisioningRequestConfig", "ResourceFlavor", "Topology", "Workload", "WorkloadPriorityClass",
	}
)

func init() {
	if builder := runtime.NewSchemeBuilder(v1beta1.AddToScheme, v1beta2.AddToScheme); builder.AddToScheme(scheme) != nil {
		panic("the API versions clash")
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// converted decodes strictly, so a field that one version has and convert does not know of fails it.
func converted(t *testing.T, object runtime.Object, version schema.GroupVersion) runtime.Object {
	t.Helper()
	var wire unstructured.Unstructured
	if err := wire.UnmarshalJSON(must(json.Marshal(object))); err != nil {
		t.Fatal(err)
	}
	if err := convert.To(version.String(), &wire); err != nil {
		t.Fatal(err)
	}
	result := must(scheme.New(wire.GroupVersionKind()))
	if stray, err := kjson.UnmarshalStrict(must(wire.MarshalJSON()), result); err != nil || len(stray) > 0 {
		t.Fatalf("the result is no %s %s: %v %v", version, wire.GetKind(), stray, err)
	}
	return result
}

// random fills an object with values that its schema allows, wherever conversion looks at them.
func random(kind schema.GroupVersionKind, seed int64) runtime.Object {
	object := must(scheme.New(kind))
	randfill.NewWithSeed(seed).NilChance(0.2).NumElements(1, 3).Funcs(
		func(m *metav1.ObjectMeta, c randfill.Continue) { m.Name = c.String(0) },
		func(t *metav1.Time, c randfill.Continue) { *t = metav1.Unix(1+c.Int63n(1<<32), 0) },
		func(q *resource.Quantity, c randfill.Continue) {
			*q = *resource.NewMilliQuantity(c.Int63(), resource.DecimalSI)
		},
		func(p *corev1.PodTemplateSpec, c randfill.Continue) { c.Fill(&p.Spec.NodeSelector) },
		func(p *v1beta2.PodSet, c randfill.Continue) {
			c.FillNoCustom(p)
			p.Name = v1beta2.PodSetReference(fmt.Sprint("set-", c.Int63()))
		},
		func(s *v1beta1.ClusterQueueSpec, c randfill.Continue) {
			if c.FillNoCustom(s); c.Bool() {
				s.FlavorFungibility = &v1beta1.FlavorFungibility{WhenCanBorrow: v1beta1.Borrow, WhenCanPreempt: v1beta1.Preempt}
			}
		},
		func(r *v1beta2.PriorityClassRef, c randfill.Continue) {
			*r = *[]*v1beta2.PriorityClassRef{v1beta2.NewPodPriorityClassRef("a"), v1beta2.NewWorkloadPriorityClassRef("b")}[c.Intn(2)]
		},
		func(k *v1beta2.KubeConfig, c randfill.Continue) { c.FillNoCustom(k); k.Location += "x" },
		func(k *v1beta1.KubeConfig, c randfill.Continue) { c.FillNoCustom(k); k.Location += "x" },
		func(s *v1beta1.WorkloadSpec, c randfill.Continue) {
			c.FillNoCustom(s)
			s.PriorityClassName += "x"
			s.PriorityClassSource = []string{"", v1beta1.PodPriorityClassSource, v1beta1.WorkloadPriorityClassSource}[c.Intn(3)]
		},
		func(d *v1beta1.TopologyDomainAssignment, c randfill.Continue) {
			d.Values, d.Count = []string{"rack", fmt.Sprint(c.Intn(2)), "odd"}[:2+c.Intn(2)], 1+c.Int31n(3)
		},
		// The same domains have many encodings, so only v1beta1 can be compared after a round trip.
		func(a *v1beta2.TopologyAssignment, c randfill.Continue) { c.Fill(&a.Levels) },
	).Fill(object)
	object.GetObjectKind().SetGroupVersionKind(kind)
	return object
}

// forget removes what the manual says that the other version has no place for.
func forget(object runtime.Object) {
	switch o := object.(type) {
	case *v1beta1.ClusterQueue:
		o.Status.PendingWorkloadsStatus = nil
		if o.Status.FairSharing != nil {
			o.Status.FairSharing.AdmissionFairSharingStatus = nil
		}
	case *v1beta1.Cohort:
		if o.Status.FairSharing != nil {
			o.Status.FairSharing.AdmissionFairSharingStatus = nil
		}
	case *v1beta1.LocalQueue:
		o.Status.Flavors = nil
	case *v1beta2.MultiKueueConfig:
		o.Spec.QuotaManagement = nil
	case *v1beta2.Workload:
		o.Spec.PreemptionGates, o.Status.PreemptionGates = nil, nil
	}
}

func TestARoundTripLosesOnlyWhatTheOtherVersionLacks(t *testing.T) {
	for _, kind := range kinds {
		for from, via := range map[schema.GroupVersion]schema.GroupVersion{older: newer, newer: older} {
			t.Run(from.Version+"/"+kind, func(t *testing.T) {
				for seed := range int64(100) {
					object := random(from.WithKind(kind), seed)
					back := converted(t, converted(t, object, via), from)
					if forget(object); !equality.Semantic.DeepEqual(object, back) {
						t.Fatalf("seed %d (-want +got):\n%s", seed, cmp.Diff(object, back))
					}
				}
			})
		}
	}
}

func placement(t *testing.T, assignment v1beta2.TopologyAssignmentSlice) []v1beta1.TopologyDomainAssignment {
	t.Helper()
	workload := &v1beta2.Workload{TypeMeta: metav1.TypeMeta{APIVersion: newer.String(), Kind: "Workload"}}
	workload.Status.Admission = &v1beta2.Admission{PodSetAssignments: []v1beta2.PodSetAssignment{
		{TopologyAssignment: &v1beta2.TopologyAssignment{Slices: []v1beta2.TopologyAssignmentSlice{assignment}}},
	}}
	return converted(t, workload, older).(*v1beta1.Workload).Status.Admission.PodSetAssignments[0].TopologyAssignment.Domains
}

func TestSlicesAreSpeltOut(t *testing.T) {
	got := placement(t, v1beta2.TopologyAssignmentSlice{
		DomainCount: 2,
		ValuesPerLevel: []v1beta2.TopologyAssignmentSliceLevelValues{
			{Universal: new("rack")},
			{Individual: &v1beta2.TopologyAssignmentSliceLevelIndividualValues{Prefix: new("node-"), Roots: []string{"1", "2"}, Suffix: new(".a")}},
		},
		PodCounts: v1beta2.TopologyAssignmentSlicePodCounts{Universal: new(int32(4))},
	})
	want := []v1beta1.TopologyDomainAssignment{{Values: []string{"rack", "node-1.a"}, Count: 4}, {Values: []string{"rack", "node-2.a"}, Count: 4}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestBillionsOfOneDomainStayOne(t *testing.T) {
	got := placement(t, v1beta2.TopologyAssignmentSlice{
		DomainCount:    math.MaxInt32,
		ValuesPerLevel: []v1beta2.TopologyAssignmentSliceLevelValues{{Universal: new("rack")}},
		PodCounts:      v1beta2.TopologyAssignmentSlicePodCounts{Universal: new(int32(4))},
	})
	if diff := cmp.Diff([]v1beta1.TopologyDomainAssignment{{Values: []string{"rack"}, Count: math.MaxInt32}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestASliceKeepsWithinTheSchema(t *testing.T) {
	domains := slices.Repeat([]v1beta1.TopologyDomainAssignment{{Values: []string{"a"}, Count: 1}}, 100_001)
	workload := &v1beta1.Workload{TypeMeta: metav1.TypeMeta{APIVersion: older.String(), Kind: "Workload"}}
	workload.Status.Admission = &v1beta1.Admission{PodSetAssignments: []v1beta1.PodSetAssignment{{TopologyAssignment: &v1beta1.TopologyAssignment{Domains: domains}}}}
	got := converted(t, workload, newer).(*v1beta2.Workload).Status.Admission.PodSetAssignments[0].TopologyAssignment.Slices
	if len(got) != 2 || got[0].DomainCount != 100_000 || got[1].DomainCount != 1 {
		t.Errorf("got %d slices, the first of %d domains; want 100000 and then 1", len(got), got[0].DomainCount)
	}
}

func TestPartialAndMisshapenObjectsPassThrough(t *testing.T) {
	for _, body := range []string{`"metadata":{}`, `"spec":{},"status":{}`, `"spec":null`, `"spec":7,"status":[]`, `"spec":{"podSets":[null,7]},"status":{"admission":{"podSetAssignments":["x"]}}`} {
		for _, kind := range kinds {
			var object unstructured.Unstructured
			if err := object.UnmarshalJSON(fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,%s}`, older, kind, body)); err != nil {
				t.Fatal(err)
			}
			want := object.DeepCopy()
			for _, version := range []schema.GroupVersion{newer, older} {
				want.SetAPIVersion(version.String())
				if err := convert.To(version.String(), &object); err != nil || !cmp.Equal(want, &object) {
					t.Errorf("%s {%s} to %s: %v\n%s", kind, body, version, err, cmp.Diff(want, &object))
				}
			}
		}
	}
}

func TestAnEditInTheOtherVersionGoesBeforeWhatWasWritten(t *testing.T) {
	written := &v1beta1.ClusterQueue{TypeMeta: metav1.TypeMeta{APIVersion: older.String(), Kind: "ClusterQueue"}}
	written.Spec.AdmissionChecks = []v1beta1.AdmissionCheckReference{"a"}
	written.Spec.FlavorFungibility = &v1beta1.FlavorFungibility{WhenCanBorrow: v1beta1.Borrow, WhenCanPreempt: v1beta1.Preempt}
	stored := converted(t, written, newer).(*v1beta2.ClusterQueue)
	stored.Spec.FlavorFungibility.WhenCanBorrow = v1beta2.TryNextFlavor
	stored.Spec.AdmissionChecksStrategy.AdmissionChecks[0].Name = "b"

	want := written.DeepCopy()
	want.Spec.FlavorFungibility.WhenCanBorrow, want.Spec.AdmissionChecks = "TryNextFlavor", nil
	want.Spec.AdmissionChecksStrategy = &v1beta1.AdmissionChecksStrategy{AdmissionChecks: []v1beta1.AdmissionCheckStrategyRule{{Name: "b"}}}
	if diff := cmp.Diff(want, converted(t, stored, older)); diff != "" {
		t.Error(diff)
	}
}
