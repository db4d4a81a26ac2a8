package display_test

import (
	"encoding/json"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"sigs.k8s.io/yaml"

	"allot.dev/allot/pkg/internal/command/display"
)

const hostile = "é█\x1b[2J\a\b\r\x7f\u009b31m\u0085"

// escaped writes a byte at a time, as a buffer may cut a character in two.
func escaped(t *testing.T, text string) string {
	var out strings.Builder
	if _, err := io.Copy(display.Escaping(&out), iotest.OneByteReader(strings.NewReader(text))); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestControlsBecomeText(t *testing.T) {
	const want = `é█^[[2J\u0007\u0008\u000d\u007f\u009b31m\u0085` + "\ufffd\ta\n"
	if got := escaped(t, hostile+"\x9b\ta\n"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOutputForProgramsKeepsItsMeaning(t *testing.T) {
	const want = "é\x1b[2J\a\u009b\u202e"
	for name, marshal := range map[string]func(any) ([]byte, error){"JSON": json.Marshal, "YAML": display.YAML} {
		text, err := marshal(want)
		if err != nil {
			t.Fatal(err)
		}
		var got string
		if err := yaml.Unmarshal([]byte(escaped(t, string(text))), &got); err != nil || got != want {
			t.Errorf("%s is read as %q with error %v, want %q", name, got, err, want)
		}
	}
}

func TestACellStaysInItsPlace(t *testing.T) {
	var page display.Page
	page.Row("a\u202e\n\x1b", "1")
	page.Row("b", "2")
	if got, want := page.String(), "a\\u202e ^[  1\nb           2\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOwnControlsPass(t *testing.T) {
	var out strings.Builder
	display.Clear(display.Escaping(display.Escaping(&out)))
	if got := out.String(); got != "\x1b[H\x1b[2J" {
		t.Errorf("got %q", got)
	}
}
