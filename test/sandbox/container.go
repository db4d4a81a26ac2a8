package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

const bubblewrap = "bwrap"

// An image is a container image, unpacked.
type image struct {
	root   string
	tags   []string
	config struct {
		Entrypoint, Cmd, Env []string
		User                 string
	}
}

// unpackImage reads a tarball in the format of "docker save" into a new folder.
func unpackImage(ctx context.Context, tarball, dir string) (*image, error) {
	saved := filepath.Join(dir, "saved")
	if err := untar(ctx, tarball, saved); err != nil {
		return nil, err
	}
	var manifests [1]struct {
		Config           string
		RepoTags, Layers []string
	}
	if err := readJSON(filepath.Join(saved, "manifest.json"), &manifests); err != nil {
		return nil, err
	}
	i := &image{root: filepath.Join(dir, "root"), tags: manifests[0].RepoTags}
	for _, layer := range manifests[0].Layers {
		if err := untar(ctx, filepath.Join(saved, layer), i.root); err != nil {
			return nil, err
		}
	}
	return i, readJSON(filepath.Join(saved, manifests[0].Config), &struct{ Config any }{&i.config})
}

func untar(ctx context.Context, file, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	// Without --force-local, a colon in the name would be taken for a host.
	if out, err := exec.CommandContext(ctx, "tar", "--force-local", "-xf", file, "-C", dir).CombinedOutput(); err != nil {
		return fmt.Errorf("unpacking %s: %w\n%s", file, err, out)
	}
	return nil
}

func readJSON(file string, into any) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// bubblewrapArgs runs a pod's first container as a kubelet would, but on this machine's network.
// Mounts has the folder for each path in the container.
func (i *image) bubblewrapArgs(pod *corev1.PodSpec, mounts map[string]string, env []string) ([]string, error) {
	container := pod.Containers[0]
	if !slices.Contains(i.tags, container.Image) {
		return nil, fmt.Errorf("the pod names the image %s, but the one that was built is %s", container.Image, i.tags)
	}
	uid, gid, _ := strings.Cut(i.config.User, ":")
	nonRoot := ptr.Deref(ptr.Deref(pod.SecurityContext, corev1.PodSecurityContext{}).RunAsNonRoot, false)
	if number, _ := strconv.Atoi(uid); nonRoot && number == 0 {
		return nil, fmt.Errorf("the pod has runAsNonRoot, but the image's user is %q", i.config.User)
	}
	root := "--bind"
	if security := container.SecurityContext; security != nil && ptr.Deref(security.ReadOnlyRootFilesystem, false) {
		root = "--ro-bind"
	}
	args := []string{
		"--unshare-all", "--share-net", "--unshare-user", "--uid", uid, "--gid", gid, "--cap-drop", "ALL",
		"--as-pid-1", "--die-with-parent", "--info-fd", "3",
		root, i.root, "/", "--proc", "/proc", "--dev", "/dev", "--chdir", "/", "--clearenv",
	}
	// Bubblewrap cannot make mount points in a read-only root.
	err := errors.Join(os.MkdirAll(filepath.Join(i.root, "proc"), 0o755), os.MkdirAll(filepath.Join(i.root, "dev"), 0o755))
	for path, dir := range mounts {
		err = errors.Join(err, os.MkdirAll(filepath.Join(i.root, path), 0o755))
		args = append(args, "--ro-bind", dir, path)
	}
	for _, setting := range slices.Concat(i.config.Env, env) {
		name, value, _ := strings.Cut(setting, "=")
		args = append(args, "--setenv", name, value)
	}
	for _, variable := range container.Env {
		if variable.ValueFrom != nil {
			return nil, fmt.Errorf("the sandbox cannot fill in the variable %s", variable.Name)
		}
		args = append(args, "--setenv", variable.Name, variable.Value)
	}
	return slices.Concat(args, []string{"--"}, i.command(container)), err
}

func (i *image) command(container corev1.Container) []string {
	switch {
	case len(container.Command) > 0:
		return slices.Concat(container.Command, container.Args)
	case len(container.Args) > 0:
		return slices.Concat(i.config.Entrypoint, container.Args)
	}
	return slices.Concat(i.config.Entrypoint, i.config.Cmd)
}

// containedProcess returns the process that bubblewrap has named in a file. It passes no signal on by itself.
func containedProcess(file string) (*os.Process, error) {
	var info struct {
		PID int `json:"child-pid"`
	}
	if err := readJSON(file, &info); err != nil {
		return nil, err
	}
	return os.FindProcess(info.PID)
}
