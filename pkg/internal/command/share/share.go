// Package share is "allot share", which prints what each user of a queue holds and waits for.
package share

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/command/display"
	"allot.dev/allot/pkg/internal/command/options"
	"allot.dev/allot/pkg/internal/object/spelling"
)

// report is what the command prints. Its JSON is a stable interface.
type report struct {
	Queues []queue `json:"queues"`
}

type queue struct {
	ClusterQueue string `json:"clusterQueue"`
	// FairShare is true if the user who holds least goes first.
	FairShare bool            `json:"fairShare"`
	Users     []question.User `json:"users"`
}

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	var connection options.Connection
	var output display.Format
	cmd := &cobra.Command{
		Use:   "share [QUEUE]",
		Short: "Show what each user of a queue holds and waits for, and who is next",
		Long: `Show what each user of a queue holds and waits for, and who is next. Name a LocalQueue or a
ClusterQueue, or get all that your namespace's LocalQueues lead to. Users whose jobs you may
not see are counted, but not named.`,
		Example:           "  allot share\n  allot share research -o json",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: options.First(connection.CompleteOffer(options.QueueNames)),
	}
	connection.AddFlags(cmd)
	output.AddFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		manager, err := connection.Manager()
		if err != nil {
			return err
		}
		names, err := clusterQueues(cmd.Context(), manager, connection.CurrentNamespace(), args)
		if err != nil {
			return err
		}
		r := &report{}
		for _, name := range names {
			answer, err := manager.AskQueue(cmd.Context(), question.QueueQuery{Name: name})
			if err != nil {
				return err
			}
			fair := answer.Policy != nil && answer.Policy.Users != nil && answer.Policy.Users.FairShare != nil
			r.Queues = append(r.Queues, queue{ClusterQueue: name, FairShare: fair, Users: answer.Users})
		}
		return display.Print(cmd.OutOrStdout(), output, r, page)
	}
	return cmd
}

// clusterQueues returns those that are meant. A name is a LocalQueue's if the namespace has one of that name.
func clusterQueues(ctx context.Context, manager *question.Client, namespace string, args []string) ([]string, error) {
	offer, err := manager.AskOffer(ctx, question.OfferQuery{Namespace: namespace})
	if err != nil && len(args) > 0 { // a ClusterQueue can be asked about from any namespace
		return args, nil
	}
	if err != nil {
		return nil, err
	}

	names := map[string]bool{}
	for _, local := range offer.LocalQueues {
		if len(args) == 0 || local.Name == args[0] {
			names[local.ClusterQueue] = true
		}
	}
	switch {
	case len(names) > 0:
		return slices.Sorted(maps.Keys(names)), nil
	case len(args) > 0:
		return args, nil
	}
	return nil, fmt.Errorf("namespace %s has no LocalQueue; name a ClusterQueue, or another namespace with -n",
		namespace)
}

func page(r *report) *display.Page {
	p := &display.Page{}
	for i, q := range r.Queues {
		if i > 0 {
			p.Line("")
		}
		order := "jobs go by priority and age, whoever their user is"
		if q.FairShare {
			order = "within a priority, the user with the smallest share goes first"
		}
		if len(q.Users) == 0 {
			p.Line("ClusterQueue %s: no job runs or waits", q.ClusterQueue)
			continue
		}
		p.Line("ClusterQueue %s: %s", q.ClusterQueue, order)
		addTable(p, q)
	}
	return p
}

func addTable(p *display.Page, q queue) {
	limited := slices.ContainsFunc(q.Users, func(u question.User) bool { return len(u.Limits) > 0 })
	row := func(first, shares []string, limit, place string) {
		if q.FairShare {
			first = append(first, shares...)
		}
		if limited {
			first = append(first, limit)
		}
		p.Row(append(first, place)...)
	}

	row([]string{"USER", "RUNNING", "HOLDS", "WAITING", "WAITS FOR"}, []string{"SHARE", "WEIGHT"}, "LIMIT", "PLACE")
	for i, u := range q.Users {
		name, share, place := cmp.Or(u.Name, "(another namespace)"), "-", "-"
		if u.Mine {
			name += " (you)"
		}
		if u.Share != nil {
			share = fmt.Sprintf("%.0f%%", 100**u.Share)
		}
		if u.Place > 0 {
			place = fmt.Sprint(u.Place)
		}
		if u.Place > 0 && i == 0 {
			place += " (next)"
		}
		row([]string{name, fmt.Sprint(u.Running), amounts(u.Held), fmt.Sprint(u.Waiting), amounts(u.Demand)},
			[]string{share, humanize.Ftoa(u.Weight)}, cmp.Or(spelling.Limits(u.Limits), "-"), place)
	}
}

// amounts gives only the accelerators of a list that has any, as "allot queues" does.
func amounts(list corev1.ResourceList) string {
	all, accelerators := corev1.ResourceList{}, corev1.ResourceList{}
	for name, amount := range list {
		if amount.IsZero() {
			continue
		}
		all[name] = amount
		if spelling.IsAccelerator(name) {
			accelerators[name] = amount
		}
	}
	return cmp.Or(spelling.Limits(accelerators), spelling.Limits(all), "-")
}
