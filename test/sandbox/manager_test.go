package sandbox

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestMergeConfig(t *testing.T) {
	const shipped = "apiVersion: c/v2\nleaderElection: {leaderElect: true, resourceName: lease}\nwebhook: {port: 9443}\n"
	const untouched = "apiVersion: c/v2\nleaderElection:\n  leaderElect: true\n  resourceName: lease\nwebhook:\n  port: 1\n"
	unelected := strings.Replace(untouched, "true", "false", 1)
	for name, tc := range map[string]struct{ addition, want, complaint string }{
		"nothing":          {addition: "# only a comment\n", want: untouched},
		"one field":        {addition: "leaderElection: {leaderElect: false}", want: unelected},
		"saved on Windows": {addition: "\ufeff---\r\nleaderElection:\r\n  leaderElect: false\r\n", want: unelected},
		"a removal":        {addition: "leaderElection: null", want: "apiVersion: c/v2\nwebhook:\n  port: 1\n"},
		"its own port":     {addition: "webhook: {port: 2}", want: untouched},
		"another version":  {addition: "apiVersion: c/v1", want: "apiVersion: c/v1\nwebhook:\n  port: 1\n"},
		"a repeated key":   {addition: "namespace: a\nnamespace: b", complaint: `"namespace" already set`},
		"two documents":    {addition: "a: b\n---\nc: d", complaint: "one YAML document"},
		"a closing line":   {addition: "leaderElection: {leaderElect: false}\n---\n", want: unelected},
		"broken YAML":      {addition: "a: b\nc: [", complaint: "line 2"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := mergeConfig(shipped, tc.addition, map[string]any{"webhook": map[string]any{"port": 1}})
			if (err != nil) != (tc.complaint != "") || err != nil && !strings.Contains(err.Error(), tc.complaint) {
				t.Errorf("error = %v, want %q", err, tc.complaint)
			}
			if diff := cmp.Diff(tc.want, string(got)); diff != "" {
				t.Error(diff)
			}
		})
	}
}
