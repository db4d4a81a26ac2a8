package cli_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestUsersTextIsNeverATerminalsCommand(t *testing.T) {
	const (
		// It is in YAML's quotes, and clears the screen, rings the bell and sets a colour.
		hostile = `\e[2J\a\u009b31mevil`
		job     = `---
{apiVersion: batch/v1, kind: Job, metadata: {name: train, labels: {kueue.x-k8s.io/queue-name: main}},
  spec: {template: {spec: {containers: [{name: main, resources: {limits: {"example.com/` + hostile + `": 1}}}]}}}}
`
		dump = `
{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload,
  metadata: {name: "` + hostile + `", uid: stored, creationTimestamp: "2026-03-14T09:00:00Z"},
  spec: {queueName: main, podSets: [{name: main, count: 1, template: {}}]},
  status: {conditions: [{type: Admitted, status: "True", lastTransitionTime: "2026-03-14T09:10:00Z"}]}}
`
	)
	files := map[string]string{
		"job.yaml":          simulatedQueues + job,
		"dump.yaml":         dump,
		"refused.yaml":      strings.Replace(simulatedQueues, "name: main", `name: "`+hostile+`"`, 1),
		"\x1b[2Jevil.csv":   "submit,duration,nvidia.com/gpu,unused\n0,1,1,1\n",
		"\x1b[2Jevil.yaml":  "{apiVersion: v1, kind: Config}",
		"configuration.yml": `{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, "` + hostile + `": 1}`,
	}
	for _, command := range []string{
		"check -f job.yaml", "check -f job.yaml -o json", "check -f job.yaml -o yaml", "check -f refused.yaml",
		"check -f job.yaml -f \x1b[2Jevil.yaml", "check -f job.yaml --config configuration.yml",
		"explain job/train -f job.yaml", "explain job/train -f job.yaml -o json",
		"queues -f refused.yaml", "trace -f dump.yaml",
		"simulate -f job.yaml --trace \x1b[2Jevil.csv", "simulate -f refused.yaml --trace none.csv",
	} {
		out, _ := amongFiles(t, files, command) // an error is printed too
		NewWithT(t).Expect(out).To(And(ContainSubstring("evil"), Not(MatchRegexp(`[\x00-\x08\x0b-\x1f\x7f-\x9f]`))), command)
	}
}
