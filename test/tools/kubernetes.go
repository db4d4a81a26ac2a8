package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// KubernetesVariable may name the minor version of Kubernetes to run, such as 1.31.
	KubernetesVariable = "ALLOT_KUBERNETES"
	// NewestKubernetes is the version that test/tools/cluster pins. It is built from source.
	NewestKubernetes = "1.36"

	// readyBuiltEtcd is too old for an API server to stream lists from, as is that of many real clusters.
	readyBuiltEtcd = "3.4.16"
)

// readyBuilt has the release that conda-forge offers for each older minor version.
var readyBuilt = map[string]string{"1.31": "1.31.4", "1.32": "1.32.3", "1.33": "1.33.4", "1.34": "1.34.3"}

// versioned are the programs that differ with the version of Kubernetes.
var versioned = []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"}

// KubernetesVersions returns the minor versions that can be run, oldest first.
func KubernetesVersions() []string {
	return append(slices.Sorted(maps.Keys(readyBuilt)), NewestKubernetes)
}

// Kubernetes returns the minor version to run: the one asked for, else that of KubernetesVariable, else the newest.
func Kubernetes(asked string) (string, error) {
	asked = cmp.Or(asked, os.Getenv(KubernetesVariable), NewestKubernetes)
	minor := strings.TrimPrefix(asked, "v")
	if !slices.Contains(KubernetesVersions(), minor) {
		return "", fmt.Errorf("there is no Kubernetes %q to run: choose from %s",
			asked, strings.Join(KubernetesVersions(), ", "))
	}
	return minor, nil
}

// download installs a release's programs in a folder of the cache, unless they are there, and returns it.
func download(ctx context.Context, progress io.Writer, release string) (string, error) {
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	target := filepath.Join(cache, "kubernetes-"+release+"-etcd-"+readyBuiltEtcd)

	err = ensure(ctx, progress, "Downloading Kubernetes "+release, target, fromCondaForge(
		"kubernetes-server="+release, "kubernetes-client="+release, "etcd="+readyBuiltEtcd))
	if errors.Is(err, exec.ErrNotFound) {
		return "", fmt.Errorf("the programs of Kubernetes %s come from conda-forge: "+
			"install micromamba, or run %s, which needs only Go", release, NewestKubernetes)
	}
	if err != nil {
		return "", fmt.Errorf("downloading Kubernetes %s (version %s needs only Go): %w", release, NewestKubernetes, err)
	}
	return target, nil
}

// fromCondaForge returns the recipe for a folder that holds the programs of some packages.
func fromCondaForge(packages ...string) recipe {
	return func(ctx context.Context, scratch string) (*exec.Cmd, string) {
		// Go programs need no other package, and run from any folder.
		prefix := filepath.Join(scratch, "env")
		cmd := exec.CommandContext(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--no-deps",
			"--override-channels", "--channel", "conda-forge")
		cmd.Args = append(cmd.Args, packages...)
		cmd.Env = append(os.Environ(), "MAMBA_REGISTER_ENVS=false")
		return cmd, filepath.Join(prefix, "bin")
	}
}
