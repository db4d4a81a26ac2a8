package report

import "testing"

func TestSpelling(t *testing.T) {
	for seconds, want := range map[float64]string{0.4: "0s", 59.6: "1m00s", 3599.7: "1h00m", 33166.7: "9h13m", 86390: "1d00h", 703288: "8d03h"} {
		if got := length(seconds); got != want {
			t.Errorf("%g seconds are spelled %s, want %s", seconds, got, want)
		}
	}
	if got, want := count(978078.52), "978,078.5"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
