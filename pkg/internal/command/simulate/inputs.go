package simulate

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"allot.dev/allot/pkg/internal/analysis/manifest"
	"allot.dev/allot/pkg/internal/analysis/simulator"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/analysis/trace"
	"allot.dev/allot/pkg/internal/object/config"
)

// inputs names the files of a comparison. "-" is Stdin.
type inputs struct {
	// Files together are the first set-up, and each of Compare is another.
	Files, Compare []string
	// Config applies to all set-ups, but CompareConfig, if set, to those after the first.
	Config, CompareConfig string
	Trace                 string
	// Columns are FIELD=HEADER, Units FIELD=UNIT and QueueMap VALUE=QUEUE.
	Columns, Units, QueueMap []string
	Stdin                    io.Reader
	// Notes, if set, is told of the files in a folder that are left out.
	Notes io.Writer
}

// paths lists every file that is named.
func (in *inputs) paths() []string {
	return slices.Concat(in.Files, in.Compare, []string{in.Config, in.CompareConfig, in.Trace})
}

// isExample reports whether nothing is named, so that load returns the built-in example.
func (in *inputs) isExample() bool {
	return strings.Join(in.paths(), "") == "" && len(in.Columns)+len(in.Units)+len(in.QueueMap) == 0
}

// load reads the set-ups and the trace.
func (in *inputs) load() ([]*simulator.Setup, *trace.Trace, error) {
	switch paths := in.paths(); {
	case in.isExample():
		return simulator.Example()
	case len(in.Files) == 0:
		return nil, nil, errors.New("there are no queues to simulate; name their manifests with -f")
	case in.Trace == "":
		return nil, nil, errors.New("there are no jobs to simulate; name a trace with --trace")
	case slices.Contains(paths[slices.Index(paths, "-")+1:], "-"):
		return nil, nil, errors.New("only one input can be -, the standard input; name a file for the others")
	}
	setups, err := in.setups()
	if err != nil {
		return nil, nil, err
	}
	jobs, err := in.jobs(setups)
	return setups, jobs, err
}

func (in *inputs) jobs(setups []*simulator.Setup) (*trace.Trace, error) {
	columns, columnsErr := byField("--column", in.Columns, "FIELD=HEADER, as in --column submit=timestamp")
	units, unitsErr := byField("--unit", in.Units, "FIELD=UNIT, as in --unit memory=Gi")
	if err := cmp.Or(columnsErr, unitsErr); err != nil {
		return nil, err
	}
	queues, err := trace.ParseQueueMap(in.QueueMap)
	if err != nil {
		return nil, fmt.Errorf("--queue-map: %w", err)
	}

	options := trace.Options{Columns: columns, Units: units}
	for _, s := range setups {
		options.Resources = append(options.Resources, s.Resources()...)
	}
	name, content := "the standard input", in.Stdin
	if in.Trace != "-" {
		file, err := os.Open(in.Trace)
		if err != nil {
			return nil, fmt.Errorf("cannot read the trace: %w", err)
		}
		defer file.Close()
		name, content = in.Trace, file
	}

	jobs, err := trace.Read(name, content, options)
	if err != nil {
		return nil, err
	}
	jobs.MapQueues(queues)
	return jobs, nil
}

// byField reads the values of a flag whose form is FIELD=VALUE.
func byField(flag string, items []string, form string) (map[string]string, error) {
	values := map[string]string{}
	for _, item := range items {
		field, value, found := strings.Cut(item, "=")
		if _, repeated := values[field]; !found || repeated {
			return nil, fmt.Errorf("%s %s: give each field once, as %s", flag, item, form)
		}
		values[field] = value
	}
	return values, nil
}

func (in *inputs) setups() ([]*simulator.Setup, error) {
	var setups []*simulator.Setup
	add := func(name string, objects []*manifest.Object, configuration string) error {
		settings, err := configurationOf(objects, configuration)
		if err != nil {
			return err
		}
		options := config.ChartOptions()
		if settings != nil {
			options = settings.Options
		} else if len(setups) > 0 { // a proposal need not repeat the manager's ConfigMap
			options = setups[0].Options
		}
		if slices.ContainsFunc(setups, func(s *simulator.Setup) bool { return s.Name == name }) {
			name = fmt.Sprintf("%s (%d)", name, len(setups)+1)
		}
		setup, err := simulator.NewSetup(name, objects, options)
		if err != nil {
			return err
		}
		if settings == nil && len(setups) == 0 && slices.ContainsFunc(objects, isDumped) {
			setup.Notes = append(setup.Notes,
				"the dump lacks the manager's configuration, so the chart's defaults apply; "+
					"add its ConfigMap, or --config")
		}
		setups = append(setups, setup)
		return nil
	}

	reader := manifest.Reader{Stdin: in.Stdin, Notes: in.Notes}
	first, err := reader.Read(in.Files...)
	if err != nil {
		return nil, err
	}
	if err := add(policyName(in.Files...), first, in.Config); err != nil {
		return nil, err
	}

	if len(in.Compare) == 0 && in.CompareConfig != "" {
		err := add(policyName(in.CompareConfig), first, in.CompareConfig)
		return setups, err
	}
	for _, path := range in.Compare {
		objects, err := reader.Read(path)
		if err != nil {
			return nil, err
		}
		if err := add(policyName(path), objects, cmp.Or(in.CompareConfig, in.Config)); err != nil {
			return nil, err
		}
	}
	return setups, nil
}

// configurationOf returns the one in the named file, or else the manager's ConfigMap among the objects, or nil.
func configurationOf(objects []*manifest.Object, path string) (*snapshot.Configuration, error) {
	given, err := snapshot.ReadConfiguration(path)
	if err != nil {
		return nil, err
	}
	installation := slices.DeleteFunc(slices.Clone(objects), func(o *manifest.Object) bool {
		return !slices.Contains([]string{"ConfigMap", "Deployment", "CustomResourceDefinition"}, o.GetKind())
	})
	found, err := snapshot.FromFiles(installation, given, snapshot.FailOnInvalid)
	if err != nil {
		return nil, err
	}
	return found.Configuration, found.Configuration.Usable()
}

func isDumped(o *manifest.Object) bool { return o.GetUID() != "" }

func policyName(paths ...string) string {
	var names []string
	for _, path := range paths {
		if path == "-" {
			path = "stdin"
		}
		names = append(names, filepath.Base(path))
	}
	return strings.Join(names, "+")
}
