package workload

import (
	"fmt"
	"time"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
)

// TooLong returns why a queue does not take the limit that a job states, or nil. A maximum of 0 is none.
// It goes by what the job has left, less what administrators have added.
func TooLong(limit Limit, maximum time.Duration, clusterQueue string) *model.Reason {
	if maximum == 0 || !limit.Stated || limit.Left-limit.Extension <= maximum {
		return nil
	}

	setting := "the label " + kueue.MaxExecTimeSecondsLabel
	if limit.Deadline {
		setting = "activeDeadlineSeconds"
	}
	return Blocked(ExceedsMaxTimeLimit, fmt.Sprintf(
		"the time limit of %s is above the maxTimeLimit of ClusterQueue %s, which is %s; set %s to %d or less",
		limit.Whole, clusterQueue, maximum, setting, maximum/time.Second))
}

// NotExempt says why a job that is only marked as serving does not escape a queue's maximum, and what to change.
func NotExempt(maximum time.Duration, clusterQueue string) string {
	return fmt.Sprintf("marking a job as serving does not lift the maxTimeLimit of ClusterQueue %s, which is %s; "+
		"set the label %s to %d or less, or use a kind that serves, such as a Deployment",
		clusterQueue, maximum, kueue.MaxExecTimeSecondsLabel, maximum/time.Second)
}
