package check

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/clusters"
	"allot.dev/allot/pkg/internal/analysis/lint"
	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/command/options"
)

// addWorkers adds what the manager knows of its worker clusters, if it has any. Only it can reach them.
func addWorkers(ctx context.Context, report *lint.Report, connection *options.Connection, c *snapshot.Cluster) error {
	checks, err := c.List(ctx, snapshot.Query{Kind: snapshot.KindOf[*kueue.AdmissionCheck]()})
	if err != nil && !meta.IsNoMatchError(err) {
		return err
	}
	sends := func(e *snapshot.Entry) bool {
		check, ok := e.Object.(*kueue.AdmissionCheck)
		return ok && check.Spec.ControllerName == kueue.MultiKueueControllerName
	}
	if !slices.ContainsFunc(checks, sends) {
		return nil
	}

	manager, err := connection.Manager()
	if err != nil {
		return err
	}
	answer, err := question.Ask(ctx, manager, question.WorkersTopic, question.Nothing{})
	if question.FailureOf(err) != "" {
		report.Notes = append(report.Notes, "the worker clusters were not checked: "+err.Error())
		return nil
	}
	if err != nil {
		return err
	}
	report.Findings = append(report.Findings, clusters.Findings(answer)...)
	return nil
}
