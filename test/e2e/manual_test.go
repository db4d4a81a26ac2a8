//go:build e2e

package e2e_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"allot.dev/allot/test/sandbox"
	"allot.dev/allot/test/tools"
)

var (
	shellBlock = regexp.MustCompile("(?s)```(sh|console)\n(.*?)```")
	// timeOrAge matches what differs from run to run: a timestamp, a time of day, or an age such as 3s, 1m05s or 119m.
	timeOrAge = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:]+Z|(\w{3} \d+ \w{3} )?\d\d:\d\d [A-Z+-]\w+|\b(\d+m)?\d+[sm]\b`)
	// sampleRow matches the rows of "allot queues" for config/samples, whose cluster the pages share to save a start.
	sampleRow = regexp.MustCompile(`(?m)^(research|.─ team-[ab] .*)\n`)
)

// followFirstPages runs the commands of the manual's two first pages in one terminal, as their reader would.
// It begins after the section that gets a cluster.
func followFirstPages(ctx SpecContext) {
	terminal := openTerminal(ctx)
	terminal.follow(ctx, "first-cluster.md", "Describe your nodes")

	By("checking that the first page has left the terminal with a user's rights")
	Expect(terminal.run(ctx, "kubectl auth whoami")).To(ContainSubstring("vision-user"))
	terminal.follow(ctx, "first-job.md", "Find your queue")
}

// A terminal runs shell commands in a folder of its own, and keeps exported variables from one to the next.
type terminal struct {
	dir string
	env []string
}

func openTerminal(ctx context.Context) terminal {
	GinkgoHelper()
	allot, err := tools.Build(ctx, "cmd/allot")
	Expect(err).NotTo(HaveOccurred())
	kubectl, err := sandbox.Program(ctx, GinkgoWriter, "kubectl")
	Expect(err).NotTo(HaveOccurred())

	dir := GinkgoT().TempDir()
	Expect(os.Symlink(allot, filepath.Join(dir, "allot"))).To(Succeed())
	Expect(os.Symlink(kubectl, filepath.Join(dir, "kubectl"))).To(Succeed())
	Expect(os.WriteFile(filepath.Join(dir, "variables"), nil, 0o600)).To(Succeed())
	return terminal{
		dir: dir,
		env: []string{"PATH=" + dir + ":" + os.Getenv("PATH"), "HOME=" + dir, "KUBECONFIG=" + cluster.Kubeconfig},
	}
}

func (t terminal) run(ctx context.Context, commands string) (string, error) {
	script := "source ./variables\n" + commands + "\nexport -p > variables"
	cmd := exec.CommandContext(ctx, "bash", "-eu", "-o", "pipefail", "-c", script)
	cmd.Dir = t.dir
	cmd.Env = t.env
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", commands, err, output)
	}
	return string(output), nil
}

// follow runs a page from a heading on. An sh block acts, so it runs once. A console block only looks, so it is
// repeated until the cluster has caught up and it prints what the page shows.
func (t terminal) follow(ctx context.Context, page, heading string) {
	GinkgoHelper()
	text, err := os.ReadFile(filepath.Join(cluster.Root, "site", page))
	Expect(err).NotTo(HaveOccurred())
	_, steps, _ := strings.Cut(string(text), "\n## "+heading+"\n")
	blocks := shellBlock.FindAllStringSubmatch(steps, -1)
	Expect(blocks).NotTo(BeEmpty(), "%s has no commands under %q", page, heading)

	for _, block := range blocks {
		language, content := block[1], block[2]
		firstLine, shown, _ := strings.Cut(content, "\n")
		By(page + ": " + firstLine)
		if language == "sh" {
			Expect(t.run(ctx, content)).NotTo(ContainSubstring("Warning"))
			continue
		}
		Eventually(ctx, t.run).WithArguments(strings.TrimPrefix(firstLine, "$ ")).WithPolling(500 * time.Millisecond).
			Should(WithTransform(comparableLines, Equal(comparableLines(shown))))
	}
}

// comparableLines returns the lines of an output without times, padding, or the rows of the sample queues.
func comparableLines(output string) []string {
	output = sampleRow.ReplaceAllString(output, "")
	output = timeOrAge.ReplaceAllString(output, "TIME")

	var lines []string
	for line := range strings.Lines(output) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return lines
}
