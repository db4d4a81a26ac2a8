//go:build integration

// Package history_test checks the manual's pages on history and on charging, with each database.
package history_test

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/cli"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

func TestHistory(t *testing.T) { rig.Run(t, "History") }

type cluster struct{ *rig.Cluster }

func start(database sandbox.Database) cluster {
	c := cluster{rig.Start(sandbox.Options{History: database})}
	c.Aggregate("allot-batch-user-role")
	return c
}

// allot returns all that a command prints, with its notes last.
func (c cluster) allot(args ...string) (string, error) {
	stdout, stderr, err := c.execute(args)
	return stdout + stderr, err
}

func (c cluster) execute(args []string) (stdout, stderr string, err error) {
	var out, notes strings.Builder
	cmd := cli.NewCommand()
	cmd.SetArgs(append(args, "--kubeconfig="+c.Kubeconfig))
	cmd.SetOut(&out)
	cmd.SetErr(&notes)
	err = cmd.ExecuteContext(context.Background())
	return out.String(), notes.String(), err
}

type record struct {
	Name, User, Outcome string
	RunCount            int
}

func (c cluster) records(args ...string) ([]record, error) {
	stdout, _, err := c.execute(append([]string{"history", "-o=json"}, args...))
	if err != nil {
		return nil, err
	}
	var list struct{ Jobs []record }
	err = json.Unmarshal([]byte(stdout), &list)
	return list.Jobs, err
}

func ended(name, outcome string, runs int) types.GomegaMatcher {
	return And(HaveField("Name", name), HaveField("Outcome", outcome), HaveField("RunCount", runs))
}

func (c cluster) batches() ([]corev1.ConfigMap, error) {
	var list corev1.ConfigMapList
	err := c.Client.List(context.Background(), &list, client.InNamespace(sandbox.ManagerNamespace), client.HasLabels{"allot.dev/history"})
	return list.Items, err
}

// submitAs gives a user only Allot's user role in the team's namespace, and has them submit a Job.
func (c cluster) submitAs(user string, team *rig.Team, name, requests string) *rig.Job {
	GinkgoHelper()
	rig.Create(c.Cluster, &rbacv1.RoleBinding{
		ObjectMeta: team.Meta(c.Name("user")), Subjects: []rbacv1.Subject{{Kind: "User", Name: user}},
		RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "allot-batch-user-role"},
	})
	as, err := c.ClientFor(user)
	Expect(err).NotTo(HaveOccurred())
	job := team.NewJob(name, 1, requests)
	Eventually(func() error { return as.Create(context.Background(), job) }).Should(Succeed())
	return &rig.Job{Ref: rig.Find(c.Cluster, job)}
}

// remove deletes a Job, and plays the garbage collector. It returns whether the Workload has gone.
func remove(job *rig.Job) (gone func() bool) {
	GinkgoHelper()
	wl := job.Workload()
	job.Delete(client.PropagationPolicy("Background"))
	wl.Delete()
	return wl.Gone
}

// offline runs a command that takes no cluster.
func offline(out *strings.Builder, args ...string) error {
	cmd := cli.NewCommand()
	cmd.SetArgs(args)
	cmd.SetOut(out)
	cmd.SetErr(out)
	return cmd.ExecuteContext(context.Background())
}

func number(cell string) float64 {
	GinkgoHelper()
	value, err := strconv.ParseFloat(cell, 64)
	Expect(err).NotTo(HaveOccurred())
	return value
}
