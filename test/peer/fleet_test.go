//go:build e2e

package peer_test

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/sandbox"
)

const multiKueueConfig = `
featureGates: {MultiKueueOrchestratedPreemption: true}
integrations: {frameworks: [%s]}`

var onlyKinds = flag.String("kinds", "", "the kinds to dispatch beside a Job, such as pod,jobset; the default is all")

func chosenKinds() []dispatchedKind {
	return slices.DeleteFunc(slices.Clone(dispatchedKinds), func(kind dispatchedKind) bool {
		return *onlyKinds != "" && kind.name != batchJob.name && !slices.Contains(strings.Split(*onlyKinds, ","), kind.name)
	})
}

// multiKueueRole has the rights that MultiKueue needs, and those that the manual asks for before a move.
const multiKueueRole = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: allot-multikueue-manager}
rules:
- {apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [get, list, watch, create, update, patch, delete]}
- {apiGroups: [kueue.x-k8s.io], resources: [workloads/status], verbs: [get, update, patch]}
- {apiGroups: [""], resources: [pods], verbs: [patch]}
- {apiGroups: [kueue.x-k8s.io], resources: [clusterqueues, localqueues], verbs: [get, list, watch]}
- apiGroups: ["", apps, batch, jobset.x-k8s.io, leaderworkerset.x-k8s.io, ray.io, kubeflow.org]
  resources: [pods, statefulsets, jobs, jobsets, leaderworkersets, rayjobs, rayclusters, pytorchjobs]
  verbs: [get, list, watch, create, delete]`

// A fleet is a manager that starts out with Kueue, a worker that runs Kueue, and one that runs Allot.
type fleet struct {
	manager      *site
	kueue, allot *workerSite
	// namespaces counts those that have been made, to name them.
	namespaces int
}

// A workerSite has a MultiKueueCluster of its name, and an AdmissionCheck of its name that leads to it alone.
type workerSite struct {
	*site
	name string
}

// eitherWorker is the AdmissionCheck that leads to both.
const eitherWorker = "either"

func startFleet(ctx context.Context) *fleet {
	GinkgoHelper()
	// Kueue connects only to a worker that has every kind that it has turned on.
	frameworks := []string{"batch/job", "pod", "deployment", "statefulset"}
	var options sandbox.Options
	for _, kind := range chosenKinds() {
		if kind.operator != nil {
			options.Operators = append(options.Operators, kind.operator)
			frameworks = append(frameworks, kind.frameworks)
		}
	}
	config := fmt.Sprintf(multiKueueConfig, strings.Join(frameworks, ", "))
	f := &fleet{manager: startSite(ctx, options), kueue: &workerSite{startSite(ctx, options), "runs-kueue"}}
	f.manager.installKueue(ctx, config)
	f.kueue.installKueue(ctx, config)
	options.Nodes = true
	f.allot = &workerSite{&site{Sandbox: must(sandbox.Start(ctx, options))}, "runs-allot"}
	DeferCleanup(f.allot.Stop)
	f.allot.Manager.LogOnFailure(GinkgoT())

	// The manager has a node too, so that a pod that it starts by mistake would run.
	for _, s := range []*site{f.manager, f.kueue.site, f.allot.site} {
		s.addSlots(ctx, 100)
		s.apply(ctx, `{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: urgent}, value: 100}`)
	}
	for _, w := range f.workers() {
		joined := must(w.AsWorker(ctx, w.name))
		w.apply(ctx, multiKueueRole)
		Expect(f.manager.AddWorker(ctx, "kueue-system", joined)).To(Succeed())
		Expect(f.manager.AddWorkersCheck(ctx, w.name, w.name)).To(Succeed())
	}
	Expect(f.manager.AddWorkersCheck(ctx, eitherWorker, f.kueue.name, f.allot.name)).To(Succeed())
	f.awaitConnections(ctx)
	return f
}

func (f *fleet) workers() []*workerSite { return []*workerSite{f.kueue, f.allot} }

func (f *fleet) awaitConnections(ctx context.Context) {
	GinkgoHelper()
	Eventually(ctx, func(g Gomega, ctx context.Context) {
		var clusters kueue.MultiKueueClusterList
		g.Expect(f.manager.Client.List(ctx, &clusters)).To(Succeed())
		g.Expect(clusters.Items).To(HaveLen(len(f.workers())))
		for _, cluster := range clusters.Items {
			conditions := cluster.Status.Conditions
			g.Expect(meta.IsStatusConditionTrue(conditions, "Active")).To(BeTrue(), "%s: %v", cluster.Name, conditions)
		}
	}).Should(Succeed())
}

// newNamespace returns a name that has not been used.
func (f *fleet) newNamespace(stem string) string {
	f.namespaces++
	return fmt.Sprint(stem, "-", f.namespaces)
}

// addSlots adds the node that the teams' jobs run on.
func (s *site) addSlots(ctx context.Context, slots int64) {
	GinkgoHelper()
	node := sandbox.Node("slots", 0, map[string]string{"pool": "slots"})
	node.Status.Capacity["example.com/slot"] = *resource.NewQuantity(slots, resource.DecimalSI)
	node.Status.Capacity["cpu"] = *resource.NewQuantity(4*slots, resource.DecimalSI)
	node.Status.Allocatable = node.Status.Capacity.DeepCopy()
	Expect(s.Client.Create(ctx, node)).To(Succeed())
}

// through is the part of a ClusterQueue's spec that has its jobs dispatched.
func through(check string) string {
	return fmt.Sprintf("admissionChecksStrategy: {admissionChecks: [{name: %s}]}", check)
}
