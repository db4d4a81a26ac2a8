// Package validate holds the rules for the API's objects that their schemas cannot express.
// It needs no cluster, so the same rules serve the webhooks and files. Start reading at [Object].
package validate

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

var (
	specPath   = field.NewPath("spec")
	statusPath = field.NewPath("status")
)

// Object checks the JSON of a v1beta2 object. For an update, old is the stored object; otherwise it
// is empty. A kind that has no rules beyond its schema passes.
//
// An update answers only for the defects that it adds. An object that was stored under other rules,
// or with the webhook off, can therefore be repaired step by step, stopped and deleted.
func Object(kind string, object, old []byte) (warnings []string, errs field.ErrorList) {
	if len(old) > 0 && sameContent(object, old) {
		return nil, nil
	}
	switch kind {
	case "ClusterQueue":
		return rules[kueue.ClusterQueue]{state: ClusterQueue, change: clusterQueueChange}.apply(object, old)
	case "Cohort":
		return rules[kueue.Cohort]{state: Cohort}.apply(object, old)
	case "ResourceFlavor":
		return rules[kueue.ResourceFlavor]{state: ResourceFlavor}.apply(object, old)
	case "QueuePolicy":
		return rules[allot.QueuePolicy]{state: QueuePolicy}.apply(object, old)
	case "Workload":
		return rules[kueue.Workload]{state: Workload, change: workloadChange, warn: workloadWarnings}.apply(object, old)
	}
	return nil, nil
}

// sameContent reports whether an update leaves alone everything that a rule reads.
func sameContent(object, old []byte) bool {
	var now, before struct {
		metav1.PartialObjectMetadata
		Spec   json.RawMessage `json:"spec"`
		Status json.RawMessage `json:"status"`
	}
	if err := json.Unmarshal(object, &now); err != nil {
		return false
	}
	if err := json.Unmarshal(old, &before); err != nil {
		return false
	}
	return bytes.Equal(now.Spec, before.Spec) && bytes.Equal(now.Status, before.Status) &&
		maps.Equal(now.Annotations, before.Annotations)
}

// rules are those of one kind. change and warn may be nil.
type rules[T any] struct {
	// state returns the defects of an object.
	state func(object *T) field.ErrorList
	// change returns what is wrong with an update, besides the state that it leads to.
	change func(object, old *T) field.ErrorList
	warn   func(object *T) []string
}

func (r rules[T]) apply(raw, oldRaw []byte) (warnings []string, errs field.ErrorList) {
	object, errs := r.defects(raw)
	if len(oldRaw) > 0 {
		old, oldErrs := r.defects(oldRaw)
		errs = added(errs, oldErrs)
		if r.change != nil {
			errs = append(errs, r.change(object, old)...)
		}
	}
	if r.warn != nil {
		warnings = r.warn(object)
	}
	// Many rules range over maps, and the same object should always get the same answer.
	slices.SortStableFunc(errs, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	return warnings, errs
}

func (r rules[T]) defects(raw []byte) (*T, field.ErrorList) {
	object := new(T)
	errs := decode(raw, object)
	return object, append(errs, r.state(object)...)
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

// added returns the errors that were not there before. A defect that only moved within a list is
// the same defect, but a second copy of it is a new one.
func added(errs, before field.ErrorList) field.ErrorList {
	identify := func(err *field.Error) string { return listIndex.ReplaceAllString(err.Field, "[]") + err.ErrorBody() }
	excused := map[string]int{}
	for _, err := range before {
		excused[identify(err)]++
	}
	return slices.DeleteFunc(errs, func(err *field.Error) bool {
		id := identify(err)
		excused[id]--
		return excused[id] >= 0
	})
}
