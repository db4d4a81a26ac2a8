package cli_test

import (
	"regexp"
	"strings"
	"testing"

	"allot.dev/allot/pkg/cli"
)

func TestCommand(t *testing.T) {
	for _, tc := range []struct {
		args           string
		stdout, stderr string
		fails          bool
	}{
		{args: "version", stdout: `^Client Version: \S+\n$`, stderr: `^$`},
		{args: "--help", stdout: `version +Print the version`, stderr: `^$`},
		{args: "versio", stdout: `^$`, stderr: `Did you mean this\?\s+version`, fails: true},
		{args: "version now", stdout: `^$`, stderr: `unknown command "now"`, fails: true},
	} {
		t.Run(tc.args, func(t *testing.T) {
			var stdout, stderr strings.Builder
			cmd := cli.NewCommand()
			cmd.SetArgs(strings.Fields(tc.args))
			cmd.SetOut(&stdout)
			cmd.SetErr(&stderr)
			if err := cmd.Execute(); (err != nil) != tc.fails {
				t.Errorf("error = %v, want failure: %t", err, tc.fails)
			}
			if !regexp.MustCompile(tc.stdout).MatchString(stdout.String()) {
				t.Errorf("stdout = %q, want %s", &stdout, tc.stdout)
			}
			if !regexp.MustCompile(tc.stderr).MatchString(stderr.String()) {
				t.Errorf("stderr = %q, want %s", &stderr, tc.stderr)
			}
		})
	}
}
