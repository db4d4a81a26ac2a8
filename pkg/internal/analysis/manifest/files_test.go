package manifest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/analysis/manifest"
	"allot.dev/allot/test/cost"
)

// inFolder moves the test to a folder with the files.
func inFolder(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		NewWithT(t).Expect(os.MkdirAll(filepath.Dir(name), 0o700)).To(Succeed())
		NewWithT(t).Expect(os.WriteFile(name, []byte(text), 0o600)).To(Succeed())
	}
}

func TestOtherFilesInAFolderAreLeftOutAndNamed(t *testing.T) {
	const patch = "{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main}, spec: {stopPolicy: Hold}}"
	others := map[string]struct{ text, what string }{
		"kustomization.yaml":         {"resources: [queues.yaml]\npatches: [{path: hold.yaml}]", "a kustomization"},
		"hold.yaml":                  {patch, "a patch of kustomization.yaml"},
		"dev/kustomization.yml":      {"{apiVersion: kustomize.config.k8s.io/v1beta1, kind: Kustomization}", "a kustomization"},
		"dev/operations.json":        {`[{"op": "add", "path": "/x", "value": {"kind": "Job"}}]`, "no manifest"},
		"chart/Chart.yaml":           {"apiVersion: v2\nname: queues", "the description of a Helm chart"},
		"chart/values-prod.yaml":     {"kind: Deployment\nreplicas: 2", "values for a Helm chart"},
		"chart/templates/a/one.yaml": {"apiVersion: v1\nkind: Pod\n{{- include \"x\" . }}", "a Helm template"},
		"admin.yaml":                 {"apiVersion: v1\nkind: Config\nusers: []", "a kubeconfig"},
		".gitlab-ci.yml":             {"stages: [test]", "no manifest"},
		"tsconfig.json":              {"{\n// strict\n\"a\": [}", "no manifest"},
	}
	files := map[string]string{
		"queues.yaml": clean, "queues.yaml~": "{", "queues.yaml.orig": "{", "._queues.yaml": "\x00\x05",
		"chart/templates/plain.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: lab}}",
	}
	for name, other := range others {
		files[name] = other.text
	}
	inFolder(t, files)
	g := NewWithT(t)
	g.Expect(os.Symlink("someone@somewhere.1", ".#queues.yaml")).To(Succeed())

	var notes strings.Builder
	objects, err := manifest.Reader{Recursive: true, Notes: &notes}.Read(".")
	g.Expect(objects, err).To(HaveExactElements(
		HaveField("String()", "Namespace lab"), HaveField("String()", "ClusterQueue team"),
		HaveField("String()", "LocalQueue default/main")))
	g.Expect(strings.Count(notes.String(), "\n")).To(Equal(len(others)))
	for name, other := range others {
		g.Expect(notes.String()).To(ContainSubstring(name + " is left out, as it is " + other.what))
	}
	g.Expect(manifest.Reader{}.Read(".gitlab-ci.yml")).Error().To(MatchError(ContainSubstring("not a Kubernetes object")))
}

func TestABrokenManifestIsNeverPassedOver(t *testing.T) {
	const namespace = `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a"}}`
	for text, want := range map[string]string{
		"apiVersion: batch/v1\nmetadata: {name: a}":          "not a Kubernetes object",
		"metadata: {name: a}\nspec: {}":                      "not a Kubernetes object",
		"ApiVersion: v1\nKind: Pod":                          "not a Kubernetes object",
		"apiVersion:v1\nkind:Pod":                            "not a Kubernetes object",
		clean + "---\nstray: text":                           "values.yaml:13: not a Kubernetes object",
		"kind: Pod\n\tspec: {}":                              "no tabs",
		"a\x00p\x00i\x00":                                    "control characters",
		"kind: Pod\n{{- if .Values.on }}":                    "render it first",
		"[" + namespace + "]":                                "a bare list",
		"{apiVersion: v1, kind: List, item: [{}]}":           `under "items"`,
		"{apiVersion: v1, kind: List, items: {kind: Pod}}":   `under "items"`,
		namespace + "\n" + strings.TrimRight(namespace, "}"): "more text follows the end",
		clean + "...\nkind: Pod":                             "more text follows the end",
		"  apiVersion: v1\n  kind: Pod\nspec: {}":            "more text follows the end",
		`{"apiVersion": "v1", "kind": "Pod", "kind": "X"}`:   `duplicate field "kind"`,
		"{apiVersion: batch/v1, kind: job}":                  `supported values: "Job"`,
		"{apiVersion: batch/v1, kind: Jobs}":                 `supported values: "Job"`,
		"```yaml\n" + clean + "```":                          "remove the lines of backquotes",
		"{apiVersion: v1, kind: Job}":                        `supported values: "batch/v1"`,
	} {
		inFolder(t, map[string]string{"values.yaml": text})
		objects, err := manifest.Reader{}.Read(".")
		if err == nil {
			_, err = manifest.Events(objects)
		}
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)), text)
	}
}

func TestWhatKubectlTakesIsRead(t *testing.T) {
	g := NewWithT(t)
	g.Expect(parse("{apiVersion: v1, kind: List, metadata: {}, items: null}")).To(BeEmpty())
	g.Expect(parse("{apiVersion: v1, kind: LIST, items: [{apiVersion: v1, kind: Secret}, {apiVersion: v1, kind: Pod}]}")).
		To(HaveLen(2))
	g.Expect(parse("{apiVersion: example.com/v1, kind: AllowList, spec: {}}")).To(HaveLen(1))
	g.Expect(parse("{apiVersion: batch.volcano.sh/v1alpha1, kind: Job}")).To(HaveLen(1))
	g.Expect(parse("\ufeff" + clean + "\ufeff---\n" + clean)).To(HaveLen(4))
	g.Expect(parse(`
apiVersion: v1
kind: NamespaceList
items:
- metadata: &first {name: a, annotations: {team: vision}}
- metadata: {<<: *first, name: b}
`)).To(ContainElement(HaveKeyWithValue("metadata", And(HaveKeyWithValue("name", "b"), HaveKey("annotations")))))
}

func TestAliasesAreRefusedBeforeTheyAreExpanded(t *testing.T) {
	const start = "apiVersion: v1\nkind: ConfigMap\n"
	long := start + "a: &a " + strings.Repeat("x", 80_000) + "\n"
	var nested strings.Builder
	nested.WriteString(start + "a: &a [x, x]\n")
	for level := 'b'; level <= 'z'; level++ {
		fmt.Fprintf(&nested, "%c: &%[1]c [*%c, *%[2]c, *%[2]c, *%[2]c]\n", level, level-1)
	}
	for name, text := range map[string]string{
		"a long string":  long + "b: [" + strings.Repeat("*a, ", 20_000) + "]",
		"nested lists":   nested.String(),
		"many documents": strings.Repeat(long+"b: ["+strings.Repeat("*a, ", 100)+"]\n---\n", 10),
	} {
		g := NewWithT(t)
		_, bytes := cost.Of(func() {
			g.Expect(parse(text)).Error().To(MatchError(MatchRegexp(`^f.yaml: line \d+: .*the limit of 16 MiB`)), name)
		})
		g.Expect(bytes).To(BeNumerically("<", 200<<20), name)
	}
}

func TestVastQuantitiesAreRefusedInAnyObject(t *testing.T) {
	const node = "apiVersion: v1\nkind: Node\nmetadata: {name: a, uid: stored}\nstatus:\n  capacity: {cpu: VAST}"
	for _, text := range []string{
		node,
		"{apiVersion: v1, kind: LimitRange, spec: {limits: [{default: {cpu: VAST}}]}}",
		"{apiVersion: node.k8s.io/v1, kind: RuntimeClass, overhead: {podFixed: {cpu: VAST}}}",
		"{apiVersion: allot.dev/v1alpha1, kind: QueuePolicy, spec: {budgets: [{hours: VAST}]}}",
		"{apiVersion: ray.io/v1, kind: RayCluster, spec: {autoscalerOptions: {resources: {limits: {cpu: VAST}}}}}",
		`{"apiVersion": "v1", "kind": "Node", "status": {"capacity": {"cpu": VAST}}}`,
	} {
		for _, outOfRange := range []string{"1e999999999", `"1e-999999999"`, "1e300", `"` + strings.Repeat("9", 200) + `"`} {
			NewWithT(t).Expect(parse(strings.Replace(text, "VAST", outOfRange, 1))).Error().
				To(MatchError(ContainSubstring("fewer than 100 digits and an exponent of at most two")), text)
		}
	}
	g := NewWithT(t)
	objects, err := manifest.Reader{}.Parse("f.yaml", strings.NewReader(strings.Replace(node, "VAST", "1e999999999", 1)))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(objects[0].Into(&corev1.Node{})).To(MatchError(HavePrefix("f.yaml:5: Node a: status.capacity.cpu")))
}
