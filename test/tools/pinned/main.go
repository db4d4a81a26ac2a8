// Command pinned prints the path of each named program, building it if need be.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"allot.dev/allot/test/tools"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "pinned:", err)
		os.Exit(1)
	}
}

func run(names []string) error {
	if len(names) == 0 {
		return errors.New("name a program, such as kubectl")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	for _, name := range names {
		path, err := tools.Path(ctx, os.Stderr, name)
		if err != nil {
			return err
		}
		fmt.Println(path)
	}
	return nil
}
