package lint_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestAManagersFiles(t *testing.T) {
	g := NewWithT(t)
	read := func(name string) string {
		text, err := os.ReadFile("../../../../config/clusters/" + name)
		g.Expect(err).NotTo(HaveOccurred())
		return string(text) + "---\n"
	}
	const version = "kueue.x-k8s.io/v1beta2"
	object := func(version, kind, fields string) string {
		return "{apiVersion: " + version + ", kind: " + kind + ", " + fields + "}"
	}
	workers := func(management string) string {
		return object(version, "MultiKueueConfig", "metadata: {name: workers}, spec: {clusters: [east], quotaManagement: "+management+"}") +
			"\n---\n" + object(version, "AdmissionCheck", "metadata: {name: workers}, spec: {controllerName: kueue.x-k8s.io/multikueue, "+
			"parameters: {apiGroup: kueue.x-k8s.io, kind: MultiKueueConfig, name: workers}}") + "\n---\n"
	}
	job := strings.Replace(read("job.yaml"), "generateName: train-", "name: train", 1)
	smallNode := object("v1", "Node", "metadata: {name: small}, status: {allocatable: {cpu: 2}}")

	g.Expect(check(t, read("worker.yaml")+job, "")).To(BeEmpty())
	g.Expect(check(t, read("worker.yaml")+read("both.yaml")+workers("Automated"), "")).To(BeEmpty())
	g.Expect(check(t, read("manager.yaml")+workers("Manual")+job+smallNode, "")).To(BeEmpty(), "its jobs use other nodes")

	empty := regexp.MustCompile(`nominalQuota: \w+`).ReplaceAllString(read("manager.yaml"), "nominalQuota: 0")
	g.Expect(check(t, empty+workers("Automated")+job, "")).To(BeEmpty())
	g.Expect(check(t, empty+workers("Manual")+job, "")).To(ConsistOf(ContainSubstring("no-quota"), ContainSubstring("never-fits")))
}
