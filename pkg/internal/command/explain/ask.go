package explain

import (
	"context"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"allot.dev/allot/pkg/internal/analysis/explain"
	"allot.dev/allot/pkg/internal/analysis/manifest"
	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/command/options"
)

// errNotForManager means that only a copy of the cluster, or the files, can answer.
var errNotForManager = errors.New("the manager takes no such question")

// request is what the command line asks about a job.
type request struct {
	from *options.Source
	// argument is [KIND/]NAME, or empty for the only job of the files.
	argument string
	// change is the files that are tried on the cluster.
	change  []*manifest.Object
	history bool
}

// askManager returns the manager's explanation.
func (r *request) askManager(ctx context.Context) (*explain.Report, error) {
	if r.from.Objects != nil || r.from.Configuration != "" || len(r.change) > 0 && !r.changesOnlyItsJob() {
		return nil, errNotForManager
	}
	manager, err := r.from.Manager()
	if err != nil {
		return nil, err
	}

	var detail *question.JobDetail
	if len(r.change) == 0 {
		detail, err = manager.AskJob(ctx, question.JobQuery{Namespace: r.from.Scope(), Name: r.argument})
	} else {
		detail, err = askManifest(ctx, manager, r.change[0])
	}
	if err != nil {
		return nil, err
	}
	return &detail.Explanation, nil
}

func askManifest(ctx context.Context, manager *question.Client, job *manifest.Object) (*question.JobDetail, error) {
	written, err := job.MarshalJSON()
	if err != nil {
		return nil, err
	}
	detail, err := manager.AskManifest(ctx, question.ManifestQuery{Namespace: job.GetNamespace(), Manifest: written})
	if question.FailureOf(err) == question.Invalid {
		return nil, fmt.Errorf("%s: %w", job.Where(""), err)
	}
	return detail, err
}

// changesOnlyItsJob reports whether the files have just the job that is asked about.
func (r *request) changesOnlyItsJob() bool {
	job := r.change[0]
	named := r.argument == "" || r.argument == job.GetName() || strings.HasSuffix(r.argument, "/"+job.GetName())
	// One that does not decode has had its faulty values replaced.
	sound := job.Into(&metav1.PartialObjectMetadata{}) == nil
	return len(r.change) == 1 && named && sound && !snapshot.Scheme.Recognizes(job.GroupVersionKind())
}

// mayReadInstead reports whether stored objects could still answer, after the manager has not.
func (r *request) mayReadInstead(err error) bool {
	if question.FailureOf(err) == question.Invalid { // the local checks know the line
		return len(r.change) > 0
	}
	return errors.Is(err, errNotForManager) || options.ManagerUnavailable(err)
}

// explainStored runs the scheduler on stored objects or on files. The error is why the manager has not answered.
func (r *request) explainStored(
	ctx context.Context, cluster *snapshot.Cluster, s *snapshot.Snapshot, unanswered error,
) (*explain.Report, error) {
	failure := question.FailureOf(unanswered)
	if len(r.change) > 0 && s.Missing != "" && (failure == question.Invalid || failure == question.ManagerAway) {
		return nil, unanswered
	}
	asked := explain.Question{Cluster: cluster, Namespace: r.from.Scope(), History: r.history, Change: r.change}
	// Files say for themselves where their jobs are.
	if cluster == nil && *r.from.Flags.Namespace == "" {
		asked.Namespace = ""
	} else if s.NamespaceOnly {
		asked.Namespace = cluster.Namespace
	}
	report, err := asked.About(ctx, s, r.argument)
	switch {
	case err != nil:
		return nil, err
	case failure == question.ManagerAway:
		report.Notes = append([]string{"the manager is away, so this goes by what is stored"}, report.Notes...)
	case failure == question.NotFound && s.Missing != "" && report.Workload != "":
		return r.askAboutWorkload(ctx, report), nil
	}
	return report, nil
}

// askAboutWorkload puts the manager's explanation in place of one from stored objects, if it has one.
// That is for a name which only its owners have led to a Workload.
func (r *request) askAboutWorkload(ctx context.Context, stored *explain.Report) *explain.Report {
	manager, err := r.from.Manager()
	if err != nil {
		return stored
	}
	query := question.JobQuery{Namespace: stored.Job.Namespace, Name: "workload/" + stored.Workload}
	detail, err := manager.AskJob(ctx, query)
	if err != nil {
		return stored
	}
	detail.Explanation.History = stored.History
	return &detail.Explanation
}

// queueQuery returns the question about a queue that an argument such as clusterqueue/NAME stands for, if it does.
func queueQuery(argument, namespace string) (query question.QueueQuery, isQueue bool) {
	word, name, qualified := strings.Cut(argument, "/")
	switch {
	case !qualified || word == "":
		return query, false
	case snapshot.MatchesKind(word, options.ClusterQueue.GroupKind()):
		return question.QueueQuery{Name: name}, true
	}
	isQueue = snapshot.MatchesKind(word, options.LocalQueue.GroupKind())
	return question.QueueQuery{Name: name, Namespace: namespace}, isQueue
}
