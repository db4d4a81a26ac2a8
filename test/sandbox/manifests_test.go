package sandbox

import (
	"strings"
	"testing"
)

func TestDecodeKeepsEveryObjectWhateverTheLineEnding(t *testing.T) {
	const manifests = "\ufeff---\nkind: A\n---\n# Nothing here.\n---\nkind: B\n---\n"
	for _, ending := range []string{"\n", "\r\n", "\r"} {
		objects, err := Decode(strings.ReplaceAll(manifests, "\n", ending))
		if err != nil || len(objects) != 2 || objects[0].GetKind() != "A" || objects[1].GetKind() != "B" {
			t.Errorf("with %q: got %v, %v, want A and B", ending, objects, err)
		}
	}
}
