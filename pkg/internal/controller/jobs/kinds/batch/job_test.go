package batch_test

import (
	"testing"

	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/batch"
)

func decode(t *testing.T, text string) *batchv1.Job {
	t.Helper()
	var job batchv1.Job
	if err := yaml.UnmarshalStrict([]byte(text), &job); err != nil {
		t.Fatal(err)
	}
	return &job
}

func view(job *batchv1.Job) jobs.Job { return batch.Kind{}.Job(job, nil) }

func TestCounts(t *testing.T) {
	type counts struct {
		pods, reclaimable int32
		ready             bool
	}
	for text, want := range map[string]counts{
		"{}":                                     {1, 0, false},
		"spec: {parallelism: 0}":                 {0, 0, true},
		"spec: {parallelism: 5, completions: 3}": {3, 0, false},
		"spec: {parallelism: 3, completions: 10}": {3, 0, false},
		"{spec: {parallelism: 3}, status: {ready: 1, succeeded: 1, uncountedTerminatedPods: {succeeded: [u]}}}": {3, 1, true},
		"{spec: {parallelism: 3}, status: {ready: 2, failed: 1}}":                                               {3, 0, false},
		"{spec: {parallelism: 3, completions: 10}, status: {succeeded: 7}}":                                     {3, 0, true},
		"{spec: {parallelism: 3, completions: 10}, status: {succeeded: 9}}":                                     {3, 2, true},
		"{spec: {parallelism: 1, completions: 1}, status: {succeeded: 1}}":                                      {1, 0, true},
		// Once a pod has succeeded, a Job without completions replaces none that fail.
		"{spec: {parallelism: 3}, status: {active: 1, ready: 1, succeeded: 1, failed: 1}}": {3, 1, true},
		// An index that has failed for good needs no pod.
		`{spec: {parallelism: 3, completions: 3, completionMode: Indexed}, status: {ready: 2, failedIndexes: "1"}}`: {3, 1, true},
		// Two of the three pods still run, whatever the parallelism.
		"{spec: {parallelism: 9, completions: 3}, status: {succeeded: 1}}":                                                           {3, 1, false},
		`{spec: {parallelism: 8, completions: 8, completionMode: Indexed}, status: {completedIndexes: "0,2-3", failedIndexes: "5"}}`: {8, 4, false},
		`{spec: {parallelism: 4, completions: 4, completionMode: Indexed}, status: {completedIndexes: "3-6,9"}}`:                     {4, 1, false},
	} {
		job := view(decode(t, text))
		got := counts{pods: job.PodSets()[0].Count, ready: job.Progress().Ready}
		for _, r := range job.Progress().Reclaimable {
			got.reclaimable += r.Count
		}
		if got != want {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
}

func TestOnlyAFinalConditionEndsAJob(t *testing.T) {
	for condition, want := range map[string]OmegaMatcher{
		`{type: Complete, status: "True"}`:           HaveField("Reason", "Succeeded"),
		`{type: Failed, status: "True", message: m}`: Equal(&jobs.End{Reason: "Failed", Message: "m"}),
		`{type: Failed, status: "False"}`:            BeNil(),
		`{type: FailureTarget, status: "True"}`:      BeNil(),
		`{type: SuccessCriteriaMet, status: "True"}`: BeNil(),
	} {
		NewWithT(t).Expect(view(decode(t, "status: {conditions: ["+condition+"]}")).Progress().End).To(want, condition)
	}
}

// toward makes every write that leads to the state, each from the stored Job alone, as after a crash.
func toward(g Gomega, job *batchv1.Job, state jobs.State) (steps []*batchv1.Job) {
	for {
		before := job.DeepCopy()
		obj, statusOnly := view(job).Toward(state)
		g.Expect(job).To(Equal(before), "the stored Job must stay as it is")
		if obj == nil {
			return steps
		}
		next, _ := obj.(*batchv1.Job)
		if statusOnly {
			g.Expect(next.Spec).To(Equal(job.Spec))
		}
		if !*job.Spec.Suspend || job.Status.StartTime != nil {
			g.Expect(next.Spec.Template).To(BeComparableTo(job.Spec.Template), "the API server would refuse this edit")
		}
		job, steps = next, append(steps, next)
		g.Expect(len(steps)).To(BeNumerically("<", 9))
	}
}

func TestStartAndStop(t *testing.T) {
	g := NewWithT(t)
	written := decode(t, `
metadata: {annotations: {kueue.x-k8s.io/job-min-parallelism: "2", kueue.x-k8s.io/job-completions-equal-parallelism: "true"}}
spec:
  suspend: true
  parallelism: 5
  completions: 5
  completionMode: Indexed
  template:
    metadata: {labels: {app: a, job-name: j, controller-uid: u, batch.kubernetes.io/controller-uid: u}}`)
	original := view(written).PodSets()
	g.Expect(original[0].Template.Labels).To(Equal(map[string]string{"app": "a"}))
	placed := []kueue.PodSet{*original[0].DeepCopy()}
	placed[0].Count, placed[0].Template.Spec.NodeSelector = 2, map[string]string{"pool": "spot"}

	start := toward(g, written, jobs.State{PodSets: placed})
	g.Expect(start).To(HaveLen(1))
	running := start[0]
	g.Expect([]int32{*running.Spec.Parallelism, *running.Spec.Completions}).To(HaveEach(int32(2)))
	g.Expect(running.Spec.Template.Spec.NodeSelector).To(HaveKey("pool"))
	g.Expect(running.Spec.Template.Labels).To(Equal(written.Spec.Template.Labels))

	running.Status.StartTime = new(metav1.Unix(1, 0))
	stop := toward(g, running, jobs.State{Held: true, PodSets: original})
	g.Expect(stop).To(HaveLen(3))
	g.Expect(view(stop[0]).Held()).To(BeTrue())
	g.Expect(stop[2]).To(BeComparableTo(written))

	placed[0].Template.Spec.NodeSelector = map[string]string{"pool": "reserved"}
	for _, midway := range stop {
		steps := toward(g, midway, jobs.State{PodSets: placed})
		g.Expect(steps[len(steps)-1]).To(And(HaveField("Spec.Suspend", HaveValue(BeFalse())), HaveField("Annotations", Not(HaveKey(kueue.StoppingAnnotation))),
			HaveField("Spec.Template.Spec.NodeSelector", HaveKeyWithValue("pool", "reserved"))))
	}
}

func TestValidate(t *testing.T) {
	const least, follow = kueue.JobMinParallelismAnnotation, kueue.JobCompletionsEqualParallelismAnnotation
	for _, c := range []struct {
		key, value, spec string
		valid            bool
	}{
		{least, "1", "parallelism: 4", true},
		{least, "3", "parallelism: 4", true},
		{least, "4", "parallelism: 4", false},
		{least, "3", "parallelism: 4, completions: 3", false},
		{least, "-1", "parallelism: 4", false},
		{least, "two", "parallelism: 4", false},
		{least, "4294967297", "parallelism: 4", false},
		{follow, "true", "parallelism: 4, completions: 4, completionMode: Indexed", true},
		{follow, "true", "parallelism: 4, completions: 5, completionMode: Indexed", false},
		{follow, "true", "parallelism: 4, completions: 4", false},
		{follow, "false", "parallelism: 4", true},
		{follow, "yes", "parallelism: 4", false},
	} {
		job := decode(t, "spec: {"+c.spec+"}")
		job.Annotations = map[string]string{c.key: c.value}
		if errs := view(job).Validate(); (len(errs) == 0) != c.valid {
			t.Errorf("%+v: got %v", c, errs)
		}
	}
}
