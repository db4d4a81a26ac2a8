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

// ExampleIntroduction goes before the example's results.
const ExampleIntroduction = `An example: a made-up fortnight of three teams that have 32 GPUs each.
  separate  each team keeps to its own GPUs
  shared    teams borrow each other's idle GPUs, and take their own back by eviction
For your own jobs: allot simulate -f QUEUES.yaml --trace JOBS.csv. For charts, add --report FILE.html.
`

func example() ([]*Setup, *trace.Trace, error) {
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
