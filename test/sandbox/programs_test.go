package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestStartExplainsProgramsThatDoNotRun(t *testing.T) {
	bin, scratch := t.TempDir(), t.TempDir()
	t.Setenv(BinVariable, bin)
	t.Setenv(ManagerVariable, filepath.Join(bin, "manager"))
	t.Setenv("TMPDIR", scratch)
	for _, step := range []struct{ complaint, add string }{
		{"ALLOT_SANDBOX_BIN=" + bin + " has no etcd", "etcd"},
		{"has no kube-apiserver", "kube-apiserver"},
		{"has no kubectl", "kubectl"},
		{"ALLOT_MANAGER_BIN=" + bin + "/manager is not a program", "manager"},
		{"etcd ended: exit status 3; the end of its log:\nno room", "manager"},
	} {
		if _, err := Start(t.Context(), Options{}); err == nil || !strings.Contains(err.Error(), step.complaint) {
			t.Fatalf("got %v, want %q", err, step.complaint)
		}
		if err := os.WriteFile(filepath.Join(bin, step.add), []byte("#!/bin/sh\necho no room; exit 3\n"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	if left, err := os.ReadDir(scratch); err != nil || len(left) > 0 {
		t.Errorf("a failed start left %v, %v", left, err)
	}
}
