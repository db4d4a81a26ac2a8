package statement_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"allot.dev/allot/pkg/internal/analysis/manifest"
	"allot.dev/allot/pkg/internal/analysis/statement"
	command "allot.dev/allot/pkg/internal/command/usage"
)

// record takes totals as in "research/lab/main/h100/cpu=3600".
func record(until string, totals ...string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "---\napiVersion: allot.dev/v1alpha1\nkind: UsageRecord\nmetadata: {name: %[1]s.000}\nday: %[1]q\nuntil: %[2]q\ntotals:\n", until[:10], until)
	for _, total := range totals {
		key, seconds, _ := strings.Cut(total, "=")
		n := strings.SplitN(key, "/", 5)
		fmt.Fprintf(&text, "- {clusterQueue: %q, namespace: %q, localQueue: %q, flavor: %q, resource: %q, seconds: %q}\n", n[0], n[1], n[2], n[3], n[4], seconds)
	}
	return text.String()
}

const policy = `---
apiVersion: allot.dev/v1alpha1
kind: QueuePolicy
metadata: {name: research}
spec:
  budgets:
  - {resource: nvidia.com/gpu, hours: 100, period: Month}
  - {resource: nvidia.com/gpu, flavor: h100, hours: 10, period: Week, whenExhausted: Warn}
`

// dump ends on a Wednesday, the first of a month.
var dump = policy +
	record("2026-02-28T23:00:00Z", "research/lab/main/h100/nvidia.com/gpu=360000") +
	record("2026-03-31T23:00:00Z", "research/lab/main/h100/nvidia.com/gpu=36000", "speech/lab/talk/a100/cpu=900") +
	record("2026-04-01T12:00:00Z", "research/lab/main/h100/nvidia.com/gpu=7200", "research/vision/main/h100/nvidia.com/gpu=1800",
		"research/vision/main/a100/nvidia.com/gpu=3600", "research/lab/main/h100/memory=5400Gi", "speech/lab/talk/a100/cpu=1800")

func read(text string, flags statement.Flags) (*statement.Statement, error) {
	objects, err := manifest.Reader{}.Parse("dump.yaml", strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	return statement.FromFiles(objects, flags)
}

func mustRead(t *testing.T, text string, flags statement.Flags) *statement.Statement {
	t.Helper()
	s, err := read(text, flags)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return s
}

func csv(t *testing.T, s *statement.Statement) string {
	t.Helper()
	var out strings.Builder
	NewWithT(t).Expect(command.WriteCSV(&out, s)).To(Succeed())
	return out.String()
}

func TestThePage(t *testing.T) {
	NewWithT(t).Expect(command.Page(mustRead(t, dump, statement.Flags{})).String()).To(Equal(`Resource-hours from 2026-04-01 to 2026-04-01 (UTC)
CLUSTERQUEUE  FLAVOR  RESOURCE        HOURS
research      a100    nvidia.com/gpu  1
research      h100    nvidia.com/gpu  2.5
research      h100    memory          1.5Gi
speech        a100    cpu             0.5

Budgets in their current period
CLUSTERQUEUE  FLAVOR  RESOURCE        PERIOD  HOURS  USED  LEFT  WHEN EXHAUSTED  RESETS
research      <all>   nvidia.com/gpu  Month   100    3.5   96.5  Hold            2026-05-01
research      h100    nvidia.com/gpu  Week    10     12.5  0     Warn            2026-04-06
`))
}

// Scripts depend on these.
func TestTheOutputFormats(t *testing.T) {
	g := NewWithT(t)
	s := mustRead(t, dump, statement.Flags{By: "localqueue", Namespace: "vision"})
	g.Expect(csv(t, s)).To(Equal(`clusterqueue,namespace,localqueue,flavor,resource,hours,budget_period,budget_hours,budget_left_hours
research,vision,main,a100,nvidia.com/gpu,1,Month,100,96.5
research,vision,main,h100,nvidia.com/gpu,0.5,Week,10,0
`))
	g.Expect(json.Marshal(s)).To(MatchJSON(`{"since": "2026-04-01", "until": "2026-04-01", "usage": [
		{"clusterQueue": "research", "namespace": "vision", "localQueue": "main", "flavor": "a100", "resource": "nvidia.com/gpu", "hours": 1},
		{"clusterQueue": "research", "namespace": "vision", "localQueue": "main", "flavor": "h100", "resource": "nvidia.com/gpu", "hours": 0.5}], "budgets": [
		{"clusterQueue": "research", "resource": "nvidia.com/gpu", "period": "Month", "hours": 100, "usedHours": 3.5, "leftHours": 96.5,
			"whenExhausted": "Hold", "resetsAt": "2026-05-01T00:00:00Z"},
		{"clusterQueue": "research", "flavor": "h100", "resource": "nvidia.com/gpu", "period": "Week", "hours": 10, "usedHours": 12.5, "leftHours": 0,
			"whenExhausted": "Warn", "resetsAt": "2026-04-06T00:00:00Z"}]}`))
}

func TestDaysAreSelectedWithBothEnds(t *testing.T) {
	for days, want := range map[[2]string]float64{
		{"", ""}: 2, {"1d", ""}: 12, {"", "2026-03"}: 10, {"2026-02", "2026-03"}: 110, {"2026-02-28", "2026-02-28"}: 100, {"2020-01-01", "2030-01"}: 112,
	} {
		s := mustRead(t, dump, statement.Flags{By: "NS", Since: days[0], Until: days[1], Namespace: "lab", Resource: "nvidia.com/gpu"})
		NewWithT(t).Expect(s.Usage).To(Equal([]statement.Line{{Names: statement.Names{Namespace: "lab", Flavor: "h100", Resource: "nvidia.com/gpu"}, Hours: want}}), "%q", days)
	}
}

func TestDumpsThatOverlapOrComeFromWindowsGiveTheSame(t *testing.T) {
	earlier := record("2026-04-01T06:00:00Z", "research/lab/main/h100/nvidia.com/gpu=3600")
	for _, text := range []string{dump + dump, earlier + dump, dump + earlier, "\ufeff" + strings.ReplaceAll(dump, "\n", "\r\n")} {
		NewWithT(t).Expect(mustRead(t, text, statement.Flags{})).To(Equal(mustRead(t, dump, statement.Flags{})))
	}
}

func TestABudgetThatItsStatusCallsSpentIsSpent(t *testing.T) {
	for resets, left := range map[string]float64{"2026-05-01": 0, "2026-04-01": 96.5} {
		status := fmt.Sprintf(`status: {budgets: [{resource: nvidia.com/gpu, period: Month, usedHours: "100", leftHours: "0", resetsAt: "%sT00:00:00Z"}]}`, resets)
		NewWithT(t).Expect(mustRead(t, dump+policy+status, statement.Flags{}).Budgets[0].LeftHours).To(Equal(left), resets)
	}
}

func TestANameStaysTextInASpreadsheet(t *testing.T) {
	s := mustRead(t, record("2026-04-01T06:00:00Z", "@sum/lab/main/h100/cpu=3600"), statement.Flags{})
	NewWithT(t).Expect(csv(t, s)).To(ContainSubstring("\n'@sum,h100,cpu,1,"))
}

func TestMistakesAreNamed(t *testing.T) {
	for _, c := range []struct {
		text  string
		flags statement.Flags
		want  string
	}{
		{dump, statement.Flags{By: "team"}, "--by team: write clusterqueue, namespace, localqueue, user, day or flavor"},
		{dump, statement.Flags{By: "user"}, "--by user: UsageRecords have no users"},
		{dump, statement.Flags{Since: "03/04/2026"}, "--since 03/04/2026: usage is kept by whole days in UTC; write a day"},
		{dump, statement.Flags{Until: "12h"}, "--until 12h: usage is kept by whole days"},
		{dump, statement.Flags{Since: "2026-02-30"}, "--since 2026-02-30"},
		{dump, statement.Flags{Since: "2026-04", Until: "2026-03"}, "--since 2026-04-01 is after the last day, 2026-03-31"},
		{strings.Replace(dump, "UsageRecord", "Usagerecord", 1), statement.Flags{}, "dump.yaml:11"},
		{strings.Replace(dump, "allot.dev/v1alpha1", "allot.dev/v1", 1), statement.Flags{}, "dump.yaml:2"},
		{policy, statement.Flags{}, "the files have no UsageRecord"},
		{strings.Replace(dump, `day: "2026-03-31"`, `day: "31.3.2026"`, 1), statement.Flags{}, "dump.yaml:21"},
		{strings.Replace(dump, `"36000"`, `"36,000"`, 1), statement.Flags{}, "totals[0].seconds"},
	} {
		_, err := read(c.text, c.flags)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(c.want)))
	}
}

func TestAMisspeltNameDoesNotPassForAnIdleOne(t *testing.T) {
	g := NewWithT(t)
	g.Expect(mustRead(t, dump, statement.Flags{ClusterQueue: "speec", Namespace: "lab", Resource: "gpu"}).Notes).To(Equal([]string{
		"--clusterqueue speec is not in those days' records; they have others, such as speech.",
		"--resource gpu is not in those days' records; they have others, such as nvidia.com/gpu.",
	}))
	g.Expect(mustRead(t, dump, statement.Flags{ClusterQueue: "speech", Namespace: "vision"})).To(And(HaveField("Usage", BeEmpty()), HaveField("Notes", BeEmpty())))
}
