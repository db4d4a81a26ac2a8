package described_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
)

// reach returns the job after all the writes that bring it to the state.
func reach(t *testing.T, job jobs.Job, state jobs.State) jobs.Job {
	t.Helper()
	for range 4 {
		next, _ := job.Toward(state)
		if next == nil {
			return job
		}
		job = view(next)
	}
	t.Fatalf("the writes to %v do not end", job.Object())
	return nil
}

func started(job jobs.Job) jobs.State {
	podSets := job.PodSets()
	for i := range podSets {
		template := podSets[i].Template.DeepCopy()
		jobs.Label(template, kueue.PodSetLabel, string(podSets[i].Name))
		jobs.Annotate(template, kueue.WorkloadAnnotation, "workload")
		template.Spec.NodeSelector = map[string]string{"pool": "gpu"}
		template.Spec.Tolerations = append(template.Spec.Tolerations, corev1.Toleration{Key: "gpu", TolerationSeconds: new(int64(5))})
		template.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: kueue.ElasticJobSchedulingGate}}
		podSets[i].Template = *template
	}
	return jobs.State{PodSets: podSets}
}

// embellish gives each pod template fields that no one knows, and quantities in unusual spellings.
func embellish(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			embellish(item)
		}
	case map[string]any:
		for _, child := range value {
			embellish(child)
		}
		if containers, isPod := value["containers"].([]any); isPod {
			value["future"] = map[string]any{"big": int64(1<<62 + 1)}
			value["tolerations"] = []any{map[string]any{"key": "a", "future": "x"}, map[string]any{"key": "a", "future": "y"}}
			containers[0].(map[string]any)["resources"] = map[string]any{"limits": map[string]any{"cpu": "1000m", "memory": "0.5Gi", "a.io/b": int64(1)}}
		}
	}
}

func TestStartAndStopChangeNothingElse(t *testing.T) {
	objects := map[string]*unstructured.Unstructured{
		"sidecars":    sample("rayjob", elastic, "/spec/submissionMode: SidecarMode", "/spec/rayClusterSpec/enableInTreeAutoscaling: true"),
		"no metadata": sample("raycluster", group+"/template/metadata"),
	}
	for _, name := range samples {
		objects[name] = sample(name)
	}
	for name, obj := range objects {
		t.Run(name, func(t *testing.T) {
			embellish(obj.Object)
			expect(t, "held when new", view(obj).Held(), false)
			held := reach(t, view(obj), jobs.State{Held: true})
			before := held.Object().DeepCopyObject()

			start := started(held)
			first, _ := held.Toward(start)
			running := view(first)
			expect(t, "held when started", running.Held(), false)
			expect(t, "pod sets when started", running.PodSets(), start.PodSets)
			expect(t, "charge when started", spell(running.Charged()), spell(held.Charged()))
			expect(t, "object after further writes", reach(t, running, start).Object(), first)

			stop := jobs.State{Held: true, PodSets: held.PodSets()}
			first, _ = running.Toward(stop)
			expect(t, "held by the first write", view(first).Held(), true)
			expect(t, "pod sets after the first write", view(first).PodSets(), start.PodSets)
			expect[runtime.Object](t, "object when stopped", reach(t, running, stop).Object(), before)
			expect[runtime.Object](t, "the object that was read", held.Object(), before)
		})
	}
}

func TestAWaitingRayJobIsPromptedToSuspend(t *testing.T) {
	job := view(sample("rayjob", "/spec/suspend: true", "/status/jobDeploymentStatus: Waiting"))
	next, statusOnly := job.Toward(jobs.State{Held: true, PodSets: job.PodSets()})
	expect(t, "status only", statusOnly, true)
	expect[runtime.Object](t, "object", next, sample("rayjob", "/spec/suspend: true", "/status/jobDeploymentStatus: Suspending"))
}

func TestProgress(t *testing.T) {
	const (
		running   = "conditions: [{type: Running, status: 'True'}]"
		twoDone   = "replicatedJobsStatus: [{name: driver, active: 1, ready: 1, succeeded: 0, failed: 0}, {name: workers, active: 0, ready: 0, succeeded: 2, failed: 0}]"
		firstOnly = "replicatedJobsStatus: [{name: driver, active: 1, ready: 1, succeeded: 0, failed: 0}, {name: workers, active: 0, ready: 0, succeeded: 0, failed: 0}]"
	)
	for _, c := range []struct{ sample, status, edit, want string }{
		{"raycluster", "", "", ""},
		{"raycluster", "desiredWorkerReplicas: 2", "", "active"},
		{"raycluster", "state: suspended", "", ""},
		{"raycluster", "state: suspended, conditions: [{type: RayClusterSuspending, status: 'True'}]", "", "active"},
		{"raycluster", "state: ready, stateTransitionTimes: {}, desiredWorkerReplicas: 2, readyWorkerReplicas: 2", "", "active ready"},
		{"raycluster", "state: ready, stateTransitionTimes: {}, desiredWorkerReplicas: 2, availableWorkerReplicas: 2", "", "active"},
		{"raycluster", "state: ready, stateTransitionTimes: {}, desiredWorkerReplicas: 2", elastic, "active ready"},
		{"raycluster", "state: ready, conditions: [{type: HeadPodReady, status: 'False'}]", "", "active"},
		{"raycluster", "state: ready, desiredWorkerReplicas: 2, availableWorkerReplicas: 2", "", "active ready"},
		{"raycluster", "state: ready, desiredWorkerReplicas: 2, availableWorkerReplicas: 1", "", "active"},

		{"rayjob", "", "", ""},
		{"rayjob", "jobDeploymentStatus: Suspended", "", ""},
		{"rayjob", "jobDeploymentStatus: Retrying", "", "active"},
		{"rayjob", "jobDeploymentStatus: Running, jobStatus: SUCCEEDED, rayClusterStatus: {state: ready}", "", "active ready"},
		{"rayjob", "jobDeploymentStatus: Complete, jobStatus: SUCCEEDED", "", "Succeeded: The job succeeded"},
		{"rayjob", "jobDeploymentStatus: Complete, jobStatus: STOPPED", "", "Failed: The job failed"},
		{"rayjob", "jobDeploymentStatus: ValidationFailed, message: no good", "", "Failed: no good"},
		{"rayjob", "jobDeploymentStatus: Failed, message: x" + strings.Repeat("é", 9000), "", "Failed: x" + strings.Repeat("é", 511)},

		{"pytorchjob", "", "", ""},
		{"pytorchjob", running + ", replicaStatuses: {Master: {active: 1}, Worker: {active: 1}}", "", "active"},
		{"pytorchjob", running + ", replicaStatuses: {Master: {active: 1}, Worker: {active: 1, succeeded: 1}}", "", "active ready"},
		{"tfjob", "conditions: [{type: Failed, status: 'False'}], replicaStatuses: {PS: {}}", "", ""},
		{"jaxjob", "conditions: [{type: Succeeded, status: 'True', message: done}]", "", "Succeeded: done"},
		{"mpijob-v1", running + ", replicaStatuses: {Launcher: {active: 1}}", "", "active"},
		{"mpijob", "conditions: [{type: Failed, status: 'True'}]", "", "Failed: The job failed"},

		{"jobset", "", "", ""},
		{"jobset", firstOnly, "", "active"},
		{"jobset", firstOnly, "/spec/replicatedJobs/1/dependsOn: [{name: driver, status: Complete}]", "active ready"},
		{"jobset", twoDone, "", "active ready 4 workers spare"},
		{"jobset", twoDone, "/spec/failurePolicy: {rules: [{action: FailJobSet}]}", "active ready 4 workers spare"},
		{"jobset", twoDone, "/spec/failurePolicy: {maxRestarts: 1}", "active ready"},
		{"jobset", twoDone, "/spec/failurePolicy: {rules: [{action: RestartJobSetAndIgnoreMaxRestarts}]}", "active ready"},
		{"jobset", twoDone, "/spec/replicatedJobs/1/template/spec/ttlSecondsAfterFinished: 0", "active ready"},
		{"jobset", "conditions: [{type: Completed, status: 'True'}]", "", "Succeeded: The job succeeded"},
	} {
		edits := slices.DeleteFunc([]string{"/status: {" + c.status + "}", c.edit}, func(edit string) bool { return edit == "" || edit == "/status: {}" })
		progress := view(sample(c.sample, edits...)).Progress()
		var words []string
		if progress.Active {
			words = append(words, "active")
		}
		if progress.Ready {
			words = append(words, "ready")
		}
		if end := progress.End; end != nil {
			words = append(words, end.Reason+": "+end.Message)
		}
		for _, spare := range progress.Reclaimable {
			words = append(words, fmt.Sprintf("%d %s spare", spare.Count, spare.Name))
		}
		expect(t, fmt.Sprintf("%s with %.200s %s", c.sample, c.status, c.edit), strings.Join(words, " "), c.want)
	}
}

// pointers lists the fields at and below a value.
func pointers(at string, value any) (all []string) {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			all = append(all, pointers(fmt.Sprint(at, "/", i), item)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			all = append(all, pointers(at+"/"+strings.ReplaceAll(key, "/", "~1"), value[key])...)
		}
	}
	return append(all, at)
}

func TestAJobOfAnyShapeCanBeHeldAndIsCountedOrRefused(t *testing.T) {
	const status = "/status: {conditions: [{type: Failed, status: 'True', message: m}]}"
	for _, name := range []string{"rayjob", "jobset", "pytorchjob", "mpijob-v1"} {
		whole := sample(name, status).Object
		for _, pointer := range slices.Concat(pointers("/spec", whole["spec"]), pointers("/status", whole["status"])) {
			for _, value := range []string{"null", "text", "-1", "1.5", "[]", "[null]", "{}"} {
				job := view(sample(name, status, pointer, pointer+": "+value))
				job.Progress()
				if problem := job.Traits().Problem; problem == nil && len(job.PodSets()) == 0 || problem != nil && len(job.Validate()) == 0 {
					t.Errorf("%s with %s: %s has pod sets %v and problem %v, but refusals %v", name, pointer, value, spell(job.PodSets()), problem, job.Validate())
				}
				running := reach(t, job, started(job))
				if !reach(t, running, jobs.State{Held: true, PodSets: job.PodSets()}).Held() {
					t.Errorf("%s with %s: %s cannot be held", name, pointer, value)
				}
			}
		}
	}
}
