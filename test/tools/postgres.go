package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// postgresRelease is the one that is taken from conda-forge if the machine has none.
const postgresRelease = "17"

// ErrNoPostgreSQL is the error of a machine that neither has PostgreSQL nor can download it.
var ErrNoPostgreSQL = errors.New("install PostgreSQL's server, or micromamba, with which it is downloaded")

// PostgreSQL returns the folder of initdb and postgres: on PATH, where Debian puts them, or else from conda-forge.
func PostgreSQL(ctx context.Context, progress io.Writer) (string, error) {
	if path, err := exec.LookPath("initdb"); err == nil {
		path, err := filepath.EvalSymlinks(path)
		return filepath.Dir(path), err
	}
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 { // the pattern is valid
		return filepath.Dir(found[len(found)-1]), nil
	}
	return downloadPostgreSQL(ctx, progress)
}

func downloadPostgreSQL(ctx context.Context, progress io.Writer) (string, error) {
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	// PostgreSQL refuses to run as root, and no other user can read root's home.
	if os.Geteuid() == 0 {
		cache = "/var/cache/allot/tools"
	}
	target := filepath.Join(cache, "postgresql-"+postgresRelease)

	install := func(ctx context.Context, scratch string) (*exec.Cmd, string) {
		prefix := filepath.Join(scratch, "env")
		cmd := exec.CommandContext(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", prefix,
			"--relocate-prefix", target, "--override-channels", "--channel", "conda-forge", "postgresql="+postgresRelease)
		cmd.Env = append(os.Environ(), "MAMBA_REGISTER_ENVS=false")
		return cmd, prefix
	}
	err = ensure(ctx, progress, "Downloading PostgreSQL "+postgresRelease, target, install)
	if errors.Is(err, exec.ErrNotFound) {
		return "", ErrNoPostgreSQL
	} else if err != nil {
		return "", fmt.Errorf("downloading PostgreSQL: %w", err)
	}
	return filepath.Join(target, "bin"), nil
}
