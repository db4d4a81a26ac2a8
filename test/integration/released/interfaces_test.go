//go:build integration

package released_test

import (
	"context"
	"flag"
	"fmt"
	"go/types"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/tools/go/packages"
	"k8s.io/apimachinery/pkg/util/sets"

	"allot.dev/allot/pkg/cli"
	"allot.dev/allot/test/tools"
)

var add = flag.Bool("add", false, "add new interfaces to the lists in testdata/added")

// An interface is a set of lines, so a change is a removal and an addition. Nothing here takes a line off a list.
var _ = DescribeTable("The lists of interfaces match", func(ctx context.Context, list string, describe func(context.Context) []string) {
	promised := sets.New[string]()
	for _, file := range must(filepath.Glob("testdata/*/" + list)) {
		promised.Insert(slices.Collect(strings.Lines(read(file)))...)
	}
	present := sets.New[string]()
	for _, line := range describe(ctx) {
		present.Insert(line + "\n")
	}
	for line := range promised {
		// A flag that is no longer required breaks nobody.
		if flag, required := strings.CutSuffix(line, " required\n"); required && present.Has(flag+"\n") {
			present.Insert(line)
		}
	}
	missingFrom := func(a, b sets.Set[string]) string { return strings.Join(sets.List(b.Difference(a)), "") }
	if gone := missingFrom(present, promised); gone != "" {
		Fail("These were removed or changed, and must keep working:\n" + gone)
	}
	if added, file := missingFrom(promised, present), filepath.Join("testdata/added", list); *add {
		write(file, read(file)+added)
	} else if added != "" {
		Fail("These are new. If they are to be kept for ever, run \"make promise\":\n" + added)
	}
},
	Entry("the exported Go API", "go.txt", goAPI),
	Entry("the commands and flags", "commands.txt", func(ctx context.Context) []string {
		return append(commands(cli.NewCommand()), managerFlags(ctx)...)
	}),
)

// goAPI has struct tags too, as they name the fields of stored objects.
func goAPI(ctx context.Context) (lines []string) {
	const module = "allot.dev/allot/"
	load := func(mode packages.LoadMode, patterns ...string) []*packages.Package {
		return must(packages.Load(&packages.Config{Context: ctx, Dir: must(tools.Root()), Mode: mode}, patterns...))
	}
	var public []string
	for _, p := range load(packages.NeedName, "./apis/...", "./pkg/...") {
		if !strings.Contains(p.PkgPath+"/", "/internal/") {
			public = append(public, p.PkgPath)
		}
	}
	for _, p := range load(packages.NeedName|packages.NeedTypes, public...) {
		Expect(p.Errors).To(BeEmpty())
		spell := func(t types.Type) string {
			return strings.ReplaceAll(types.TypeString(unnamed(t), types.RelativeTo(p.Types)), module, "")
		}
		for _, name := range p.Types.Scope().Names() {
			if object := p.Types.Scope().Lookup(name); object.Exported() {
				for _, feature := range features(object, spell) {
					lines = append(lines, strings.TrimPrefix(p.PkgPath, module)+" "+name+feature)
				}
			}
		}
	}
	return lines
}

func features(object types.Object, spell func(types.Type) string) (lines []string) {
	switch object := object.(type) {
	case *types.Const:
		return []string{" const " + spell(object.Type()) + " = " + object.Val().ExactString()}
	case *types.Var:
		return []string{" var " + spell(object.Type())}
	case *types.Func:
		return []string{" " + spell(object.Type())}
	}
	named, defined := object.Type().(*types.Named)
	if !defined {
		return []string{" = " + spell(types.Unalias(object.Type()))}
	}
	member := func(m types.Object, rest string) {
		if m.Exported() {
			lines = append(lines, strings.TrimSpace("."+m.Name()+" "+spell(m.Type())+" "+rest))
		}
	}
	for method := range named.Methods() {
		_, pointer := method.Signature().Recv().Type().(*types.Pointer)
		member(method, map[bool]string{true: "on pointer"}[pointer])
	}
	switch t := named.Underlying().(type) {
	case *types.Struct:
		for i := range t.NumFields() {
			member(t.Field(i), map[bool]string{true: "embedded "}[t.Field(i).Embedded()]+t.Tag(i))
		}
		return append(lines, " struct")
	case *types.Interface:
		for method := range t.Methods() {
			member(method, "")
		}
		return append(lines, " interface")
	default:
		return append(lines, " "+spell(t))
	}
}

// unnamed drops the names of a function's parameters and results, which no caller depends on.
func unnamed(t types.Type) types.Type {
	f, ok := t.(*types.Signature)
	if !ok || f.TypeParams() != nil {
		return t
	}
	strip := func(tuple *types.Tuple) *types.Tuple {
		var all []*types.Var
		for v := range tuple.Variables() {
			all = append(all, types.NewParam(0, nil, "", v.Type()))
		}
		return types.NewTuple(all...)
	}
	return types.NewSignatureType(nil, nil, nil, strip(f.Params()), strip(f.Results()), f.Variadic())
}

func commands(cmd *cobra.Command) []string {
	path := cmd.CommandPath()
	lines := []string{path}
	for _, alias := range cmd.Aliases {
		lines = append(lines, path+" alias "+alias)
	}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		line := fmt.Sprintf("%s --%s %s", path, f.Name, f.Value.Type())
		if f.Name != "cache-dir" { // its default is in the user's home
			line += fmt.Sprintf(" default %q", f.DefValue)
		}
		if f.Annotations[cobra.BashCompOneRequiredFlag] != nil {
			line += " required"
		}
		if lines = append(lines, line); f.Shorthand != "" {
			lines = append(lines, fmt.Sprintf("%s -%s is --%s", path, f.Shorthand, f.Name))
		}
	})
	for _, sub := range cmd.Commands() {
		lines = append(lines, commands(sub)...)
	}
	return lines
}

func managerFlags(ctx context.Context) (lines []string) {
	help := must(exec.CommandContext(ctx, must(tools.Build(ctx, "cmd/allot-manager")), "--help").Output())
	for _, f := range regexp.MustCompile(`(?m)^  -(\S+)( \S)?`).FindAllStringSubmatch(string(help), -1) {
		lines = append(lines, "allot-manager --"+f[1]+map[bool]string{true: " VALUE"}[f[2] != ""])
	}
	return lines
}
