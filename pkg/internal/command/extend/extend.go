// Package extend is "allot extend", which lengthens the time limit of a running job.
//
// The time is added in an annotation of the job's Workload. A tenant cannot write that, no manifest of the job has it,
// and the job and its pods are not touched.
package extend

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/command/options"
	"allot.dev/allot/pkg/internal/object/workload"
)

// longest is the most that one command adds. More is far likelier a slip than a wish.
const longest = 365 * 24 * time.Hour

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	var connection options.Connection
	var dryRun options.DryRun
	cmd := &cobra.Command{
		Use:   "extend [KIND/]NAME DURATION",
		Short: "Add time to the time limit of a running job",
		Long: `Add time to the time limit of a running job, even past its queue's maxTimeLimit.
No pod is restarted, and bookings move with the job's end. It takes the right to edit
Workloads, which administrators have.

A job's activeDeadlineSeconds is kept by the job's own controller, and cannot be extended.`,
		Example: `  allot extend train 4h -n team-a
  allot extend rayjob/tune 1h30m`,
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: options.First(connection.CompleteJobs),
	}
	connection.AddFlags(cmd)
	dryRun.AddFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		by, err := parseDuration(args[1])
		if err != nil {
			return err
		}
		return connection.WithCluster(func(cluster *snapshot.Cluster) error {
			e := extension{cluster: cluster, by: by, dryRun: dryRun, out: cmd.OutOrStdout()}
			return e.run(cmd.Context(), args[0])
		})
	}
	return cmd
}

func parseDuration(text string) (time.Duration, error) {
	by, err := time.ParseDuration(text)
	if err != nil || by < time.Second || by > longest {
		return 0, fmt.Errorf("%q is not a time to add; write from 1s to %dh, in hours, minutes and seconds, "+
			"such as 90m or 48h", text, longest/time.Hour)
	}
	return by.Truncate(time.Second), nil
}

// extension is one run of the command.
type extension struct {
	cluster *snapshot.Cluster
	by      time.Duration
	dryRun  options.DryRun
	out     io.Writer
}

func (e extension) run(ctx context.Context, argument string) error {
	job, workloads, err := find(ctx, e.cluster, argument)
	if err != nil {
		return err
	}
	if err := e.check(workloads); err != nil {
		return fmt.Errorf("cannot extend %s: %w", job.Short(), err)
	}

	// One that waits is the larger size of an elastic job, and takes the limit over.
	for _, wl := range workloads {
		extended, err := e.store(ctx, wl)
		if apierrors.IsForbidden(err) {
			return fmt.Errorf("only an administrator can extend %s, as that takes the right to patch Workloads, "+
				"which allot-batch-admin-role has: %w", job.Short(), err)
		}
		if err != nil {
			return fmt.Errorf("cannot extend %s: %w", job.Short(), err)
		}
		if workload.MayRun(extended) {
			fmt.Fprintf(e.out, "%s extended by %s%s: its time limit is %s, and ends at %s\n", job.Short(), e.by,
				e.dryRun.Suffix(), workload.TimeLimit(extended).Whole, end(extended).UTC().Format(time.RFC3339))
		}
	}
	return nil
}

var errNotRunning = errors.New(`it is not running; "allot explain" says why`)

// check returns why the job would not get the time.
func (e extension) check(workloads []*kueue.Workload) error {
	runs := false
	for _, wl := range workloads {
		if !workload.MayRun(wl) {
			continue
		}
		runs = true

		limit, deadline := workload.TimeLimit(wl), workload.Deadline(wl)
		switch {
		case limit.Whole == 0:
			return errors.New("it has no time limit")
		case limit.Deadline || deadline > 0 && deadline < limit.Left+e.by:
			// Raising the field would last only until the manifest is applied again, which would then end the job.
			return fmt.Errorf("its own controller ends it at its activeDeadlineSeconds of %d; "+
				"a job that may need more time should state its limit with the label %s instead",
				deadline/time.Second, kueue.MaxExecTimeSecondsLabel)
		}
	}
	if !runs {
		return errNotRunning
	}
	return nil
}

// store adds the time to what is stored. The lock keeps two administrators from overwriting each other's hours,
// and keeps the command from reporting success for a job whose time has just run out.
func (e extension) store(ctx context.Context, listed *kueue.Workload) (extended *kueue.Workload, err error) {
	err = retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		entries, err := e.cluster.List(ctx, snapshot.Named(options.Workload.GroupKind(), listed.Namespace, listed.Name))
		if err != nil {
			return err
		}
		current := unfinished(entries)
		gone := len(current) == 0 || current[0].UID != listed.UID
		if gone || workload.MayRun(listed) && !workload.MayRun(current[0]) {
			return errNotRunning
		}

		extended = current[0].DeepCopy()
		total := workload.Seconds(int64((workload.TimeLimit(extended).Extension + e.by) / time.Second))
		metav1.SetMetaDataAnnotation(&extended.ObjectMeta, workload.ExtensionAnnotation, total)
		if e.dryRun == options.DryRunClient {
			return nil
		}

		object := options.Workload.Object(listed.Namespace, listed.Name)
		object.SetResourceVersion(extended.ResourceVersion)
		patch := client.MergeFromWithOptions(object.DeepCopy(), client.MergeFromWithOptimisticLock{})
		object.SetAnnotations(map[string]string{workload.ExtensionAnnotation: total})
		return e.dryRun.Writer(e.cluster).Patch(ctx, object, patch)
	})
	return extended, err
}

// end returns when an admitted Workload's time is up.
func end(wl *kueue.Workload) time.Time {
	return workload.True(wl, kueue.WorkloadAdmitted).LastTransitionTime.Add(workload.TimeLimit(wl).Left)
}
