// Command allot is Allot's command line.
package main

import (
	"errors"
	"os"

	"allot.dev/allot/pkg/cli"
)

// exitError is from a command that worked and has bad news, or from kubectl.
type exitError interface {
	error
	ExitCode() int
}

func main() {
	if err := cli.NewCommand().Execute(); err != nil {
		if exit, ok := errors.AsType[exitError](err); ok {
			os.Exit(exit.ExitCode())
		}
		os.Exit(2)
	}
}
