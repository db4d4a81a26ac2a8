package simulator_test

import (
	"testing"
	"time"

	"allot.dev/allot/pkg/internal/analysis/simulator"
)

func TestStoriesOfUsers(t *testing.T) {
	const sweep = "s1,0,10,1,,,,u1 s2,0,30,1,,,,u1 s3,0,10,1,,,,u1 other,1,10,1,,,,u2"
	for _, tc := range []struct {
		name       string
		gpus       int
		spec       string
		jobs, want string
	}{
		{"users alone change nothing", 2, "", sweep, "s1:0-10 s2:0-30 s3:10-20 other:20-30"},
		{"fair share", 2, "users: {fairShare: {}}", sweep, "s1:0-10 s2:0-30 s3:20-30 other:10-20"},
		{"a limit blocks nobody else", 2, "users: {limits: {nvidia.com/gpu: 1}}", sweep, "s1:0-10 s2:10-40 s3:40-50 other:1-11"},
		{"too large for the limit", 2, "users: {limits: {nvidia.com/gpu: 1}}", "big,0,10,2,,,,u1 small,0,10,1,,,,u1", "big: small:0-10"},
		{
			"jobs take turns and keep their work", 1, "timeSlice: 1m", "x,0,150,1,,,,u1 y,10,100,1,,,,u2",
			"x:0-60!120-180!220-250 y:60-120!180-220",
		},
		{
			"a victim goes to the back", 1, "timeSlice: 1m", "x,0,100,1,,,,u1 y,10,10,1,,,,u2 z,20,10,1,,,,u3",
			"x:0-60!80-120 y:60-70 z:70-80",
		},
		{"a limit that just covers the work", 1, "timeSlice: 1m", "x,0,100,1,100,,,u1 y,10,10,1,,,,u2", "x:0-60!70-110 y:60-70"},
		{"all slices count against a limit", 1, "timeSlice: 1m", "x,0,100,1,90,,,u1 y,10,10,1,,,,u2", "x:0-60!70-100T y:60-70"},
		{
			"ageing", 1, "ageing: {every: 1m, by: 10, upTo: 100}", "run,0,100,1 old,1,10,1 high,90,10,1,,5",
			"run:0-100 old:100-110 high:110-120",
		},
		{
			"maxTimeLimit is the default, and refuses a longer limit", 3, "maxTimeLimit: 1m", "none,0,100,1 longer,0,10,1,61 exact,0,10,1,60",
			"none:0-60T longer: exact:0-10",
		},
		{"the default limit comes first", 1, "maxTimeLimit: 1m, defaultTimeLimit: 30s", "none,0,100,1", "none:0-30T"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			expect(t, story(play(t, queue("a", tc.gpus, "")+policy(tc.spec), tc.jobs)), tc.want)
		})
	}
}

func TestOnlyWorkSinceTheLastSliceIsLost(t *testing.T) {
	// In hours: x runs 0-2 and has had its turn, runs 3-4 and is preempted, and does its last 3 hours in 5-8.
	r := play(t, queue("a", 1, preempts)+policy("timeSlice: 2h"), "x,0,5h,1,,,,u1 y,3600,1h,1,,,,u2 urgent,14400,1h,1,,9,,u2")
	expect(t, story(r), "x:0-7200!10800-14400!18000-28800 y:7200-10800 urgent:14400-18000")

	x := summarize(t, r, simulator.Grouping{Users: 1}).Policies[0].Users.Heaviest[0]
	if x.ResourceHours != 6 || x.LostHours != 1 || x.Evictions != 2 || x.Wait.Mean != (3*time.Hour).Seconds() {
		t.Errorf("got %+v with waits of %+v, want 6 hours, 1 lost, 2 evictions and a wait of 3 hours", x, x.Wait)
	}
}

func TestJobsAboveMaxTimeLimitAreCounted(t *testing.T) {
	r := play(t, queue("a", 1, "")+policy("maxTimeLimit: 1m"), "fine,0,1,1 long,0,1,1,2h longer,0,1,1,3h")
	if len(r.Stuck) != 1 || r.Stuck[0].Cause != "ExceedsMaxTimeLimit" || r.Stuck[0].Jobs != 2 || r.Stuck[0].Example != "long" {
		t.Errorf("got %+v, want the two long jobs", r.Stuck)
	}
}
