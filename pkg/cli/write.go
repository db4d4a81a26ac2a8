package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/analysis/snapshot"
)

// dryRun is kubectl's flag of that name.
type dryRun string

const (
	forReal  dryRun = "none"
	onClient dryRun = "client"
	onServer dryRun = "server"
)

func (d *dryRun) addFlag(cmd *cobra.Command) {
	*d = forReal
	cmd.Flags().Var(d, "dry-run", "none; client, to send no change; or server, to have it checked but not stored")
}

func (d *dryRun) String() string { return string(*d) }

func (*dryRun) Type() string { return "string" }

func (d *dryRun) Set(value string) error {
	if *d = dryRun(value); *d != forReal && *d != onClient && *d != onServer {
		return errors.New("write none, client or server")
	}
	return nil
}

// suffix follows the word for what was done.
func (d *dryRun) suffix() string {
	return map[dryRun]string{onClient: " (client dry run)", onServer: " (server dry run)"}[*d]
}

// writer returns a client whose writes are stored only if this is no dry run.
func (d *dryRun) writer(c *snapshot.Cluster) client.Client {
	if *d == forReal {
		return c.Client
	}
	return client.NewDryRunClient(c.Client)
}

// change is the flags of a command that writes one object and prints it.
type change struct {
	target
	dryRun dryRun
	output *genericclioptions.PrintFlags
}

func newChange(cmd *cobra.Command, done string) *change {
	c := &change{output: genericclioptions.NewPrintFlags(done).WithTypeSetter(snapshot.Scheme)}
	c.addFlags(cmd)
	c.dryRun.addFlag(cmd)
	c.output.AddFlags(cmd)
	return c
}

// carryOut prints the object once write has stored it. It finds a bad -o before anything is written.
func (c *change) carryOut(out io.Writer, object client.Object, write func() error) error {
	if err := c.output.Complete("%s" + c.dryRun.suffix()); err != nil {
		return err
	}
	printer, err := c.output.ToPrinter()
	if err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	return printer.PrintObj(object, out)
}
