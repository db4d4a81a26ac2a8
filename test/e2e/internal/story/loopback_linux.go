//go:build e2e

package story

import (
	"fmt"
	"slices"

	. "github.com/onsi/gomega"
	"github.com/prometheus/procfs"

	"allot.dev/allot/test/sandbox"
)

// ExpectLoopback looks at a program's sockets, as its next release may bring a listener that the sandbox does not know of.
func ExpectLoopback(g Gomega, name string, process *sandbox.Process) {
	proc, err := procfs.NewDefaultFS()
	g.Expect(err).NotTo(HaveOccurred())
	sockets, err := proc.NetTCP()
	g.Expect(err).NotTo(HaveOccurred())
	overIPv6, _ := proc.NetTCP6() // A machine may have none.
	self, err := proc.Proc(process.PID())
	g.Expect(err).NotTo(HaveOccurred())
	open, err := self.FileDescriptorTargets()
	g.Expect(err).NotTo(HaveOccurred())
	var addresses []string
	for _, socket := range slices.Concat(sockets, overIPv6) {
		if slices.Contains(open, fmt.Sprintf("socket:[%d]", socket.Inode)) {
			addresses = append(addresses, socket.LocalAddr.String())
		}
	}
	g.Expect(addresses).To(HaveEach("127.0.0.1"), "the sockets of %s", name)
}
