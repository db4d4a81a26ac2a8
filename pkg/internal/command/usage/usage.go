// Package usage is "allot usage", which prints the sums of analysis/statement.
package usage

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/pkg/internal/analysis/statement"
	"allot.dev/allot/pkg/internal/command/display"
	"allot.dev/allot/pkg/internal/command/options"
)

type usageCommand struct {
	options.Source
	asked statement.Flags
	form  string
	// prices is the name of a file.
	prices string
}

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	var c usageCommand
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Show the resource-hours that each team used, against its budgets",
		Long: `Show how much quota was held, times the hours for which it was, by whole days in UTC.
Deleted jobs count too. The figures are up to a minute behind, and go back 13 months.
Without -n, all namespaces count that you may see.

If the cluster keeps a history, hours within a queue's own quota are shown apart from
borrowed ones, and they can be summed by user.`,
		Example: `  allot usage
  allot usage --since 7d --clusterqueue research --by localqueue
  allot usage --until 2026-03 --by namespace --resource nvidia.com/gpu -o csv
  allot usage --until 2026-03 --by user --prices prices.csv`,
		Args: cobra.NoArgs,
		RunE: c.run,
	}

	c.Connection.AddFlags(cmd)
	c.AddAllNamespaces(cmd)
	c.AddFiles(cmd)
	flags := cmd.Flags()
	flags.StringVar(&c.asked.Since, "since", "",
		"The first day: 2026-03-31, a month as 2026-03, or days ago as 7d "+
			"(default: the start of the last day's month)")
	flags.StringVar(&c.asked.Until, "until", "", "The last day, written likewise (default: today)")
	flags.StringVar(&c.asked.By, "by", "",
		"Sum by clusterqueue (the default), namespace, localqueue, user, day or flavor")
	flags.StringVar(&c.prices, "prices", "",
		"Add costs, from a CSV `file` with the columns resource, flavor, price and borrowed_price")
	flags.StringVar(&c.asked.ClusterQueue, "clusterqueue", "", "Count only this ClusterQueue")
	flags.StringVar(&c.asked.Resource, "resource", "", "Count only this resource")
	flags.StringVarP(&c.form, "output", "o", "", "Print csv, json or yaml")
	complete := func(flag string, values ...string) {
		_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
	}
	complete("by", "clusterqueue", "namespace", "localqueue", "user", "day", "flavor")
	complete("output", "csv", "json", "yaml")
	return cmd
}

func (c *usageCommand) run(cmd *cobra.Command, _ []string) error {
	if c.form != "" && c.form != "csv" {
		if err := c.Output.Set(c.form); err != nil {
			return fmt.Errorf("-o %s: write csv, json or yaml", c.form)
		}
	}
	if !c.AllNamespaces {
		c.asked.Namespace = *c.Flags.Namespace
	}

	s, err := c.pricedStatement(cmd)
	if err != nil {
		return err
	}
	for _, note := range s.Notes {
		cmd.PrintErrln(note)
	}

	if c.form == "csv" {
		return WriteCSV(cmd.OutOrStdout(), s)
	}
	return display.Print(cmd.OutOrStdout(), c.Output, s, Page)
}

func (c *usageCommand) pricedStatement(cmd *cobra.Command) (*statement.Statement, error) {
	if c.prices == "" {
		return c.statement(cmd)
	}
	file, err := os.Open(c.prices)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	prices, err := statement.ReadPrices(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.prices, err)
	}

	s, err := c.statement(cmd)
	if err != nil {
		return nil, err
	}
	return s, s.Charge(prices)
}

func (c *usageCommand) statement(cmd *cobra.Command) (s *statement.Statement, err error) {
	if len(c.Files) > 0 {
		objects, err := c.Read(cmd, c.Files)
		if err != nil {
			return nil, err
		}
		return statement.FromFiles(objects, c.asked)
	}
	err = options.WithClient(c.Flags, func(cluster client.Client) error {
		if err := allot.AddToScheme(cluster.Scheme()); err != nil {
			return err
		}
		manager, err := c.Manager()
		if err != nil {
			return err
		}
		s, err = statement.FromCluster(cmd.Context(), cluster, manager, c.asked, time.Now())
		return err
	})
	return s, err
}
