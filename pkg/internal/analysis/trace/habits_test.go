package trace_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"allot.dev/allot/pkg/internal/analysis/trace"
)

// tryRead takes units as their flag does.
func tryRead(text, units string) (*trace.Trace, error) {
	return trace.Read("jobs", strings.NewReader(text), trace.Options{Units: options(units).Columns})
}

func refused(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error = %v, want one with %s", err, part)
		}
	}
}

// submitted makes a trace of times that have | between them.
func submitted(times string) string {
	return "submit\tduration\tcpu\n" + strings.ReplaceAll(times, "|", "\t1\t1\n") + "\t1\t1\n"
}

func TestSubmissionTimes(t *testing.T) {
	const undated = "0001-01-01 00:00:00"
	for _, tc := range []struct{ times, units, start, second string }{
		{"20260228|20260301", "", "2026-02-28 00:00:00", "24h0m0s"},
		{"20260228.0|20260301.0", "", "2026-02-28 00:00:00", "24h0m0s"},
		{"2026022823|2026030101", "", "2026-02-28 23:00:00", "2h0m0s"},
		{"202602282359|202603010001", "", "2026-02-28 23:59:00", "2m0s"},
		{"20260228235959|20260301000001", "", "2026-02-28 23:59:59", "2s"},
		{"20260228 23:59|20260301T000100", "", "2026-02-28 23:59:00", "2m0s"},
		{"20260228T235900Z|Sun, 01 Mar 2026 00:01:00 GMT", "", "2026-02-28 23:59:00", "2m0s"},
		{"2026-03-01 01:00:00 +0100 CET|2026-02-28T19:00:01.5-05", "", "2026-03-01 00:00:00", "1.5s"},
		{"Sun Mar  1 09:00:00 2026|1-Oct-26 9:00 AM", "", "2026-03-01 09:00:00", "5136h0m0s"},
		{"31/12/25|02/01/26", "", "2025-12-31 00:00:00", "48h0m0s"},
		{"20260228|20260301", "submit=s", undated, "1m13s"},
		{"0|20260301", "", undated, "5627h51m41s"},
		{"20260298|20260299|20260301", "", undated, "1s"},
		{"46095|46096", "submit=d", "2096-03-15 00:00:00", "24h0m0s"},
		{"1772323200000|1772323200500", "submit=ms", "2026-03-01 00:00:00", "500ms"},
	} {
		tr, err := tryRead(submitted(tc.times), tc.units)
		if err != nil {
			t.Errorf("%s: %v", tc.times, err)
			continue
		}
		expect(t, fmt.Sprint(tr.Start.Format(time.DateTime), " ", tr.Jobs[1].Submit), tc.start+" "+tc.second)
	}
	swf := strings.NewReplacer("1 100 ", "1 20260228 ", "2 130 ", "2 20260301 ").Replace(cleanSWF)
	expect(t, read(t, swf, "").Jobs[1].Submit.String(), "1m13s")
}

func TestAmbiguousTimesAreRefused(t *testing.T) {
	for times, want := range map[string]string{
		"20260228|20260230":   `line 3, column 1 (submit): "20260230" is no date`,
		"20260228|0|20260301": `line 3, column 1 (submit): "0" is no date`,
		"260228|260301":       "may be seconds or a date with a short year",
		"28022026|01032026":   "may be seconds or a date with the year last",
		"46095|46096":         "may be seconds or a spreadsheet's number for a date",
		"26/03/01|26/03/02":   "may have its year first or last",
		"2026-03-01 9:00 EST": "is not a time",
		"1772323200000":       "--unit submit=ms",
	} {
		_, err := tryRead(submitted(times), "")
		refused(t, err, want)
	}
}

func TestUnits(t *testing.T) {
	const header = "submit,duration,time_limit,cpu,memory\n"
	for _, tc := range []struct{ row, units, want string }{
		{"0,90,2,500,64", "memory=Gi cpu=m duration=min time_limit=h", "1h30m0s limit=2h0m0s 1x cpu=0.5 memory=6.8719476736e+10"},
		{"0,1m,,1,1Ki", "memory=GB duration=h", "1m0s limit=0s 1x cpu=1 memory=1024"},
		{"0,1,,1,64", "memory=B", "1s limit=0s 1x cpu=1 memory=64"},
		{"0,1,NaN,1,2 GB", "", "1s limit=0s 1x cpu=1 memory=2e+09"},
		{"0,1,,1,1048576", "", "1s limit=0s 1x cpu=1 memory=1.048576e+06"},
		{"0,1,,1,0", "", "1s limit=0s 1x cpu=1 memory=0"},
	} {
		tr, err := tryRead(header+tc.row, tc.units)
		if err != nil {
			t.Fatal(err)
		}
		expect(t, describe(tr), "job-1 q= p=0 at=0s for="+tc.want)
	}
	for units, want := range map[string]string{
		"":                    `line 2, column 5 (memory): "64" has no unit, and is too small to be bytes`,
		"cpu=m":               "--unit memory=Gi",
		"memory=gigs":         "--unit memory=gigs: write B, Ki",
		"memory=0":            "--unit memory=0: write B, Ki",
		"memory=":             "--unit memory=: write B, Ki",
		"duration=Gi":         "--unit duration=Gi: write ns",
		"queue=s":             "only submit, duration, time_limit and resources",
		"ephemeral-storage=G": "which has no column",
	} {
		_, err := tryRead(header+"0,1,,1,64", units)
		refused(t, err, want)
	}
}

func TestAnErrorQuotesTheRealHeader(t *testing.T) {
	for text, want := range map[string]string{
		",Submit Time,Run Time,cpu\n0,2026-03-01 09:00:00,60,1\n":    `line 1: there is no column "submit" among ["Submit Time" "Run Time" "cpu"]`,
		"Jobs, of March\n,when,took,team\n0,0,60,a\n":                `line 2: there is no column "submit" among ["when" "took" "team"]`,
		"a, b, c, d, e, f, g, h, i, j\n1, 2, 3, 4, 5, 6, 7, 8, 9, 0": `line 1: there is no column "submit" among ["a" "b"`,
		"0,60,1\n5,60,1\n": "there is no header row",
	} {
		_, err := tryRead(text, "")
		refused(t, err, want)
	}
}

func TestSacctAsClustersWriteIt(t *testing.T) {
	const text = `JobID|Account|Submit|Elapsed|AllocTRES|ReqTRES
even|bio_lab|2026-03-14T09:00:00|01:00|cpu=10,gres/gpu=32,mem=4K,node=4|
uneven|Physics|2026-03-14T09:00:00|01:00|cpu=4,gres/gpu=6,node=4|
vast|chem|2026-03-14T09:00:00|01:00|cpu=4K,node=2K|
1|chem|2026-03-14T09:00:00|INVALID|cpu=1|
2|chem|Unknown|01:00|cpu=1|
3|chem|2026-03-14T09:00:00|01:00||
`
	tr := read(t, text, "queue=Account")
	queues, err := trace.ParseQueueMap([]string{"bio_lab=biology", "PHYSICS=lab/main", "*=rest", "maths=main"})
	if err != nil {
		t.Fatal(err)
	}
	tr.MapQueues(queues)
	expect(t, describe(tr), `
even q=biology p=0 at=0s for=1m0s limit=0s 4x cpu=2.5 memory=1024 nvidia.com/gpu=8
uneven q=lab/main p=0 at=0s for=1m0s limit=0s 6x cpu=0.666 memory=0 nvidia.com/gpu=1
vast q=rest p=0 at=0s for=1m0s limit=0s 2048x cpu=2 memory=0 nvidia.com/gpu=0`)
	expect(t, strings.Join(tr.Notes, "\n"), `
rows left out because the job has no TRES: 1
rows left out because the job's submission or elapsed time is invalid: 2
values of --queue-map that no job has in its column queue: ["maths"]`)

	onePod, _, _ := strings.Cut(strings.TrimSpace(describe(read(t, text, "pods="))), "\n")
	expect(t, onePod, "even q= p=0 at=0s for=1m0s limit=0s 1x cpu=10 memory=4096 nvidia.com/gpu=32")
	for _, items := range [][]string{{"a"}, {"a="}, {"a=b", "A=c"}} {
		_, err := trace.ParseQueueMap(items)
		refused(t, err, "give each value once")
	}
}

func TestSWFMemoryIsKilobytesForEachProcessor(t *testing.T) {
	const row = "1 0 0 60 4 -1 -1 4 -1 2 1 3 1 -1 2 -1 -1 -1"
	expect(t, describe(read(t, row, "memory=requested_memory")), "1 q= p=0 at=0s for=1m0s limit=0s 1x cpu=4 memory=8192")
	expect(t, describe(read(t, row, "memory=requested_memory pods=processors cpu=processors")),
		"1 q= p=0 at=0s for=1m0s limit=0s 4x cpu=1 memory=2048")
}
