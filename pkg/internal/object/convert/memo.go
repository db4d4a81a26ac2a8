package convert

import (
	"maps"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
)

// A group is the paths of fields that say one thing together.
type group []string

// lossyFields has, by direction and kind, the fields of the spec that a round trip through the other version may not
// bring back. Conversion notes them in the annotation "allot.dev/VERSION", which only that other version shows.
var lossyFields = map[direction]map[string]func(node) []group{
	up: {
		"AdmissionCheck": always(group{"spec.retryDelayMinutes"}),
		"ClusterQueue": always(
			group{"spec.admissionChecks", "spec.admissionChecksStrategy"},
			group{"spec.flavorFungibility.whenCanBorrow"},
			group{"spec.flavorFungibility.whenCanPreempt"},
		),
		"Workload": always(group{"spec.priorityClassName", "spec.priorityClassSource"}),
	},
	down: {
		"ClusterQueue": always(group{"spec.concurrentAdmissionPolicy"}),
		"Workload":     sliceConstraints,
	},
}

func always(groups ...group) func(node) []group { return func(node) []group { return groups } }

func sliceConstraints(workload node) (groups []group) {
	for _, item := range workload.list("spec.podSets") {
		if podSet := asNode(item); podSet.get("topologyRequest") != nil {
			path := "spec.podSets[" + podSet.text("name") + "].topologyRequest.podsetSliceRequiredTopologyConstraints"
			groups = append(groups, group{path})
		}
	}
	return groups
}

// memoKey names the annotation for the version that d starts from.
func (d direction) memoKey() string {
	_, version, _ := strings.Cut(d.from(), "/")
	return "allot.dev/" + version
}

func (d direction) groups(kind string, object node) []group {
	if of := lossyFields[d][kind]; of != nil {
		return of(object)
	}
	return nil
}

// values returns the group's fields by path. An empty text is a default, and says nothing.
func (g group) values(object node) map[string]any {
	values := map[string]any{}
	for _, path := range g {
		if value := object.get(path); value != nil && value != "" {
			values[path] = value
		}
	}
	return values
}

// converted returns a copy of the object's spec after the conversions.
func converted(kind string, object node, steps ...direction) node {
	copied := node{"spec": runtime.DeepCopyJSONValue(object["spec"])}
	for _, d := range steps {
		d.edit(kind, copied)
	}
	return copied
}

// memo returns the note of what would not come back from a conversion, or "".
func (d direction) memo(kind string, object node) string {
	lost := map[string]any{}
	for _, g := range d.groups(kind, object) {
		written := g.values(object)
		if len(written) == 0 || reflect.DeepEqual(written, g.values(converted(kind, object, d, d.reverse()))) {
			continue
		}
		maps.Copy(lost, written)
	}
	if len(lost) == 0 {
		return ""
	}
	text, _ := json.Marshal(lost) // it was read from JSON
	return string(text)
}

// restore puts back into an object what the memo of conversion d has. The object may have been edited in the
// other version since, so a group comes back only if it would still convert to what is there.
func (d direction) restore(kind string, object node, memo string) {
	var lost map[string]any
	if memo == "" {
		return
	}
	if err := json.Unmarshal([]byte(memo), &lost); err != nil {
		return
	}

	for _, g := range d.groups(kind, object) {
		candidate := converted(kind, object)
		noted := false
		for _, path := range g {
			candidate.take(path)
			candidate.set(path, lost[path])
			noted = noted || lost[path] != nil
		}
		if noted && reflect.DeepEqual(converted(kind, candidate, d), converted(kind, object, d)) {
			object["spec"] = candidate["spec"]
		}
	}
}

// takeAnnotation removes an annotation, and the map if that was its last.
func (n node) takeAnnotation(key string) string {
	annotations := asNode(n.get("metadata.annotations"))
	text, found := annotations[key].(string)
	delete(annotations, key)
	if found && len(annotations) == 0 {
		n.take("metadata.annotations")
	}
	return text
}

func (n node) annotate(key, text string) {
	if text == "" {
		return
	}
	if asNode(n.get("metadata.annotations")) == nil {
		n.set("metadata.annotations", map[string]any{})
	}
	asNode(n.get("metadata.annotations"))[key] = text
}
