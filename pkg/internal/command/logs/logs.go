// Package logs is "allot logs", which prints the output of a job's pods, whatever its kind.
//
// follow.go finds the containers, and looks again for new ones. stream.go reads one, and print.go writes its lines.
// workers.go finds those of a job that runs in another cluster.
package logs

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"allot.dev/allot/pkg/internal/command/display"
	"allot.dev/allot/pkg/internal/command/options"
)

// flags say which lines are wanted.
type flags struct {
	follow, previous bool
	pod, container   string
	tail             int64
	since            time.Duration
	contexts         []string
}

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	var chosen options.Jobs
	var f flags
	out := &printer{}
	cmd := &cobra.Command{
		Use:   "logs [KIND/]NAME... | -l SELECTOR | --all",
		Short: "Print the output of a job's pods",
		Long: `Print the output of the pods of a job of any kind, or of all the jobs of an array. If there may be
several, each line starts with the name of its pod. With --follow, wait for pods to start,
and go on until the jobs have ended.

Kubernetes keeps a pod's output only as long as the pod, and an eviction deletes the pods.`,
		Example: `  allot logs train -f
  allot logs sweep --tail 1
  allot logs rayjob/tune -c ray-head`,
	}
	set := cmd.Flags()
	set.BoolVarP(&f.follow, "follow", "f", false, "Wait for pods, and print their output as it comes")
	set.BoolVarP(&f.previous, "previous", "p", false, "That of each container's run before it was restarted")
	set.StringVar(&f.pod, "pod", "", "Only the pods whose names start with this, such as train-0")
	set.StringVarP(&f.container, "container", "c", "", "Only the containers of this name")
	set.Int64Var(&f.tail, "tail", -1, "Only the last so many lines of each container, or -1 for all")
	set.DurationVar(&f.since, "since", 0, "Only the lines that are newer than this, such as 10m")
	set.BoolVar(&out.timestamps, "timestamps", false, "Start each line with its time")
	set.BoolVar(&out.prefix, "prefix", false, "Start each line with its pod (default: if there may be several)")
	set.BoolVar(&out.raw, "raw", false, "Pass control characters on, such as colours, and do not spell them out")
	set.StringArrayVar(&f.contexts, "worker-context", nil,
		"Your context for a job's worker cluster, as CONTEXT or CLUSTER=CONTEXT (default: the cluster's name)")
	cmd.MarkFlagsMutuallyExclusive("follow", "previous")
	chosen.AddFlags(cmd)
	out.format.AddFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if f.since < 0 || f.tail < -1 {
			return errors.New("--since and --tail take no negative amount")
		}
		r, err := newReader(cmd, &chosen, names)
		if err != nil {
			return err
		}
		r.flags, r.printer = f, out
		r.choosesPrefix = !set.Changed("prefix")
		out.screen = display.Screen{Out: cmd.OutOrStdout(), Format: out.format}
		if f.follow {
			return r.followAll(cmd.Context())
		}
		return r.printAll(cmd.Context())
	}
	return cmd
}

func newReader(cmd *cobra.Command, chosen *options.Jobs, names []string) (*reader, error) {
	selection, err := chosen.Select(names, options.Anyones)
	if err != nil {
		return nil, err
	}
	config, err := chosen.Config()
	if err != nil {
		return nil, err
	}
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("connecting to the cluster: %w", err)
	}
	r := &reader{cmd: cmd, pods: core.Pods(selection.Namespace)}
	r.connection, r.workers = &chosen.Connection, map[string]worker{}
	r.client, err = chosen.Actions()
	if err != nil {
		return nil, err
	}
	r.jobs, err = options.Find(cmd, r.client, selection)
	return r, err
}
