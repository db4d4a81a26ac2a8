//go:build e2e && !linux

package story

import (
	"github.com/onsi/gomega"

	"allot.dev/allot/test/sandbox"
)

// ExpectLoopback needs Linux's /proc.
func ExpectLoopback(gomega.Gomega, string, *sandbox.Process) {}
