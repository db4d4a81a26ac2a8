package pods

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

func decode[T any](t *testing.T, format string, args ...any) *T {
	t.Helper()
	var value T
	data, err := yaml.YAMLToJSON(fmt.Appendf(nil, format, args...))
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	if err != nil {
		t.Fatal(err)
	}
	return &value
}

func TestRolesDifferOnlyByWhatDecidesWherePodsFit(t *testing.T) {
	base := roleHash(decode[corev1.PodSpec](t, "containers: [{name: a, image: a, resources: {requests: {cpu: 1}}}]"))
	for spec, same := range map[string]bool{
		"containers: [{name: b, image: b, args: [x], resources: {requests: {cpu: 1000m}}}]": true,
		"containers: [{resources: {limits: {cpu: 1}}}]":                                     true,
		"containers: [{resources: {requests: {cpu: 1}, limits: {cpu: 4}}}]":                 true,
		"containers: [{resources: {requests: {cpu: 2}}}]":                                   false,
		"{containers: [{resources: {requests: {cpu: 1}}}], nodeSelector: {a: b}}":           false,
		"{containers: [{resources: {requests: {cpu: 1}}}], resources: {limits: {cpu: 8}}}":  false,
		"{containers: [{resources: {requests: {cpu: 1}}}], initContainers: [{name: i}]}":    false,
	} {
		if got := roleHash(decode[corev1.PodSpec](t, "%s", spec)); (got == base) != same {
			t.Errorf("%s has role %s, against %s; want the same: %v", spec, got, base, same)
		}
	}
}

func TestPodsAndWorkloadsFindEachOther(t *testing.T) {
	const managed = `kueue.x-k8s.io/managed: "true"`
	for name, c := range map[string]struct{ pod, workload string }{
		"a pod": {
			"uid: u, labels: {" + managed + "}",
			"ownerReferences: [{apiVersion: v1, kind: Pod, uid: u, controller: true}]",
		},
		"a group, whose annotation wins": {
			"labels: {" + managed + ", kueue.x-k8s.io/pod-group-name: other}, annotations: {kueue.x-k8s.io/pod-group-name: g}",
			`name: g, annotations: {kueue.x-k8s.io/is-group-workload: "true"}`,
		},
		"a StatefulSet": {
			"name: my-db-12, labels: {" + managed + "}, annotations: {kueue.x-k8s.io/pod-suspending-parent: statefulset}",
			`annotations: {kueue.x-k8s.io/job-owner-gvk: "apps/v1, Kind=StatefulSet", kueue.x-k8s.io/job-owner-name: my-db}`,
		},
		"a LeaderWorkerSet": {
			"labels: {" + managed + `, leaderworkerset.sigs.k8s.io/name: m, leaderworkerset.sigs.k8s.io/group-index: "3"}, ` +
				"annotations: {kueue.x-k8s.io/pod-suspending-parent: leaderworkerset.x-k8s.io/leaderworkerset}",
			`annotations: {kueue.x-k8s.io/job-owner-gvk: "leaderworkerset.x-k8s.io/v1, Kind=LeaderWorkerSet", ` +
				`kueue.x-k8s.io/job-owner-name: m, kueue.x-k8s.io/component-workload-index: "3"}`,
		},
	} {
		pod := decode[corev1.Pod](t, "{metadata: {namespace: ns, %s}, spec: {schedulingGates: [{name: kueue.x-k8s.io/admission}]}}", c.pod)
		ofPod, podKnown := idOfPod(pod)
		ofWorkload, workloadKnown := idOfWorkload(decode[kueue.Workload](t, "metadata: {namespace: ns, %s}", c.workload))
		if !podKnown || !workloadKnown || ofPod != ofWorkload || idOfKey(ofPod.key()) != ofPod {
			t.Errorf("%s: the pod is %v (%v), and the Workload %v (%v)", name, ofPod, podKnown, ofWorkload, workloadKnown)
		}
	}
	if i, known := idOfPod(decode[corev1.Pod](t, "metadata: {labels: {%s}}", managed)); known {
		t.Errorf("a pod that was never gated is taken for %v", i)
	}
}

func TestOnlyWorkThatWasDoneCountsAsSuccess(t *testing.T) {
	const deleted, kept = `deletionTimestamp: "2026-01-01T00:00:00Z"`, "finalizers: [kueue.x-k8s.io/managed]"
	const marked = `{status: {phase: Succeeded, conditions: [{type: TerminationTarget, status: "True"}]}, `
	for pod, want := range map[string]bool{
		"{status: {phase: Succeeded}}":                                            true,
		"{status: {phase: Succeeded}, metadata: {" + deleted + ", " + kept + "}}": true,
		"{status: {phase: Succeeded}, metadata: {" + deleted + "}}":               false,
		marked + "metadata: {" + deleted + ", " + kept + "}}":                     false,
		marked + "metadata: {" + kept + "}}":                                      true,
		"{status: {phase: Failed}}":                                               false,
	} {
		if got := succeeded(decode[corev1.Pod](t, "%s", pod)); got != want {
			t.Errorf("%s: got %v, want %v", pod, got, want)
		}
	}
}

func TestAStartedPodIsCachedWithoutItsSpec(t *testing.T) {
	const pod = `
metadata: {finalizers: [a, b], annotations: {kueue.x-k8s.io/role-hash: r, allot.dev/status: s%s}}
status: {phase: Running, conditions: [{type: Ready}]%s}
%s`
	got := decode[corev1.Pod](t, pod, ", example.com/large: x", ", podIP: 127.0.0.1", "spec: {containers: [{name: main}]}")
	stripPod(got)
	if diff := cmp.Diff(decode[corev1.Pod](t, pod, "", "", ""), got); diff != "" {
		t.Error(diff)
	}
}

func TestMarkingKeepsUnknownFieldsAndChangesNothingTwice(t *testing.T) {
	const set = `
metadata: {labels: {kueue.x-k8s.io/queue-name: q}}
spec: {future: 1, leaderWorkerTemplate: {size: 2, workerTemplate: {metadata: %s, spec: {newField: x}}}}`
	read := func(object map[string]any) *Parent {
		p, err := LeaderWorkerSet.Read(&unstructured.Unstructured{Object: object})
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	want := *decode[map[string]any](t, set, `{labels: {kueue.x-k8s.io/queue-name: q}, annotations:
  {kueue.x-k8s.io/pod-group-serving: "true", kueue.x-k8s.io/pod-suspending-parent: leaderworkerset.x-k8s.io/leaderworkerset}}`)
	for _, c := range []struct{ parent, old *Parent }{
		{read(*decode[map[string]any](t, set, "{labels: null}")), nil},
		{read(*decode[map[string]any](t, set, "null")), read(want)},
		{read(want), read(want)},
	} {
		got, err := c.parent.Mark(c.old)
		if diff := cmp.Diff(want, got.Object); diff != "" || err != nil {
			t.Error(diff, err)
		}
	}
}

func TestAQuantityThatTakesMinutesToParseIsRefused(t *testing.T) {
	set := decode[map[string]any](t, `spec: {leaderWorkerTemplate: {workerTemplate: {spec: {containers: [{resources: {limits: {cpu: "1e-999999999"}}}]}}}}`)
	_, err := LeaderWorkerSet.Read(&unstructured.Unstructured{Object: *set})
	if want := "workerTemplate.spec.containers[0].resources.limits.cpu"; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error about %s", err, want)
	}
}
