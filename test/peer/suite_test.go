//go:build e2e

// Package peer_test follows site/moving.md between Allot and a Kueue that the caller supplies, and has each dispatch
// jobs to the other.
package peer_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/format"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"allot.dev/allot/test/sandbox"
	"allot.dev/allot/test/tools"
)

var patience = flag.Duration("patience", 2*time.Minute, "how long to wait for each condition")

func TestPeer(t *testing.T) {
	if os.Getenv("PEER_BIN") == "" || os.Getenv("PEER_MANIFESTS") == "" {
		t.Fatal("set PEER_BIN to Kueue's manager, and PEER_MANIFESTS to the manifests.yaml of its release")
	}
	RegisterFailHandler(Fail)
	format.MaxLength = 0
	SetDefaultEventuallyTimeout(*patience)
	SetDefaultEventuallyPollingInterval(500 * time.Millisecond)
	SetDefaultConsistentlyDuration(5 * time.Second)
	SetDefaultConsistentlyPollingInterval(time.Second)
	EnforceDefaultTimeoutsWhenUsingContexts()
	RunSpecs(t, "Peer")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// A site is a cluster that starts out with Kueue, and an administrator's shell.
type site struct {
	*sandbox.Sandbox
	kueue, allot *deployment
	shell        string // its working folder
}

func startSite(ctx context.Context, options sandbox.Options) *site {
	GinkgoHelper()
	s := &site{shell: GinkgoT().TempDir()}
	s.kueue = &deployment{site: s, name: "kueue", program: os.Getenv("PEER_BIN")}
	s.allot = &deployment{site: s, name: "allot", program: os.Getenv(sandbox.ManagerVariable)}
	if s.allot.program == "" {
		s.allot.program = must(tools.Build(ctx, "cmd/allot-manager"))
	}
	root := must(tools.Root())
	Expect(os.CopyFS(filepath.Join(s.shell, "charts"), os.DirFS(filepath.Join(root, "charts")))).To(Succeed())
	for name, target := range map[string]string{
		"allot":   must(tools.Build(ctx, "cmd/allot")),
		"helm":    must(tools.Path(ctx, os.Stderr, "helm")),
		"kubectl": must(sandbox.Program(ctx, os.Stderr, "kubectl")),
	} {
		Expect(os.Symlink(target, filepath.Join(s.shell, name))).To(Succeed())
	}

	network := must(sandbox.StartNetwork(ctx, s.shell, s.webhooksAt))
	DeferCleanup(network.Close)
	options.Nodes, options.WithoutAllot, options.APIServerFlags = true, true, []string{network.Flag}
	s.Sandbox = must(sandbox.Start(ctx, options))
	DeferCleanup(s.Stop)
	return s
}

// installKueue applies its manifests, with Kubeflow's kinds turned on in its configuration, and then the layers.
func (s *site) installKueue(ctx context.Context, layers ...string) {
	GinkgoHelper()
	shipped := string(must(os.ReadFile(os.Getenv("PEER_MANIFESTS"))))
	shipped = regexp.MustCompile(`# (- \\?"kubeflow.org/)`).ReplaceAllString(shipped, "$1")
	var manifests []byte
	for _, object := range must(sandbox.Decode(shipped)) {
		if config, found, _ := unstructured.NestedString(object.Object, "data", configKey); found {
			Expect(unstructured.SetNestedField(object.Object, merged(config, layers...), "data", configKey)).To(Succeed())
		}
		manifests = append(manifests, must(object.MarshalJSON())...)
	}
	Expect(os.WriteFile(filepath.Join(s.shell, "kueue.yaml"), manifests, 0o600)).To(Succeed())
	s.run(ctx, "kubectl apply --server-side -f kueue.yaml")
	s.kueue.awaitLead(ctx)
}

// follow runs the commands under one of the manual's headings.
func (s *site) follow(ctx context.Context, heading string) {
	GinkgoHelper()
	_, section, found := strings.Cut(string(must(os.ReadFile(filepath.Join(s.Root, "site", "moving.md")))), "\n## "+heading+"\n")
	Expect(found).To(BeTrue(), "the manual has no section %q", heading)
	section, _, _ = strings.Cut(section, "\n## ")
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(section, -1) {
		for command := range strings.Lines(strings.ReplaceAll(block[1], "\\\n", "")) {
			s.run(ctx, strings.TrimSpace(command))
		}
	}
}

// run runs a command, and then starts and stops managers as their Deployments say.
func (s *site) run(ctx context.Context, command string) {
	GinkgoHelper()
	By(command)
	cmd := exec.CommandContext(ctx, "bash", "-eu", "-o", "pipefail", "-c", command)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.shell, GinkgoWriter, GinkgoWriter
	cmd.Env = []string{
		fmt.Sprintf("PATH=%s:%s", s.shell, os.Getenv("PATH")), "HOME=" + s.shell, "KUBECONFIG=" + s.Kubeconfig,
		"REPOSITORY=allot-manager", "TAG=test",
	}
	Expect(cmd.Run()).To(Succeed(), command)
	s.kueue.sync(ctx)
	s.allot.sync(ctx)
}

// apply repeats, as a webhook may be answering for the first time.
func (s *site) apply(ctx context.Context, format string, args ...any) {
	GinkgoHelper()
	Eventually(ctx, s.Apply).WithArguments(fmt.Sprintf(format, args...)).WithTimeout(time.Minute).Should(Succeed())
}
