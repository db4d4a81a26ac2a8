// Package convert moves kueue.x-k8s.io objects between v1beta1 and v1beta2.
//
// It edits an object's JSON where the versions differ and leaves the rest alone. So it never reads
// a pod template, and it takes the partial objects that server-side apply asks to have converted.
//
// Start reading at the table of differences. What one version cannot hold is kept in an annotation (memo.go).
package convert

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"allot.dev/allot/apis/kueue/v1beta1"
	"allot.dev/allot/apis/kueue/v1beta2"
)

// A difference is one way in which the versions of a kind differ. up edits a v1beta1 object and
// down a v1beta2 one. Either may be nil.
type difference struct{ up, down func(node) }

var differences = map[string][]difference{
	"AdmissionCheck": {onlyInV1beta1("spec.retryDelayMinutes")},
	"ClusterQueue": {
		moved("spec.cohort", "spec.cohortName"),
		{up: checksToStrategy},
		{up: renameFungibilityPolicies},
		onlyInV1beta1("status.pendingWorkloadsStatus"),
		onlyInV1beta1("status.fairSharing.admissionFairSharingStatus"),
		onlyInV1beta2("spec.concurrentAdmissionPolicy"),
	},
	"Cohort": {onlyInV1beta1("status.fairSharing.admissionFairSharingStatus")},
	"LocalQueue": {
		moved("status.flavorUsage", "status.flavorsUsage"),
		onlyInV1beta1("status.flavors"),
	},
	"MultiKueueCluster": {
		{up: dropBlankKubeConfig},
		moved("spec.kubeConfig", "spec.clusterSource.kubeConfig"),
		moved("spec.clusterProfileRef", "spec.clusterSource.clusterProfileRef"),
		{down: requireKubeConfig},
	},
	"MultiKueueConfig": {onlyInV1beta2("spec.quotaManagement")},
	"Workload": {
		{up: classNameToRef, down: classRefToName},
		moved("status.accumulatedPastExexcutionTimeSeconds", "status.accumulatedPastExecutionTimeSeconds"),
		inEach("status.admission.podSetAssignments", difference{up: domainsToSlices, down: slicesToDomains}),
		inEach("spec.podSets", onlyInV1beta2("topologyRequest.podsetSliceRequiredTopologyConstraints")),
		onlyInV1beta2("spec.preemptionGates"),
		onlyInV1beta2("status.preemptionGates"),
	},
}

// A direction is one of the two conversions.
type direction bool

const up, down direction = true, false

func (d direction) reverse() direction { return !d }

// from returns the apiVersion that the conversion starts from.
func (d direction) from() string {
	if d == up {
		return v1beta1.GroupVersion.String()
	}
	return v1beta2.GroupVersion.String()
}

func (d direction) edit(kind string, object node) {
	for _, difference := range differences[kind] {
		edit := difference.down
		if d == up {
			edit = difference.up
		}
		if edit != nil {
			edit(object)
		}
	}
}

// To converts an object, in place, to the given version. Its spec comes back as it was from a round trip.
// Only an unknown version is an error: nothing in one object may fail the list that it is in.
func To(apiVersion string, object *unstructured.Unstructured) error {
	older, newer := up.from(), down.from()
	for _, version := range []string{object.GetAPIVersion(), apiVersion} {
		if version != older && version != newer {
			return fmt.Errorf("unknown apiVersion %q; use %s or %s", version, newer, older)
		}
	}
	if object.GetAPIVersion() == apiVersion {
		return nil
	}

	d := direction(apiVersion == newer)
	kind := object.GetKind()
	fields := node(object.Object)

	// What this conversion loses must be noted before the edits.
	memo := d.memo(kind, fields)
	d.edit(kind, fields)

	// What the conversion the other way lost can now be put back.
	earlierMemo := fields.takeAnnotation(d.reverse().memoKey())
	d.reverse().restore(kind, fields, earlierMemo)

	fields.takeAnnotation(d.memoKey())
	fields.annotate(d.memoKey(), memo)
	object.SetAPIVersion(apiVersion)
	return nil
}

func onlyInV1beta1(path string) difference {
	return difference{up: func(n node) { n.take(path) }}
}

func onlyInV1beta2(path string) difference {
	return difference{down: func(n node) { n.take(path) }}
}

func moved(older, newer string) difference {
	return difference{
		up:   func(n node) { n.set(newer, n.take(older)) },
		down: func(n node) { n.set(older, n.take(newer)) },
	}
}

// inEach applies a difference to every item of a list.
func inEach(path string, d difference) difference {
	each := func(edit func(node)) func(node) {
		if edit == nil {
			return nil
		}
		return func(n node) {
			for _, item := range n.list(path) {
				edit(asNode(item))
			}
		}
	}
	return difference{up: each(d.up), down: each(d.down)}
}
