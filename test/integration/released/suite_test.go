//go:build integration

// Package released_test holds today's code to what releases have promised. Each folder testdata/vX.Y.Z
// was written by that release's code, and is never edited.
package released_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"allot.dev/allot/pkg/cli"
	"allot.dev/allot/test/integration/internal/rig"
)

// releases has the digest of each release's folder.
var releases = map[string]string{
	"v0.1.0": "19b6db7b9445c89c",
}

func TestReleased(t *testing.T) { rig.Run(t, "Released") }

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func read(path ...string) string {
	GinkgoHelper()
	return string(must(os.ReadFile(filepath.Join(path...))))
}

func write(path, text string) {
	GinkgoHelper()
	Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
}

// allot returns what a command line prints. In it, "./" stands for the folder.
func allot(folder, line string) string {
	GinkgoHelper()
	GinkgoT().Setenv("KUBECONFIG", filepath.Join(GinkgoT().TempDir(), "none"))
	var out strings.Builder
	cmd := cli.NewCommand()
	cmd.SetArgs(strings.Fields(strings.ReplaceAll(line, "./", folder+"/")))
	cmd.SetOut(&out)
	cmd.SetErr(GinkgoWriter)
	Expect(cmd.ExecuteContext(context.Background())).To(Succeed(), line)
	return strings.ReplaceAll(out.String(), folder+"/", "./")
}

var _ = It("No release's files have been edited", func() {
	found := map[string]string{}
	for _, folder := range must(filepath.Glob("testdata/v*")) {
		digest := sha256.New()
		for _, file := range must(os.ReadDir(folder)) {
			fmt.Fprintf(digest, "%q %q\n", file.Name(), read(folder, file.Name()))
		}
		found[filepath.Base(folder)] = fmt.Sprintf("%.8x", digest.Sum(nil))
	}
	Expect(found).To(Equal(releases), "users have these files and interfaces: restore them, and change the code")
})
