// Package ui is "allot ui", which serves the page of server/web on loopback and opens a browser on it.
package ui

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/command/options"
	"allot.dev/allot/pkg/internal/server/web"
)

type uiCommand struct {
	options.Connection
	port      uint16
	noBrowser bool
}

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	var c uiCommand
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Open a live page of the cluster's queues, jobs and usage",
		Long: `Serve a live page of the cluster's queues, jobs and usage on this machine, and open it in a browser.
The page shows and does only what your kubeconfig may. It answers only a browser that has the printed link.`,
		Example: `  allot ui
  allot ui --no-browser --port 8080   # on a login node, reached with ssh -L 8080:127.0.0.1:8080`,
		Args: cobra.NoArgs,
		RunE: c.run,
	}
	c.AddFlags(cmd)
	cmd.Flags().Uint16Var(&c.port, "port", 0, "The port on 127.0.0.1. By default it is any free one")
	cmd.Flags().BoolVar(&c.noBrowser, "no-browser", false, "Only print the link")
	return cmd
}

func (c *uiCommand) run(cmd *cobra.Command, _ []string) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	config, err := c.connect(ctx, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(c.port))))
	if err != nil {
		return fmt.Errorf("%w; choose another port with --port", err)
	}
	defer listener.Close()
	address, token := listener.Addr().String(), rand.Text()
	handler, err := web.ForOnePerson(config, c.CurrentNamespace(), address, token)
	if err != nil {
		return err
	}

	// A browser sends a fragment to no server, so no log gets the token.
	link := "http://" + address + "/#token=" + token
	fmt.Fprintf(cmd.OutOrStdout(),
		"The page is served until you press Ctrl-C. This link acts as you, so keep it to yourself:\n\n  %s\n\n", link)
	if !c.noBrowser {
		file, err := writeRedirect(link)
		if err != nil {
			return err
		}
		defer os.Remove(file)
		// Some browsers return only when they are closed.
		go open(file, cmd.ErrOrStderr())
	}
	return web.Serve(ctx, listener, handler)
}

// connect returns the caller's config. It fails for what only another start can mend, such as a wrong kubeconfig.
// Anything else may pass, and the page says so for as long as it lasts.
func (c *uiCommand) connect(ctx context.Context, warnings io.Writer) (*rest.Config, error) {
	if err := options.WithClient(c.Flags, func(client.Client) error { return nil }); err != nil {
		return nil, err
	}
	config, err := c.Flags.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	questions, err := question.NewClient(config, c.CurrentNamespace())
	if err != nil {
		return nil, err
	}

	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	_, err = questions.AskSelf(ctx)
	switch question.FailureOf(err) {
	case question.Unauthenticated, question.Forbidden, question.NotFound, question.NotServed:
		return nil, err
	}
	if err != nil {
		fmt.Fprintln(warnings, "Warning:", err)
	}
	return config, nil
}

// writeRedirect writes a file that leads to the link, and that only this user can read. The browser is given that
// file, because every user of a machine can read a program's arguments.
func writeRedirect(link string) (string, error) {
	file, err := os.CreateTemp("", "allot-ui-*.html")
	if err != nil {
		return "", err
	}
	const page = `<!doctype html><title>Allot</title><meta http-equiv="refresh" content="0; url=%s">`
	_, err = fmt.Fprintf(file, page, link)
	return file.Name(), errors.Join(err, file.Close())
}

func open(file string, warnings io.Writer) {
	browser.Stdout, browser.Stderr = nil, nil
	if err := browser.OpenFile(file); err != nil {
		fmt.Fprintln(warnings, "No browser could be started, so open the link yourself.")
	}
}
