package simulator

import (
	"embed"
	"io"

	"allot.dev/allot/pkg/internal/analysis/manifest"
	"allot.dev/allot/pkg/internal/analysis/trace"
	"allot.dev/allot/pkg/internal/object/config"
)

//go:embed example
var exampleFiles embed.FS

// Example returns two set-ups, "separate" and "shared", and a made-up trace to compare them on.
func Example() ([]*Setup, *trace.Trace, error) {
	open := func(name string) io.Reader {
		file, _ := exampleFiles.Open("example/" + name) // it is built in
		return file
	}
	var setups []*Setup
	for _, name := range []string{"separate", "shared"} {
		objects, err := manifest.Reader{}.Parse(name, open(name+".yaml"))
		if err != nil {
			return nil, nil, err
		}
		setup, err := NewSetup(name, objects, config.Default())
		if err != nil {
			return nil, nil, err
		}
		setups = append(setups, setup)
	}
	jobs, err := trace.Read("the example", open("jobs.csv"), trace.Options{})
	return setups, jobs, err
}
