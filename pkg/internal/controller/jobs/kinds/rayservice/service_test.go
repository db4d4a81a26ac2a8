package rayservice

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/runtime/store"
)

var services = New()

type owned []*unstructured.Unstructured

func (owned) Get(schema.GroupKind, store.Key) *unstructured.Unstructured           { return nil }
func (o owned) Owned(schema.GroupKind, client.Object) []*unstructured.Unstructured { return o }

func object(format string, args ...any) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	if err := yaml.Unmarshal(fmt.Appendf(nil, format, args...), obj); err != nil {
		panic(err)
	}
	return obj
}

const template = "template: {spec: {containers: [{name: ray}]}}"

func clusterSpec(replicas int, more string) string {
	return fmt.Sprintf("{headGroupSpec: {%s}, workerGroupSpecs: [{groupName: w, replicas: %d, %[1]s}], %[3]s}", template, replicas, more)
}

func serviceOf(metadata, spec, status string, clusters ...*unstructured.Unstructured) jobs.Job {
	if !strings.Contains(metadata, "name:") {
		metadata = "name: s, " + metadata
	}
	if !strings.Contains(spec, "rayClusterConfig") {
		spec = "rayClusterConfig: " + clusterSpec(2, "") + ", " + spec
	}
	return services.Job(object("{kind: RayService, metadata: {%s}, spec: {%s}, status: {%s}}", metadata, spec, status), owned(clusters))
}

func clusterOf(name string, replicas int, spec, state string) *unstructured.Unstructured {
	return object("{kind: RayCluster, metadata: {name: %s}, spec: %s, status: {state: %s}}", name, clusterSpec(replicas, spec), state)
}

func TestHoldUsesBothFieldsAndNeedsOnlyEither(t *testing.T) {
	g := NewWithT(t)
	running := serviceOf("", "unknown: kept", "")
	held, _ := running.Toward(jobs.State{Held: true})
	g.Expect(held).To(HaveField("Object", HaveKeyWithValue("spec", And(
		HaveKeyWithValue("suspend", true), HaveKeyWithValue("rayClusterConfig", HaveKeyWithValue("suspend", true))))))

	// The second is how KubeRay 1.1 stores it, and how Kueue leaves it.
	for _, job := range []jobs.Job{services.Job(held, owned{}), serviceOf("", "unknown: kept, rayClusterConfig: "+clusterSpec(2, "suspend: true"), "")} {
		g.Expect(job.Held()).To(BeTrue())
		g.Expect(job.Toward(jobs.State{Held: true})).To(BeNil())
		started, _ := job.Toward(jobs.State{PodSets: job.PodSets()})
		g.Expect(services.Job(started, owned{}).Held()).To(BeFalse())
		g.Expect(started).To(HaveField("Object", HaveKeyWithValue("spec", HaveKeyWithValue("unknown", "kept"))))
	}
	g.Expect(serviceOf("", "suspend: true", "").Held()).To(BeTrue())
	g.Expect(running.(jobs.Keeper).Keep(services.Job(held, owned{}), nil)).To(Equal(held))
	g.Expect(services.Job(held, owned{}).(jobs.Keeper).Keep(running, nil)).To(Equal(running.Object()))
}

func TestProgress(t *testing.T) {
	const ready = `conditions: [{type: Ready, status: "True"}]`
	for name, c := range map[string]struct {
		job  jobs.Job
		want jobs.Progress
	}{
		"a cluster that is starting":   {serviceOf("", "", "", clusterOf("a", 2, "", "")), jobs.Progress{Active: true}},
		"a cluster that is suspending": {serviceOf("", "", "", clusterOf("a", 2, "suspend: true", "ready")), jobs.Progress{Active: true}},
		"a suspended cluster":          {serviceOf("", "", "", clusterOf("a", 2, "suspend: true", "suspended")), jobs.Progress{}},
		"KubeRay 1.7":                  {serviceOf("", "", ready), jobs.Progress{Ready: true}},
		"KubeRay 1.1":                  {serviceOf("", "", "serviceStatus: Running"), jobs.Progress{Ready: true}},
		"too slow to start": {serviceOf("", "", `conditions: [{type: Ready, status: "False", reason: InitializingTimeout, message: late}]`),
			jobs.Progress{End: &jobs.End{Reason: kueue.WorkloadFinishedReasonFailed, Message: "late"}}},
	} {
		NewWithT(t).Expect(c.job.Progress()).To(Equal(c.want), name)
	}
}

func TestAnInvalidEditDoesNotStopAClusterThatServes(t *testing.T) {
	const invalid = `conditions: [{type: Ready, status: "False", reason: ValidationFailed, message: why}]`
	g := NewWithT(t)
	g.Expect(serviceOf("", "", invalid).Traits().Problem).To(MatchError(HaveSuffix("why")))
	g.Expect(serviceOf("", "", invalid, clusterOf("a", 2, "", "ready")).Traits().Problem).NotTo(HaveOccurred())
}

func TestAChildIsWantedUntilThePendingClusterExists(t *testing.T) {
	const pending = "pendingServiceStatus: {rayClusterName: b}"
	g, a, b := NewWithT(t), clusterOf("a", 2, "", "ready"), clusterOf("b", 2, "", "")
	g.Expect(serviceOf("", "", "", a)).To(HaveField("WantsChild()", false))
	g.Expect(serviceOf("", "", pending, a)).To(HaveField("WantsChild()", true))
	g.Expect(serviceOf("", "", pending, a, b)).To(HaveField("WantsChild()", false))
}

func TestAnElasticServiceIsChargedForAllItsClusters(t *testing.T) {
	g := NewWithT(t)
	job := serviceOf(`annotations: {kueue.x-k8s.io/elastic-job: "true"}`, "", "", clusterOf("a", 5, "", "ready"), clusterOf("b", 2, "", ""))
	g.Expect(job.PodSets()).To(HaveExactElements(HaveField("Count", int32(1)), HaveField("Count", int32(5))))
	g.Expect(job.Charged()).To(HaveExactElements(HaveField("Count", int32(2)), HaveField("Count", int32(7))))
}

func TestRefusals(t *testing.T) {
	timeout := func(value string) jobs.Job {
		return serviceOf(fmt.Sprintf("annotations: {ray.io/initializing-timeout: %q}", value), "", "")
	}
	config := func(spec string) jobs.Job { return serviceOf("", "rayClusterConfig: "+spec, "") }
	g := NewWithT(t)
	for _, job := range []jobs.Job{serviceOf("name: "+strings.Repeat("a", 47), "", ""), timeout("90"), timeout("1h30m"), timeout("")} {
		g.Expect(job.Validate()).To(BeEmpty())
	}
	for field, refused := range map[string][]jobs.Job{
		"metadata.name":        {serviceOf("name: "+strings.Repeat("a", 48), "", ""), serviceOf("name: a.b", "", ""), serviceOf("name: 7up", "", "")},
		"metadata.annotations": {timeout("0"), timeout("-5m"), timeout("soon")},
		"spec.rayClusterConfig.enableInTreeAutoscaling": {config(clusterSpec(1, "enableInTreeAutoscaling: true"))},
		"spec.rayClusterConfig.workerGroupSpecs[1]": {
			config(fmt.Sprintf("{headGroupSpec: {%s}, workerGroupSpecs: [{groupName: w, %[1]s}, {groupName: W, %[1]s}]}", template))},
		"spec.rayClusterConfig.headGroupSpec.headService.metadata.name": {config("{headGroupSpec: {headService: {metadata: {name: h}}, " + template + "}}")},
	} {
		for _, job := range refused {
			g.Expect(job.Validate()).To(ConsistOf(HaveField("Field", field)))
		}
	}
}
