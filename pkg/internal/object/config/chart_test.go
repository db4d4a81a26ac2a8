//go:build integration

package config_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/test/sandbox"
)

func TestAPartGivesWhatTheChartMakesOfIt(t *testing.T) {
	helm, err := sandbox.Program(t.Context(), os.Stderr, "helm")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for name, part := range map[string]string{
		"no more than the header": "{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration}",
		"a block that it lacks":   "{fairSharing: {preemptionStrategies: [LessThanInitialShare]}}",
		"a field beside its own":  "{integrations: {labelKeysToCopy: [team]}, leaderElection: {leaseDuration: 30s}}",
		"a list that it has too":  "{integrations: {frameworks: [pod]}}",
		"fields left empty":       "{waitForPodsReady: {timeout: null}, resources: null}",
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			cmd := exec.CommandContext(t.Context(), helm, "template", "allot", "../../../../charts/allot",
				"--namespace=allot-system", "--show-only=templates/manager.yaml", "--values=-")
			cmd.Stdin, cmd.Stderr = strings.NewReader("config: "+part), os.Stderr
			manifests, err := cmd.Output()
			g.Expect(err).NotTo(HaveOccurred())
			objects, err := sandbox.Decode(string(manifests))
			g.Expect(err).NotTo(HaveOccurred())
			at := slices.IndexFunc(objects, func(o *unstructured.Unstructured) bool {
				return o.GetKind() == "ConfigMap"
			})
			rendered, _, _ := unstructured.NestedString(objects[at].Object, "data", "controller_manager_config.yaml")

			want, wantRefused, err := config.Inspect(strings.NewReader(rendered), "allot-system", nil)
			g.Expect(err).NotTo(HaveOccurred())
			got, refused, err := config.InspectValues(strings.NewReader(part))
			g.Expect(err).NotTo(HaveOccurred())
			slices.Sort(want.Options.Jobs.Frameworks)
			g.Expect(got).To(Equal(want))
			g.Expect(refused).To(Equal(wantRefused))
		})
	}
}
