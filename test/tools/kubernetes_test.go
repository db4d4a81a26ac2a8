package tools

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheVersionsAreThoseThatTheChartAcceptsAndTheManualLists(t *testing.T) {
	versions := KubernetesVersions()
	for file, want := range map[string]string{
		"../../charts/allot/Chart.yaml": `kubeVersion: ">=` + versions[0] + `.0-0"`,
		"cluster/go.mod":                "k8s.io/kubernetes v" + NewestKubernetes + ".",
	} {
		if text, err := os.ReadFile(file); err != nil || !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %q (%v)", file, want, err)
		}
	}
	page, err := os.ReadFile("../../site/install.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, minor := range versions {
		if row := "\n| " + minor + "."; !strings.Contains(string(page), row) {
			t.Errorf("the install page has no row for Kubernetes %s", minor)
		}
	}
}

func TestAVersionThatCannotBeRunIsRefusedWithTheChoices(t *testing.T) {
	enterCheckout(t)
	t.Setenv("PATH", t.TempDir())
	for version, want := range map[string]string{"1.20": "choose from 1.31, ", "v1.31": "install micromamba"} {
		t.Setenv(KubernetesVariable, version)
		if _, err := Path(t.Context(), io.Discard, "kubectl"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", version, err, want)
		}
	}
}

func TestAFailedDownloadLeavesNothingToRun(t *testing.T) {
	enterCheckout(t)
	bin := t.TempDir()
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	script := "#!/bin/sh\nmkdir -p \"$5/bin\"; echo no network; exit 1\n"
	if err := os.WriteFile(filepath.Join(bin, "micromamba"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		_, err := PathFor(t.Context(), io.Discard, "1.31", "etcd")
		if err == nil || !strings.Contains(err.Error(), "no network") {
			t.Errorf("got %v, want micromamba's complaint", err)
		}
	}
}
