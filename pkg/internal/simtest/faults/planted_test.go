package faults

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

var plant = flag.Bool("plant", false, "build the manager with each planted bug, which takes minutes")

// Each bug replaces a piece of a file, in an overlay that only its own build sees.
var plantedBugs = []struct{ name, file, right, wrong string }{
	{
		"quota is released before the release is stored", "../../controller/workloads/engine.go",
		"if !waits && !workload.HoldsQuota(u.stored) {",
		"if !waits && !workload.HoldsQuota(u.next.Workload) {",
	},
	{
		"a stale event is applied", "../../runtime/store/table.go",
		"had && !older(s.version, next.version)",
		"had && s.version == next.version",
	},
	{
		"a claim is forgotten on restart", "../../controller/workloads/engine.go",
		"\tif u.claimDecided {\n\t\tw.Claim = u.claim\n",
		"\tif u.claimDecided || u.inEngine == nil || u.inEngine.Claim == nil {\n\t\tw.Claim = u.claim\n",
	},
}

func TestPlantedBugsAreCaught(t *testing.T) {
	for _, bug := range plantedBugs {
		t.Run(bug.name, func(t *testing.T) {
			g := NewWithT(t)
			source := string(must(os.ReadFile(bug.file)))
			g.Expect(strings.Count(source, bug.right)).To(Equal(1), "%s has changed: plant the bug anew", bug.file)
			if !*plant {
				t.Skip(`"make simulate-bugs" builds it`)
			}
			planted, overlay := filepath.Join(t.TempDir(), "planted.go"), filepath.Join(t.TempDir(), "overlay.json")
			check(os.WriteFile(planted, []byte(strings.Replace(source, bug.right, bug.wrong, 1)), 0o600))
			check(os.WriteFile(overlay, must(json.Marshal(map[string]map[string]string{"Replace": {must(filepath.Abs(bug.file)): planted}})), 0o600))

			output, _ := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-overlay="+overlay, ".", "-run=InOneCluster", "-seeds=10000", "-failures=1").CombinedOutput()
			caught := regexp.MustCompile(`seed \d+: invariant .*`).Find(output)
			g.Expect(caught).NotTo(BeEmpty(), "%s", output)
			t.Logf("caught by %s", caught)
		})
	}
}
