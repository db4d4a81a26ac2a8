// Command release packs Allot's programs into archives or an image. It runs at the top of a checkout.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/mod/semver"
)

type release struct {
	version   string
	platforms []v1.Platform
	dist      string
	out       io.Writer
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	r := release{out: out}
	flags := flag.NewFlagSet("release", flag.ContinueOnError)
	flags.StringVar(&r.version, "version", "", "such as v1.2.3")
	flags.StringVar(&r.dist, "dist", "dist", "`folder` to write to")
	platforms := flags.String("platforms", "", "such as \"linux/amd64 linux/arm64\"")
	repository := flags.String("repository", "", "where to push the image, in place of writing a tarball")
	url := flags.String("url", "", "where the archives will be published")
	if err := flags.Parse(args); err != nil {
		return err
	}

	if semver.Canonical(r.version) != r.version || r.version == "" {
		return fmt.Errorf("the version must be like v1.2.3 or v1.2.3-rc.1, not %q", r.version)
	}
	for platform := range strings.FieldsSeq(strings.ReplaceAll(*platforms, ",", " ")) {
		parts := strings.Split(platform, "/")
		if len(parts) != 2 {
			return fmt.Errorf("a platform must be like linux/amd64, not %q", platform)
		}
		r.platforms = append(r.platforms, v1.Platform{OS: parts[0], Architecture: parts[1]})
	}
	switch {
	case len(r.platforms) == 0:
		return errors.New("name at least one platform")
	case flags.Arg(0) == "archives":
		return r.writeArchives(ctx, *url)
	case flags.Arg(0) != "image":
		return errors.New(`the last argument must be "archives" or "image"`)
	case *repository == "":
		return r.writeImage(ctx)
	}
	return r.pushImage(ctx, *repository)
}
