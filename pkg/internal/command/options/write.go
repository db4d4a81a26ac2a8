package options

import (
	"errors"
	"io"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/analysis/snapshot"
)

// DryRun is kubectl's flag of that name.
type DryRun string

const (
	DryRunNone   DryRun = "none"
	DryRunClient DryRun = "client"
	DryRunServer DryRun = "server"
)

func (d *DryRun) AddFlag(cmd *cobra.Command) {
	*d = DryRunNone
	cmd.Flags().Var(d, "dry-run", "none; client, to send no change; or server, to have it checked but not stored")
}

func (d *DryRun) String() string { return string(*d) }

func (*DryRun) Type() string { return "string" }

func (d *DryRun) Set(value string) error {
	if *d = DryRun(value); *d != DryRunNone && *d != DryRunClient && *d != DryRunServer {
		return errors.New("write none, client or server")
	}
	return nil
}

// Suffix follows the word for what was done.
func (d *DryRun) Suffix() string {
	return map[DryRun]string{DryRunClient: " (client dry run)", DryRunServer: " (server dry run)"}[*d]
}

// Writer returns a client whose writes are stored only if this is no dry run.
func (d *DryRun) Writer(c *snapshot.Cluster) client.Client {
	if *d == DryRunNone {
		return c.Client
	}
	return client.NewDryRunClient(c.Client)
}

// Write is the flags of a command that writes one object and prints it.
type Write struct {
	Connection
	DryRun DryRun
	output *genericclioptions.PrintFlags
}

func NewWrite(cmd *cobra.Command, done string) *Write {
	c := &Write{output: genericclioptions.NewPrintFlags(done).WithTypeSetter(snapshot.Scheme)}
	c.AddFlags(cmd)
	c.DryRun.AddFlag(cmd)
	c.output.AddFlags(cmd)
	return c
}

// Do prints the object once write has stored it. It finds a bad -o before anything is written.
func (c *Write) Do(out io.Writer, object client.Object, write func() error) error {
	if err := c.output.Complete("%s" + c.DryRun.Suffix()); err != nil {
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
