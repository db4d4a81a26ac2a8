package batch

import (
	"fmt"
	"strconv"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
)

var (
	minPath    = field.NewPath("metadata", "annotations").Key(kueue.JobMinParallelismAnnotation)
	followPath = field.NewPath("metadata", "annotations").Key(kueue.JobCompletionsEqualParallelismAnnotation)
)

func (j job) Validate() field.ErrorList {
	var errs field.ErrorList
	if text, set := j.Annotations[kueue.JobMinParallelismAnnotation]; set {
		// A job that has been started may be down to its minimum.
		if least := j.minCount(); least == nil || *least == j.count() && jobs.StartedBy(j) == "" {
			rule := fmt.Sprintf("must be a whole number above 0 and below the job's %d pods", j.count())
			errs = append(errs, field.Invalid(minPath, text, rule))
		}
	}
	if text, set := j.Annotations[kueue.JobCompletionsEqualParallelismAnnotation]; set {
		if _, err := strconv.ParseBool(text); err != nil {
			errs = append(errs, field.Invalid(followPath, text, `must be "true" or "false"`))
		}
	}
	if j.completionsFollow() && (!j.indexed() || ptr.Deref(j.Spec.Completions, 0) != j.parallelism()) {
		errs = append(errs, field.Forbidden(followPath,
			"needs spec.completionMode Indexed, and spec.completions equal to spec.parallelism"))
	}
	return errs
}

func (j job) ValidateUpdate(old jobs.Job) field.ErrorList {
	was, _ := old.(job)
	var errs field.ErrorList
	// Until its stop is complete, the job's size may be that of a partial admission, which the stop undoes.
	if was.minCount() != nil && jobs.StartedBy(was) != "" && j.count() != was.count() {
		errs = append(errs, field.Forbidden(field.NewPath("spec", "parallelism"),
			`cannot change while a job with a minimum parallelism runs or is stopping; `+
				`use "allot requeue --hold" first`))
	}
	if !j.Held() && !was.Held() && j.completionsFollow() != was.completionsFollow() {
		errs = append(errs, field.Forbidden(followPath, "cannot change while the job runs"))
	}
	return errs
}
