//go:build ruleguard

package ruleguard

import "github.com/quasilyte/go-ruleguard/dsl"

// headersOnlyDeclare lets the header of an if or a switch declare variables with :=, and do nothing else. Any other
// statement there has an effect that outlives the branch, in a place where a reader expects only a test.
func headersOnlyDeclare(m dsl.Matcher) {
	m.Match(
		`if $init; $_ { $*_ }`,
		// No wildcard stands for an else branch, so chains are spelled out, up to a length that calls for a switch.
		`if $init; $_ { $*_ } else { $*_ }`,
		`if $init; $_ { $*_ } else if $*_ { $*_ }`,
		`if $init; $_ { $*_ } else if $*_ { $*_ } else { $*_ }`,
		`if $init; $_ { $*_ } else if $*_ { $*_ } else if $*_ { $*_ }`,
		`if $init; $_ { $*_ } else if $*_ { $*_ } else if $*_ { $*_ } else { $*_ }`,
		`switch $init; { $*_ }`,
		`switch $init; $_ { $*_ }`,
		`switch $init; $_.(type) { $*_ }`,
		`switch $init; $_ := $_.(type) { $*_ }`,
	).
		Where(m.File().PkgPath.Matches(`^allot\.dev/allot/(pkg|cmd)/`) && !m.File().Name.Matches(`_test\.go$`) &&
			!m["init"].Text.Matches(`^[\w\s,]+:=`)).
		At(m["init"]).
		Report(`a header may only declare with :=; put $init on a line of its own`)
}
