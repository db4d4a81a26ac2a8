//go:build integration

package released_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

// prose may be reworded, and a later release may let go of an object sooner.
var prose, bookkeeping = []string{"message", "notes", rig.StatusAnnotation}, []string{"finalizers", "resourceVersion"}

// lost lists the values of then that now lacks or has changed. A later release may add fields.
func lost(at string, then, now any, ignored []string) (found []string) {
	switch then := then.(type) {
	case map[string]any:
		fields, _ := now.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(then)) {
			if !slices.Contains(ignored, key) {
				found = append(found, lost(at+"."+key, then[key], fields[key], ignored)...)
			}
		}
		return found
	case []any:
		if items, _ := now.([]any); len(items) == len(then) {
			for i := range then {
				found = append(found, lost(fmt.Sprintf("%s[%d]", at, i), then[i], items[i], ignored)...)
			}
			return found
		}
	default:
		if then == now {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s was %v, and is %v", at, then, now)}
}

// objectsOf returns those of a dump, which may be in lists.
func objectsOf(dump string) (objects []*unstructured.Unstructured) {
	for _, document := range must(sandbox.Decode(dump)) {
		if !document.IsList() {
			objects = append(objects, document)
			continue
		}
		list := must(document.ToList())
		for i := range list.Items {
			objects = append(objects, &list.Items[i])
		}
	}
	return objects
}

var (
	timestamp   = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)
	transition  = regexp.MustCompile(`lastTransitionTime: "(.*)"`)
	reservation = regexp.MustCompile(`allot.dev/reservation: \d+`)
)

// sinceThen returns how long ago a dump's last transition was.
func sinceThen(dump string) time.Duration {
	var last string
	for _, found := range transition.FindAllStringSubmatch(dump, -1) {
		last = max(last, found[1])
	}
	return time.Since(must(time.Parse(time.RFC3339, last))).Truncate(time.Second)
}

// later moves a dump's times, so that its time limits have not run out on whatever day the test runs.
func later(dump string, by time.Duration) string {
	dump = timestamp.ReplaceAllStringFunc(dump, func(text string) string {
		return must(time.Parse(time.RFC3339, text)).Add(by).Format(time.RFC3339)
	})
	return reservation.ReplaceAllStringFunc(dump, func(text string) string {
		key, seconds, _ := strings.Cut(text, " ")
		return fmt.Sprint(key, " ", must(strconv.ParseInt(seconds, 10, 64))+int64(by.Seconds()))
	})
}

// restore writes to etcd, as the API server would give the object another UID, no status and today's defaults.
func restore(ctx context.Context, c *rig.Cluster, object *unstructured.Unstructured) {
	kind := object.GroupVersionKind()
	folder := must(c.Client.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)).Resource.Resource
	if strings.Contains(kind.Group, ".") {
		folder = kind.Group + "/" + folder
	} else if folder == "nodes" {
		folder = "minions"
	}
	stored := object.DeepCopy()
	stored.SetResourceVersion("")
	put := must(json.Marshal(map[string][]byte{
		"key": []byte(path.Join("/registry", folder, object.GetNamespace(), object.GetName())), "value": must(stored.MarshalJSON()),
	}))
	reply, err := http.DefaultClient.Do(must(http.NewRequestWithContext(ctx, http.MethodPost, c.EtcdURL+"/v3/kv/put", bytes.NewReader(put))))
	Expect(err).NotTo(HaveOccurred())
	defer reply.Body.Close()
	Expect(reply).To(HaveHTTPStatus(http.StatusOK))
}

// departures compares objects with how the cluster serves them now.
func departures(ctx context.Context, c *rig.Cluster, objects []*unstructured.Unstructured, ignored []string) (found []string) {
	for _, then := range objects {
		now := &unstructured.Unstructured{}
		now.SetGroupVersionKind(then.GroupVersionKind())
		Expect(c.Client.Get(ctx, client.ObjectKeyFromObject(then), now)).To(Succeed())
		found = append(found, lost(then.GetKind()+"/"+then.GetName(), then.Object, now.Object, ignored)...)
	}
	return found
}

func ofKinds(objects []*unstructured.Unstructured, wanted bool, kinds ...string) []*unstructured.Unstructured {
	return slices.DeleteFunc(slices.Clone(objects), func(o *unstructured.Unstructured) bool { return slices.Contains(kinds, o.GetKind()) != wanted })
}

var _ = Describe("What was stored by", func() {
	for _, release := range slices.Sorted(maps.Keys(releases)) {
		Describe(release, Ordered, func() { describeRelease(filepath.Join("testdata", release)) })
	}
})

// corrected matches the parts of a release's answer that were wrong. Each has its entry in the changelog.
func corrected(folder, question string) []types.GomegaMatcher {
	if filepath.Base(folder) != "v0.1.0" || !strings.HasPrefix(question, "simulate") {
		return nil
	}
	// Without Nodes, it started no job in a flavor with a topology.
	return []types.GomegaMatcher{
		And(HavePrefix(".policies[0].neverStarted was [map[cause:ExceedsNodes example:placed"), HaveSuffix("and is []")),
		Equal(".policies[0].overall.neverStarted was 1, and is 0"),
		Equal(".policies[0].queues[2].neverStarted was 1, and is 0"),
		Equal(".policies[0].queues[2].waitSeconds was <nil>, and is map[longest:0 mean:0 median:0 p95:0]"),
		Equal(".policies[0].sizes[0].neverStarted was 1, and is 0"),
	}
}

func describeRelease(folder string) {
	var c *rig.Cluster
	var objects, older []*unstructured.Unstructured

	BeforeAll(func() { c = start() })

	It("gives the same answers on the command line", func() {
		var answers map[string]string
		Expect(yaml.Unmarshal([]byte(read(folder, "answers.yaml")), &answers)).To(Succeed())
		Expect(answers).NotTo(BeEmpty())
		for question, answer := range answers {
			var then, now any = answer, allot(folder, question)
			if strings.HasSuffix(question, "json") {
				Expect(json.Unmarshal([]byte(now.(string)), &now)).To(Succeed())
				Expect(json.Unmarshal([]byte(answer), &then)).To(Succeed())
			}
			Expect(lost("", then, now, prose)).To(HaveExactElements(corrected(folder, question)), question)
		}
	})

	It("is served whole by today's CRDs and Go types", func(ctx context.Context) {
		dump := read(folder, "objects.yaml")
		by := sinceThen(dump)
		objects, older = objectsOf(later(dump, by)), objectsOf(later(read(folder, "objects.v1beta1.yaml"), by))
		c.Manager.Kill()
		for _, object := range objects {
			restore(ctx, c, object)
		}
		Expect(departures(ctx, c, objects, []string{"resourceVersion"})).To(BeEmpty())

		for _, then := range slices.Concat(objects, older) {
			if typed, err := c.Client.Scheme().New(then.GroupVersionKind()); err == nil {
				Expect(runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(then.Object, typed, true)).To(Succeed(), then.GetName())
			}
		}
	})

	It("is taken over by today's manager, which stops, restarts and requeues nothing", func(ctx context.Context) {
		Expect(c.Manager.Start(ctx)).To(Succeed())
		c.Manager.LogOnFailure(GinkgoT())
		By("finding 26 of 100 CPUs charged, as the operators run their pods")
		probe := submit(c, "main", "probe", 75)
		probe.Says("Waiting")
		probe.Patch("spec: {parallelism: 74}")
		probe.Starts()

		// These count on as time passes and jobs come.
		counting := []string{"UsageRecord", "QueuePolicy", "ClusterQueue", "LocalQueue"}
		Consistently(func() []string {
			return departures(ctx, c, ofKinds(objects, false, counting...), slices.Concat(prose, bookkeeping))
		}).Should(BeEmpty())
		Expect(departures(ctx, c, ofKinds(older, false, counting...), slices.Concat(prose, bookkeeping))).To(BeEmpty())
		Expect(departures(ctx, c, ofKinds(older, true, counting...), append(bookkeeping, "status"))).To(BeEmpty())
	})

	It("carries on from there", func(ctx context.Context) {
		c.Manager.LogOnFailure(GinkgoT())
		By("giving claimed quota to its claimant")
		for _, pod := range ofKinds(objects, true, "Pod") {
			if pod.GetDeletionTimestamp() != nil {
				rig.Find(c, pod).Delete(client.GracePeriodSeconds(0))
			}
		}
		urgent := jobNamed(c, "urgent").Starts()

		By("following a priority class from the value that it last gave")
		c.Crash(func() {
			rig.Find(c, &kueue.WorkloadPriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "urgent"}}).Patch("value: 300")
		})
		Eventually(urgent.Workload().Get).Should(HaveField("Spec.Priority", HaveValue(BeEquivalentTo(300))))

		By("taking the answer to an earlier ProvisioningRequest")
		rig.Find(c, ofKinds(objects, true, "ProvisioningRequest")[0]).EditStatus(func(r *unstructured.Unstructured) {
			r.Object["status"] = map[string]any{"conditions": []any{map[string]any{
				"type": "Provisioned", "status": "True", "reason": "Played", "message": "", "lastTransitionTime": time.Now().UTC().Format(time.RFC3339),
			}}}
		})
		jobNamed(c, "provisioned").Starts()

		By("letting go of Workloads, whatever finalizers they were given")
		for _, name := range []string{"placed", "huge", "done"} {
			job := jobNamed(c, name)
			wl := job.Workload()
			job.Delete()
			Expect(client.IgnoreNotFound(c.Client.Delete(ctx, &kueue.Workload{ObjectMeta: in(wl.Name)}))).To(Succeed())
			Eventually(wl.Gone).Should(BeTrue(), name)
		}
		Expect(c.Manager.Log()).NotTo(ContainSubstring("panic"))
	})
}
