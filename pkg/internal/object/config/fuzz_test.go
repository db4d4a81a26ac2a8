package config

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"allot.dev/allot/test/cost"
)

// Each refusal names a field and a cause, and what is accepted means the same as JSON and is fit to run on.
func FuzzInspect(f *testing.F) {
	for _, name := range []string{"config.yaml", "config.everything.yaml", "config.everything.v1beta1.yaml"} {
		f.Add(released(f, name))
	}
	f.Add(v1beta2File + "resources: {transformations: [{input: cpu, outputs: {credits: '1e-999999999'}}]}")
	f.Add(v1beta2File + "resources: {deviceClassMappings: [{name: gpu, deviceClassNames: [a.example.com]}]}")
	f.Fuzz(func(t *testing.T, text string) {
		settings, refused, err := Inspect(strings.NewReader(text), "", nil)
		for _, refusal := range refused {
			if refusal.Why == "" || refusal.Field == "file" {
				t.Errorf("a refusal without its field or cause: %q", refusal)
			}
		}
		if err != nil || refused != nil {
			return
		}
		document, err := parseDocument(strings.NewReader(text))
		must(t, err)
		again, refused, err := Inspect(strings.NewReader(string(document)), "", nil)
		must(t, err)
		same(t, nil, refused)
		same(t, settings.Warnings, again.Warnings)
		same(t, settings.Options.Scheduling, again.Options.Scheduling)

		if ready := settings.Options.PodsReady; ready != nil && (ready.Timeout <= 0 || ready.RecoveryTimeout < 0 || ready.BackoffBase < 0 || ready.BackoffMax < 0) {
			t.Errorf("accepted %+v", ready)
		}
		if lease := settings.Process.Lease; lease != nil && (lease.Duration <= lease.RenewDeadline || lease.RenewDeadline <= lease.RetryPeriod || lease.RetryPeriod <= 0) {
			t.Errorf("accepted %+v", lease)
		}
	})
}

func TestAFilePastTheLimitIsNotReadToItsEnd(t *testing.T) {
	file := io.MultiReader(strings.NewReader(strings.Repeat("#", maxFileSize+64<<10)), iotest.ErrReader(io.ErrNoProgress))
	if _, _, err := Inspect(file, "", nil); err == nil || !strings.Contains(err.Error(), "over the limit of 1 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestCostIsLinearInTheFile(t *testing.T) {
	cost.Linear(t, 100, func(n int) func() {
		text := v1beta2File + "resources:\n  transformations:\n" + cost.Repeat(n, "  - {input: example.com/r#, outputs: {credits: 2}}\n")
		return func() { same(t, n, len(mustLoad(t, text).Options.Resources.Transformations)) }
	})
}
