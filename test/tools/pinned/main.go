// Command pinned prints the path of each named program, building or downloading it if need be.
// With -versions, it prints the versions of Kubernetes that can be run.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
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
	if names[0] == "-versions" {
		fmt.Println(strings.Join(tools.KubernetesVersions(), " "))
		return nil
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	paths, err := tools.Prepare(ctx, os.Stderr, names...)
	if err != nil {
		return err
	}
	fmt.Println(strings.Join(paths, "\n"))
	return nil
}
