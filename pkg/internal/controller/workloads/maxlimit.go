package workloads

import (
	"time"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
)

// A queue's maxTimeLimit is kept at the start of each run, and never during one: so a new policy cuts no running job.
// It is compared with what the job has left. Comparing the whole limit would end, at its next eviction, a job that
// had already run for longer when the policy came.

// maxLimit returns the maximum that the Workload must keep to start, and whose it is. It is 0 if there is none.
func (u *update) maxLimit() (maximum time.Duration, clusterQueue string) {
	policy := u.PolicyFor(u.stored)
	if policy == nil || u.extendedAdmission() != nil { // to grow is not to start
		return 0, ""
	}
	return translate.MaxLimit(policy), policy.Name
}

// overMaxLimit returns why the job cannot start until its owner changes it, or nil.
func (u *update) overMaxLimit() *model.Reason {
	maximum, clusterQueue := u.maxLimit()
	limit := workload.TimeLimit(u.stored)
	if maximum > 0 && !limit.Stated && u.onlyMarkedServing() {
		return workload.Blocked(workload.ExceedsMaxTimeLimit, workload.NotExempt(maximum, clusterQueue))
	}
	return workload.TooLong(limit, maximum, clusterQueue)
}

// onlyMarkedServing reports whether the job serves only by annotations or labels that any tenant can write.
func (u *update) onlyMarkedServing() bool {
	return u.serving() && !workload.VerifiedServing(u.stored, true)
}

// cappedDefault returns the default limit that the maximum gives a job whose own is too long or missing, or "".
func (u *update) cappedDefault() string {
	maximum, _ := u.maxLimit()
	limit := workload.TimeLimit(u.stored)
	within := limit.Whole > 0 && limit.Left-limit.Extension <= maximum
	if maximum == 0 || limit.Stated || within || u.serving() {
		return ""
	}

	used := limit.Whole - limit.Left
	return workload.Seconds(int64((used + maximum) / time.Second))
}

// applyMaxLimit brings a waiting Workload under its queue's maximum. It returns why the Workload waits meanwhile,
// or cannot start at all.
func (u *update) applyMaxLimit() *model.Reason {
	if maximum, _ := u.maxLimit(); maximum == 0 {
		return nil
	}
	if over := u.overMaxLimit(); over != nil {
		return over
	}
	// Once the job is admitted, liftDefaultLimit would no longer free it of the limit.
	if u.serving() && u.stored.Annotations[workload.DefaultLimitAnnotation] != "" {
		return limitPending()
	}
	capped := u.cappedDefault()
	if capped == "" && workload.Capped(u.stored) {
		return nil
	}

	refusal := u.Write(commit.Edit(commit.Creations, u.Workloads, u.stored, func(next *kueue.Workload) {
		jobs.Annotate(next, workload.CappedAnnotation, "true")
		if capped != "" {
			jobs.Annotate(next, workload.DefaultLimitAnnotation, capped)
		}
	}))
	if refusal != nil {
		return workload.Blocked(workload.WriteRefused,
			"the API server will not store the queue's maximum time limit in the Workload: "+refusal.String())
	}
	return limitPending()
}

// outsideMaxLimit returns why a reservation that is older than the maximum may not become an admission, or nil.
func (u *update) outsideMaxLimit() *model.Reason {
	if u.cappedDefault() != "" {
		return limitPending()
	}
	return u.overMaxLimit()
}

func limitPending() *model.Reason {
	return workload.Waiting(workload.JobChanged, "the job is being brought under its queue's maximum time limit")
}

// limitFixed reports whether the job holds quota that it got under a maximum, which is still set.
// No edit of the job then lengthens its limit.
func (u *update) limitFixed() bool {
	return workload.Reserved(u.stored) && workload.Capped(u.stored) && translate.MaxLimit(u.PolicyFor(u.stored)) > 0
}
