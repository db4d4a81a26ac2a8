//go:build integration

// Package reapply_test applies manifests again, with the tools that people use and the shipped user role.
// No operator runs: the specs write the status that it would.
package reapply_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
	"allot.dev/allot/test/tools"
)

const (
	// The one dongle in four that the quota lacks has a Job start with fewer pods.
	quota  = "cpu=1000 ephemeral-storage=1Ti example.com/dongle=3 memory=1Ti nvidia.com/gpu=1000"
	flavor = "spot"
)

type object = *unstructured.Unstructured

var (
	cluster               *rig.Cluster
	kubectlPath, helmPath string
)

func TestReapply(t *testing.T) { rig.Run(t, "Reapply") }

var _ = BeforeSuite(func(ctx context.Context) {
	helmPath = must(tools.Path(ctx, GinkgoWriter, "helm"))
	cluster = rig.Start(sandbox.Options{
		CRDs: []*sandbox.Operator{sandbox.KubeRay, sandbox.JobSet, sandbox.TrainingOperator, sandbox.LWS, sandbox.Trainer},
	})
	kubectlPath = cluster.Kubectl(ctx).Path
	for _, name := range []string{"view", "edit", "allot-batch-user-role"} {
		cluster.Aggregate(name)
	}
	cluster.Must(`{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: %s}, spec: {
  nodeLabels: {pool: spot}, tolerations: [{key: spot, operator: Exists}, {key: own, operator: Equal, value: "yes"}]}}`, flavor)
	rig.Create(cluster, samples("trainjob")[0])
})

var _ = BeforeEach(func() { cluster.Manager.LogOnFailure(GinkgoT()) })

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// A user runs tools in a team's namespace.
type user struct {
	*rig.Team
	kubeconfig string
}

// newUser returns one who has the roles of a tenant, and a queue on a flavor that has labels and tolerations.
func newUser(ctx context.Context, queueSpec ...string) user {
	GinkgoHelper()
	team := cluster.Team(quota, queueSpec...)
	team.SetQuota(quota, flavor)
	for _, name := range []string{"default", "user"} {
		rig.Create(cluster, &corev1.ServiceAccount{ObjectMeta: team.Meta(name)})
	}
	for _, role := range []string{"edit", "allot-batch-user-role"} {
		rig.Create(cluster, &rbacv1.RoleBinding{
			ObjectMeta: team.Meta(role), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
			Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: team.Name, Name: "user"}},
		})
	}
	return user{team, must(cluster.KubeconfigFor(ctx, team.Name, "user"))}
}

func (u user) run(ctx context.Context, stdin []byte, program string, args ...string) error {
	command := exec.CommandContext(ctx, program, append(args, "--namespace="+u.Name, "--kubeconfig="+u.kubeconfig)...)
	command.Env, command.Stdin = []string{"HOME=" + cluster.Dir}, bytes.NewReader(stdin)
	if said, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w\n%s", filepath.Base(program), strings.Join(args, " "), err, said)
	}
	return nil
}

// A tool sends manifests to the cluster. The name tells one set of them from another.
type tool func(ctx context.Context, u user, name string, manifests []byte) error

func kubectl(args ...string) tool {
	return func(ctx context.Context, u user, _ string, manifests []byte) error {
		return u.run(ctx, manifests, kubectlPath, slices.Concat(args, []string{"--filename=-", "--validate=false"})...)
	}
}

func helm(ctx context.Context, u user, name string, manifests []byte) error {
	chart := GinkgoT().TempDir()
	Expect(os.Mkdir(filepath.Join(chart, "templates"), 0o700)).To(Succeed())
	Expect(os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("{apiVersion: v2, name: all, version: 1.0.0}"), 0o600)).To(Succeed())
	Expect(os.WriteFile(filepath.Join(chart, "templates", "all.yaml"), manifests, 0o600)).To(Succeed())
	return u.run(ctx, nil, helmPath, "upgrade", "--install", "--disable-openapi-validation", name, chart)
}

var (
	create     = kubectl("create")
	replace    = kubectl("replace")
	clientSide = kubectl("apply")
	serverSide = kubectl("apply", "--server-side")
)

// A method is the tool that creates objects, and those that then send them again, one after another.
type method struct {
	first tool
	again []tool
}

func only(t tool) method { return method{t, []tool{t}} }

func (t tool) send(ctx context.Context, u user, name string, objects ...object) error {
	var manifests []byte
	for _, obj := range objects {
		manifests = append(append(manifests, "---\n"...), must(yaml.Marshal(obj.Object))...)
	}
	err := t(ctx, u, name, manifests)
	// A replace is for the version that kubectl has just read, and the manager may store a reason in between.
	for tries := 0; err != nil && strings.Contains(err.Error(), "the object has been modified") && tries < 3; tries++ {
		err = t(ctx, u, name, manifests)
	}
	return err
}

// read returns the stored object that a manifest names.
func (u user) read(manifest object) object {
	GinkgoHelper()
	return u.find(manifest).Now()
}

func (u user) find(manifest object) rig.Ref[object] {
	obj := manifest.DeepCopy()
	if must(cluster.Client.IsObjectNamespaced(obj)) {
		obj.SetNamespace(u.Name)
	}
	return rig.Find(cluster, obj)
}

// report plays the operator: it merges YAML into the status.
func (u user) report(ctx context.Context, manifest object, status string) {
	GinkgoHelper()
	obj := manifest.DeepCopy()
	obj.SetNamespace(u.Name)
	patch := client.RawPatch(types.MergePatchType, must(yaml.YAMLToJSON([]byte("status: {"+status+"}"))))
	Expect(cluster.Client.Status().Patch(ctx, obj, patch)).To(Succeed())
}

func (u user) workloads(ctx context.Context) []kueue.Workload {
	GinkgoHelper()
	var list kueue.WorkloadList
	Expect(cluster.Client.List(ctx, &list, client.InNamespace(u.Name))).To(Succeed())
	return list.Items
}
