package main

import (
	"fmt"
	"slices"
	"strings"

	"allot.dev/allot/pkg/internal/object/framework"
)

// apiGroup is the kinds of one API group that are held by a suspend field.
type apiGroup struct {
	name             string
	kinds, resources []string
}

// suspendedKinds leaves out the gated kinds, as the policy checks their pods instead.
func suspendedKinds() []apiGroup {
	var groups []apiGroup
	for _, f := range framework.All() {
		if f.Gated {
			continue
		}
		at := slices.IndexFunc(groups, func(g apiGroup) bool { return g.name == f.Group })
		if at < 0 {
			at = len(groups)
			groups = append(groups, apiGroup{name: f.Group})
		}
		groups[at].kinds = append(groups[at].kinds, f.Kind)
		groups[at].resources = append(groups[at].resources, f.Resource().Resource)
	}
	return groups
}

// policyRules returns the policy's resourceRules for jobs.
func policyRules() []string {
	const format = `- {apiGroups: [%s], apiVersions: ["*"], resources: [%s], operations: [CREATE, UPDATE]}`
	var lines []string
	for _, group := range suspendedKinds() {
		lines = append(lines, fmt.Sprintf(format, group.name, strings.Join(group.resources, ", ")))
	}
	return lines
}

// policyKinds returns the policy's variable queuedKinds, a CEL map from each group to its kinds.
func policyKinds() []string {
	lines := []string{"- name: queuedKinds", "  expression: >-", "    {"}
	for _, group := range suspendedKinds() {
		lines = append(lines, fmt.Sprintf("      '%s': ['%s'],", group.name, strings.Join(group.kinds, "', '")))
	}
	last := len(lines) - 1
	lines[last] = strings.TrimSuffix(lines[last], ",")
	return append(lines, "    }")
}
