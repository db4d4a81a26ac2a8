package lint

import (
	"slices"
	"strings"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/manifest"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
)

// configuration finds what Allot lacks of the manager's settings and, if they may be Kueue's, what it does otherwise.
func (c *checker) configuration() {
	file := c.s.Configuration
	if file == nil {
		return
	}
	objects, _ := manifest.Reader{}.Parse(file.Source, strings.NewReader(file.Text)) // only for its lines
	add := func(severity Severity, rule Rule, field, message string) {
		f := Finding{Severity: severity, Rule: rule, Object: file.Source, Message: message}
		if file.Given {
			f.Object, f.File = "Configuration", file.Source
		}
		if file.Given && len(objects) == 1 {
			f.Line = objects[0].Line(field)
		}
		c.Findings = append(c.Findings, f)
	}

	for _, problem := range file.Refused {
		add(Error, unsupported, problem.Field, problem.String())
	}
	for _, warning := range file.Warnings {
		add(Warning, noEffect, warning.Field, warning.String())
	}
	if file.OwnedByAllot {
		return
	}

	preempts := slices.ContainsFunc(snapshot.All[*kueue.ClusterQueue](c.s), func(cq *kueue.ClusterQueue) bool {
		policy := translate.ClusterQueue(cq).Preemption
		return policy.WithinQueue != model.Never || policy.Reclaim != model.Never
	})
	if preempts && c.s.Options.Scheduling.BlockAdmission {
		const field = "waitForPodsReady.blockAdmission"
		add(Warning, differs, field, field+" also holds back preemptions in Allot, "+
			"and in Kueue only admissions; turn it off if preemptors must not wait")
	}

	if preempts {
		c.Notes = append(c.Notes, "unlike Kueue, Allot keeps the quota that a preemption frees for the preemptor, "+
			"and ends preemption loops; nothing needs changing")
	}
	severalPodSets := func(wl *kueue.Workload) bool { return len(wl.Spec.PodSets) > 1 }
	if slices.ContainsFunc(snapshot.All[*kueue.Workload](c.s), severalPodSets) {
		c.Notes = append(c.Notes, "for a job with several pod sets, Allot tries more combinations "+
			"of flavors than Kueue, so some start sooner; nothing needs changing")
	}
}
