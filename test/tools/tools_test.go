package tools

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

const helloModule = `module example.test/tools

go 1.26

tool example.test/hello/v2 // as greet

require example.test/hello/v2 v2.0.0

replace example.test/hello/v2 => ./hello
`

// enterCheckout makes a checkout that pins one tiny program, and an empty cache.
func enterCheckout(t *testing.T) {
	t.Helper()
	goCache, err := exec.CommandContext(t.Context(), "go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOCACHE", strings.TrimSpace(string(goCache)))
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Chdir(t.TempDir())
	write(t, "go.mod", helloModule)
	write(t, "hello/go.mod", "module example.test/hello/v2\n\ngo 1.26\n")
	write(t, "hello/main.go", `package main; func main() { print("hello") }`)
}

func write(t *testing.T, name, text string) {
	t.Helper()
	file := filepath.Join("test", "tools", "cluster", name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func greeting(t *testing.T, progress io.Writer) string {
	t.Helper()
	path, err := Path(t.Context(), progress, "greet")
	if err != nil {
		return err.Error()
	}
	out, err := exec.CommandContext(t.Context(), path).CombinedOutput()
	if err != nil {
		return err.Error()
	}
	return string(out)
}

func TestAProgramIsBuiltOncePerSetOfPins(t *testing.T) {
	enterCheckout(t)
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			if got := greeting(t, io.Discard); got != "hello" {
				t.Errorf("a concurrent caller got %q", got)
			}
		})
	}
	callers.Wait()

	var progress strings.Builder
	write(t, "hello/main.go", `package main; func main() { print("hello again") }`)
	write(t, "go.mod", "// A comment is not a pin.\n"+helloModule)
	if got := greeting(t, &progress); got != "hello" || progress.Len() > 0 {
		t.Errorf("with the same pins: got %q and progress %q, want the first build in silence", got, &progress)
	}
	write(t, "go.mod", strings.Replace(helloModule, "v2.0.0", "v2.1.0", 1))
	if got := greeting(t, &progress); got != "hello again" || !strings.Contains(progress.String(), "Building greet v2.1.0") {
		t.Errorf("with a new pin: got %q and progress %q, want a new build", got, &progress)
	}
}

func TestAMainOfOurOwnIsBuiltAgainWhenItChanges(t *testing.T) {
	enterCheckout(t)
	write(t, "go.mod", "module example.test/tools\n\ngo 1.26\n\ntool example.test/tools/greet\n")
	for _, word := range []string{"first", "second"} {
		write(t, "greet/main.go", `package main; func main() { print("`+word+`") }`)
		if got := greeting(t, io.Discard); got != word {
			t.Errorf("got %q, want %q", got, word)
		}
	}
}

func TestAnUnfinishedBuildLeavesNothingInTheWay(t *testing.T) {
	enterCheckout(t)
	write(t, "hello/main.go", "package main; func main() { missing() }")
	if got := greeting(t, io.Discard); !strings.Contains(got, "undefined: missing") {
		t.Errorf("got %q, want the compiler's complaint", got)
	}
	write(t, "hello/main.go", `package main; func main() { print("hello") }`)
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, err := Path(ctx, io.Discard, "greet"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("an interrupted build gave %v", err)
	}
	if got := greeting(t, io.Discard); got != "hello" {
		t.Errorf("the next build gave %q", got)
	}
}

func TestBuildFollowsTheSource(t *testing.T) {
	enterCheckout(t)
	write(t, "../../../go.mod", "module example.test\n\ngo 1.26\n")
	for _, word := range []string{"first", "first", "second"} {
		write(t, "../../../cmd/say/main.go", `package main; func main() { print("`+word+`") }`)
		path, err := Build(t.Context(), "cmd/say")
		if err != nil {
			t.Fatal(err)
		}
		if got, err := exec.CommandContext(t.Context(), path).CombinedOutput(); string(got) != word {
			t.Errorf("got %q, %v, want %q", got, err, word)
		}
	}
}

func TestAnUnknownNameListsTheKnownOnes(t *testing.T) {
	_, err := Path(t.Context(), io.Discard, "kubectI")
	if err == nil || !strings.Contains(err.Error(), "etcd") || !strings.Contains(err.Error(), "kubectl") {
		t.Errorf("got %v", err)
	}
}

func TestBuildTagsArePartOfThePins(t *testing.T) {
	enterCheckout(t)
	write(t, "hello/tagged.go", "//go:build polite\n\npackage main; func init() { print(\"well, \") }")
	for comment, want := range map[string]string{"": "hello", "// tags polite": "well, hello"} {
		write(t, "go.mod", strings.Replace(helloModule, "// as greet", comment, 1))
		path, err := Path(t.Context(), io.Discard, "hello")
		if err != nil {
			t.Fatal(err)
		}
		if got, err := exec.CommandContext(t.Context(), path).CombinedOutput(); err != nil || string(got) != want {
			t.Errorf("with %q: got %q (%v), want %q", comment, got, err, want)
		}
	}
}
