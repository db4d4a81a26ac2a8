package sandbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"allot.dev/allot/test/tools"
)

const (
	// BinVariable may name a folder of programs to use in place of the pinned ones.
	BinVariable = "ALLOT_SANDBOX_BIN"
	// ManagerVariable may name an allot-manager to use in place of the checkout's.
	ManagerVariable = "ALLOT_MANAGER_BIN"
)

// Program returns the path of a program that a module under test/tools pins,
// or of its namesake in the folder that BinVariable names.
func Program(ctx context.Context, progress io.Writer, name string) (string, error) {
	return programFor(ctx, progress, "", name)
}

func programFor(ctx context.Context, progress io.Writer, kubernetes, name string) (string, error) {
	dir := os.Getenv(BinVariable)
	if dir == "" {
		return tools.PathFor(ctx, progress, kubernetes, name)
	}
	path, err := executable(filepath.Join(dir, name))
	if err != nil {
		return "", fmt.Errorf("%s=%s has no %s to run: add it, or unset the variable to have it built (%w)", BinVariable, dir, name, err)
	}
	return path, nil
}

func managerProgram(ctx context.Context) (string, error) {
	file := os.Getenv(ManagerVariable)
	if file == "" {
		return tools.Build(ctx, "cmd/allot-manager")
	}
	path, err := executable(file)
	if err != nil {
		return "", fmt.Errorf("%s=%s is not a program: correct it, or unset it to build the checkout's manager (%w)", ManagerVariable, file, err)
	}
	return path, nil
}

// executable reads a relative path from the checkout's top folder, since each
// test runs in a folder of its own.
func executable(path string) (string, error) {
	if !filepath.IsAbs(path) {
		root, err := tools.Root()
		if err != nil {
			return "", err
		}
		path = filepath.Join(root, path)
	}
	return exec.LookPath(path)
}

// findPrograms comes first, so that nothing idles through a build or is started in vain.
func (s *Sandbox) findPrograms(ctx context.Context) (err error) {
	names := []string{"etcd", "kube-apiserver", "kubectl"}
	if s.options.Nodes {
		names = append(names, "kube-controller-manager", "kube-scheduler", "kwok")
	}
	for _, o := range s.options.Operators {
		names = append(names, o.Name)
	}
	s.programs = map[string]string{}
	for _, name := range names {
		if s.programs[name], err = programFor(ctx, s.options.Progress, s.kubernetes, name); err != nil {
			return err
		}
	}
	switch {
	case s.options.FromImage:
		if s.programs[bubblewrap], err = exec.LookPath(bubblewrap); err != nil {
			return fmt.Errorf("running the manager from its image takes bubblewrap: %w", err)
		}
		s.programs[managerName], err = tools.Image(ctx, s.options.Progress)
	case !s.options.WithoutAllot:
		s.programs[managerName], err = managerProgram(ctx)
	}
	return err
}

// Kubectl returns a kubectl command that acts as the administrator, from Root.
func (s *Sandbox) Kubectl(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.programs["kubectl"], args...)
	cmd.Dir = s.Root
	cmd.Env = append(s.environment(), "KUBECACHEDIR="+s.path("kubectl-cache"))
	return cmd
}

// environment keeps a program from the user's own cluster and settings, and
// its temporary files in Dir.
func (s *Sandbox) environment() []string {
	return append(os.Environ(),
		"KUBECONFIG="+s.Kubeconfig,
		"KUBERNETES_SERVICE_HOST=",
		"KUBERC=off",
		"KWOK_WORKDIR="+s.Dir,
		"TMPDIR="+s.Dir,
	)
}
