//go:build ruleguard

// Package ruleguard holds the lint rules that match syntax and not names.
package ruleguard

import "github.com/quasilyte/go-ruleguard/dsl"

func coreIsSequential(m dsl.Matcher) {
	m.Match(`go $_($*_)`, `select { $*_ }`, `$_ <- $_`, `<-$_`, `chan $_`).
		Where(m.File().PkgPath.Matches(`/pkg/internal/(quota|model|queue|cache|scheduler)(/|$)`) && !m.File().Name.Matches(`_test\.go$`)).
		Report(`the core has no goroutines or channels: one goroutine drives it from outside`)
}
