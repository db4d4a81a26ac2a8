package main

import (
	"strings"

	"sigs.k8s.io/yaml"

	"allot.dev/allot/pkg/internal/object/framework"
)

// table is files/job-kinds.yaml, which the chart's templates read.
type table struct {
	// Frameworks has a row for each name that integrations.frameworks may list.
	Frameworks map[string]row `json:"frameworks"`
	KueueOnly  []row          `json:"kueueOnly"`
}

// row is one kind, in the form that the templates also give to Allot's own kinds and to the value jobKinds.
type row struct {
	Group   string `json:"group"`
	Version string `json:"version,omitempty"`
	// Also has the other versions.
	Also []string `json:"also,omitempty"`
	// Kind is in lower case, for the names of webhooks and roles. A row without one yields neither.
	Kind     string `json:"kind,omitempty"`
	Resource string `json:"resource,omitempty"`
	// MutatesUpdates has the mutating webhook see edits too, as they may outgrow an admission or drop what it put in.
	MutatesUpdates bool `json:"mutatesUpdates,omitempty"`
	PodBased       bool `json:"podBased,omitempty"`
	// UserRoles is false for Pods, Deployments and StatefulSets, which are left to Kubernetes' own roles.
	UserRoles bool   `json:"userRoles,omitempty"`
	Implies   string `json:"implies,omitempty"`
	Rules     []rule `json:"rules,omitempty"`
}

type rule struct {
	APIGroups []string `json:"apiGroups"`
	Resources []string `json:"resources"`
	Verbs     []string `json:"verbs"`
}

func chartTable() ([]byte, error) {
	t := table{Frameworks: map[string]row{framework.NameOf(framework.AppWrapper): {Group: framework.AppWrapper.Group}}}
	for _, f := range framework.All() {
		t.Frameworks[f.Name()] = rowOf(f)
	}
	for _, kind := range framework.KueueOnly() {
		t.KueueOnly = append(t.KueueOnly, row{Group: kind.Group, Resource: framework.ResourceOf(kind).Resource})
	}
	return yaml.Marshal(t)
}

func rowOf(f framework.Framework) row {
	r := row{
		Group:          f.Group,
		Version:        f.Versions[0],
		Also:           f.Versions[1:],
		Kind:           strings.ToLower(f.Kind),
		Resource:       f.Resource().Resource,
		MutatesUpdates: true,
		PodBased:       f.Gated,
		UserRoles:      f.Group != "" && f.Group != "apps",
		Implies:        f.Implies,
	}
	for _, needed := range f.Rules {
		r.Rules = append(r.Rules, rule{[]string{needed.Group}, needed.Resources, needed.Verbs})
	}
	return r
}

// defaultFrameworks returns the items of the chart's value config.integrations.frameworks.
func defaultFrameworks() []string {
	var lines []string
	for _, f := range framework.All() {
		lines = append(lines, "- "+f.Name())
	}
	return lines
}
