//go:build e2e

package e2e_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"allot.dev/allot/test/sandbox"
	"allot.dev/allot/test/tools"
)

var _ = Describe("From the command line", func() {
	const slow = 5 * time.Minute // Room to compile, too.
	var root, scratch, kubernetes string

	// Every program of a sandbox has a path under its TMPDIR among its arguments.
	processes := func(ctx context.Context) []string {
		table, err := exec.CommandContext(ctx, "ps", "-A", "-ww", "-o", "args=").Output()
		Expect(err).NotTo(HaveOccurred())
		return regexp.MustCompile(`.*`+regexp.QuoteMeta(scratch)+`/allot-sandbox-.*`).FindAllString(string(table), -1)
	}
	// start gives a command a process group of its own, as a terminal does.
	start := func(ctx context.Context, name string, args ...string) (session *gexec.Session, signal func(syscall.Signal) error) {
		cmd := exec.CommandContext(ctx, name, args...)
		// Without a version, "make demo" would compile everything once more in its own way.
		cmd.Dir, cmd.Env = root, append(os.Environ(), "TMPDIR="+scratch, tools.KubernetesVariable+"="+kubernetes)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		signal = func(s syscall.Signal) error { return syscall.Kill(-cmd.Process.Pid, s) }
		cmd.Cancel = func() error { return signal(syscall.SIGKILL) }
		session, err := gexec.Start(cmd, GinkgoWriter, GinkgoWriter)
		Expect(err).NotTo(HaveOccurred())
		return session, signal
	}

	BeforeEach(func() {
		var err error
		root, err = tools.Root()
		Expect(err).NotTo(HaveOccurred())
		scratch = GinkgoT().TempDir()
		kubernetes, err = tools.Kubernetes("")
		Expect(err).NotTo(HaveOccurred())
		if os.Getenv(sandbox.BinVariable) != "" {
			kubernetes = os.Getenv(tools.KubernetesVariable)
		}
	})
	AfterEach(func(ctx SpecContext) {
		Eventually(ctx, processes).Should(BeEmpty(), "no process may be left behind")
		Expect(filepath.Glob(scratch + "/allot-sandbox-*")).To(BeEmpty())
	})

	DescribeTable("make demo tells its story and exits 0", func(ctx SpecContext, minor string, fromImage bool) {
		needKubernetes(minor)
		if fromImage {
			need("bwrap")
			Expect(tools.Image(ctx, GinkgoWriter)).To(BeARegularFile()) // The first build takes minutes.
		}
		demo, _ := start(ctx, "make", "demo", "KUBERNETES="+minor, fmt.Sprint("IMAGE=", fromImage))
		if fromImage {
			Eventually(ctx, processes).WithTimeout(slow).Should(ContainElement(ContainSubstring("-- /allot-manager --config=/etc/allot/")))
		}
		Eventually(demo, slow).Should(gexec.Exit(0))
		for _, line := range []string{
			"Kubernetes " + minor, "8 GPUs", "4 borrowed", "pretrain is preempted", "finetune finishes",
			"RayJob tokenize", "charged 9.5 CPUs", "PyTorchJob distill", "charged 12 CPUs", "tokenize finishes", "distill finishes", "pretrain finishes",
			"researcher-1's turn: sweep-1", "sweep-1 has had its time slice", "researcher-2's turn: evaluate", "researcher-1's turn: sweep-2",
		} {
			Expect(demo).To(gbytes.Say(line))
		}
	},
		Entry("on the oldest Kubernetes", oldestKubernetes, false),
		Entry("on the newest", tools.NewestKubernetes, false),
		Entry("with the manager run from its image", tools.NewestKubernetes, true),
	)

	It("make demo-clusters tells its story and exits 0", func(ctx SpecContext) {
		demo, _ := start(ctx, "make", "demo-clusters", "KUBERNETES="+tools.NewestKubernetes)
		Eventually(demo, 2*slow).Should(gexec.Exit(0))
		for _, line := range []string{
			"has 16 GPUs", "Both are full", "still has the 2 pods", "is cut", "counts as lost", "has 8 GPUs", "is removed",
			"RayJob tokenize", "tokenize finishes", "PyTorchJob distill", "distill finishes", "no pod",
		} {
			Expect(demo).To(gbytes.Say(line))
		}
	})

	It("the demo fails if its story does not happen", func(ctx SpecContext) {
		samples := GinkgoT().TempDir()
		Expect(os.CopyFS(samples, os.DirFS(filepath.Join(root, "config", "samples")))).To(Succeed())
		file := filepath.Join(samples, "1-queues.yaml")
		queues, err := os.ReadFile(file)
		Expect(err).NotTo(HaveOccurred())
		Expect(os.WriteFile(file, bytes.ReplaceAll(queues, []byte("reclaimWithinCohort: Any"), []byte("reclaimWithinCohort: Never")), 0o600)).To(Succeed())
		program, err := tools.Build(ctx, "test/sandbox/demo")
		Expect(err).NotTo(HaveOccurred())

		demo, _ := start(ctx, program, "-samples", samples)
		Eventually(demo, slow).Should(gexec.Exit(1))
		Expect(demo.Err).To(gbytes.Say("expected that pretrain is preempted, but pretrain has already finished"))
	})

	DescribeTable("make demo leaves nothing behind", func(ctx SpecContext, when string, how syscall.Signal) {
		demo, signal := start(ctx, "make", "demo")
		Eventually(ctx, processes).WithTimeout(slow).Should(ContainElement(ContainSubstring(when)))
		Expect(signal(how)).To(Succeed())
		Eventually(demo).Should(gexec.Exit())
		Expect(demo.ExitCode()).NotTo(BeZero())
	},
		Entry("after Ctrl-C as it starts", "kube-apiserver", syscall.SIGINT),
		Entry("after Ctrl-C with everything running", "--manage-all-nodes", syscall.SIGINT),
		Entry("when it is killed", "--manage-all-nodes", syscall.SIGKILL),
	)

	It("make sandbox stays up, and the commands that it prints work", func(ctx SpecContext) {
		config := filepath.Join(scratch, "my manager.yaml")
		Expect(os.WriteFile(config, []byte("manageJobsWithoutQueueName: true\n"), 0o600)).To(Succeed())
		up, signal := start(ctx, "make", "sandbox", "NODES=false", "CONFIG="+config)
		Eventually(up, slow).Should(gbytes.Say("Logs are in"))
		Expect(processes(ctx)).NotTo(ContainElement(ContainSubstring("kube-scheduler")))
		Expect(processes(ctx)).NotTo(ContainElement(ContainSubstring("-urls=http")), "etcd must be out of other users' reach")

		script := regexp.MustCompile(`(?m)^  .*`).FindAllString(string(up.Out.Contents()), -1)
		script = append(script, `kubectl create job unlabelled --image=none -o jsonpath='held: {.spec.suspend}'`)
		script = append(script, `kubectl get configmap allot-manager-config --namespace allot-system -o yaml`)
		shell, _ := start(ctx, "bash", "-ec", "export KUBECACHEDIR=$TMPDIR/cache\n"+strings.Join(script, "\n"))
		Eventually(shell).Should(gexec.Exit(0))
		Expect(shell).To(gbytes.Say("job.batch/finetune created"))
		Expect(shell).To(gbytes.Say("held: true"))
		Expect(shell).To(gbytes.Say("manageJobsWithoutQueueName: true"), "the commands read the manager's configuration there")

		Expect(signal(syscall.SIGINT)).To(Succeed())
		Eventually(up).Should(gexec.Exit())
	})
})
