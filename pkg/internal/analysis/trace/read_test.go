package trace_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"allot.dev/allot/pkg/internal/analysis/trace"
)

// describe spells a trace as one line a job: name, queue, priority, submit, duration, limit and size.
func describe(tr *trace.Trace) string {
	var text strings.Builder
	for _, job := range tr.Jobs {
		shape := tr.Shapes[job.Shape]
		fmt.Fprintf(&text, "\n%s q=%s p=%s%d at=%s for=%s limit=%s %dx",
			job.Name, shape.Queue, shape.PriorityClass, shape.Priority, job.Submit, job.Duration, job.TimeLimit, shape.Pods)
		for i, name := range tr.Resources {
			fmt.Fprintf(&text, " %s=%v", name, shape.Requests[i].AsApproximateFloat64())
		}
	}
	return text.String()
}

func options(columns string) trace.Options {
	o := trace.Options{Columns: map[string]string{}}
	for column := range strings.FieldsSeq(columns) {
		field, header, _ := strings.Cut(column, "=")
		o.Columns[field] = header
	}
	return o
}

func read(t *testing.T, text, columns string) *trace.Trace {
	t.Helper()
	tr, err := trace.Read("jobs", iotest.OneByteReader(strings.NewReader(text)), options(columns))
	if err != nil {
		t.Fatal(err)
	}
	return tr
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got, want = strings.TrimSpace(got), strings.TrimSpace(want); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

const (
	cleanCSV = `name,queue,priority,pods,submit,duration,time_limit,cpu,nvidia.com/gpu
café,vision,10,2,2026-03-14 09:30:00,5400,2h,0.5,8
eval,speech,urgent,1,2026-03-02 09:30:00,90,,4,0
`
	cleanJobs = `
café q=vision p=10 at=288h0m0s for=1h30m0s limit=2h0m0s 2x cpu=0.5 nvidia.com/gpu=8
eval q=speech p=urgent0 at=0s for=1m30s limit=0s 1x cpu=4 nvidia.com/gpu=0`

	cleanSWF = `; Version: 2.2
1 100 5 3600 16 -1 -1 16 7200 -1 1 3 1 -1 2 -1 -1 -1
2 130 0 60 -1 -1 -1 4 -1 -1 0 3 1 -1 1 -1 -1 -1
3 140 9 -1 8 -1 -1 8 600 -1 5 3 1 -1 1 -1 -1 -1
`
	swfJobs = `
1 q= p=0 at=0s for=1h0m0s limit=2h0m0s 1x cpu=16
2 q= p=0 at=30s for=1m0s limit=0s 1x cpu=4`

	cleanSacct = `JobID|JobName|Account|Priority|Submit|Start|Elapsed|Timelimit|AllocTRES|ReqTRES
7|a "b|vision|4294|2026-03-14T09:00:00|2026-03-14T09:05:00|1-02:00:00|2-00:00:00|billing=8,cpu=8,gres/gpu:a100=2,gres/gpu=2,mem=1K,node=1|cpu=4
7.batch|batch|vision||2026-03-14T09:05:00|2026-03-14T09:05:00|1-02:00:00||cpu=8|
8_1|c|speech|17|2026-03-14T09:01:00|2026-03-14T09:01:00|05:30|UNLIMITED||cpu=2,gres/gpu:v100=1,mem=0.5K
9|d|speech|17|2026-03-14T09:02:00|None|00:00:00|01:00:00||cpu=2
`
	sacctJobs = `
7 q= p=0 at=0s for=26h0m0s limit=48h0m0s 1x cpu=8 memory=1024 nvidia.com/gpu=2
8_1 q= p=0 at=1m0s for=5m30s limit=0s 1x cpu=2 memory=512 nvidia.com/gpu=1`
)

func TestEveryFormatAsItIsSaved(t *testing.T) {
	savings := map[string]func(string) string{
		"clean":         func(s string) string { return s },
		"BOM":           func(s string) string { return "\ufeff" + s },
		"CRLF":          strings.NewReplacer("\n", "\r\n").Replace,
		"CR":            strings.NewReplacer("\n", "\r").Replace,
		"no last LF":    strings.TrimSpace,
		"blank rows":    func(s string) string { return "\n" + strings.ReplaceAll(s, "\n", "\n\n  \n") },
		"title":         func(s string) string { return "Jobs of March, as exported\n\n" + s },
		"spaces at end": strings.NewReplacer("\n", "  \n").Replace,
		"UTF-16": func(s string) string {
			s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return s
		},
		"upper-case first line": func(s string) string {
			first, rest, _ := strings.Cut(s, "\n")
			return strings.ToUpper(first) + "\n" + rest
		},
	}
	for format, tc := range map[string][2]string{"CSV": {cleanCSV, cleanJobs}, "SWF": {cleanSWF, swfJobs}, "sacct": {cleanSacct, sacctJobs}} {
		for name, save := range savings {
			t.Run(format+"/"+name, func(t *testing.T) { expect(t, describe(read(t, save(tc[0]), "")), tc[1]) })
		}
	}
}

func TestSpellings(t *testing.T) {
	const first, second = "2026-03-14 09:30:00", "2026-03-02 09:30:00"
	for name, edits := range map[string][]string{
		"semicolons":        {",", ";", "0.5", "0,5"},
		"tabs":              {",", "\t"},
		"spaces":            {",", " , "},
		"quotes":            {"café", `"café"`, "5400", `"5400"`},
		"empty cells":       {"\n", ",,\n,,,,\n"},
		"Markdown":          {"name,", "```csv\nname,", ",4,0\n", ",4,0\n```\n"},
		"header again":      {"eval", "name,queue,priority,pods,submit,duration,time_limit,cpu,nvidia.com/gpu\neval"},
		"comment":           {"eval", "# the next day\neval"},
		"headers":           {"time_limit", "Time Limit", "nvidia.com/gpu", "NVIDIA.com/GPU"},
		"names":             {"vision", "Vision", "urgent", "URGENT"},
		"RFC 3339":          {first, "2026-03-14T10:30:00+01:00", second, "2026-03-02T09:30:00.000Z"},
		"day first":         {first, "14/03/2026 09:30", second, "02/03/2026 09:30"},
		"month first":       {first, "3/14/2026 9:30 AM", second, "3/2/2026 9:30 am"},
		"points":            {first, "14.03.2026 09:30:00", second, "02.03.2026 09:30:00"},
		"month names":       {first, `"Mar 14, 2026 09:30"`, second, "2 March 2026 09:30"},
		"Unix time":         {first, "1773480600", second, "1772443800"},
		"units":             {"5400", "1h30m", ",90,", ",1m 30s,", "2h", "7200", "0.5", "500m"},
		"clock":             {"5400", "1:30:00", ",90,", ",0-00:01:30,"},
		"floats":            {"5400", "5.4e3", ",2,", ",2.0,", ",8", ",8.0"},
		"spaced thousands":  {"5400", "5 400"},
		"grouped thousands": {"5400", `"5,400.0"`},
	} {
		t.Run(name, func(t *testing.T) {
			tr := read(t, strings.NewReplacer(edits...).Replace(cleanCSV), "")
			expect(t, describe(tr), cleanJobs)
			expect(t, tr.Start.Format(time.DateTime), second)
		})
	}
}

func TestColumns(t *testing.T) {
	for _, tc := range []struct{ name, text, columns, jobs, notes string }{
		{
			"mapped", "timestamp,duration,num_gpus,team\n7,60,2,a\n", "submit=timestamp nvidia.com/gpu=num_gpus",
			"job-1 q= p=0 at=0s for=1m0s limit=0s 1x nvidia.com/gpu=2", `columns not used: ["team"]`,
		},
		{
			"left out", "submit,duration,queue,cpu\n7,60,a,1\n", "queue=",
			"job-1 q= p=0 at=0s for=1m0s limit=0s 1x cpu=1", `columns not used: ["queue"]`,
		},
		{
			"seconds that one row shows to be no dates", "submit,duration,cpu\n46095.5,1,1\n0,1,1\n", "",
			"job-1 q= p=0 at=12h48m15.5s for=1s limit=0s 1x cpu=1\njob-2 q= p=0 at=0s for=1s limit=0s 1x cpu=1", "",
		},
		{
			"sacct in quotes", `"JobID"|"Submit"|"Elapsed"|"AllocTRES"` + "\n" + `"1"|"2026-03-14T09:00:00"|"01:00"|"cpu=2"`, "",
			"1 q= p=0 at=0s for=1m0s limit=0s 1x cpu=2 memory=0 nvidia.com/gpu=0", "",
		},
		{
			"exact limits", "submit,duration,cpu\n7,59.5,1\n", "time_limit=duration",
			"job-1 q= p=0 at=0s for=59.5s limit=1m0s 1x cpu=1", "",
		},
		{
			"SWF's processors as GPUs", cleanSWF, "nvidia.com/gpu=processors queue=queue",
			"1 q=2 p=0 at=0s for=1h0m0s limit=2h0m0s 1x nvidia.com/gpu=16\n2 q=1 p=0 at=30s for=1m0s limit=0s 1x nvidia.com/gpu=4",
			"rows left out because the job never ran: 1",
		},
		{
			"sacct's accounts as queues", cleanSacct, "queue=Account cpu= memory=",
			"7 q=vision p=0 at=0s for=26h0m0s limit=48h0m0s 1x nvidia.com/gpu=2\n8_1 q=speech p=0 at=1m0s for=5m30s limit=0s 1x nvidia.com/gpu=1",
			"rows left out because the job never ran: 1; rows left out because they are steps of a job: 1",
		},
		{
			"sacct without Elapsed", "JobID|Submit|Start|End|ReqTRES\n1|2026-03-14T09:00:00|2026-03-14T09:05:00|2026-03-14T10:05:00|cpu=2\n" +
				"2|2026-03-14T09:00:00|2026-03-14T09:05:00|Unknown|cpu=2\n", "",
			"1 q= p=0 at=0s for=1h0m0s limit=0s 1x cpu=2 memory=0 nvidia.com/gpu=0", "rows left out because the job still runs: 1",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			tr := read(t, tc.text, tc.columns)
			expect(t, describe(tr), tc.jobs)
			expect(t, strings.Join(tr.Notes, "; "), tc.notes)
		})
	}
}

func TestErrorsNameThePlaceAndTheFix(t *testing.T) {
	const header = "submit,duration,cpu\n"
	const sacct = "JobID|Submit|Elapsed|AllocTRES\n"
	for _, tc := range []struct{ text, columns, place, fix string }{
		{"", "", "jobs: there is no header row", "submit and duration"},
		{header, "", "jobs: there are no jobs", "a row for each"},
		{"\x1f\x8b\x08\x00", "", "jobs: line 1: this is not text", "unpack"},
		{"Title\nwhen,duration,cpu\n1,2,3\n", "", `jobs: line 2: there is no column "submit"`, "--column submit=HEADER"},
		{header + "1,2,3\n", "pods=nodes", `jobs: line 1: there is no column "nodes"`, "correct --column pods=nodes"},
		{header + "1,2,3\n", "gpus=cpu", "--column gpus=cpu", "nvidia.com/gpu"},
		{"submit,duration,gpus\n1,2,3\n", "", "jobs: line 1: none of the columns", "--column nvidia.com/gpu=HEADER"},
		{"submit,duration,cpu,CPU\n1,2,3,4\n", "", "jobs: line 1: columns 3 and 4", "rename or remove"},
		{header + "1,2,3\n\n\nsoon,2,3\n", "", `jobs: line 5, column 1 (submit): "soon"`, "2026-03-14 09:30:00"},
		{header + "1773480600000,2,3\n", "", "jobs: line 2, column 1 (submit)", "write seconds, not a smaller unit"},
		{header + "03/04/2026,2,3\n", "", `jobs: line 2, column 1 (submit): "03/04/2026" may be in April or March`, "2026-04-03"},
		{header + "46095,2,3\n46095.396,2,3\n", "", `jobs: line 2, column 1 (submit): "46095" may be seconds or`, "format the column as date"},
		{header + "13/04/2026,2,3\n04/13/2026,2,3\n", "", "jobs: line 3, column 1 (submit)", "write all dates as in"},
		{header + "2026-03-14 09:30,2,3\n2026-03-14T09:30:00Z,2,3\n", "", "jobs: line 3, column 1 (submit)", "write all times one way"},
		{header + "1,,3\n", "", "jobs: line 2, column 2 (duration): the cell is empty", "remove the row"},
		{header + "1,-2,3\n", "", "jobs: line 2, column 2 (duration)", "1h30m"},
		{header + "1,NaN,3\n", "", "jobs: line 2, column 2 (duration)", "1h30m"},
		{header + "1,1:30,3\n", "", "jobs: line 2, column 2 (duration)", "write all three"},
		{header + "1,1e12,3\n", "", "jobs: line 2, column 2 (duration)", "more than 10 years"},
		{header + "1,\"1,500\",3\n", "", `jobs: line 2, column 2 (duration): "1,500" may be a fraction`, "without those"},
		{"submit;duration;cpu\n1;1.500;3\n", "", `jobs: line 2, column 2 (duration): "1.500" may be a fraction`, "without those"},
		{header + "1,2,-3\n", "", "jobs: line 2, column 3 (cpu)", "500m"},
		{header + "1,2,1e999999999\n", "", "jobs: line 2, column 3 (cpu)", "500m"},
		{"submit,duration,memory\n1,2,16m\n", "", "jobs: line 2, column 3 (memory)", "write 16Mi"},
		{"submit,duration,pods\n1,2,0\n", "", "jobs: line 2, column 3 (pods)", "a whole number from 1"},
		{"submit,duration,time_limit,cpu\n1,2,0,1\n", "", "jobs: line 2, column 3 (time_limit)", "leave the cell empty"},
		{header + "1,2\n", "", "jobs: line 2, column 3 (cpu): the row ends", "complete or remove"},
		{header + "1,2,0,5\n", "", "jobs: line 2: the row has 4 cells", "quote"},
		{header + "1,2,3\n1,\"2,3\n1,2,3\n", "", "jobs: line 3, column 2 (duration): a quote", "whole cell in quotes"},
		{"name," + header + "\"two\nlines\",1,2,3\ncaf\xe9,1,2,3\n", "", "jobs: line 4, column 1 (name)", "CSV UTF-8"},
		{cleanSWF + "4 150 0 60 4\n", "", "jobs: line 5, column 6 (cpu_time): the row has 5 fields", "write -1"},
		{strings.Replace(cleanSWF, " 60 ", " 1h ", 1), "", "jobs: line 3, column 4 (run_time)", "write -1"},
		{"JobID|JobName|State\n1|a|COMPLETED\n", "", "jobs: line 1: sacct's output needs", "run sacct --allusers"},
		{sacct + "1|2026-03-14T09:00:00|long|cpu=1\n", "", "jobs: line 2, column 3 (Elapsed)", "1:30:00"},
		{sacct + "1|2026-03-14T09:00:00|01:00|billing+\n", "", "jobs: line 2, column 4 (AllocTRES)", "gres/gpu=2"},
	} {
		_, err := trace.Read("jobs", strings.NewReader(tc.text), options(tc.columns))
		if err == nil || !strings.HasPrefix(err.Error(), tc.place) || !strings.Contains(err.Error(), tc.fix) {
			t.Errorf("%q: error = %v, want %s ... %s", tc.text, err, tc.place, tc.fix)
		}
	}
}

// endless repeats a text, and counts what has been taken of it.
type endless struct {
	text  string
	taken int
}

func (e *endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = e.text[(e.taken+i)%len(e.text)]
	}
	e.taken += len(p)
	return len(p), nil
}

func TestLimitsStopTheReading(t *testing.T) {
	const header = "submit,duration,cpu\n"
	for _, tc := range []struct{ start, then, want string }{
		{"", "x", "jobs: line 1: the row is longer than 1 MiB"},
		{header + "1,2,3\n", "1", "jobs: line 3: the row is longer than 1 MiB"},
		{header + `1,"`, "never closed\n", "jobs: line 2: the row is longer than 1 MiB"},
		{header + `1,"`, "\n", "jobs: line 2: the row is longer than 1 MiB"},
		{"", "a title\n", "jobs: there is no header row"},
		{strings.Repeat("a,", trace.MaxColumns) + header, "\n", "jobs: line 1: there are more than 1000 columns"},
	} {
		rest := &endless{text: tc.then}
		_, err := trace.Read("jobs", io.MultiReader(strings.NewReader(tc.start), io.LimitReader(rest, 2*trace.MaxRow)), trace.Options{})
		if err == nil || !strings.HasPrefix(err.Error(), tc.want) || rest.taken == 2*trace.MaxRow {
			t.Errorf("error = %v after %d bytes, want %s", err, rest.taken, tc.want)
		}
	}

	file, err := os.Create(filepath.Join(t.TempDir(), "sparse.csv"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if err := file.Truncate(trace.MaxBytes + 1); err != nil {
		t.Fatal(err)
	}
	if _, err := trace.Read("jobs", file, trace.Options{}); err == nil || !strings.Contains(err.Error(), "larger than 4 GiB") {
		t.Errorf("error = %v, want one about the size", err)
	}
}

func TestGuard(t *testing.T) {
	for name, cell := range map[string]string{
		"train": "train", "a=b": "a=b", "'quoted'": "'quoted'",
		"=cmd()": "'=cmd()", "+1": "'+1", "-1": "'-1", "@sum": "'@sum", "'=cmd()": "''=cmd()",
	} {
		expect(t, trace.Guard(name), cell)
		expect(t, read(t, "name,submit,duration,cpu\n"+cell+",0,1,1\n", "").Jobs[0].Name, name)
	}
}
