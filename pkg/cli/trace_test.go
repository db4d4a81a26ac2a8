package cli_test

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"allot.dev/allot/pkg/cli"
)

func TestTrace(t *testing.T) {
	const (
		header = "name,queue,priority,pods,submit,duration,time_limit,cpu\n"
		row    = "train,team/main,0,2,2026-03-14T09:00:00Z,5400,,500m\n"
		dump   = `
apiVersion: kueue.x-k8s.io/v1beta1
kind: Workload
metadata: {name: train, namespace: team, uid: one, creationTimestamp: "2026-03-14T09:00:00Z"}
spec:
  queueName: main
  podSets: [{name: main, count: 2, template: {spec: {containers: [{name: main, resources: {requests: {cpu: 500m}}}]}}}]
status:
  conditions:
  - {type: Admitted, status: "True", lastTransitionTime: "2026-03-14T09:10:00Z"}
  - {type: Finished, status: "True", lastTransitionTime: "2026-03-14T10:40:00Z"}`
	)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	if err := os.WriteFile(kubeconfig, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	closed := httptest.NewServer(nil)
	closed.Close()

	for _, tc := range []struct{ flags, stdout, stderr string }{
		{"-f -", header + row, ""},
		{"-f - -n team", header + row, ""},
		{"-f - -n other", "", "Error: there are no Workloads"},
		{"--server " + closed.URL, "", "Error: cannot reach the cluster at " + closed.URL},
	} {
		var stdout, stderr strings.Builder
		cmd := cli.NewCommand()
		cmd.SetArgs(append([]string{"trace", "--kubeconfig", kubeconfig}, strings.Fields(tc.flags)...))
		cmd.SetIn(strings.NewReader(dump))
		cmd.SetOut(&stdout)
		cmd.SetErr(&stderr)
		err := cmd.ExecuteContext(t.Context())
		if (err != nil) != (tc.stderr != "") || stdout.String() != tc.stdout || !strings.HasPrefix(stderr.String(), tc.stderr) || strings.Count(stderr.String(), "\n") > 1 {
			t.Errorf("%s: got %q and %q, want %q and %q", tc.flags, &stdout, &stderr, tc.stdout, tc.stderr)
		}
	}
}
