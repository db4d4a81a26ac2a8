// Package queues is "allot queues", which draws the report of analysis/overview as a tree.
package queues

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/analysis/overview"
	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/command/display"
	"allot.dev/allot/pkg/internal/command/options"
)

const (
	// A watch asks the manager every watchPause. Without one it looks at the queues' status as often, and reads all
	// Workloads when that has changed or after watchRefresh.
	watchPause   = time.Second
	watchRefresh = 30 * time.Second
)

type queuesCommand struct {
	options.Source
	resources []string
	watch     bool
}

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	var c queuesCommand
	cmd := &cobra.Command{
		Use:   "queues",
		Short: "Show each queue's quota, use and backlog",
		Long: `Show the tree of cohorts and ClusterQueues: what each uses, borrows and could still use,
and how many jobs wait for how much. A queue that has accelerators shows only those.`,
		Example: `  allot queues --watch
  allot queues --resource cpu,memory`,
		Args: cobra.NoArgs,
		RunE: c.run,
	}
	c.AddFlags(cmd)
	c.AddFiles(cmd)
	cmd.Flags().StringSliceVar(&c.resources, "resource", nil, "Show these resources")
	cmd.Flags().BoolVarP(&c.watch, "watch", "w", false, "Print it again whenever it changes")
	cmd.MarkFlagsMutuallyExclusive("watch", "filename")
	return cmd
}

func (c *queuesCommand) run(cmd *cobra.Command, _ []string) error {
	var resources []corev1.ResourceName
	for _, name := range c.resources {
		resources = append(resources, corev1.ResourceName(name))
	}
	shown, err := c.showAnswers(cmd, resources)
	if errors.Is(err, errNotForManager) || shown == "" && options.ManagerUnavailable(err) {
		err = c.showStored(cmd, resources)
	}
	if c.watch && errors.Is(cmd.Context().Err(), context.Canceled) {
		return nil
	}
	return err
}

var errNotForManager = errors.New("the manager has neither files nor another configuration")

// showAnswers prints what the manager says, and returns the text that is shown.
// A watch that has begun waits out a manager that is away or busy.
func (c *queuesCommand) showAnswers(cmd *cobra.Command, resources []corev1.ResourceName) (shown string, err error) {
	if len(c.Files) > 0 || c.Configuration != "" {
		return "", errNotForManager
	}
	manager, err := c.Manager()
	if err != nil {
		return "", err
	}

	var report overview.Report
	for {
		cluster, err := manager.AskCluster(cmd.Context(), question.ClusterQuery{Resources: resources})
		switch failure := question.FailureOf(err); {
		case err == nil:
			report = cluster.Overview
		case shown != "" && failure == question.ManagerAway:
			report.Notes = []string{"the manager is away, so this is what it last said"}
		case shown == "" || failure != question.TooManyRequests:
			return shown, err
		}
		shown, err = c.printIfChanged(cmd.OutOrStdout(), &report, shown)
		if err != nil || !c.watch {
			return shown, err
		}
		select {
		case <-cmd.Context().Done():
			return shown, cmd.Context().Err()
		case <-time.After(watchPause):
		}
	}
}

// showStored prints what stored objects or files say.
func (c *queuesCommand) showStored(cmd *cobra.Command, resources []corev1.ResourceName) error {
	ctx := cmd.Context()
	return c.Open(cmd, func(cluster *snapshot.Cluster, read options.Reader) error {
		shown := ""
		for {
			s, err := read(ctx)
			if err != nil {
				return err
			}
			report, err := overview.Of(ctx, s, resources)
			if err != nil {
				return err
			}
			shown, err = c.printIfChanged(cmd.OutOrStdout(), report, shown)
			if err != nil || !c.watch {
				return err
			}
			if err := awaitChange(ctx, cluster, s); err != nil {
				return err
			}
		}
	})
}

// printIfChanged prints the report unless its text is the one that is shown, and returns that text.
func (c *queuesCommand) printIfChanged(out io.Writer, report *overview.Report, shown string) (string, error) {
	var text strings.Builder
	_ = display.Print(&text, c.Output, report, page) // a Builder takes anything
	if text.String() == shown {
		return shown, nil
	}

	if c.watch && c.Output == "" && display.IsTerminal(out) {
		display.Clear(out)
	} else if shown != "" {
		fmt.Fprint(out, map[display.Format]string{"": "\n", "yaml": "---\n"}[c.Output])
	}
	return text.String(), display.Print(out, c.Output, report, page)
}

func awaitChange(ctx context.Context, cluster *snapshot.Cluster, s *snapshot.Snapshot) error {
	query := snapshot.Query{Kind: options.ClusterQueue.GroupKind()}
	if s.NamespaceOnly {
		query = snapshot.Query{Kind: options.LocalQueue.GroupKind(), Namespace: cluster.Namespace}
	}
	for changed := false; !changed && time.Since(s.Now) < watchRefresh; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(watchPause):
		}
		queues, err := cluster.List(ctx, query)
		if err != nil {
			return err
		}
		changed = len(queues) != len(s.Entries(query.Kind))
		for _, q := range queues {
			known := s.Find(query.Kind, q.GetNamespace(), q.GetName())
			changed = changed || known == nil || known.GetResourceVersion() != q.GetResourceVersion()
		}
	}
	return nil
}
