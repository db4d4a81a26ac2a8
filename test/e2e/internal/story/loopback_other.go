//go:build e2e && !linux

package story

import (
	"github.com/onsi/gomega"

	"allot.dev/allot/test/sandbox"
)

// expectLoopback needs Linux's /proc.
func expectLoopback(gomega.Gomega, *sandbox.Operator, *sandbox.Process) {}
