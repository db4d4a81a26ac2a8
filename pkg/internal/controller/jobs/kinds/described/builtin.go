package described

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"sigs.k8s.io/yaml"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/pkg/internal/object/framework"
	"allot.dev/allot/pkg/internal/runtime/store"
)

//go:embed builtin/*.yaml
var builtinFiles embed.FS

var builtins = sync.OnceValue(func() []allot.JobKind {
	var all []allot.JobKind
	names, _ := fs.Glob(builtinFiles, "builtin/*.yaml")
	for _, name := range names {
		var list allot.JobKindList
		data, _ := builtinFiles.ReadFile(name)
		if err := yaml.UnmarshalStrict(data, &list); err != nil {
			panic(fmt.Sprintf("%s: %v", name, err)) // part of the program, which any test of it reads
		}
		all = append(all, list.Items...)
	}
	return all
})

// Builtins returns every built-in description.
func Builtins() []allot.JobKind { return slices.Clone(builtins()) }

// Builtin returns the built-in descriptions of the resource that has the named CRD, one for each version.
func Builtin(crd string) []allot.JobKind {
	return slices.DeleteFunc(Builtins(), func(kind allot.JobKind) bool { return kind.Name != crd })
}

// CompileBuiltin returns a built-in kind, whether or not its CRD is installed.
func CompileBuiltin(crd, version string) (*Kind, error) {
	f, listed := framework.ForCRD(crd)
	for _, description := range Builtin(crd) {
		if listed && description.Spec.Version == version {
			resource := store.Resource{Kind: f.GroupKind().WithVersion(version), Plural: f.Resource().Resource}
			return Compile(&description.Spec, resource)
		}
	}
	return nil, fmt.Errorf("no built-in kind describes version %s of %s", version, crd)
}
