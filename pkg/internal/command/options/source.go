package options

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"allot.dev/allot/pkg/internal/analysis/manifest"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/command/display"
)

// Source is where a report's objects come from: the cluster, or files in its place.
type Source struct {
	Connection
	Files         []string
	recursive     bool
	Configuration string
	Output        display.Format
	// Objects are those of the files, once they have been read: the standard input can be only once.
	Objects []*manifest.Object
}

// AddFlags adds the flags of the Connection, and -o, -R and --config.
func (s *Source) AddFlags(cmd *cobra.Command) {
	s.Connection.AddFlags(cmd)
	s.Output.AddFlag(cmd)
	cmd.Flags().BoolVarP(&s.recursive, "recursive", "R", false, "Read folders within folders too")
	cmd.Flags().StringVar(&s.Configuration, "config", "",
		"The manager's configuration, or a part of it (default: the manager's own)")
}

// AddFiles adds the flag -f, for files that stand in for the cluster.
func (s *Source) AddFiles(cmd *cobra.Command) {
	cmd.Flags().StringSliceVarP(&s.Files, "filename", "f", nil,
		"Read manifests or a dump from a file, a folder or -, and need no cluster")
}

// Read returns the objects at the paths. Paths that hold none are an error.
func (s *Source) Read(cmd *cobra.Command, paths []string) ([]*manifest.Object, error) {
	files := manifest.Reader{
		Stdin: cmd.InOrStdin(), Notes: cmd.ErrOrStderr(), Namespace: s.CurrentNamespace(), Recursive: s.recursive,
	}
	objects, err := files.Read(paths...)
	if err == nil && len(paths) > 0 && len(objects) == 0 {
		err = fmt.Errorf("there are no objects in %s", strings.Join(paths, ", "))
	}
	return objects, err
}

// Reader returns the objects of this moment.
type Reader func(context.Context) (*snapshot.Snapshot, error)

// Open runs work with a way to read the objects. The cluster is nil if they are from files.
func (s *Source) Open(cmd *cobra.Command, work func(*snapshot.Cluster, Reader) error) error {
	given, err := snapshot.ReadConfiguration(s.Configuration)
	if err != nil {
		return err
	}
	if err := given.Usable(); err != nil {
		return err
	}

	if len(s.Files) == 0 && s.Objects == nil {
		return s.WithCluster(func(c *snapshot.Cluster) error {
			return work(c, func(ctx context.Context) (*snapshot.Snapshot, error) { return c.Read(ctx, given) })
		})
	}
	if s.Objects == nil {
		s.Objects, err = s.Read(cmd, s.Files)
		if err != nil {
			return err
		}
	}
	return work(nil, func(context.Context) (*snapshot.Snapshot, error) {
		return snapshot.FromFiles(s.Objects, given, snapshot.FailOnInvalid)
	})
}

// Answer prints the report that ask makes of the source's objects. The cluster is nil if they are from files.
func Answer[R any](
	cmd *cobra.Command, from *Source, layOut func(R) *display.Page,
	ask func(*snapshot.Cluster, *snapshot.Snapshot) (R, error),
) error {
	return from.Open(cmd, func(cluster *snapshot.Cluster, read Reader) error {
		s, err := read(cmd.Context())
		if err != nil {
			return err
		}
		report, err := ask(cluster, s)
		if err != nil {
			return err
		}
		return display.Print(cmd.OutOrStdout(), from.Output, report, layOut)
	})
}
