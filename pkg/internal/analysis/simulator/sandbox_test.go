//go:build integration

package simulator_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/cli"
	"allot.dev/allot/pkg/internal/analysis/simulator"
	"allot.dev/allot/pkg/internal/analysis/trace"
	"allot.dev/allot/test/sandbox"
)

// The manager's clock does not follow the trace's, so the limits are far enough apart for both to agree on what ends first.
// No instant has two starts or two evictions, whose writes could land in either order.
const sandboxJobs = `
	own,0,30,4,,,b  borrows,1,20,4,,,b  reclaims,2,10,2,,,c  fills,3,5,2,,,c  urgent,4,3,4,,urgent,b
	runs,40,10,3,10h,,a  booked,41,1,4,1h,,a  long,42,1,1,100h,,a  short,43,2,1,1h,,a`

func sandboxQueues() string {
	const takesBack = "cohortName: all, preemption: {reclaimWithinCohort: Any, withinClusterQueue: LowerPriority},"
	return "---\n{apiVersion: v1, kind: Namespace, metadata: {name: team}}\n" +
		"---\n{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: urgent}, value: 5}\n" +
		policy("backfill: {}") + queue("a", 4, "") + queue("b", 4, takesBack) + queue("c", 4, takesBack)
}

type happening struct {
	at   time.Duration
	what string
}

// happenings lists the starts and evictions in order.
func happenings(r *simulator.Result) (all []happening) {
	for _, run := range r.Evicted {
		name := r.Trace.Jobs[run.Job].Name
		all = append(all, happening{run.Start, "start " + name}, happening{run.End, "evict " + name})
	}
	for job, outcome := range r.Jobs {
		all = append(all, happening{outcome.Start, "start " + r.Trace.Jobs[job].Name})
	}
	slices.SortFunc(all, func(a, b happening) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.what, b.what)) })
	return all
}

func TestAgainstTheManager(t *testing.T) {
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(time.Minute)
	g.SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	cluster := must(sandbox.Start(t.Context(), sandbox.Options{}))(t)
	t.Cleanup(cluster.Stop)
	cluster.Manager.LogOnFailure(t)
	g.Expect(cluster.Apply(t.Context(), sandboxQueues())).To(Succeed())
	g.Eventually(func() ([]kueue.LocalQueue, error) {
		var queues kueue.LocalQueueList
		err := cluster.Client.List(t.Context(), &queues)
		return queues.Items, err
	}).Should(HaveEach(HaveField("Status.Conditions", ContainElement(HaveField("Status", metav1.ConditionTrue)))))

	simulated := play(t, sandboxQueues(), sandboxJobs)
	p := &player{t: t, g: g, cluster: cluster, trace: simulated.Trace, ends: map[string]time.Duration{}}
	p.changes = must(cluster.Changes(t.Context(), &batchv1.JobList{}, ""))(t)
	defer p.changes.Stop()
	predicted := happenings(simulated)
	for ; p.now <= simulated.Span; p.now += time.Second {
		if !p.endAndSubmit() {
			continue
		}
		due := slices.DeleteFunc(slices.Clone(predicted), func(h happening) bool { return h.at > p.now })
		g.Eventually(p.observe).Should(Equal(due), "at %s", p.now)
		// The API stores whole seconds, so two instants of the trace must not share one.
		<-time.After(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
	}
	g.Expect(p.observe()).To(Equal(predicted))
	var order []string
	for _, h := range p.seen {
		order = append(order, h.what)
	}
	expect(t, strings.Join(order, ", "), "start own, start borrows, evict borrows, start reclaims, start fills, evict own, start urgent, "+
		"start own, start borrows, start runs, start short, start booked, start long")

	exported := must(trace.Read("exported", strings.NewReader(must(allotTrace(t, cluster, "--all-namespaces"))(t)), trace.Options{}))(t)
	t.Run("allot trace gives the jobs back", func(t *testing.T) {
		describe := func(tr *trace.Trace) (jobs []string) {
			for _, job := range tr.Jobs {
				shape := tr.Shapes[job.Shape]
				jobs = append(jobs, fmt.Sprint(job.Name, strings.TrimPrefix(shape.Queue, "team/"), job.TimeLimit, shape.Pods, &shape.Requests[0]))
			}
			return jobs
		}
		NewWithT(t).Expect(describe(exported)).To(Equal(describe(p.trace)))
	})
	t.Run("the manual's dump is the same set-up", func(t *testing.T) {
		manual := strings.ReplaceAll(string(must(os.ReadFile("../../../../site/simulate.md"))(t)), "\\\n", "")
		arguments := strings.Fields(regexp.MustCompile(`kubectl (get .*) >`).FindStringSubmatch(manual)[1])
		kubectl := must(sandbox.Program(t.Context(), t.Output(), "kubectl"))(t)
		dump := must(exec.CommandContext(t.Context(), kubectl, append(arguments, "--kubeconfig", cluster.Kubeconfig, "--cache-dir", t.TempDir())...).Output())(t)
		expect(t, story(play(t, string(dump), sandboxJobs)), story(simulated))
	})
	t.Run("allot trace without the right", func(t *testing.T) {
		exported, err := allotTrace(t, cluster, "--as=nobody")
		if exported != "" || err == nil || !strings.Contains(err.Error(), "workloads") || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %q and error %v, want one line about workloads", exported, err)
		}
	})
}

func allotTrace(t *testing.T, cluster *sandbox.Sandbox, flag string) (string, error) {
	var out strings.Builder
	cmd := cli.NewCommand()
	cmd.SetArgs([]string{"trace", "--kubeconfig", cluster.Kubeconfig, flag})
	cmd.SetOut(&out)
	cmd.SetErr(t.Output())
	err := cmd.ExecuteContext(t.Context())
	return out.String(), err
}

// player submits a trace's jobs to a cluster, and ends each once it has run for its duration by the trace's clock.
type player struct {
	t       *testing.T
	g       Gomega
	cluster *sandbox.Sandbox
	trace   *trace.Trace
	changes watch.Interface

	now time.Duration
	// ends has the jobs that the manager has started and not stopped.
	ends map[string]time.Duration
	seen []happening
}

// endAndSubmit does what is due now, and reports whether anything was.
func (p *player) endAndSubmit() (acted bool) {
	for _, job := range p.trace.Jobs {
		if end, running := p.ends[job.Name]; running && end == p.now {
			p.complete(job)
			acted = true
		}
	}
	for _, job := range p.trace.Jobs {
		if job.Submit == p.now {
			p.submit(job)
			acted = true
		}
	}
	return acted
}

func (p *player) submit(job trace.Job) {
	shape := p.trace.Shapes[job.Shape]
	labels := map[string]string{kueue.QueueLabel: shape.Queue}
	if shape.PriorityClass != "" {
		labels[kueue.WorkloadPriorityClassLabel] = shape.PriorityClass
	}
	if job.TimeLimit > 0 {
		labels[kueue.MaxExecTimeSecondsLabel] = trace.Seconds(job.TimeLimit)
	}
	p.g.Expect(p.cluster.Client.Create(p.t.Context(), &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: job.Name, Labels: labels},
		Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever, Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			Containers: []corev1.Container{{Name: "main", Image: "none", Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{gpu: shape.Requests[0]}}}},
		}}},
	})).To(Succeed())
	p.g.Eventually(p.workload).WithArguments(job).Should(HaveField("Status.Conditions", Not(BeEmpty())))
}

func (p *player) complete(job trace.Job) {
	status := fmt.Appendf(nil, `{"status": {"startTime": %[1]q, "completionTime": %[1]q, "conditions": [
		{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]}}`, time.Now().UTC().Format(time.RFC3339))
	stored := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: job.Name}}
	p.g.Expect(p.cluster.Client.Status().Patch(p.t.Context(), stored, client.RawPatch(types.MergePatchType, status))).To(Succeed())
	p.g.Eventually(p.workload).WithArguments(job).Should(HaveField("Status.Conditions", ContainElement(HaveField("Type", kueue.WorkloadFinished))))
}

// workload returns the job's Workload, which is empty until the manager has made it.
func (p *player) workload(job trace.Job) (kueue.Workload, error) {
	var list kueue.WorkloadList
	err := p.cluster.Client.List(p.t.Context(), &list)
	for _, wl := range list.Items {
		if wl.OwnerReferences[0].Name == job.Name {
			return wl, nil
		}
	}
	return kueue.Workload{}, err
}

// observe returns all that the manager has done so far.
func (p *player) observe() []happening {
	for {
		select {
		case change := <-p.changes.ResultChan():
			stored, ok := change.Object.(*batchv1.Job)
			if !ok {
				p.t.Fatalf("the watch ended: %v", change)
			}
			job := p.trace.Jobs[slices.IndexFunc(p.trace.Jobs, func(job trace.Job) bool { return job.Name == stored.Name })]
			switch _, running := p.ends[job.Name]; {
			case !running && !*stored.Spec.Suspend:
				p.ends[job.Name], p.seen = p.now+job.Duration, append(p.seen, happening{p.now, "start " + job.Name})
			case running && *stored.Spec.Suspend:
				delete(p.ends, job.Name)
				p.seen = append(p.seen, happening{p.now, "evict " + job.Name})
			}
		default:
			return p.seen
		}
	}
}
