package cli_test

import (
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"allot.dev/allot/pkg/cli"
)

// amongFiles runs a command in a folder with the files, and returns all that it prints.
func amongFiles(t *testing.T, files map[string]string, args string) (string, error) {
	t.Chdir(t.TempDir())
	for name, content := range files {
		NewWithT(t).Expect(os.WriteFile(name, []byte(content), 0o600)).To(Succeed())
	}
	var out strings.Builder
	cmd := cli.NewCommand()
	cmd.SetArgs(strings.Fields(args))
	cmd.SetOut(&out)
	cmd.SetErr(&out)
	err := cmd.ExecuteContext(t.Context())
	return out.String(), err
}

func TestSimulateTakesSlurmsAccountsAndNodes(t *testing.T) {
	const node = "---\n{apiVersion: v1, kind: Node, status: {capacity: {nvidia.com/gpu: 2}}, " +
		"metadata: {name: HOST, labels: {pool: gpu, kubernetes.io/hostname: HOST}}}\n"
	queues := strings.Replace(simulatedQueues, "{name: gpu}}", "{name: gpu}, spec: {topologyName: flat, nodeLabels: {pool: gpu}}}", 1) + `---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: Topology, metadata: {name: flat}, spec: {levels: [{nodeLabel: kubernetes.io/hostname}]}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: bio-lab}, spec: {clusterQueue: all}}
`
	files := map[string]string{
		"queues.yaml":        queues,
		"nodes.yaml":         strings.ReplaceAll(node, "HOST", "a") + strings.ReplaceAll(node, "HOST", "b"),
		"kustomization.yaml": "resources: [queues.yaml]",
		"jobs.txt": `JobID|Account|Submit|Elapsed|AllocTRES
1|bio_lab|2026-03-14T09:00:00|01:00|gres/gpu=4,node=2
2|Physics|2026-03-14T09:00:00|01:00|gres/gpu=2,node=1
3|bio_lab|2026-03-14T09:00:00|INVALID|gres/gpu=2,node=1
`,
	}
	const flags = " --trace jobs.txt --column queue=Account --jobs-out out.csv"
	for manifests, note := range map[string]string{
		".":           "kustomization.yaml is left out",
		"queues.yaml": "flavor gpu has a topology and no Node is given",
	} {
		g := NewWithT(t)
		g.Expect(amongFiles(t, files, "simulate -f "+manifests+flags+" --queue-map physics=main")).
			To(And(ContainSubstring(note), ContainSubstring("elapsed time is invalid: 1")))
		g.Expect(simulatedOutput(t, "out.csv")).To(HaveSuffix("\n1,bio-lab,0,0,60,0,0\n2,main,0,60,120,60,0\n"))
	}
	_, err := amongFiles(t, files, "simulate -f ."+flags)
	NewWithT(t).Expect(err).To(MatchError(MatchRegexp(`line 3, column 2 \(Account\): .* no LocalQueue "physics".*--queue-map`)))
}

func TestSimulateAsksForTheUnitOfMemory(t *testing.T) {
	g := NewWithT(t)
	files := map[string]string{
		"queues.yaml": strings.NewReplacer("nvidia.com/gpu", "memory", "Quota: 4", "Quota: 100Gi").Replace(simulatedQueues),
		"jobs.csv":    "name,submit,duration,memory\na\x1b[2J,20260301,2d,64\nb,20260302,1d,64\n",
	}
	const command = "simulate -f queues.yaml --trace jobs.csv --jobs-out out.csv"
	_, err := amongFiles(t, files, command)
	g.Expect(err).To(MatchError(ContainSubstring("--unit memory=Gi")))
	g.Expect(amongFiles(t, files, command+" --unit memory=Gi")).To(ContainSubstring("submit is read as dates"))
	g.Expect(simulatedOutput(t, "out.csv")).To(HaveSuffix("\na^[[2J,main,0,0,172800,0,0\nb,main,86400,172800,259200,86400,0\n"))
}

func TestSimulateTakesTheConfigurationAsTheOtherCommandsDo(t *testing.T) {
	const part = "resources: {excludeResourcePrefixes: [nvidia.com]}"
	files := map[string]string{
		"queues.yaml": strings.Replace(simulatedQueues, "{name: gpu}}", "{name: gpu, uid: stored}}", 1),
		"jobs.csv":    "submit,duration,nvidia.com/gpu\n0,60,4\n0,60,4\n",
		"part.yaml":   part,
		"manager.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: allot-manager-config, namespace: allot-system}, data: {
  controller_manager_config.yaml: "{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, ` + part + `}"}}`,
	}
	const command = "simulate -f queues.yaml --trace jobs.csv -o yaml "
	g := NewWithT(t)
	g.Expect(amongFiles(t, files, command)).To(And(ContainSubstring("longest: 60"), ContainSubstring("the dump lacks")))
	for _, flags := range []string{"--config part.yaml", "-f manager.yaml --compare queues.yaml"} {
		g.Expect(amongFiles(t, files, command+flags)).To(And(ContainSubstring("longest: 0"),
			Not(ContainSubstring("longest: 60")), Not(ContainSubstring("the dump lacks"))), flags)
	}
}
