package cli_test

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"allot.dev/allot/pkg/cli"
)

const (
	simulatedQueues = `
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: gpu}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: all}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: all}, spec: {namespaceSelector: {}, resourceGroups: [
  {coveredResources: [nvidia.com/gpu], flavors: [{name: gpu, resources: [{name: nvidia.com/gpu, nominalQuota: 4}]}]}]}}
`
	simulatedBackfill = simulatedQueues + "---\n{apiVersion: allot.dev/v1alpha1, kind: QueuePolicy, metadata: {name: all}, spec: {backfill: {}}}\n"
	simulatedJobs     = "name,when,duration,gpus\n=cmd(),0,100,3\n</script><script>big,1,10,4\nlong,2,500,1\nshort,3,50,1\n<img src=x>,4,1,5\n"
	simulatedInputs   = "-f queues.yaml --trace jobs.csv --column submit=when --column nvidia.com/gpu=gpus "
)

// withSimulatedFiles moves the test to a folder with the inputs above.
func withSimulatedFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"queues.yaml": simulatedQueues, "backfill.yaml": simulatedBackfill, "jobs.csv": simulatedJobs, "bad.csv": simulatedJobs + "x,5,soon,1\n",
		"old.csv": "kept", "no-gpus.yaml": "{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, resources: {excludeResourcePrefixes: [nvidia.com]}}",
	} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func trySimulate(t *testing.T, flags string) (string, error) {
	var out strings.Builder
	cmd := cli.NewCommand()
	cmd.SetArgs(strings.Fields("simulate " + flags))
	cmd.SetIn(strings.NewReader(simulatedJobs))
	cmd.SetOut(&out)
	cmd.SetErr(t.Output())
	err := cmd.ExecuteContext(t.Context())
	return out.String(), err
}

func simulate(t *testing.T, flags string) string {
	t.Helper()
	out, err := trySimulate(t, flags)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func simulatedOutput(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestSimulateExampleIsTheManuals(t *testing.T) {
	out := simulate(t, "")
	shown := regexp.MustCompile("(?s)\\$ allot simulate\n(.*?)```").FindStringSubmatch(simulatedOutput(t, "../../site/simulate.md"))
	if shown == nil {
		t.Fatal("the manual does not show the example")
	}
	for line := range strings.Lines(shown[1]) {
		if line != "...\n" && !strings.Contains(out, line) {
			t.Errorf("the manual shows %q, and the command prints:\n%s", line, out)
		}
	}
}

func TestSimulateCompares(t *testing.T) {
	withSimulatedFiles(t)
	for flags, want := range map[string][2]float64{
		"--compare backfill.yaml --assume-limits 50,100,500": {149.5, 51.75},
		"--compare backfill.yaml --trace -":                  {149.5, 78.5},
		"--compare-config no-gpus.yaml":                      {149.5, 0},
	} {
		var summary struct {
			Policies []struct {
				Overall struct{ WaitSeconds struct{ Mean float64 } }
			}
		}
		if err := json.Unmarshal([]byte(simulate(t, simulatedInputs+flags+" -o json")), &summary); err != nil {
			t.Fatal(err)
		}
		if p := summary.Policies; len(p) != 2 || [2]float64{p[0].Overall.WaitSeconds.Mean, p[1].Overall.WaitSeconds.Mean} != want {
			t.Errorf("%s: mean waits = %v, want %v", flags, p, want)
		}
	}
}

func TestSimulateKeepsNamesAsText(t *testing.T) {
	withSimulatedFiles(t)
	simulate(t, simulatedInputs+"--jobs-out out.csv --report out.html")
	if jobs := simulatedOutput(t, "out.csv"); !strings.Contains(jobs, "\n'=cmd(),main,0,0,100,0,0\n") {
		t.Errorf("the formula is not guarded in:\n%s", jobs)
	}
	page := simulatedOutput(t, "out.html")
	for text, want := range map[string]bool{
		"<script>big": false, "&lt;/script&gt;&lt;script&gt;big": true,
		"<img src=x>": false, "&lt;img src=x&gt;": true, `\u003cimg src=x\u003e`: true,
		"<script src": false, "<link": false, "default-src 'none'": true, "Apache License": true,
	} {
		if strings.Contains(page, text) != want {
			t.Errorf("the page has %s: %t, want %t", text, !want, want)
		}
	}
}

func TestSimulateRefusesAndWritesNothing(t *testing.T) {
	withSimulatedFiles(t)
	for flags, want := range map[string]string{
		"--trace jobs.csv":                             "name their manifests with -f",
		"-f queues.yaml":                               "name a trace with --trace",
		"-f - --trace -":                               "only one input can be -",
		simulatedInputs + "--trace bad.csv":            `bad.csv: line 7, column 3 (duration): "soon" is not a length of time; write`,
		simulatedInputs + "--trace none.csv":           "none.csv",
		simulatedInputs + "--column submit":            "FIELD=HEADER",
		simulatedInputs + "--assume-limits 1h,x":       `--assume-limits: "x" is not a time limit`,
		simulatedInputs + "--resource cpu":             "no job is charged for cpu",
		simulatedInputs + "-o wide":                    "json or yaml",
		simulatedInputs + "--report ./jobs.csv":        "also uses it for something else",
		simulatedInputs + "--report old.csv":           "also uses it for something else",
		simulatedInputs + "--report missing/page.html": "there is no folder missing",
	} {
		if out, err := trySimulate(t, flags+" --jobs-out old.csv"); out != "" || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q and error %v, want %s", flags, out, err, want)
		}
		if files, _ := os.ReadDir("."); len(files) != 6 || simulatedOutput(t, "old.csv") != "kept" || simulatedOutput(t, "jobs.csv") != simulatedJobs {
			t.Fatalf("%s changed the files", flags)
		}
	}
}
