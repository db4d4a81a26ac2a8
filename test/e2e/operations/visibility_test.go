//go:build e2e

package operations_test

import (
	"context"
	"encoding/json"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	visibility "allot.dev/allot/apis/visibility/v1beta2"
	"allot.dev/allot/test/sandbox"
)

const (
	visibilityGroup = "visibility.kueue.x-k8s.io"
	wholeLine       = "v1beta2/clusterqueues/line/pendingworkloads"
	guestsLine      = "v1beta2/namespaces/guests/localqueues/main/pendingworkloads"
)

// pendingAs returns a reader of a list, with each item as "JOB CLUSTER-POSITION LOCAL-POSITION".
func pendingAs(caller *rest.Config, path string) func(context.Context) ([]string, error) {
	return func(ctx context.Context) (items []string, err error) {
		summary, err := summarize(ctx, caller, path)
		for _, item := range summary.Items {
			items = append(items, fmt.Sprint(item.OwnerReferences[0].Name, " ", item.PositionInClusterQueue, item.PositionInLocalQueue))
		}
		return items, err
	}
}

func pending(path string) func(context.Context) ([]string, error) {
	return pendingAs(cluster.Config, path)
}

func summarize(ctx context.Context, caller *rest.Config, path string) (summary visibility.PendingWorkloadsSummary, err error) {
	body, err := sandbox.Get(ctx, must(rest.HTTPClientFor(caller)), caller.Host+"/apis/"+visibilityGroup+"/"+path)
	if err == nil {
		err = json.Unmarshal([]byte(body), &summary)
	}
	return summary, err
}

func as(user string) *rest.Config {
	config := rest.CopyConfig(cluster.Config)
	config.Impersonate.UserName = user
	return config
}

var _ = Describe("The visibility API, through the API server", Ordered, ContinueOnFailure, func() {
	var urgent kueue.Workload
	inOrder := HaveExactElements("urgent 0 0", "a 1 0", "b 2 1", "c 3 1")

	BeforeAll(func(ctx context.Context) {
		addQueue(ctx, "line", 1, "")
		Expect(cluster.Apply(ctx, `
{apiVersion: v1, kind: Namespace, metadata: {name: guests}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {namespace: guests, name: main}, spec: {clusterQueue: line}}`)).To(Succeed())
		awaitRunning(ctx, create(ctx, newJob("line", "running", 1, "cpu: 1")), 1)

		var last metav1.Time
		for _, next := range [][2]string{{"line", "a"}, {"guests", "b"}, {"line", "c"}} {
			// Times are stored in whole seconds, and a tie is not settled by arrival.
			Eventually(ctx, func() int64 { return metav1.Now().Unix() }).Should(BeNumerically(">", last.Unix()))
			last = workloadOf(ctx, create(ctx, newJob(next[0], next[1], 1, "cpu: 1")), kueue.WorkloadQuotaReserved, metav1.ConditionFalse).CreationTimestamp
		}
		job := newJob("guests", "urgent", 1, "cpu: 1")
		job.Labels["kueue.x-k8s.io/priority-class"] = "urgent"
		urgent = workloadOf(ctx, create(ctx, job), kueue.WorkloadQuotaReserved, metav1.ConditionFalse)
	})

	DescribeTable("lists waiting Workloads in order", func(ctx context.Context, version string) {
		path := version + "/clusterqueues/line/pendingworkloads"
		Eventually(ctx, pending(path)).Should(inOrder)
		summary := must(summarize(ctx, cluster.Config, path))
		Expect(summary.TypeMeta).To(Equal(metav1.TypeMeta{APIVersion: visibilityGroup + "/" + version, Kind: "PendingWorkloadsSummary"}))
		Expect(summary.Items[0]).To(BeComparableTo(visibility.PendingWorkload{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "guests", Name: urgent.Name, CreationTimestamp: urgent.CreationTimestamp,
				OwnerReferences: []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: "urgent", UID: urgent.OwnerReferences[0].UID}},
			},
			Priority: 1000, LocalQueueName: "main",
		}))
	}, Entry(nil, "v1beta1"), Entry(nil, "v1beta2"))

	DescribeTable("pages", func(ctx context.Context, path string, items ...string) {
		Expect(pending(path)(ctx)).To(HaveExactElements(items))
	},
		Entry(nil, wholeLine+"?offset=1&limit=2", "a 1 0", "b 2 1"),
		Entry(nil, wholeLine+"?offset=-1&limit=1", "urgent 0 0"),
		Entry(nil, wholeLine+"?offset=3&limit=0", "c 3 1"),
		Entry(nil, wholeLine+"?offset=9"),
		Entry(nil, wholeLine+"?limit=-1"),
		Entry(nil, guestsLine, "urgent 0 0", "b 2 1"),
		Entry(nil, guestsLine+"?offset=1", "b 2 1"),
	)

	DescribeTable("refuses", func(ctx context.Context, path, status string) {
		Expect(pending(path)(ctx)).Error().To(MatchError(HavePrefix(status)))
	},
		Entry(nil, "v1beta2/clusterqueues/absent/pendingworkloads", "404"),
		Entry(nil, "v1beta2/namespaces/guests/localqueues/absent/pendingworkloads", "404"),
		Entry(nil, wholeLine+"?limit=many", "400"),
	)

	It("shows users their own namespace's queues, and administrators all", func(ctx context.Context) {
		must(kubectl(ctx, "create rolebinding user --namespace=guests --user=user --clusterrole="+prefix+"batch-user-role"))
		must(kubectl(ctx, "create clusterrolebinding operator --user=operator --clusterrole="+prefix+"batch-admin-role"))
		Eventually(ctx, pendingAs(as("operator"), wholeLine)).Should(inOrder)
		Eventually(ctx, pendingAs(as("user"), guestsLine)).Should(HaveLen(2))
		for _, path := range []string{wholeLine, "v1beta2/namespaces/line/localqueues/main/pendingworkloads"} {
			Expect(pendingAs(as("user"), path)(ctx)).Error().To(MatchError(HavePrefix("403")))
		}
	})

	It("has the same order on every replica, which checks callers itself", func(ctx context.Context) {
		for _, r := range replicas {
			direct := credentials(ctx)
			direct.Host = "https://" + r.ports["visibility"].Address()
			Expect(pendingAs(rest.AnonymousClientConfig(direct), wholeLine)(ctx)).Error().To(MatchError(HavePrefix("401")))
			Expect(pendingAs(direct, wholeLine)(ctx)).Error().To(MatchError(HavePrefix("403")), "the account that may only read metrics")
			direct.BearerToken = cluster.Config.BearerToken
			Eventually(ctx, pendingAs(direct, wholeLine)).Should(inOrder)
		}
	})

	It("leaves kubectl's names to the stored kinds", func(ctx context.Context) {
		Expect(kubectl(ctx, "get clusterqueues line --output=name")).To(Equal("clusterqueue.kueue.x-k8s.io/line\n"))
		Expect(kubectl(ctx, "get localqueue --namespace=line --output=name")).To(Equal("localqueue.kueue.x-k8s.io/main\n"))
		Expect(kubectl(ctx, "explain clusterqueue.spec.cohortName")).To(ContainSubstring("cohortName"))
	})

	It("lets a namespace with waiting jobs be deleted", func(ctx context.Context) {
		Expect(cluster.Client.Delete(ctx, newNamespace("guests"))).To(Succeed())
		awaitGone(ctx, newNamespace("guests"))
		Eventually(ctx, pending(wholeLine)).Should(HaveExactElements("a 0 0", "c 1 1"))
	})
})
