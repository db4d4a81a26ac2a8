package options

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"allot.dev/allot/pkg/internal/analysis/question"
)

// completionTimeout keeps a cluster that does not answer from hanging the shell.
const completionTimeout = 5 * time.Second

// offerWords gives the shell those of the words that go on from what is typed. A shell has no place for an error.
func offerWords(
	cmd *cobra.Command, typed string, list func(context.Context) ([]string, error),
) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	words, _ := list(ctx)
	// A tab or a line feed in a user's name would start a description, or another word.
	words = slices.DeleteFunc(words, func(word string) bool {
		return word == "" || !strings.HasPrefix(word, typed) || strings.ContainsAny(word, "\t\n")
	})
	slices.Sort(words)
	return slices.Compact(words), cobra.ShellCompDirectiveNoFileComp
}

// Words completes a flag whose values are fixed.
func Words[W ~string](cmd *cobra.Command, flag string, values ...W) {
	var words []string
	for _, value := range values {
		words = append(words, string(value))
	}
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

// CompleteJobs offers the names of jobs and arrays. It offers KIND/NAME once a slash is typed, or if no name fits.
func (c *Connection) CompleteJobs(
	cmd *cobra.Command, args []string, typed string,
) ([]string, cobra.ShellCompDirective) {
	return offerWords(cmd, typed, func(ctx context.Context) ([]string, error) {
		client, err := c.Actions()
		if err != nil {
			return nil, err
		}
		names, err := client.Names(ctx, c.CurrentNamespace())
		names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(args, name) })
		bare := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			return strings.Contains(name, "/") || !strings.HasPrefix(name, typed)
		})
		if len(bare) > 0 {
			return bare, err
		}
		return names, err
	})
}

// First completes only a command's first argument.
func First(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

// completeAnswer offers words from one of the manager's answers, which a tenant gets without the right to list them.
func completeAnswer[P, A any](
	c *Connection, topic question.Topic[P, A], parameters func() P, words func(*A) []string,
) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return offerWords(cmd, typed, func(ctx context.Context) ([]string, error) {
			manager, err := c.Manager()
			if err != nil {
				return nil, err
			}
			answer, err := question.Ask(ctx, manager, topic, parameters())
			if err != nil {
				return nil, err
			}
			return words(answer), nil
		})
	}
}

// CompleteOffer offers words from what the namespace's jobs can choose from.
func (c *Connection) CompleteOffer(words func(*question.Offer) []string) cobra.CompletionFunc {
	query := func() question.OfferQuery { return question.OfferQuery{Namespace: c.CurrentNamespace()} }
	return completeAnswer(c, question.OfferTopic, query, words)
}

// LocalQueueNames is for CompleteOffer.
func LocalQueueNames(offer *question.Offer) (names []string) {
	for _, queue := range offer.LocalQueues {
		names = append(names, queue.Name)
	}
	return names
}

// QueueNames is for CompleteOffer, where a ClusterQueue may be named too.
func QueueNames(offer *question.Offer) (names []string) {
	for _, queue := range offer.LocalQueues {
		names = append(names, queue.Name, queue.ClusterQueue)
	}
	return names
}

// FlavorNames is for CompleteOffer.
func FlavorNames(offer *question.Offer) (names []string) {
	for _, flavor := range offer.Flavors {
		names = append(names, flavor.Name)
	}
	return names
}

// ClassNames is for CompleteOffer.
func ClassNames(offer *question.Offer) (names []string) {
	for _, class := range offer.PriorityClasses {
		names = append(names, class.Name)
	}
	return names
}

// CompleteUsers offers the users of the first page of jobs.
func (c *Connection) CompleteUsers(
	cmd *cobra.Command, args []string, typed string,
) ([]string, cobra.ShellCompDirective) {
	query := func() question.JobsQuery {
		return question.JobsQuery{Namespace: c.Scope(), Text: typed, Limit: question.MaxRows}
	}
	return completeAnswer(c, question.JobsTopic, query, func(list *question.JobList) (users []string) {
		for _, job := range list.Jobs {
			users = append(users, job.User)
		}
		return users
	})(cmd, args, typed)
}

// completeConnection completes the values of --namespace and --context.
func (c *Connection) completeConnection(cmd *cobra.Command) {
	nothing := func() question.Nothing { return question.Nothing{} }
	_ = cmd.RegisterFlagCompletionFunc("namespace",
		completeAnswer(c, question.SelfTopic, nothing, func(self *question.Self) (names []string) {
			for _, namespace := range self.Namespaces {
				names = append(names, namespace.Name)
			}
			return names
		}))
	_ = cmd.RegisterFlagCompletionFunc("context",
		func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			return offerWords(cmd, typed, func(context.Context) ([]string, error) {
				stored, err := c.Flags.ToRawKubeConfigLoader().RawConfig()
				return slices.Collect(maps.Keys(stored.Contexts)), err
			})
		})
}
