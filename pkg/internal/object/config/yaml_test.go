package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestYAMLThatWouldBeMisreadOrExplodeIsRefused(t *testing.T) {
	const head = "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\n"
	var doubling strings.Builder
	doubling.WriteString("a0: &a0 []\n")
	for i := range 100 {
		fmt.Fprintf(&doubling, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	const outputs = "resources: {transformations: [{input: gpu, outputs: {cpu: %s}}]}"
	for name, c := range map[string]struct{ text, want string }{
		"a long string, repeated": {head + "a: &a " + strings.Repeat("x", 80_000) + "\nb: [" + strings.Repeat("*a, ", 20_000) + "]", "limit of 1 MiB"},
		"aliases of aliases":      {head + doubling.String(), "limit of 1 MiB"},
		"an alias within itself":  {head + "a: &a [*a]", "limit of 1 MiB"},
		"a second object": {`{"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration"}` + "\n" +
			`{"manageJobsWithoutQueueName": true}`, "write plain YAML"},
		"a second document after a carriage return": {strings.ReplaceAll(head+"---\nnamespace: other\n", "\n", "\r"), "several YAML documents"},
		"a huge quantity": {head + fmt.Sprintf(outputs, `"1e999999999"`), "outputs.cpu: cannot be"},
		"a tiny quantity": {head + fmt.Sprintf(outputs, `"1e-999999999"`), "outputs.cpu: cannot be"},
	} {
		var r resolver
		document, err := parseDocument(strings.NewReader(c.text))
		if err == nil {
			r.decode(document)
		}
		if got := fmt.Sprint(err, r.refusals); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %.200s, want %q", name, got, c.want)
		}
	}
}

func TestAnAliasMayRepeatASetting(t *testing.T) {
	const text = "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\nwaitForPodsReady: {timeout: &t 7m, recoveryTimeout: *t}"
	document, err := parseDocument(strings.NewReader(text))
	if err != nil || strings.Count(string(document), "7m") != 2 {
		t.Errorf("got %s, %v", document, err)
	}
}
