package display

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"sigs.k8s.io/yaml"
)

// Escaping returns a writer through which no control character but a tab or a line feed passes. All of a command's
// output goes through one, so that no message has to remember which of its parts came from a user.
//
// ESC becomes ^[, as in kubectl. The others are spelled as in JSON, whose encoder lets some through, so that it
// keeps its meaning. YAML's lets none through.
func Escaping(out io.Writer) io.Writer { return &escaping{out: Raw(out)} }

// Raw returns the writer behind Escaping, for the command's own colours and for programs that it runs.
func Raw(out io.Writer) io.Writer {
	if e, ok := out.(*escaping); ok {
		return e.out
	}
	return out
}

// Clear empties a terminal.
func Clear(out io.Writer) { fmt.Fprint(Raw(out), "\x1b[H\x1b[2J") }

// YAML is yaml.Marshal, which goes by way of JSON and fails on the control characters that JSON leaves as they are.
func YAML(value any) ([]byte, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return yaml.JSONToYAML([]byte(escape(string(text), isControl)))
}

type escaping struct {
	out io.Writer
	// partial is the start of a character that the next write ends.
	partial string
}

func (e *escaping) Write(p []byte) (int, error) {
	text := e.partial + string(p)
	whole := wholeCharacters(text)
	e.partial = text[whole:]
	if _, err := io.WriteString(e.out, escape(text[:whole], isControl)); err != nil {
		return 0, err
	}
	return len(p), nil
}

// wholeCharacters returns the length of the text without a last character that is cut short.
func wholeCharacters(text string) int {
	for i := max(0, len(text)-utf8.UTFMax+1); i < len(text); i++ {
		if !utf8.FullRuneInString(text[i:]) {
			return i
		}
	}
	return len(text)
}

func isControl(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }

// disturbsPage adds the characters that turn the rest of a line around.
func disturbsPage(r rune) bool { return isControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// escape also replaces bytes that are not UTF-8, some of which a terminal takes for controls.
func escape(text string, unwanted func(rune) bool) string {
	var escaped strings.Builder
	escaped.Grow(len(text))
	for _, r := range text {
		switch {
		case r == '\x1b':
			escaped.WriteString("^[")
		case unwanted(r):
			fmt.Fprintf(&escaped, `\u%04x`, r)
		default:
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}
