//go:build e2e

package peer_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/sandbox"
)

// A dispatchedKind is a job with one Workload, whose pods run until they are told to end.
type dispatchedKind struct {
	name, manifests string
	pods            int
	// bare pods are deleted by an eviction, and nothing replaces them.
	bare bool
	// succeeded is found in the job's status once its pods have ended. It is empty if they do not end the job.
	succeeded string
	// operator and frameworks are what the kind needs beside Kubernetes, and in the managers' configuration.
	operator   *sandbox.Operator
	frameworks string
}

const (
	inMain   = "kueue.x-k8s.io/queue-name: main"
	forever  = "sandbox.allot.dev/run-for: forever"
	oneSlot  = "containers: [{name: main, image: none, resources: {limits: {cpu: 1, example.com/slot: 1}}}]"
	named    = "metadata: {name: main, labels: {" + inMain + "}, annotations: {" + forever + "}}\n"
	runsOnce = "{metadata: {annotations: {" + forever + "}}, spec: {restartPolicy: Never, " + oneSlot + "}}"
	serves   = "selector: {matchLabels: {app: main}}, template: {metadata: {labels: {app: main}}, spec: {" + oneSlot + "}}"
)

func barePod(name, labels, annotations string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {%s, %s}, annotations: {%s, %s}}, "+
		"spec: {restartPolicy: Never, %s}}\n", name, inMain, labels, forever, annotations, oneSlot)
}

func groupMember(name string) string {
	return barePod(name, "kueue.x-k8s.io/pod-group-name: main", `kueue.x-k8s.io/pod-group-total-count: "2"`)
}

var batchJob = dispatchedKind{
	name: "job", pods: 1, succeeded: "type: Complete",
	manifests: "apiVersion: batch/v1\nkind: Job\n" + named + "spec: {template: " + runsOnce + "}",
}

var dispatchedKinds = []dispatchedKind{
	batchJob,
	{name: "pod", pods: 1, bare: true, succeeded: "phase: Succeeded", manifests: barePod("main", "", "")},
	{name: "group", pods: 2, bare: true, succeeded: "phase: Succeeded", manifests: groupMember("a") + groupMember("b")},
	{
		name: "statefulset", pods: 2,
		manifests: "apiVersion: apps/v1\nkind: StatefulSet\n" + named + "spec: {replicas: 2, " + serves + "}",
	},
	{name: "deployment", pods: 1, manifests: "apiVersion: apps/v1\nkind: Deployment\n" + named + "spec: {" + serves + "}"},
	{
		name: "jobset", pods: 2, succeeded: "type: Completed", operator: sandbox.JobSet, frameworks: "jobset.x-k8s.io/jobset",
		manifests: "apiVersion: jobset.x-k8s.io/v1alpha2\nkind: JobSet\n" + named +
			"spec: {replicatedJobs: [{name: workers, replicas: 2, template: {spec: {template: " + runsOnce + "}}}]}",
	},
	{
		name: "lws", pods: 2, operator: sandbox.LWS, frameworks: "leaderworkerset.x-k8s.io/leaderworkerset",
		manifests: "apiVersion: leaderworkerset.x-k8s.io/v1\nkind: LeaderWorkerSet\n" + named +
			"spec: {replicas: 1, leaderWorkerTemplate: {size: 2, workerTemplate: {spec: {" + oneSlot + "}}}}",
	},
	{
		name: "torch", pods: kinds["torch"].pods, succeeded: "type: Succeeded",
		operator: sandbox.TrainingOperator, frameworks: "kubeflow.org/pytorchjob",
		manifests: kinds["torch"].header + "\n" + named + "spec: {" + kinds["torch"].spec + "}",
	},
	{
		name: "ray", pods: kinds["ray"].pods, operator: sandbox.KubeRay, frameworks: "ray.io/rayjob, ray.io/raycluster",
		manifests: kinds["ray"].header + "\n" + named + "spec: {" + kinds["ray"].spec + "}",
	},
}

// A dispatched is a job that was submitted to the manager, and can run on one worker. It has a namespace to itself.
type dispatched struct {
	dispatchedKind
	local, remote *team
	worker        string
	objects       []*unstructured.Unstructured
}

// dispatch submits a job of each kind, for a worker whose queue has so many slots.
func (f *fleet) dispatch(ctx context.Context, w *workerSite, slots int, kinds ...dispatchedKind) (jobs []*dispatched) {
	GinkgoHelper()
	for _, kind := range kinds {
		jobs = append(jobs, f.prepare(ctx, w, slots, kind))
	}
	for _, job := range jobs {
		job.submit(ctx)
	}
	return jobs
}

// dispatchAmongFlavors is dispatch for a Job whose queue on the manager has a second flavor, which comes last.
func (f *fleet) dispatchAmongFlavors(ctx context.Context, w *workerSite) *dispatched {
	GinkgoHelper()
	f.manager.apply(ctx, `{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: spare}}`)
	kind := batchJob
	kind.name = "flavored"
	job := f.prepare(ctx, w, 1, kind)
	job.local.moreFlavors = `- {name: spare, resources: [{name: cpu, nominalQuota: 1}, {name: memory, nominalQuota: 1},
        {name: example.com/slot, nominalQuota: 1}]}`
	job.local.setQuota(ctx, 1)
	job.submit(ctx)
	return job
}

func (f *fleet) prepare(ctx context.Context, w *workerSite, slots int, kind dispatchedKind) *dispatched {
	GinkgoHelper()
	namespace := f.newNamespace(kind.name + "-" + w.name)
	return &dispatched{
		dispatchedKind: kind, worker: w.name, objects: must(sandbox.Decode(kind.manifests)),
		local: f.manager.team(ctx, namespace, 2, through(w.name)), remote: w.team(ctx, namespace, slots, ""),
	}
}

func (j *dispatched) submit(ctx context.Context) {
	GinkgoHelper()
	j.local.awaitQueue(ctx)
	for _, object := range j.objects {
		object.SetNamespace(j.local.name)
		Eventually(ctx, j.local.site.Client.Create).WithArguments(object).Should(Succeed())
	}
}

// awaitQueue waits until the manager knows the team's queue. Kueue hands over to workers no job that comes earlier.
func (t *team) awaitQueue(ctx context.Context) {
	GinkgoHelper()
	Eventually(ctx, func(g Gomega, ctx context.Context) {
		var queue kueue.LocalQueue
		g.Expect(t.site.Client.Get(ctx, client.ObjectKey{Namespace: t.name, Name: "main"}, &queue)).To(Succeed())
		g.Expect(meta.IsStatusConditionTrue(queue.Status.Conditions, "Active")).To(BeTrue(), "%v", queue.Status.Conditions)
	}).Should(Succeed())
}

// unfinished returns the Workloads of the team's namespace that have not finished.
func (t *team) unfinished(ctx context.Context) []kueue.Workload {
	return slices.DeleteFunc(t.allWorkloads(ctx), func(wl kueue.Workload) bool { return is(&wl, kueue.WorkloadFinished) })
}

func (t *team) allWorkloads(ctx context.Context) []kueue.Workload {
	GinkgoHelper()
	var list kueue.WorkloadList
	Expect(t.site.Client.List(ctx, &list, client.InNamespace(t.name))).To(Succeed())
	return list.Items
}

// podsOnNodes returns those that have a node, and have not ended.
func (t *team) podsOnNodes(ctx context.Context) []corev1.Pod {
	return slices.DeleteFunc(t.pods(ctx), func(pod corev1.Pod) bool {
		return pod.Spec.NodeName == "" || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	})
}

func is(wl *kueue.Workload, condition string) bool {
	return meta.IsStatusConditionTrue(wl.Status.Conditions, condition)
}

// A jobState says why a job is not in that state, or returns nil.
type jobState func(*dispatched, context.Context) error

// awaitAll waits until all the jobs are in a state at once. A failure names each that is not, and shows its objects.
func awaitAll(ctx context.Context, jobs []*dispatched, state jobState) {
	GinkgoHelper()
	var late []*dispatched
	Eventually(ctx, func(ctx context.Context) string {
		late = nil
		var causes strings.Builder
		for _, job := range jobs {
			if err := state(job, ctx); err != nil {
				late = append(late, job)
				fmt.Fprintf(&causes, "%s: %v\n", job.local.name, err)
			}
		}
		return causes.String()
	}).Should(BeEmpty(), func() string {
		for _, job := range late {
			job.local.print(ctx, "the manager")
			job.remote.print(ctx, job.worker)
		}
		return "not every job came to the state"
	})
}

func (t *team) print(ctx context.Context, cluster string) {
	GinkgoWriter.Printf("== %s on %s\n", t.name, cluster)
	for _, wl := range t.allWorkloads(ctx) {
		wl.ManagedFields = nil
		GinkgoWriter.Printf("%s\n", must(yaml.YAMLToJSON(must(yaml.Marshal(wl)))))
	}
	for _, pod := range t.pods(ctx) {
		GinkgoWriter.Println("pod", pod.Name, pod.Status.Phase, pod.Spec.SchedulingGates, pod.Finalizers, pod.DeletionTimestamp)
	}
	var events corev1.EventList
	Expect(t.site.Client.List(ctx, &events, client.InNamespace(t.name))).To(Succeed())
	for _, event := range events.Items {
		GinkgoWriter.Println("event", event.InvolvedObject.Kind, event.InvolvedObject.Name, event.Reason, event.Message)
	}
}

// runs holds if the job runs on its worker alone, on the copy of its one Workload, and the manager says so.
func (j *dispatched) runs(ctx context.Context) error {
	local, copies := j.local.unfinished(ctx), j.remote.allWorkloads(ctx)
	running := slices.DeleteFunc(j.remote.podsOnNodes(ctx), func(pod corev1.Pod) bool {
		return pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil
	})
	switch {
	case len(j.local.podsOnNodes(ctx)) > 0:
		return errors.New("it has pods on the manager's nodes")
	case len(local) != 1 || len(copies) != 1 || local[0].Name != copies[0].Name:
		return fmt.Errorf("its %d Workloads and %d copies are not one of each, with one name", len(local), len(copies))
	case !is(&copies[0], kueue.WorkloadAdmitted) || is(&copies[0], kueue.WorkloadEvicted):
		return errors.New("the copy is not admitted")
	case !is(&local[0], kueue.WorkloadAdmitted) || ptr.Deref(local[0].Status.ClusterName, "") != j.worker:
		return errors.New("the manager does not show it admitted on the worker")
	case len(running) != j.pods:
		return fmt.Errorf("%d of its %d pods run", len(running), j.pods)
	}
	return nil
}

// waitsOnWorker holds if the job has a copy that is not admitted, and no pod on any node.
func (j *dispatched) waitsOnWorker(ctx context.Context) error {
	local, copies := j.local.unfinished(ctx), j.remote.allWorkloads(ctx)
	switch {
	case len(j.local.podsOnNodes(ctx))+len(j.remote.podsOnNodes(ctx)) > 0:
		return errors.New("it has pods on nodes")
	case len(local) != 1 || len(copies) != 1:
		return fmt.Errorf("it has %d Workloads and %d copies", len(local), len(copies))
	case is(&local[0], kueue.WorkloadAdmitted) || local[0].Status.ClusterName != nil || copies[0].Status.Admission != nil:
		return errors.New("it is admitted")
	}
	return nil
}

// stopped holds if nothing of the job is left on its worker, and it has no quota on the manager.
func (j *dispatched) stopped(ctx context.Context) error {
	if copies, pods := len(j.remote.allWorkloads(ctx)), len(j.remote.pods(ctx)); copies+pods > 0 {
		return fmt.Errorf("%d Workloads and %d pods are left on the worker", copies, pods)
	}
	for _, object := range j.objects {
		err := j.remote.site.Client.Get(ctx, client.ObjectKeyFromObject(object), object.DeepCopy())
		if err == nil || client.IgnoreNotFound(err) != nil {
			return errors.Join(fmt.Errorf("its %s is left on the worker", object.GetKind()), err)
		}
	}
	if slices.ContainsFunc(j.local.unfinished(ctx), func(wl kueue.Workload) bool { return wl.Status.Admission != nil }) {
		return errors.New("it holds quota on the manager")
	}
	return nil
}

// done holds if the job has stopped, and the manager's cluster shows that it succeeded.
func (j *dispatched) done(ctx context.Context) error {
	for _, object := range j.objects {
		if err := j.local.site.Client.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
			return err
		}
		if status := string(must(yaml.Marshal(object.Object["status"]))); !strings.Contains(status, j.succeeded) {
			return fmt.Errorf("its status lacks %q: %v", j.succeeded, object.Object["status"])
		}
	}
	if len(j.local.unfinished(ctx)) > 0 {
		return errors.New("its Workload has not finished")
	}
	return j.stopped(ctx)
}

func mergePatch(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}

// setStopPolicy drains the team's ClusterQueue, or lets it admit again.
func (t *team) setStopPolicy(ctx context.Context, policy kueue.StopPolicy) {
	GinkgoHelper()
	queue := &kueue.ClusterQueue{ObjectMeta: metav1.ObjectMeta{Name: t.name}}
	Expect(t.site.Client.Patch(ctx, queue, mergePatch(`{"spec": {"stopPolicy": %q}}`, policy))).To(Succeed())
}

// endPods has the job's pods succeed.
func (j *dispatched) endPods(ctx context.Context) {
	GinkgoHelper()
	for _, pod := range j.remote.pods(ctx) {
		end := mergePatch(`{"metadata": {"annotations": {%q: "0s"}}}`, sandbox.RunFor)
		Expect(j.remote.site.Client.Patch(ctx, &pod, end)).To(Succeed())
	}
}

func (j *dispatched) withdraw(ctx context.Context) {
	GinkgoHelper()
	for _, object := range j.objects {
		Expect(j.local.site.Client.Delete(ctx, object, client.PropagationPolicy(metav1.DeletePropagationBackground))).To(Succeed())
	}
}

// facts lists what would change if a manager stopped the job, or made any of its objects anew.
func (j *dispatched) facts(ctx context.Context) (facts []string) {
	for _, t := range []*team{j.local, j.remote} {
		for _, pod := range t.pods(ctx) {
			facts = append(facts, fmt.Sprintf("pod %s/%s %s on %q, deleted: %v", t.name, pod.Name, pod.UID, pod.Spec.NodeName, pod.DeletionTimestamp))
		}
		for _, wl := range t.unfinished(ctx) {
			facts = append(facts, fmt.Sprintf("workload %s/%s %s on %q, admitted: %t, evicted: %t", t.name, wl.Name, wl.UID,
				ptr.Deref(wl.Status.ClusterName, ""), is(&wl, kueue.WorkloadAdmitted), is(&wl, kueue.WorkloadEvicted)))
		}
	}
	return facts
}
