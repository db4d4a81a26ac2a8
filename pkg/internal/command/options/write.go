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

// The values of the flag.
const (
	DryRunNone   DryRun = "none"
	DryRunClient DryRun = "client"
	DryRunServer DryRun = "server"
)

// AddFlag adds the flag to a command.
func (d *DryRun) AddFlag(cmd *cobra.Command) {
	*d = DryRunNone
	cmd.Flags().Var(d, "dry-run", "none; client, to send no change; or server, to have it checked but not stored")
}

// String implements pflag.Value.
func (d *DryRun) String() string { return string(*d) }

// Type implements pflag.Value.
func (*DryRun) Type() string { return "string" }

// Set implements pflag.Value.
func (d *DryRun) Set(value string) error {
	*d = DryRun(value)
	if *d != DryRunNone && *d != DryRunClient && *d != DryRunServer {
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

// NewWrite adds the flags to a command. done is the word that is printed after the object's name, such as "created".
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
