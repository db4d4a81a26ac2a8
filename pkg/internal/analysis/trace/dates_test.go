package trace_test

import (
	"strings"
	"testing"
	"time"
)

// These are the spellings in the manual's table of dates.
func TestEverySpellingOfADate(t *testing.T) {
	want := map[string]string{
		"2026031409":               "2026-03-14T09:00:00Z",
		"202603140930":             "2026-03-14T09:30:00Z",
		"20260314093000":           "2026-03-14T09:30:00Z",
		"20260314T093000Z":         "2026-03-14T09:30:00Z",
		"Sat Mar 14 09:30:00 2026": "2026-03-14T09:30:00Z",
	}
	days := "2026-03-14|2026/03/14|2026.03.14|20260314|14.03.2026|14/03/2026|03/14/2026|14-03-2026|03-14-2026|" +
		"14 Mar 2026|14-Mar-2026|Mar 14, 2026|14 March 2026|March 14, 2026|Sat, 14 Mar 2026|" +
		"14.03.26|14/03/26|03/14/26|14-Mar-26"
	clocks := map[string]string{"09:30": "00", "09:30:00": "00", "09:30:00.5": "00.5", "9:30 AM": "00"}
	hours := map[string]string{
		"": "09", "Z": "09", " UTC": "09", " GMT": "09", "+01": "08", "+0100": "08", "+01:00": "08", " +0100 CET": "08",
	}
	for day := range strings.SplitSeq(days, "|") {
		want[day] = "2026-03-14T00:00:00Z"
		for clock, seconds := range clocks {
			for zone, hour := range hours {
				for _, gap := range []string{" ", "T"} {
					want[day+gap+clock+zone] = "2026-03-14T" + hour + ":30:" + seconds + "Z"
				}
			}
		}
	}

	for text, start := range want {
		tr, err := tryRead(submitted(text), "")
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := tr.Start.Format(time.RFC3339Nano); got != start {
			t.Errorf("%s is read as %s, want %s", text, got, start)
		}
	}
}
