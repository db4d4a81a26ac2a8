package trace_test

import (
	"encoding/csv"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"allot.dev/allot/pkg/internal/analysis/trace"
	"allot.dev/allot/test/cost"
)

var placed = regexp.MustCompile(`^jobs: (line \d+[:,] |there is no header row; |there are no jobs in the file; )`)

// An error says where it is; jobs are possible ones; and a byte order mark and other line ends change nothing.
func FuzzRead(f *testing.F) {
	for _, text := range []string{
		cleanCSV, cleanSWF, cleanSacct,
		"Jobs\n\nSubmit;Duration;CPU;Time Limit\n13/01/2026 9:30;1:30:00;1,5;2d\n01/02/2026 10:00;1.234,5;2;\n",
		"submit,duration,memory\n0,1,\"1,024 Mi\"\n",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tr, err := trace.Read("jobs", strings.NewReader(text), trace.Options{})
		if err != nil {
			if !placed.MatchString(err.Error()) {
				t.Errorf("an error without a place: %v", err)
			}
			return
		}
		first := tr.Jobs[0].Submit
		for _, job := range tr.Jobs {
			shape := tr.Shapes[job.Shape]
			if first = min(first, job.Submit); job.Duration < 0 || job.TimeLimit < 0 || job.TimeLimit%time.Second != 0 || shape.Pods < 1 {
				t.Errorf("read an impossible job: %+v", job)
			}
			for _, amount := range shape.Requests {
				if amount.Sign() < 0 {
					t.Errorf("read a request of %s", &amount)
				}
			}
		}
		if first != 0 {
			t.Errorf("the first submission is at %s", first)
		}
		if utf8.ValidString(text) && !strings.ContainsAny(text, "\r\ufeff") {
			expect(t, describe(read(t, "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"), "")), describe(tr))
		}
	})
}

// What is written for a spreadsheet is no formula, and is read back as it was.
func FuzzWrittenCells(f *testing.F) {
	f.Add("=cmd()", uint32(1500))
	f.Add(`' "a", b`, uint32(1234))
	f.Fuzz(func(t *testing.T, name string, milliseconds uint32) {
		// Kubernetes has no such names.
		if name == "" || name != strings.TrimSpace(name) || strings.ContainsAny(name, "\r\x00\ufffd") {
			return
		}
		duration := time.Duration(milliseconds) * time.Millisecond
		var file strings.Builder
		if err := csv.NewWriter(&file).WriteAll([][]string{{"name", "submit", "duration", "cpu"}, {trace.Guard(name), "0", trace.Seconds(duration), "1"}}); err != nil {
			t.Fatal(err)
		}
		if job := read(t, file.String(), "").Jobs[0]; job.Name != name || job.Duration != duration || strings.ContainsAny(trace.Guard(name)[:1], "=+-@") {
			t.Errorf("%q was read as %+v", &file, job)
		}
	})
}

func TestCostIsLinear(t *testing.T) {
	for name, file := range map[string]func(n int) string{
		"in jobs":   func(n int) string { return "submit,duration,cpu\n" + cost.Repeat(n, "#,60,1\n") },
		"in shapes": func(n int) string { return "submit,duration,cpu\n" + cost.Repeat(n, "2026-03-14 09:30,1h,#m\n") },
		"in titles": func(n int) string { return cost.Repeat(n, "a title, #\n") + "submit,duration,cpu\n0,1,1\n" },
		"in columns": func(n int) string {
			return "submit,duration" + cost.Repeat(n, ",example.com/r#") + "\n0,1" + strings.Repeat(",1", n)
		},
	} {
		t.Run(name, func(t *testing.T) {
			cost.Linear(t, 120, func(n int) func() {
				text := file(n)
				return func() {
					if _, err := trace.Read("jobs", strings.NewReader(text), trace.Options{}); err != nil {
						t.Fatal(err)
					}
				}
			})
		})
	}
}
