package main

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

type file struct {
	name    string
	mode    int64
	content []byte
}

// programs builds the named commands for a platform, with the Go settings of the environment.
func (r release) programs(ctx context.Context, platform v1.Platform, names ...string) ([]file, error) {
	dir, err := os.MkdirTemp("", "allot-release-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)

	fmt.Fprintf(r.out, "Building for %s ...\n", platform)
	cmd := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", dir,
		"-ldflags=-s -w -X allot.dev/allot/pkg/internal/runtime/version.release="+r.version)
	for _, name := range names {
		cmd.Args = append(cmd.Args, "./cmd/"+name)
	}
	cmd.Env = append(os.Environ(), "GOOS="+platform.OS, "GOARCH="+platform.Architecture)
	if output, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building for %s: %w\n%s", platform, err, output)
	}

	var files []file
	for _, name := range names {
		name = executable(name, platform)
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		files = append(files, file{name, 0o755, content})
	}
	return files, nil
}

func executable(name string, platform v1.Platform) string {
	if platform.OS == "windows" {
		return name + ".exe"
	}
	return name
}

// pack returns a tar of the programs and the licence, with no owner or time of its own.
func pack(programs []file) ([]byte, error) {
	licence, err := os.ReadFile("LICENSE")
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, f := range append([]file{{"LICENSE", 0o644, licence}}, programs...) {
		if err := archive.WriteHeader(&tar.Header{Name: f.name, Mode: f.mode, Size: int64(len(f.content)), ModTime: time.Unix(0, 0)}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(f.content); err != nil {
			return nil, err
		}
	}
	err = archive.Close()
	return packed.Bytes(), err
}

func (r release) write(name string, content []byte) error {
	if err := os.MkdirAll(r.dist, 0o755); err != nil {
		return err
	}
	path := filepath.Join(r.dist, name)
	if err := os.WriteFile(path, content, 0o644); err != nil {
		return err
	}
	fmt.Fprintln(r.out, path)
	return nil
}
