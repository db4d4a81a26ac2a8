package lint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/analysis/manifest"
	"allot.dev/allot/pkg/internal/analysis/rehearsal"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/spelling"
)

// checker gathers the findings on one snapshot.
type checker struct {
	*Report
	s *snapshot.Snapshot
	// manager has read the snapshot, and decided nothing.
	manager   *rehearsal.Rehearsal
	inventory *rehearsal.Inventory
	// invalid has the objects that would be refused. What else is wrong with them may only follow from that.
	invalid      map[snapshot.Ref]bool
	nearestNames map[snapshot.Ref]string
}

// Check judges the cluster, or the objects, or the cluster with the objects applied. The cluster and the configuration
// may be nil.
func Check(
	ctx context.Context, cluster *snapshot.Cluster, objects []*manifest.Object, given *snapshot.Configuration,
) (*Report, error) {
	c := newChecker()
	s, err := c.read(ctx, cluster, objects, given)
	if err != nil {
		return nil, err
	}
	return c.check(ctx, s)
}

// CheckSnapshot judges what a snapshot has.
func CheckSnapshot(ctx context.Context, s *snapshot.Snapshot) (*Report, error) {
	return newChecker().check(ctx, s)
}

// Stuck returns the finding on a job that will not start, however long it waits.
func Stuck(job snapshot.Ref, verdict model.Verdict, message string) Finding {
	f := Finding{Severity: Error, Rule: blockedJob, Object: job.String(), Message: message}
	if verdict == model.NeverFits {
		f.Rule = neverFits
	}
	return f
}

func newChecker() *checker {
	return &checker{
		Report:       &Report{Findings: []Finding{}},
		invalid:      map[snapshot.Ref]bool{},
		nearestNames: map[snapshot.Ref]string{},
	}
}

func (c *checker) check(ctx context.Context, s *snapshot.Snapshot) (_ *Report, err error) {
	var submissions []*rehearsal.Submission
	c.s, submissions, err = rehearsal.Submit(ctx, s)
	if err != nil {
		return nil, err
	}

	c.manager, err = rehearsal.Load(c.s)
	if err != nil {
		return nil, err
	}
	c.Notes = c.s.Assumptions()
	c.inventory = c.manager.Inventory()
	c.configuration()
	c.queues()
	c.cohorts()
	c.policies()
	c.amounts()
	c.nodes()
	c.topologies()
	if err := c.jobs(submissions); err != nil {
		return nil, err
	}

	slices.SortStableFunc(c.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line),
			cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Object, b.Object))
	})
	c.Findings = slices.Compact(c.Findings)
	return c.Report, nil
}

func (c *checker) read(
	ctx context.Context, cluster *snapshot.Cluster, objects []*manifest.Object, given *snapshot.Configuration,
) (*snapshot.Snapshot, error) {
	if cluster == nil {
		return snapshot.FromFiles(objects, given, c.addInvalid)
	}
	s, err := cluster.Read(ctx, given)
	if err != nil {
		return nil, err
	}
	if err := s.RequireComplete("checking a cluster"); err != nil {
		return nil, err
	}
	queries := slices.Concat(cluster.QueuedJobs(s), cluster.AffectedBy(s, objects))
	s, err = cluster.Extend(ctx, s, queries...)
	if err != nil {
		return nil, fmt.Errorf("checking a cluster takes its jobs too: %w", err)
	}
	return s.Applying(objects, c.addInvalid)
}

func (c *checker) addInvalid(o *manifest.Object, stored *unstructured.Unstructured, err error) error {
	c.invalid[snapshot.Ref{Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName()}] = true
	add := func(field, message string) {
		c.Findings = append(c.Findings, Finding{
			Severity: Error, Rule: invalid, Object: o.String(), Message: message,
			File: o.File(), Line: o.Line(field),
		})
	}

	defects := o.Defects(stored)
	for _, defect := range defects {
		add(defect.Field, defect.Error())
	}
	if len(defects) > 0 {
		return nil
	}

	undecodable, ok := errors.AsType[*manifest.InvalidError](err)
	if !ok {
		return err
	}
	add(undecodable.Field, undecodable.Err.Error())
	return nil
}

// location is the field of an object that a finding is about.
type location struct {
	*snapshot.Entry
	field string
}

func fieldOf[T client.Object](c *checker, object T, field string) location {
	return location{c.s.Find(snapshot.KindOf[T](), object.GetNamespace(), object.GetName()), field}
}

func (c *checker) add(severity Severity, rule Rule, where location, format string, args ...any) {
	if c.invalid[where.Ref()] {
		return
	}
	f := Finding{Severity: severity, Rule: rule, Object: where.Ref().String(), Message: fmt.Sprintf(format, args...)}
	if where.File != nil {
		f.File, f.Line = where.File.File(), where.File.Line(where.field)
	}
	c.Findings = append(c.Findings, f)
}

// checkReference reports whether a reference leads to an object, and makes a finding if it does not.
func (c *checker) checkReference(where location, kind schema.GroupKind, namespace, name string) bool {
	if c.s.Find(kind, namespace, name) != nil {
		return true
	}
	if c.invalid[snapshot.Ref{Kind: kind.Kind, Namespace: namespace, Name: name}] {
		return false
	}

	severity := Error
	state := "does not exist"
	fix := "create it, or name another"
	if !c.s.Live {
		severity = Warning
		state = "is not in these files"
		fix = "add it, or see whether the cluster has it with --with-cluster"
	}

	if near := c.nearest(kind, namespace, name); near != "" {
		fix = fmt.Sprintf("did you mean %q?", near)
	}
	c.add(severity, missingReference, where, "%s %q %s; %s", kind.Kind, name, state, fix)
	return false
}

// nearest returns the name that a missing one may have been meant to be. Many objects may make the same mistake.
func (c *checker) nearest(kind schema.GroupKind, namespace, name string) string {
	missing := snapshot.Ref{Kind: kind.Kind, Namespace: namespace, Name: name}
	near, known := c.nearestNames[missing]
	if !known {
		near = spelling.Nearest(name, c.s.Names(kind, namespace))
		c.nearestNames[missing] = near
	}
	return near
}
