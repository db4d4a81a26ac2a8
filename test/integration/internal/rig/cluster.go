//go:build integration

// Package rig is the vocabulary of the integration tests: teams with quota, Jobs whose controller
// the test plays, and matchers. A step that fails ends the spec, unless its name begins with Try.
package rig

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"allot.dev/allot/test/sandbox"
)

// Run runs a package's specs. Eventually is patient, as only a failure waits for its end.
func Run(t *testing.T, name string, options ...any) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(30 * time.Second)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	SetDefaultConsistentlyDuration(time.Second)
	SetDefaultConsistentlyPollingInterval(100 * time.Millisecond)
	RunSpecs(t, name, options...)
}

// Cluster is a sandbox that specs share. Each keeps to its own teams.
type Cluster struct {
	*sandbox.Sandbox
	names int
}

// Start starts a sandbox that ends with the calling BeforeSuite or BeforeAll.
func Start(options sandbox.Options) *Cluster {
	GinkgoHelper()
	s, err := sandbox.Start(context.Background(), options)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(s.Stop)
	return &Cluster{Sandbox: s}
}

// Name returns a name that nothing else in the cluster has.
func (c *Cluster) Name(prefix string) string {
	c.names++
	return fmt.Sprintf("%s-%d", prefix, c.names)
}

// Must applies YAML manifests.
func (c *Cluster) Must(format string, args ...any) {
	GinkgoHelper()
	Expect(c.Apply(context.Background(), fmt.Sprintf(format, args...))).To(Succeed())
}

// Reconfigure restarts the manager with an addition to the shipped Configuration.
func (c *Cluster) Reconfigure(addition string) {
	GinkgoHelper()
	Expect(c.Manager.Configure(addition)).To(Succeed())
	Expect(c.Manager.Restart(context.Background())).To(Succeed())
}

// Crash kills the manager, does the given things while it is down, and starts it again.
func (c *Cluster) Crash(meanwhile ...func()) {
	GinkgoHelper()
	c.Manager.Kill()
	defer func() { Expect(c.Manager.Start(context.Background())).To(Succeed()) }()
	for _, do := range meanwhile {
		do()
	}
}

// Resources reads a list like "cpu=2 memory=1Gi".
func Resources(text string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for item := range strings.FieldsSeq(text) {
		name, amount, _ := strings.Cut(item, "=")
		list[corev1.ResourceName(name)] = resource.MustParse(amount)
	}
	return list
}
