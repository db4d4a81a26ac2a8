//go:build ruleguard

package main

// The linter compiles the project's rules within the module that it checks.
import _ "github.com/quasilyte/go-ruleguard/dsl"
