package trace_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/trace"
)

// whose spells each job's user and queue.
func whose(tr *trace.Trace) string {
	var jobs []string
	for _, job := range tr.Jobs {
		jobs = append(jobs, fmt.Sprintf("%q/%s", job.User, tr.Shapes[job.Shape].Queue))
	}
	return fmt.Sprint(tr.HasUsers, jobs)
}

func TestUsers(t *testing.T) {
	const (
		csv   = "submit,duration,cpu,queue,User\n0,1,1,a,Zoë\n0,1,1,b,zoë\n0,1,1,a,007\n0,1,1,a,\n0,1,1,a,\"'=x, y\"\n"
		teams = "submit,duration,cpu,queue,team\n0,1,1,a,Vision\n"
		slurm = "JobID|User|Account|Submit|Elapsed|AllocTRES\n1|u1|bio|2026-03-14T09:00:00|01:00|cpu=1\n"
		swf   = "1 0 0 9 1 -1 -1 1 -1 -1 1 3 7 -1 2 -1 -1 -1\n2 0 0 9 1 -1 -1 1 -1 -1 1 -1 7 -1 2 -1 -1 -1\n"
	)
	for _, tc := range []struct{ name, file, columns, want string }{
		{"a name is text", csv, "", `true ["Zoë"/a "zoë"/b "007"/a ""/a "=x, y"/a]`},
		{"left out", csv, "user=", `false [""/a ""/b ""/a ""/a ""/a]`},
		{"no column", teams, "", `false [""/a]`},
		{"another column", teams, "user=team", `true ["Vision"/a]`},
		{"the queue's column stays the queue's", teams, "user=queue", `true ["a"/a]`},
		{"sacct", slurm, "", `true ["u1"/]`},
		{"sacct's accounts as users", slurm, "user=Account queue=Account", `true ["bio"/bio]`},
		{"SWF", swf, "", `true ["3"/ ""/]`},
		{"the user's column stays the user's", swf, "queue=user", `true ["3"/3 ""/]`},
	} {
		t.Run(tc.name, func(t *testing.T) { expect(t, whose(read(t, tc.file, tc.columns)), tc.want) })
	}
}

func TestUsersThatWouldBeConfusedAreRefused(t *testing.T) {
	_, err := trace.Read("jobs", strings.NewReader("submit,duration,cpu,user\n0,1,1,j\xf6rg\n0,1,1,j\xfcrg\n"), trace.Options{})
	if err == nil || !strings.Contains(err.Error(), "line 2, column 4 (user)") || !strings.Contains(err.Error(), "CSV UTF-8") {
		t.Errorf("error = %v, want one about the encoding of the first user", err)
	}
}

func TestUsersAreWrittenLastAndReadBack(t *testing.T) {
	var all []*kueue.Workload
	if err := yaml.UnmarshalStrict([]byte(workloads), &all); err != nil {
		t.Fatal(err)
	}
	all[0].Annotations["allot.dev/user"] = `@lab, "B"`
	all[1].Annotations["allot.dev/user"] = "a@example.com"

	var out strings.Builder
	if _, err := trace.FromWorkloads(&out, all, time.Date(2026, time.March, 14, 12, 0, 0, 0, time.UTC)); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(out.String(), "\n")
	expect(t, lines[0], "name,queue,priority,pods,submit,duration,time_limit,cpu,memory,nvidia.com/gpu,user")
	expect(t, lines[3], `running,b/main,0,1,2026-03-14T09:03:00Z,3600,,1,0,8,"'@lab, ""B"""`)
	expect(t, whose(read(t, out.String(), "")), `true ["a@example.com"/a/main "system:serviceaccounts:a"/a/main "@lab, \"B\""/b/main]`)
}
