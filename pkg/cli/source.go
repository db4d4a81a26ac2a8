package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"allot.dev/allot/pkg/internal/analysis/manifest"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
)

// source is where a report's objects come from: the cluster, or files in its place.
type source struct {
	target
	files         []string
	recursive     bool
	configuration string
	output        format
	// objects are those of the files, once they have been read: the standard input can be only once.
	objects []*manifest.Object
}

func (s *source) addFlags(cmd *cobra.Command) {
	s.target.addFlags(cmd)
	s.output.addFlag(cmd)
	cmd.Flags().BoolVarP(&s.recursive, "recursive", "R", false, "Read folders within folders too")
	cmd.Flags().StringVar(&s.configuration, "config", "",
		"The manager's configuration, or a part of it (default: the manager's own)")
}

func (s *source) addFiles(cmd *cobra.Command) {
	cmd.Flags().StringSliceVarP(&s.files, "filename", "f", nil, "Read manifests or a dump from a file, a folder or -, and need no cluster")
}

func (s *source) read(cmd *cobra.Command, paths []string) ([]*manifest.Object, error) {
	files := manifest.Reader{
		Stdin: cmd.InOrStdin(), Notes: cmd.ErrOrStderr(), Namespace: s.namespace(), Recursive: s.recursive,
	}
	objects, err := files.Read(paths...)
	if err == nil && len(paths) > 0 && len(objects) == 0 {
		err = fmt.Errorf("there are no objects in %s", strings.Join(paths, ", "))
	}
	return objects, err
}

// reader returns the objects of this moment.
type reader func(context.Context) (*snapshot.Snapshot, error)

// open runs work with a way to read the objects. The cluster is nil if they are from files.
func (s *source) open(cmd *cobra.Command, work func(*snapshot.Cluster, reader) error) error {
	given, err := snapshot.ReadConfiguration(s.configuration)
	if err != nil {
		return err
	}
	if err := given.Usable(); err != nil {
		return err
	}
	if len(s.files) == 0 && s.objects == nil {
		return s.with(func(c *snapshot.Cluster) error {
			return work(c, func(ctx context.Context) (*snapshot.Snapshot, error) { return c.Read(ctx, given) })
		})
	}
	if s.objects == nil {
		if s.objects, err = s.read(cmd, s.files); err != nil {
			return err
		}
	}
	return work(nil, func(context.Context) (*snapshot.Snapshot, error) {
		return snapshot.FromFiles(s.objects, given, snapshot.Strictly)
	})
}

// answer prints the report that ask makes of the objects.
func (s *source) answer(cmd *cobra.Command, ask func(*snapshot.Cluster, *snapshot.Snapshot) (paged, error)) error {
	return s.open(cmd, func(cluster *snapshot.Cluster, read reader) error {
		state, err := read(cmd.Context())
		if err != nil {
			return err
		}
		report, err := ask(cluster, state)
		if err != nil {
			return err
		}
		return s.output.print(cmd.OutOrStdout(), report)
	})
}
