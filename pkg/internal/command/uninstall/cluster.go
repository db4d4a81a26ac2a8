package uninstall

import (
	"context"
	"fmt"
	"io"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/analysis/snapshot"
)

const (
	pageSize       = 500
	writesInFlight = 16
)

// Cluster is where to work, and where to say what was done.
type Cluster struct {
	Client client.Client
	Out    io.Writer
	// DryRun has the API server check each write, and store none.
	DryRun bool
}

// An object is only metadata, so that no malformed spec can stop the work or be rewritten by it.
type object = metav1.PartialObjectMetadata

// A change updates one object if need be, and says what it did, or "" for nothing.
// It is called again, with the latest version, after a conflict.
type change func(context.Context, *object) (string, error)

// changeAll applies a change to every object of a kind, and counts those that needed it.
// A kind that is not installed has no objects.
func (c Cluster) changeAll(ctx context.Context, kind schema.GroupVersionKind, do change) (changed int, err error) {
	empty := &metav1.PartialObjectMetadataList{}
	empty.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	paging := client.ListOptions{Limit: pageSize}
	err = snapshot.Pages(ctx, c.Client, empty, paging, func(page *metav1.PartialObjectMetadataList) error {
		var writes errgroup.Group
		writes.SetLimit(writesInFlight)
		done := make([]string, len(page.Items))
		for i := range page.Items {
			writes.Go(func() (err error) {
				page.Items[i].SetGroupVersionKind(kind)
				done[i], err = c.changeOne(ctx, &page.Items[i], do)
				return err
			})
		}
		err := writes.Wait()
		for i, what := range done {
			if what != "" {
				changed++
				c.report("%s: %s", describe(&page.Items[i]), what)
			}
		}
		return err
	})
	if meta.IsNoMatchError(err) {
		return changed, nil
	}
	return changed, client.IgnoreNotFound(err)
}

func (c Cluster) changeOne(ctx context.Context, listed *object, do change) (what string, err error) {
	stale := false
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		current := listed.DeepCopy()
		if stale {
			current = &object{TypeMeta: listed.TypeMeta}
			if err := c.Client.Get(ctx, client.ObjectKeyFromObject(listed), current); err != nil {
				return err
			}
		}
		stale = true
		what, err = do(ctx, current)
		return err
	})
	if apierrors.IsNotFound(err) {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("%s: %w", describe(listed), err)
	}
	return what, nil
}

// writer is the client for writes.
func (c Cluster) writer() client.Client {
	if c.DryRun {
		return client.NewDryRunClient(c.Client)
	}
	return c.Client
}

// edit stores a change to metadata, unless the object has changed since it was read.
func (c Cluster) edit(ctx context.Context, before, after *object) error {
	return c.writer().Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

func (c Cluster) report(format string, args ...any) {
	if c.DryRun {
		format += " (dry run)"
	}
	fmt.Fprintf(c.Out, format+"\n", args...)
}

func describe(o *object) string {
	return strings.ToLower(o.Kind) + " " + strings.TrimPrefix(o.Namespace+"/"+o.Name, "/")
}
