//go:build integration

// Package policy_test has queues take time into account on a real API server.
package policy_test

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/cli"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

func TestPolicy(t *testing.T) { rig.Run(t, "Queue policies") }

var cluster *rig.Cluster

var _ = BeforeSuite(func() {
	// A budget and a day's record start anew at midnight.
	if left := time.Until(time.Now().Truncate(24 * time.Hour).Add(24 * time.Hour)); left < 3*time.Minute {
		time.Sleep(left)
	}
	cluster = rig.Start(sandbox.Options{ManagerConfig: "admissionFairSharing: {}\nleaderElection: {retryPeriod: 200ms}\n"})
	rig.Create(cluster, &kueue.WorkloadPriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "high"}, Value: 10})
})

var _ = BeforeEach(func() { cluster.Manager.LogOnFailure(GinkgoT()) })

var _ = AfterSuite(func() { Expect(cluster.Manager.Log()).NotTo(ContainSubstring("panic")) })

type policyRef = rig.Ref[*allot.QueuePolicy]

const policyManifest = "{apiVersion: allot.dev/v1alpha1, kind: QueuePolicy, metadata: {name: %s}, spec: {%s}}"

var high = rig.WithLabel(kueue.WorkloadPriorityClassLabel, "high")

// newPolicy returns once the manager has seen the policy.
func newPolicy(name, spec string) policyRef {
	GinkgoHelper()
	cluster.Must(policyManifest, name, spec)
	policy := rig.Find(cluster, &allot.QueuePolicy{ObjectMeta: metav1.ObjectMeta{Name: name}})
	policy.Has("Active=")
	return policy
}

func limit(d time.Duration) string {
	return rig.WithLabel(kueue.MaxExecTimeSecondsLabel, strconv.Itoa(int(d.Seconds())))
}

func inQueue(name string) string { return rig.WithLabel(kueue.QueueLabel, name) }

// since waits for a Workload's condition to be true, and returns when it became so.
func since(wl rig.Ref[*kueue.Workload], condition string) time.Time {
	GinkgoHelper()
	wl.Has(condition + "=True")
	return meta.FindStatusCondition(wl.Now().Status.Conditions, condition).LastTransitionTime.UTC()
}

var stamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)

// promised returns the first time that a job's status names.
func promised(job *rig.Job) func() (time.Time, error) {
	return func() (time.Time, error) {
		return time.Parse(time.RFC3339, stamp.FindString(job.Now().Annotations[rig.StatusAnnotation]))
	}
}

// usage runs "allot usage".
func usage(format string, args ...any) (string, error) { return command("usage", format, args...) }

// command runs a command of allot against the cluster.
func command(name, format string, args ...any) (string, error) {
	var out strings.Builder
	cmd := cli.NewCommand()
	cmd.SetArgs(append([]string{name, "--kubeconfig=" + cluster.Kubeconfig}, strings.Fields(fmt.Sprintf(format, args...))...))
	cmd.SetOut(&out)
	cmd.SetErr(&out)
	err := cmd.ExecuteContext(context.Background())
	return out.String(), err
}
