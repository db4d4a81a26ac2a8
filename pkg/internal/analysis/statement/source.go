package statement

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/pkg/internal/analysis/manifest"
	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
)

// pageSize is small, as a record can have a megabyte.
const pageSize = 32

// FromCluster returns a cluster's statement.
//
// The sums come from its UsageRecords, which go back to before any history began. They come from the history if they
// are by user, or if the caller may not read the records, which cover every team.
func FromCluster(ctx context.Context, c client.Reader, h History, flags Flags, now time.Time) (*Statement, error) {
	q, err := flags.parse(now)
	if err != nil {
		return nil, err
	}
	if q.by == ByUser {
		return fromHistory(ctx, h, q)
	}

	s, err := fromRecords(ctx, c, q)
	if apierrors.IsForbidden(err) {
		own, historyErr := fromHistory(ctx, h, q)
		if question.FailureOf(historyErr) == question.Forbidden {
			return nil, fmt.Errorf("%w; every team's usage takes the right to list usagerecords.allot.dev, "+
				"which a ClusterRoleBinding to allot-usagerecord-viewer-role grants", historyErr)
		} else if !isAbsent(historyErr) {
			return own, historyErr
		}
	}
	if err != nil {
		return nil, err
	}
	s.addBorrowed(ctx, h, q)
	return s, nil
}

func fromRecords(ctx context.Context, c client.Reader, q query) (*Statement, error) {
	t := newTotals(q)
	switch err := t.read(ctx, c); {
	case meta.IsNoMatchError(err):
		return nil, errors.New("the cluster does not serve the API group allot.dev, so it keeps no usage; " +
			"install Allot, or choose another --context")
	case apierrors.IsForbidden(err):
		return nil, fmt.Errorf("without a history, usage covers every team, so it takes a ClusterRoleBinding to "+
			"allot-usagerecord-viewer-role or the like: %w", err)
	case err != nil:
		return nil, err
	}

	var list allot.QueuePolicyList
	if err := c.List(ctx, &list); apierrors.IsForbidden(err) {
		s := t.statement(nil)
		s.Notes = append(s.Notes, "You may not list QueuePolicies, so budgets are left out.")
		return s, nil
	} else if err != nil {
		return nil, err
	}

	policies := make([]*allot.QueuePolicy, len(list.Items))
	for i := range list.Items {
		policies[i] = &list.Items[i]
	}
	return t.statement(policies), nil
}

func (t *totals) read(ctx context.Context, c client.Reader) error {
	months, err := labels.Parse(t.months())
	if err != nil {
		return err
	}
	options := client.ListOptions{LabelSelector: months, Limit: pageSize}
	return snapshot.Pages(ctx, c, &allot.UsageRecordList{}, options, func(page *allot.UsageRecordList) error {
		for i := range page.Items {
			t.add(&page.Items[i])
		}
		return nil
	})
}

// FromFiles returns the statement of dumped records, as of the last second that they count.
// Dumps may overlap: of a record, the copy that counts furthest is taken, and of a policy the last.
func FromFiles(objects []*manifest.Object, flags Flags) (*Statement, error) {
	recordKind, policyKind := allot.GroupVersion.WithKind("UsageRecord"), allot.GroupVersion.WithKind("QueuePolicy")
	for _, o := range objects {
		// One whose kind or version is misspelt must not just be left out of the sums.
		kind := o.GroupVersionKind()
		if kind.Group == allot.GroupName || kind.Kind == recordKind.Kind || kind.Kind == policyKind.Kind {
			if err := o.Valid(); err != nil {
				return nil, err
			}
		}
	}

	records, err := manifest.All[allot.UsageRecord](objects, recordKind)
	if err != nil {
		return nil, err
	} else if len(records) == 0 {
		return nil, errors.New(`the files have no UsageRecord; ` +
			`dump them with "kubectl get usagerecords,queuepolicies -o yaml"`)
	}

	policies, err := manifest.All[allot.QueuePolicy](objects, policyKind)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(records, func(a, b *allot.UsageRecord) int { return a.Until.Compare(b.Until.Time) })
	q, err := flags.parse(records[len(records)-1].Until.Add(-time.Second))
	if err != nil {
		return nil, err
	}
	if q.by == ByUser {
		return nil, errors.New("--by user: UsageRecords have no users; leave out -f, and the cluster's history is read")
	}

	t := newTotals(q)
	for _, record := range lastOfEachName(records) {
		t.add(record)
	}
	return t.statement(lastOfEachName(policies)), nil
}

func lastOfEachName[T client.Object](objects []T) []T {
	last := map[string]T{}
	for _, o := range objects {
		last[o.GetName()] = o
	}
	return slices.SortedFunc(maps.Values(last), func(a, b T) int { return strings.Compare(a.GetName(), b.GetName()) })
}
