// Package framework is the one list of the kinds of job that Allot knows by itself. The configuration calls them
// frameworks.
//
// The manager and the commands read the list here. "make generate" writes it into the chart, which makes its webhooks
// and roles from it, and into the admission policy under config/security.
//
// The list says only that a kind exists, and which rights it takes. How its jobs are held and counted is under
// controller/jobs/kinds.
package framework

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Framework is a built-in kind of job. Its slices are shared, and must not be changed.
type Framework struct {
	Group, Kind string
	// Versions are those that Allot understands. The first is in the path of the kind's webhooks.
	Versions []string
	// Gated is true if the kind has no suspend field, and is held by a scheduling gate on its pods.
	Gated bool
	// Implies names the framework of the kind's children, which is enabled along with it. Only the children's webhooks
	// keep them within the job's admission.
	Implies string
	// Rules are the manager's rights beyond those that every suspended kind, or every gated kind, takes.
	Rules []Rule
}

// Rule is a right of the manager on some resources of one API group.
type Rule struct {
	Group     string
	Resources []string
	Verbs     []string
}

// Name returns the name under which integrations.frameworks lists the kind.
func (f Framework) Name() string { return NameOf(f.GroupKind()) }

// NameOf returns the name that Kueue gives the framework of a kind, which need not be built in.
func NameOf(kind schema.GroupKind) string {
	name := strings.ToLower(kind.Kind)
	if kind.Group == "" || kind.Group == "apps" {
		return name
	}
	return kind.Group + "/" + name
}

// GroupKind returns the kind without a version.
func (f Framework) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: f.Group, Kind: f.Kind}
}

// Resource returns the kind's resource. As text, that is also the name of its CRD.
func (f Framework) Resource() schema.GroupResource { return ResourceOf(f.GroupKind()) }

// ResourceOf returns the resource of a kind in this package's lists. The admission policy forms plurals in the same
// way, so a kind with another plural needs a change there too.
func ResourceOf(kind schema.GroupKind) schema.GroupResource {
	return schema.GroupResource{Group: kind.Group, Resource: strings.ToLower(kind.Kind) + "s"}
}

// All returns every framework, in the order of the chart's default configuration.
func All() []Framework { return slices.Clone(builtin) }

// Names returns the names of all frameworks, sorted.
func Names() []string {
	var names []string
	for _, f := range builtin {
		names = append(names, f.Name())
	}
	slices.Sort(names)
	return names
}

// Named returns the framework that has the name.
func Named(name string) (Framework, bool) {
	return find(func(f Framework) bool { return f.Name() == name })
}

// ForKind returns the framework of a kind.
func ForKind(kind schema.GroupKind) (Framework, bool) {
	return find(func(f Framework) bool { return f.GroupKind() == kind })
}

// ForCRD returns the framework whose CRD has the name.
func ForCRD(name string) (Framework, bool) {
	return find(func(f Framework) bool { return f.Resource().String() == name })
}

func find(matches func(Framework) bool) (Framework, bool) {
	at := slices.IndexFunc(builtin, matches)
	if at < 0 {
		return Framework{}, false
	}
	return builtin[at], true
}

// Enabled reports whether the named framework is among those that a configuration lists, or is implied by one.
func Enabled(listed []string, name string) bool {
	return slices.ContainsFunc(listed, func(other string) bool {
		f, _ := Named(other)
		return other == name || f.Implies == name
	})
}
