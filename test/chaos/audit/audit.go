// Package audit judges a cluster's history by the rules that a quota system must keep. It imports
// nothing of Allot's, not even the API's types, so that the two cannot share a mistake.
package audit

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Limits are the most CPUs of each flavor that any one queue may hold, and all queues together.
type Limits struct{ Queue, Cohort int64 }

// A Rule is something that must never happen.
type Rule string

// The rules.
const (
	QueueOverLimit   Rule = "a queue holds more than it may"
	CohortOverLimit  Rule = "the cohort holds more than it has"
	ChargedTwice     Rule = "a job holds two reservations"
	Unadmitted       Rule = "a job runs without an admission"
	Uncharged        Rule = "pods hold nodes without quota"
	AdmittedIntoPods Rule = "a job was admitted into room that running pods take"
	Lost             Rule = "a job was lost"
	LeftBehind       Rule = "an object was left behind"
)

// A Violation is a rule that was broken at a revision, and by whom.
type Violation struct {
	Rule     Rule
	Revision int64
	Job      string
	Detail   string
}

// An Auditor checks the rules after each change. It starts from a cluster without jobs.
type Auditor struct {
	Violations []Violation
	// Overruns are the jobs whose pods took more than was reserved: for a sidecar, or as a pod was made after the
	// job was stored as stopped, or beyond a Job's parallelism. A controller makes the second when it lags, and the
	// third when the answer to a creation is lost. All count against every admission once they could have been seen.
	Overruns map[string]bool
	// BesideOverruns counts the admissions against which one did count.
	BesideOverruns int
	// Admissions and Evictions count those of Workloads.
	Admissions, Evictions int

	limits   Limits
	revision int64
	jobs     map[string]*Job
	byKey    map[string]*Job
	byUID    map[types.UID]*Job
	// holders are the Workloads that hold quota, by key.
	holders map[string]*object
	// bound has the pods that are on nodes, by key, and since when.
	bound   map[string]time.Time
	outages []outage
}

// A Job is what the history says of the objects with one JobLabel, and of their Workloads.
type Job struct {
	// Interrupted is true once a pod that no controller replaces was deleted before it succeeded.
	Interrupted bool

	name             string
	objects          map[string]*object
	succeeded        map[types.UID]bool
	parts            int
	started, evicted bool
	// stray are the pods that its spec did not ask for when they were made.
	stray map[types.UID]bool
}

// Succeeded reports whether all of the job has.
func (j *Job) Succeeded() bool { return j.parts > 0 && len(j.succeeded) >= j.parts }

// Runs reports whether the job has been started, and has not stopped.
func (j *Job) Runs() bool { return j.has(func(o *object) bool { return o.runs }) }

// Queued reports whether the job has a Workload.
func (j *Job) Queued() bool { return j.has(func(o *object) bool { return o.workload }) }

// HoldsQuota reports whether a Workload of the job does.
func (j *Job) HoldsQuota() bool { return j.has(func(o *object) bool { return o.reserved != nil }) }

func (j *Job) has(test func(*object) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(j.objects)), test)
}

// exceedsParallelism reports whether the batch Job that owns a pod has more live ones than it asks for.
func (j *Job) exceedsParallelism(pod *object) bool {
	live := 0
	for _, o := range j.objects {
		if o.live && slices.Equal(o.owners, pod.owners) {
			live++
		}
	}
	return j.has(func(o *object) bool {
		return slices.Contains(pod.owners, o.uid) && o.parallelism > 0 && live > o.parallelism
	})
}

// New returns an auditor that has seen nothing.
func New(limits Limits) *Auditor {
	return &Auditor{
		Overruns: map[string]bool{}, limits: limits, bound: map[string]time.Time{},
		jobs: map[string]*Job{}, byKey: map[string]*Job{}, byUID: map[types.UID]*Job{}, holders: map[string]*object{},
	}
}

// Job returns what is known of a job, which may be nothing.
func (a *Auditor) Job(name string) *Job {
	if job := a.jobs[name]; job != nil {
		return job
	}
	return &Job{name: name, objects: map[string]*object{}, succeeded: map[types.UID]bool{}, stray: map[types.UID]bool{}}
}

// Read audits the next changes.
func (a *Auditor) Read(changes []Change) {
	for _, change := range changes {
		a.revision = change.Revision
		job := a.byKey[change.Key]
		if job == nil && change.object != nil {
			job = a.jobOf(change.object)
		}
		if job == nil {
			continue
		}
		before, after := job.objects[change.Key], change.object
		a.store(job, change.Key, after)
		a.trackPod(change)
		a.count(job, before, after)
		a.checkJob(job)
		if after != nil && after.reserved != nil {
			a.checkLimits(job, after, before == nil || before.reserved == nil)
		}
	}
}

func (a *Auditor) jobOf(o *object) *Job {
	name := o.job
	for _, owner := range o.owners {
		if job := a.byUID[owner]; job != nil {
			name = job.name
		}
	}
	if name == "" { // A Workload of no known job still counts against the limits.
		name = string(o.uid)
	}
	a.jobs[name] = a.Job(name)
	return a.jobs[name]
}

func (a *Auditor) store(job *Job, key string, o *object) {
	delete(a.holders, key)
	if o == nil {
		delete(job.objects, key)
		delete(a.byKey, key)
		return
	}
	job.objects[key], a.byKey[key], a.byUID[o.uid] = o, job, job
	if o.reserved != nil {
		a.holders[key] = o
	}
}

func (a *Auditor) count(job *Job, before, after *object) {
	if before == nil {
		before = &object{}
		job.stray[after.uid] = job.started && !job.Runs() && !after.bare || job.exceedsParallelism(after)
	}
	if before.bare && !before.succeeded && (after == nil || after.deleting) {
		job.Interrupted = true
	}
	if after == nil {
		return
	}
	job.started = job.started || after.runs
	if after.succeeded {
		job.succeeded[after.uid], job.parts = true, after.parts
	}
	if after.admitted && !before.admitted {
		a.Admissions++
	}
	if after.evicted && !before.evicted {
		a.Evictions++
		job.evicted = true
	}
}

func (a *Auditor) checkJob(job *Job) {
	var reservations int
	admitted, occupied, asked := amounts{}, amounts{}, amounts{}
	for _, o := range job.objects {
		if o.reserved != nil {
			reservations++
		}
		if o.admitted {
			admitted.add(o.reserved)
		}
		if occupied.add(o.occupies); !job.stray[o.uid] {
			asked.add(o.templated)
		}
	}
	if reservations > 1 {
		a.report(ChargedTwice, job, "")
	}
	if job.Runs() && len(admitted) == 0 {
		a.report(Unadmitted, job, "")
	}
	for flavor, amount := range occupied {
		if asked[flavor] > admitted[flavor] {
			a.report(Uncharged, job, fmt.Sprintf("%dm of %s, with %dm admitted", amount, flavor, admitted[flavor]))
		} else if amount > admitted[flavor] {
			a.Overruns[job.name] = true
		}
	}
}

// checkLimits adds up all reservations afresh. A new one must also leave room for what pods take beyond theirs.
func (a *Auditor) checkLimits(job *Job, changed *object, isNew bool) {
	queue, cohort := amounts{}, amounts{}
	for _, o := range a.holders {
		if cohort.add(o.reserved); o.queue == changed.queue {
			queue.add(o.reserved)
		}
	}
	moreInQueue, moreInCohort := amounts{}, amounts{}
	if isNew {
		moreInQueue, moreInCohort = a.overrun(changed)
	}
	for flavor := range changed.reserved {
		if more := moreInCohort[flavor]; more > 0 {
			a.BesideOverruns++
			if queue[flavor]+moreInQueue[flavor] > 1000*a.limits.Queue || cohort[flavor]+more > 1000*a.limits.Cohort {
				a.report(AdmittedIntoPods, job, fmt.Sprintf("pods take %dm of %s beyond the %dm reserved", more, flavor, cohort[flavor]))
			}
		}
		if queue[flavor] > 1000*a.limits.Queue {
			a.report(QueueOverLimit, job, fmt.Sprintf("%dm of %s in %s", queue[flavor], flavor, changed.queue))
		}
		if cohort[flavor] > 1000*a.limits.Cohort {
			a.report(CohortOverLimit, job, fmt.Sprintf("%dm of %s", cohort[flavor], flavor))
		}
	}
}

func (a amounts) add(more amounts) {
	for flavor, amount := range more {
		a[flavor] += amount
	}
}

// Remains returns the keys of the jobs, pods and Workloads that exist.
func (a *Auditor) Remains() []string { return slices.Sorted(maps.Keys(a.byKey)) }

// Close checks a history at whose end every job has been deleted. Each must have succeeded, unless
// its user cancelled it, or it is made of bare pods, which an eviction deletes.
func (a *Auditor) Close(cancelled map[string]bool) {
	for _, name := range slices.Sorted(maps.Keys(a.jobs)) {
		if job := a.jobs[name]; !job.Succeeded() && !cancelled[name] && !(job.Interrupted && job.evicted) {
			a.report(Lost, job, "")
		}
	}
	for _, key := range a.Remains() {
		a.report(LeftBehind, a.byKey[key], key)
	}
}

func (a *Auditor) report(rule Rule, job *Job, detail string) {
	a.Violations = append(a.Violations, Violation{rule, a.revision, job.name, detail})
}

// Story tells the changes to a job's objects, for whoever must explain a violation.
func Story(changes []Change, name string) (lines []string) {
	a := New(Limits{})
	for i, change := range changes {
		owned := a.byKey[change.Key] == a.Job(name)
		a.Read(changes[i : i+1])
		if owned || a.byKey[change.Key] == a.Job(name) {
			lines = append(lines, fmt.Sprint(change.Revision, " ", change.At.Format("15:04:05.000"), " ", change.Key, " ", change.object))
		}
	}
	return lines
}

func (o *object) String() string {
	if o == nil {
		return "gone"
	}
	state := fmt.Sprintf("runs=%t succeeded=%t occupies=%v", o.runs, o.succeeded, o.occupies)
	if o.workload {
		state = fmt.Sprintf("admitted=%t evicted=%t reserved=%v", o.admitted, o.evicted, o.reserved)
	}
	return fmt.Sprintf("%s deleting=%t", state, o.deleting)
}
