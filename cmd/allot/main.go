// Command allot is Allot's command line.
package main

import (
	"os"

	"allot.dev/allot/pkg/cli"
)

func main() {
	if err := cli.NewCommand().Execute(); err != nil {
		os.Exit(2) // 1 is for a command that worked and has bad news.
	}
}
