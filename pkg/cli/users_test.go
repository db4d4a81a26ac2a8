package cli_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// withPolicy returns one queue of 4 GPUs under a QueuePolicy.
func withPolicy(spec string) string { return simulatedQueues + queuePolicy(spec) }

func queuePolicy(spec string) string {
	return "---\n{apiVersion: allot.dev/v1alpha1, kind: QueuePolicy, metadata: {name: all}, spec: {" + spec + "}}\n"
}

// usersJob returns a user's Job of so many pods with one GPU each. The labels are further ones.
func usersJob(name, user string, pods int, labels ...string) string {
	return fmt.Sprintf(`---
{apiVersion: batch/v1, kind: Job, metadata: {name: %s, annotations: {allot.dev/user: %q}, labels: {kueue.x-k8s.io/queue-name: main, %s}},
  spec: {parallelism: %d, template: {spec: {restartPolicy: Never, containers: [{name: main, image: none, resources: {limits: {nvidia.com/gpu: 1}}}]}}}}
`, name, user, strings.Join(labels, ", "), pods)
}

// dumped returns a user's stored Workload of one pod, from that hour of one day. If it runs, it has since then.
func dumped(name, user string, gpus, priority, hour int, runs bool) string {
	at := fmt.Sprintf("2030-01-02T%02d:00:00Z", hour)
	status := ""
	if runs {
		status = fmt.Sprintf(`conditions: [{type: QuotaReserved, %[1]s}, {type: Admitted, %[1]s}, {type: PodsReady, %[1]s}], admission: {clusterQueue: all,
  podSetAssignments: [{name: main, count: 1, flavors: {nvidia.com/gpu: gpu}, resourceUsage: {nvidia.com/gpu: %[2]d}}]}`,
			`status: "True", lastTransitionTime: "`+at+`"`, gpus)
	}
	return fmt.Sprintf(`---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {name: %[1]s, uid: %[1]s, creationTimestamp: %[2]q, annotations: {allot.dev/user: %[3]q}},
  spec: {queueName: main, priority: %[4]d, podSets: [{name: main, count: 1, template: {spec: {containers: [{name: main, resources: {requests: {nvidia.com/gpu: %[5]d}}}]}}}]},
  status: {%[6]s}}
`, name, at, user, priority, gpus, status)
}

// saysAll runs a command on objects, and expects each part in its output, where a run of spaces counts as one.
func saysAll(t *testing.T, objects, command string, parts ...string) string {
	t.Helper()
	out, err := withoutCluster(t, objects, command)
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for line := range strings.Lines(out) {
		lines = append(lines, strings.Join(strings.Fields(line), " ")+"\n")
	}
	out = strings.Join(lines, "")
	for _, part := range parts {
		if !strings.Contains(out, part) {
			t.Errorf("%s lacks %q:\n%s", command, part, out)
		}
	}
	return out
}

func TestExplainSaysHowTheUserStands(t *testing.T) {
	jobs := usersJob("first", "u1", 3) + usersJob("small", "u2", 1) + usersJob("second", "u1", 1) + usersJob("late", "u3", 1)
	for _, tc := range []struct {
		name, policy, job string
		parts             []string
	}{
		{"no terms for users", "", "second", []string{"1st in", "\nuser u1\n"}},
		{"fair share", "users: {fairShare: {}}", "second", []string{
			"2nd in", "user u1 holds 3 nvidia.com/gpu; has a share of 75%; waits beside 1 user with a lower share\n",
		}},
		{"one who holds nothing", "users: {fairShare: {}}", "late", []string{"1st in", "user u3 holds nothing; has a share of 0%\n"}},
		{"a weight", "users: {fairShare: {}, overrides: [{name: u1, weight: 2}]}", "first", []string{"RUNNING", "share of 37.5% at weight 2"}},
		{"weight 0", "users: {fairShare: {}, overrides: [{name: u1, weight: 0}]}", "second", []string{"has weight 0, and so goes last"}},
		{"a time slice", "timeSlice: 90m", "first", []string{"time slice once it has run for 1h30m"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			saysAll(t, withPolicy(tc.policy)+jobs, "explain -f - "+tc.job, tc.parts...)
			saysAll(t, withPolicy(tc.policy)+jobs, "explain -o json -f - "+tc.job, `"user": "u`)
		})
	}
}

func TestExplainTriesOutAHigherLimit(t *testing.T) {
	const (
		limited  = "users: {limits: {nvidia.com/gpu: 2}}"
		override = `if QueuePolicy all gives "u1" a limit of %d nvidia.com/gpu in users.overrides`
	)
	for _, tc := range []struct {
		name, objects string
		parts         []string
	}{
		{"over the limit", withPolicy(limited) + usersJob("first", "u1", 1) + usersJob("asked", "u1", 2), []string{
			"is WAITING", "user u1 holds 1 nvidia.com/gpu; may hold 2 nvidia.com/gpu\n",
			"starts now with at most 1 pod\n", "or " + fmt.Sprintf(override, 3) + "\n",
		}},
		{"too large for it", withPolicy(limited) + usersJob("asked", "u1", 3), []string{
			"NEVER FITS", "starts now with at most 2 pods\n", "or " + fmt.Sprintf(override, 3) + "\n",
		}},
		{
			"behind the user's own job", withPolicy(limited) + usersJob("first", "u1", 2) + usersJob("second", "u1", 1) + usersJob("asked", "u1", 1),
			[]string{"starts now " + fmt.Sprintf(override, 4) + "\n"},
		},
		{
			"short of quota too", withPolicy(limited) + usersJob("first", "u1", 2) + usersJob("other", "u2", 2) + usersJob("asked", "u1", 1),
			[]string{"note " + fmt.Sprintf(override, 3) + ", no limit would hold it back, but it would not start yet"},
		},
		{
			"an override of 0", withPolicy("users: {overrides: [{name: u1, limits: {nvidia.com/gpu: 0}}]}") + usersJob("asked", "u1", 1),
			[]string{"NEVER FITS", "holds nothing; may hold 0 nvidia.com/gpu", "starts now " + fmt.Sprintf(override, 1)},
		},
	} {
		t.Run(tc.name, func(t *testing.T) { saysAll(t, tc.objects, "explain asked -f -", tc.parts...) })
	}
}

func TestExplainSaysWhatAgeingHasAdded(t *testing.T) {
	jobs := dumped("runs", "u1", 4, 0, 0, true) + dumped("old", "u1", 1, 0, 1, false) + dumped("high", "u2", 1, 15, 6, false)
	saysAll(t, withPolicy("ageing: {every: 2h, by: 10, upTo: 100}")+jobs, "explain old -f -",
		"1st in", "ageing has added 20 to its priority of 0, for its place in line only; it adds 10 every 2h, up to 100\n")
	saysAll(t, withPolicy("ageing: {every: 2h, by: 10, upTo: 10}")+jobs, "explain old -f -", "2nd in", "added 10", "that is the most")
}

func TestExplainSaysWhenATurnComes(t *testing.T) {
	jobs := dumped("runs", "u1", 4, 0, 0, true) + dumped("waits", "u2", 4, 0, 5, false)
	saysAll(t, withPolicy("timeSlice: 8h")+jobs, "explain waits -f -", "time slice of 8h", "(in 3h)")
	saysAll(t, withPolicy("timeSlice: 4h")+jobs, "explain waits -f -", "it can start by preempting")
}

func TestCommandsKnowMaxTimeLimit(t *testing.T) {
	const label = `kueue.x-k8s.io/max-exec-time-seconds: "7200"`
	policy := withPolicy("maxTimeLimit: 1h")
	saysAll(t, policy+usersJob("long", "u1", 1, label), "explain -f -", "BLOCKED", "would be refused", "1h")

	stored := strings.Replace(dumped("long", "u1", 1, 0, 1, false), "spec: {", "spec: {maximumExecutionTimeSeconds: 7200, ", 1)
	saysAll(t, policy+stored, "explain long -f -", "BLOCKED", "starts now with a time limit of 1h")
	saysAll(t, queuePolicy("maxTimeLimit: 1h"), "what-if -f - --state "+saved(t, simulatedQueues+dumped("runs", "u1", 4, 0, 0, true)+stored),
		"1 job would be BLOCKED")
	out, err := withoutCluster(t, policy+stored, "check -f -")
	NewWithT(t).Expect(err).To(HaveOccurred())
	NewWithT(t).Expect(out).To(MatchRegexp(`Workload default/long: .*1h.*\[blocked-job\]`))
}

func TestWhatIfShowsNewTermsForUsers(t *testing.T) {
	state := simulatedQueues + dumped("one", "u1", 2, 0, 0, true) + dumped("two", "u1", 2, 0, 1, true) +
		dumped("three", "u1", 2, 5, 2, false) + dumped("other", "u2", 2, 5, 5, false) + dumped("low", "u2", 1, 0, 0, false)
	command := "what-if -f - --state " + saved(t, state)
	for policy, parts := range map[string][]string{
		"users: {fairShare: {}}":               {"1 job would MOVE UP\nWorkload default/other from 2nd to 1st in ClusterQueue all, as a job of u2\n"},
		"ageing: {every: 1h, by: 9, upTo: 90}": {"1 job would MOVE UP\nWorkload default/low from 3rd to 1st"},
		"users: {limits: {nvidia.com/gpu: 3}}": {
			"1 job would WAIT\nWorkload default/three",
			"1 limit would be EXCEEDED\nuser u1 holds 4 nvidia.com/gpu in ClusterQueue all, and may hold 3; their jobs run on\n",
		},
		"users: {overrides: [{name: u2, limits: {nvidia.com/gpu: 1}}]}": {"1 job would NEVER FIT\nWorkload default/other"},
		"minimumRuntime: 1h": {"No job would start"},
	} {
		out := saysAll(t, queuePolicy(policy), command, parts...)
		if strings.Contains(policy, "limits") && strings.Contains(out, "MOVE UP") {
			t.Errorf("%s: no job passes another, but:\n%s", policy, out)
		}
	}

	turns := saved(t, simulatedQueues+dumped("runs", "u1", 4, 0, 0, true)+dumped("waits", "u2", 4, 0, 5, false))
	saysAll(t, queuePolicy("timeSlice: 4h"), "what-if -f - --state "+turns, "START\nWorkload default/waits", "EVICTED\nWorkload default/runs")
	saysAll(t, queuePolicy("timeSlice: 6h"), "what-if -f - --state "+turns, "No job would start")

	_, err := withoutCluster(t, queuePolicy("users: {limits: {gpu: 1}}"), command)
	NewWithT(t).Expect(err).To(MatchError(MatchRegexp(`stdin:2: QueuePolicy all would be refused: spec.users.limits.*nvidia.com/gpu`)))
}

func TestAUsersNameStaysText(t *testing.T) {
	const name = "=x</script><img src=y>\x1b[2J"
	g := NewWithT(t)
	objects := withPolicy("users: {limits: {nvidia.com/gpu: 1}}") + strings.Replace(usersJob("asked", "NAME", 2), "NAME", `=x</script><img src=y>\e[2J`, 1)
	g.Expect(saysAll(t, objects, "explain -f -", "user =x</script><img src=y>^[[2J holds")).NotTo(ContainSubstring("\x1b"))

	files := map[string]string{"queues.yaml": simulatedQueues, "jobs.csv": "submit,duration,nvidia.com/gpu,user\n0,1,1," + name + "\n"}
	const command = "simulate -f queues.yaml --trace jobs.csv "
	g.Expect(amongFiles(t, files, command+"--jobs-out out.csv --report out.html")).To(ContainSubstring("user =x</script><img src=y>^[[2J  1"))
	g.Expect(simulatedOutput(t, "out.csv")).To(HaveSuffix("evictions,user\njob-1,main,0,0,1,0,0,'=x</script><img src=y>^[[2J\n"))
	g.Expect(simulatedOutput(t, "out.html")).To(And(ContainSubstring("=x&lt;/script&gt;&lt;img src=y&gt;"), Not(ContainSubstring("<img src=y>"))))

	var summary struct {
		Policies []struct {
			Users struct{ Heaviest []struct{ Name string } }
		}
	}
	out, err := amongFiles(t, files, command+"-o json")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(json.Unmarshal([]byte(out), &summary)).To(Succeed())
	g.Expect(summary.Policies[0].Users.Heaviest).To(ConsistOf(HaveField("Name", name)))
}
