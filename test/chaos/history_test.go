//go:build e2e

package chaos_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"path"
	"strings"
	"time"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/pkg/cli"
)

// interruptHistory takes the database away while the users work. With SQLite, that is the history server.
func (s *storm) interruptHistory() {
	h := s.History
	if h.Postgres != nil {
		h.Postgres.Crash()
	} else {
		h.Kill()
	}
	s.workFor(time.Second + s.upTo(2*time.Second))
	if h.Postgres != nil {
		s.must(h.Postgres.Resume(s.t.Context()))
	} else {
		s.must(h.Start())
	}

	// The second blow meets a server that is catching up.
	s.workFor(s.upTo(time.Second))
	h.Kill()
	s.must(h.Start())
}

// ask runs a command that prints JSON.
func (s *storm) ask(answer any, args ...string) error {
	var out strings.Builder
	cmd := cli.NewCommand()
	cmd.SetArgs(append(args, "-A", "-o=json", "--kubeconfig="+s.Kubeconfig))
	cmd.SetOut(&out)
	cmd.SetErr(new(strings.Builder))
	if err := cmd.ExecuteContext(s.t.Context()); err != nil {
		return err
	}
	return json.Unmarshal([]byte(out.String()), answer)
}

// recordsDue counts the records that etcd's own history calls for, by name. A group of pods has one for each Workload.
func (s *storm) recordsDue() map[string]int {
	due := map[string]int{}
	for _, change := range s.changes {
		if !change.Deleted || !strings.HasPrefix(change.Key, "/registry/kueue.x-k8s.io/workloads/") {
			continue
		}
		name := path.Base(change.Key)
		if strings.HasPrefix(name, string(podGroup)) {
			due[name]++
		} else {
			due[name[strings.Index(name, "-")+1:strings.LastIndex(name, "-")]] = 1
		}
	}
	return due
}

// checkRecords expects one record of each job, and one run of each admission that the auditor has seen.
func (s *storm) checkRecords() error {
	var history struct {
		Jobs []struct {
			Kind, Name, Outcome string
			RunCount            int
		}
	}
	if err := s.ask(&history, "history"); err != nil {
		return err
	}
	got, runs, succeeded := map[string]int{}, 0, 0
	for _, job := range history.Jobs {
		got[job.Name]++
		runs += job.RunCount
		if job.Outcome != "Succeeded" {
			continue
		}
		succeeded++
		if job.Kind == "Pod" {
			job.Name = strings.TrimSuffix(job.Name, "-0")
		}
		if !s.auditor.Job(job.Name).Succeeded() {
			return fmt.Errorf("the history says that %s succeeded:\n%s", job.Name, s.story(job.Name))
		}
	}

	switch due := s.recordsDue(); {
	case !maps.Equal(got, due):
		return fmt.Errorf("the history has %v, and should have %v", got, due)
	case runs != s.auditor.Admissions:
		return fmt.Errorf("the history has %d runs, for %d admissions", runs, s.auditor.Admissions)
	case succeeded < s.submitted/2:
		return fmt.Errorf("the history says that only %d of %d jobs succeeded", succeeded, s.submitted)
	}
	s.t.Logf("The history has %d records with %d runs, of which %d succeeded", len(history.Jobs), runs, succeeded)
	return nil
}

// checkHours expects the hours by user to add up to the UsageRecords.
func (s *storm) checkHours() error {
	var records allot.UsageRecordList
	var statement struct {
		Usage []struct {
			User  string
			Hours float64
		}
	}
	if err := errors.Join(s.Client.List(s.t.Context(), &records), s.ask(&statement, "usage", "--by=user", "--since=7d")); err != nil {
		return err
	}
	var counted, divided, unknown float64
	for _, record := range records.Items {
		for _, total := range record.Totals {
			counted += total.Seconds.AsApproximateFloat64()
		}
	}
	for _, line := range statement.Usage {
		divided += line.Hours * 3600
		if line.User == "" {
			unknown += line.Hours * 3600
		}
	}
	// Each line is rounded to a millionth of an hour.
	if counted == 0 || math.Abs(counted-divided) > 0.002*float64(len(statement.Usage)) {
		return fmt.Errorf("users have %g CPU-seconds, and the records %g", divided, counted)
	}
	s.t.Logf("Users' hours add up to the records' %g CPU-seconds, of which %g have no user", counted, unknown)
	return nil
}
