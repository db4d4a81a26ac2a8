//go:build e2e

package ui_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/test/sandbox"
	"allot.dev/allot/test/sandbox/inspect"
	"allot.dev/allot/test/tools"
)

// Kubernetes keeps markup out of a job's name, but not out of its user's.
const markupUser = `<img src=x onerror=alert(1)>`

func TestPage(t *testing.T) {
	s := start(t, sandbox.Options{Nodes: true, History: sandbox.SQLite, Users: []string{"tenant", "viewer", "stranger"}})
	must(t, s.ApplyFile(t.Context(), "test/e2e/ui/testdata/teams.yaml"))
	s.submit(t, "=1+1", gpuJob("vision", "main", "done", 4, "2s"), "Finished")
	s.submit(t, "secret-user", gpuJob("secret-team", "secret-local-queue", "secret-done", 1, "1s"), "Finished")
	s.submit(t, "secret-user", gpuJob("secret-team", "secret-local-queue", "secret-job", 2, sandbox.Forever), "Admitted")
	s.submit(t, "tenant", gpuJob("vision", "main", "train", 2, sandbox.Forever), "Admitted")
	s.submit(t, "tenant", gpuJob("vision", "main", "tune", 4, sandbox.Forever), "")
	s.submit(t, markupUser, gpuJob("vision", "main", "odd", 4, sandbox.Forever), "")

	s.set("ALLOT_MARKUP_USER", markupUser)
	s.set("ALLOT_TENANT_LINK", s.serve(t, "tenant", []string{"--no-browser", "--as=tenant", "--namespace=vision"}))
	s.set("ALLOT_ADMIN_LINK", s.serve(t, "administrator", []string{"--no-browser", "--as=administrator"}))

	t.Run("on loopback", func(t *testing.T) { s.browse(t, "unit.spec", "states.spec", "live.spec") })
	t.Run("keeps its token out of the browser's arguments", s.opensBrowser)
	t.Run("for a lab", func(t *testing.T) {
		s.serveLab(t)
		s.browse(t, "lab.spec")
	})
	t.Run("without a manager", func(t *testing.T) {
		s.Manager.Kill()
		s.browse(t, "away.spec")
	})
}

// submit creates a job as a user, and waits until its Workload exists and, if one is named, has a condition.
func (s *site) submit(t *testing.T, user string, job *batchv1.Job, condition string) {
	as, err := s.ClientFor(user, "system:masters")
	must(t, err)
	must(t, as.Create(t.Context(), job))
	must(t, sandbox.Await(t.Context(), func(ctx context.Context) error {
		stored, err := inspect.ReadJob(ctx, s.Client, client.ObjectKeyFromObject(job))
		if err == nil && (stored.User() == "" || condition != "" && stored.Condition(condition) == nil) {
			return fmt.Errorf("%s is not yet queued and %s", job.Name, condition)
		}
		return err
	}))
}

func (s *site) opensBrowser(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it stands in for xdg-open")
	}
	dir := t.TempDir()
	opened := filepath.Join(dir, "opened")
	script := "#!/bin/sh\nprintf %s \"$*\" >'" + opened + "'\n"
	must(t, os.WriteFile(filepath.Join(dir, "xdg-open"), []byte(script), 0o700))
	link := s.serve(t, "opener", nil, "PATH="+dir, "TMPDIR="+dir)

	var file os.FileInfo
	must(t, sandbox.Await(t.Context(), func(context.Context) (err error) {
		argument, _ := os.ReadFile(opened)
		file, err = os.Stat(strings.TrimPrefix(string(argument), "file://"))
		return err
	}))
	content, err := os.ReadFile(filepath.Join(dir, file.Name()))
	must(t, err)
	if file.Mode().Perm() != 0o600 || !strings.Contains(string(content), link) {
		t.Errorf("the browser was given a file of mode %v with %q, want a private one with %s", file.Mode(), content, link)
	}
}

// serveLab installs the chart's part for the page, and runs its container's command on loopback.
func (s *site) serveLab(t *testing.T) {
	ctx := t.Context()
	helm, err := sandbox.Program(ctx, os.Stderr, "helm")
	must(t, err)
	manifests, err := exec.CommandContext(ctx, helm, "template", "allot", filepath.Join(s.Root, "charts", "allot"),
		"--namespace=allot-system", "--set=ui.enabled=true,ui.tlsSecret=page", "--show-only=templates/optional/ui.yaml").Output()
	must(t, err)
	must(t, s.Apply(ctx, string(manifests)))
	var deployment appsv1.Deployment
	must(t, s.Client.Get(ctx, client.ObjectKey{Namespace: "allot-system", Name: "allot-ui"}, &deployment))
	pod := deployment.Spec.Template.Spec
	if pod.AutomountServiceAccountToken == nil || *pod.AutomountServiceAccountToken {
		t.Error("the page's pod gets a token of its own")
	}

	var port sandbox.Port
	must(t, s.ReservePorts(ctx, &port))
	manager, err := tools.Build(ctx, "cmd/allot-manager")
	must(t, err)
	argv := append([]string{manager}, pod.Containers[0].Args...)
	argv = append(argv, "--listen="+port.Address(), "--server="+s.Config.Host,
		"--certificate-authority="+filepath.Join(s.CertDir, "tls.crt"), "--tls-dir="+s.CertDir)
	// Its KUBECONFIG is the administrator's, which it must not use.
	process, err := s.Run("lab", argv)
	must(t, err)
	process.LogOnFailure(t)
	must(t, sandbox.Await(ctx, func(ctx context.Context) error {
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", port.Address())
		if err != nil {
			return err
		}
		return connection.Close()
	}, process))

	s.set("ALLOT_LAB", "https://"+port.Address())
	for _, user := range []string{"tenant", "viewer", "stranger"} {
		s.set("ALLOT_"+strings.ToUpper(user)+"_TOKEN", s.Token(user))
	}
}
