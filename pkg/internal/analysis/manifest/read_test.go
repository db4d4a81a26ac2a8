package manifest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"allot.dev/allot/pkg/internal/analysis/manifest"
)

const clean = `apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: team}
spec:
  cohortName: all
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: main}
spec:
  clusterQueue: team
`

func parse(text string) (contents []map[string]any, err error) {
	objects, err := manifest.Reader{Namespace: "lab"}.Parse("f.yaml", strings.NewReader(text))
	for _, o := range objects {
		if err := o.Valid(); err != nil {
			return nil, err
		}
		contents = append(contents, o.Object)
	}
	return contents, err
}

func TestFormsReadAlike(t *testing.T) {
	g := NewWithT(t)
	want, err := parse(clean)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(want).To(HaveExactElements(
		HaveKeyWithValue("spec", HaveKeyWithValue("queueingStrategy", "BestEffortFIFO")), HaveKeyWithValue("metadata", HaveKeyWithValue("namespace", "lab"))))

	const (
		queue = `{"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "ClusterQueue", "metadata": {"name": "team"}, "spec": {"cohortName": "all"}}`
		local = `{"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "LocalQueue", "metadata": {"name": "main"}, "spec": {"clusterQueue": "team"}}`
	)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	g.Expect(err).NotTo(HaveOccurred())
	for name, text := range map[string]string{
		"BOM":             "\ufeff" + clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16":          utf16,
		"empty documents": "---\n# a title\n---\n" + clean + "---\n\n",
		"older version":   strings.NewReplacer("v1beta2", "v1beta1", "cohortName", "cohort").Replace(clean),
		"JSON values":     queue + "\n" + local,
		"a List":          `{"apiVersion": "v1", "kind": "List", "items": [` + queue + "," + local + "]}",
	} {
		g.Expect(parse(text)).To(Equal(want), name)
	}
}

func TestErrorsNameTheLineAndTheFix(t *testing.T) {
	for old, tc := range map[string]struct{ new, want string }{
		"  clusterQueue: team":      {"\tclusterQueue: team", `^f.yaml: line 11: .*no tabs`},
		"clusterQueue: team":        {"clusterQueue: a\n  clusterQueue: b", `^f.yaml: line 12: key "clusterQueue" already set`},
		"clusterQueue":              {"clusterqueue", `^f.yaml:11: LocalQueue lab/main: .*did you mean clusterQueue`},
		"kind: LocalQueue":          {"kind: Localqueue", `^f.yaml:8: .*supported values: .*"LocalQueue"`},
		"kind: LocalQueue\n":        {"", `^f.yaml:7: not a Kubernetes object`},
		"v1beta2\nkind: LocalQueue": {"v1\nkind: LocalQueue", `^f.yaml:7: .*supported values: .*v1beta2`},
	} {
		NewWithT(t).Expect(parse(strings.Replace(clean, old, tc.new, 1))).Error().To(MatchError(MatchRegexp(tc.want)))
	}
}

func TestPaths(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	g.Expect(os.Mkdir(filepath.Join(dir, "inner"), 0o700)).To(Succeed())
	g.Expect(manifest.Reader{}.Read(dir)).Error().To(MatchError(ContainSubstring("has no .yaml")))
	for _, name := range []string{"a.YML", "notes.txt", "inner/b.yaml"} {
		g.Expect(os.WriteFile(filepath.Join(dir, name), []byte(clean), 0o600)).To(Succeed())
	}
	g.Expect(manifest.Reader{Stdin: strings.NewReader(clean)}.Read(dir, "-")).To(HaveLen(4))
	g.Expect(manifest.Reader{Recursive: true}.Read(dir)).To(HaveLen(4))
	g.Expect(manifest.Reader{}.Read(filepath.Join(dir, "none"))).Error().To(MatchError(HaveSuffix("none does not exist")))

	g.Expect(os.Truncate(filepath.Join(dir, "a.YML"), manifest.MaxSize+1)).To(Succeed())
	g.Expect(manifest.Reader{}.Read(dir)).Error().To(MatchError(ContainSubstring("over the limit of 256 MiB")))
}

func TestAQueueTakesAFractionWithoutQuotes(t *testing.T) {
	for _, kind := range []string{"ClusterQueue", "Cohort"} {
		written := func(half string) string {
			return `{apiVersion: kueue.x-k8s.io/v1beta2, kind: ` + kind + `, metadata: {name: a}, spec: {fairSharing: {weight: ` + half +
				`}, resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, nominalQuota: ` + half + `}]}]}]}}`
		}
		g := NewWithT(t)
		want, err := parse(written("500m"))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(parse(written("0.5"))).To(Equal(want))
	}
}
