//go:build ruleguard

// Package ruleguard holds the lint rules that match syntax and not names.
package ruleguard

import "github.com/quasilyte/go-ruleguard/dsl"

func engineIsSequential(m dsl.Matcher) {
	m.Match(`go $_($*_)`, `select { $*_ }`, `$_ <- $_`, `<-$_`, `chan $_`).
		Where(m.File().PkgPath.Matches(`/pkg/internal/engine(/|$)`) && !m.File().Name.Matches(`_test\.go$`)).
		Report(`the engine has no goroutines or channels: one goroutine drives it from outside`)
}
