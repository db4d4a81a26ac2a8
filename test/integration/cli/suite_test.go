//go:build integration

// Package cli_test runs the allot command against a real API server.
package cli_test

import (
	"context"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"allot.dev/allot/pkg/cli"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

const asManager = "--as=system:serviceaccount:" + sandbox.ManagerNamespace + ":" + sandbox.ManagerServiceAccount

func TestCLI(t *testing.T) { rig.Run(t, "CLI") }

func execute(c *rig.Cluster, args []string) (stdout, stderr string, err error) {
	var out, complaint strings.Builder
	cmd := cli.NewCommand()
	cmd.SetArgs(append(args, "--kubeconfig="+c.Kubeconfig))
	cmd.SetOut(&out)
	cmd.SetErr(&complaint)
	err = cmd.ExecuteContext(context.Background())
	return out.String(), complaint.String(), err
}

// allot returns the lines that a command prints.
func allot(c *rig.Cluster, args ...string) []string {
	GinkgoHelper()
	stdout, stderr, err := execute(c, args)
	Expect(err).NotTo(HaveOccurred())
	Expect(stderr).To(BeEmpty())
	return strings.Split(strings.TrimSuffix(stdout, "\n"), "\n")
}

// refusal returns the one line in which a command fails.
func refusal(c *rig.Cluster, args ...string) string {
	GinkgoHelper()
	_, stderr, err := execute(c, args)
	Expect(err).To(HaveOccurred())
	Expect(stderr).To(MatchRegexp(`^Error: [^\n]+\n$`))
	return stderr
}
