package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

const host = runtime.GOOS + "/" + runtime.GOARCH

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// enterCheckout stands in for the product with programs that print their version.
// The real ones are static only with settings that compile all of Kubernetes once more.
func enterCheckout(t *testing.T) {
	t.Helper()
	program := &fstest.MapFile{Data: []byte(`package main; import "allot.dev/allot/pkg/cli"; func main() { cli.Run() }`)}
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{
		"go.mod":                    {Data: []byte("module allot.dev/allot\ngo 1.26")},
		"LICENSE":                   {Data: []byte("The licence")},
		"cmd/allot/main.go":         program,
		"cmd/allot-manager/main.go": program,
		"pkg/cli/cli.go":            {Data: []byte(`package cli; import "allot.dev/allot/pkg/internal/runtime/version"; func Run() { print(version.String()) }`)},
		"pkg/internal/runtime/version/version.go": {Data: []byte(`package version; var release string; func String() string { return release }`)},
	}); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
}

func succeed(t *testing.T, args string) string {
	t.Helper()
	var out strings.Builder
	if err := run(t.Context(), strings.Fields("-version=v1.2.3 "+args), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// unpack expects a tar to hold just the wanted files, each as "mode name", and returns their folder.
func unpack(t *testing.T, packed io.Reader, want ...string) string {
	t.Helper()
	dir, archive := t.TempDir(), tar.NewReader(packed)
	var got []string
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		got = append(got, fmt.Sprintf("%o %s", header.Mode, header.Name))
		if err := os.WriteFile(filepath.Join(dir, header.Name), must(io.ReadAll(archive)), header.FileInfo().Mode()); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("files = %q, want %q", got, want)
	}
	return dir
}

func expectVersion(t *testing.T, program string) {
	t.Helper()
	if got := string(must(exec.CommandContext(t.Context(), program).CombinedOutput())); got != "v1.2.3" {
		t.Errorf("%s says that it is %q", program, got)
	}
}

func checkImage(t *testing.T, image v1.Image) {
	t.Helper()
	if err := validate.Image(image); err != nil {
		t.Fatal(err)
	}
	file := must(image.ConfigFile())
	if got, want := fmt.Sprint(file.Platform(), file.Config.Entrypoint, file.Config.User), "linux/"+runtime.GOARCH+" [/allot-manager]65532:65532"; got != want {
		t.Errorf("configuration = %q, want %q", got, want)
	}
	dir := unpack(t, mutate.Extract(image), "644 LICENSE", "755 allot-manager")
	if runtime.GOOS == "linux" {
		expectVersion(t, filepath.Join(dir, file.Config.Entrypoint[0]))
	}
}

func TestImageTarball(t *testing.T) {
	enterCheckout(t)
	succeed(t, "-platforms=linux/"+runtime.GOARCH+" image")
	tag := must(name.NewTag("allot-manager:v1.2.3"))
	checkImage(t, must(tarball.ImageFromPath("dist/allot-manager_v1.2.3_"+runtime.GOARCH+".image.tar", &tag)))
}

func TestImagePush(t *testing.T) {
	enterCheckout(t)
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	repository := server.Listener.Addr().String() + "/team/manager"

	out := succeed(t, "-platforms=linux/"+runtime.GOARCH+" -repository="+repository+" image")
	tag := must(name.NewTag(repository + ":v1.2.3"))
	checkImage(t, must(remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH}))))
	if want := fmt.Sprintf("%s@%s\n", tag, must(remote.Head(tag)).Digest); !strings.HasSuffix(out, want) {
		t.Errorf("output = %q, want it to end with %q", out, want)
	}
}

func TestArchives(t *testing.T) {
	const args = "-platforms=" + host + " -url=https://example.com/v1.2.3/ archives"
	enterCheckout(t)
	succeed(t, args)
	checksums, manifest := string(must(os.ReadFile("dist/checksums.txt"))), string(must(os.ReadFile("dist/allot.yaml")))
	file := "allot_v1.2.3_" + runtime.GOOS + "_" + runtime.GOARCH + ".tar.gz"
	archive := must(os.ReadFile("dist/" + file))
	sum := sha256.Sum256(archive)
	if want := fmt.Sprintf("%x  %s\n", sum, file); checksums != want {
		t.Errorf("checksums = %q, want %q", checksums, want)
	}
	if want := fmt.Sprintf("uri: \"https://example.com/v1.2.3/%s\"\n      sha256: \"%x\"\n      bin: allot\n", file, sum); !strings.Contains(manifest, want) {
		t.Errorf("the krew manifest lacks %q:\n%s", want, manifest)
	}
	dir := unpack(t, must(gzip.NewReader(bytes.NewReader(archive))), "644 LICENSE", "755 allot", "755 allot-manager")
	expectVersion(t, filepath.Join(dir, "allot"))
	expectVersion(t, filepath.Join(dir, "allot-manager"))

	succeed(t, args)
	if again := string(must(os.ReadFile("dist/checksums.txt"))); again != checksums {
		t.Errorf("a second run gave another archive:\n%s%s", checksums, again)
	}
}

func TestRefusals(t *testing.T) {
	enterCheckout(t)
	for args, want := range map[string]string{
		"-version=1.2 -platforms=linux/amd64 archives": "must be like v1.2.3",
		"-platforms=linux archives":                    "must be like linux/amd64",
		"-platforms=linux/abacus archives":             "building for linux/abacus",
		"-platforms=darwin/arm64 image":                "images are for linux",
		"-platforms=linux/amd64,linux/arm64 image":     "one platform",
		// No image is for darwin, so nothing would be sent even if the name passed.
		"-platforms=darwin/arm64 -repository=team/manager image": "must be like registry.example.com",
	} {
		err := run(t.Context(), strings.Fields("-version=v1.2.3 "+args), io.Discard)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error = %v, want %q", args, err, want)
		}
	}
	if _, err := os.Stat("dist"); err == nil {
		t.Error("a refused release wrote files")
	}
}
