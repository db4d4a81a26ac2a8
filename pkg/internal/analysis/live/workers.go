package live

import (
	"context"
	"strings"
	"sync"
	"time"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/clusters"
	"allot.dev/allot/pkg/internal/analysis/explain"
	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/controller/multicluster"
	"allot.dev/allot/pkg/internal/engine/dispatch"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// surveyRest is how many times as long as it took to make a survey is used, so that questions cannot fill the loop.
const surveyRest = 50

// surveyCache has the latest survey of the worker clusters.
type surveyCache struct {
	mu      sync.Mutex
	latest  *clusters.Survey
	expires time.Time
}

// Workers answers question.WorkersTopic.
func (m *Manager) Workers(ctx context.Context, caller Caller, _ question.Nothing) (*question.Workers, error) {
	survey, err := m.survey(ctx)
	if err != nil {
		return nil, err
	}
	administrator, err := m.may(ctx, caller, "list", kueue.GroupVersion.WithKind("MultiKueueCluster"), "", "")
	if err != nil {
		return nil, err
	}
	namespaces, err := caller.Visible(ctx, survey.Namespaces())
	if err != nil {
		return nil, err
	}
	return survey.Answer(namespaces, administrator), nil
}

func (m *Manager) survey(ctx context.Context) (*clusters.Survey, error) {
	m.surveys.mu.Lock()
	defer m.surveys.mu.Unlock()
	if time.Now().Before(m.surveys.expires) {
		return m.surveys.latest, nil
	}

	var survey *clusters.Survey
	var took time.Duration
	take := func() {
		began := time.Now()
		survey = clusters.Take(m.controllers)
		took = time.Since(began)
	}
	if err := m.inspect(ctx, take); err != nil {
		return nil, errAway
	}
	m.surveys.latest, m.surveys.expires = survey, time.Now().Add(surveyRest*took)
	return survey, nil
}

// addAnswers gives the report on a job that waits for a worker the latest answer of each. Without them, its message
// has the first few, as they were last stored.
func (m *Manager) addAnswers(ctx context.Context, report *explain.Report) {
	waits := report.Cause == workload.WaitingForCluster || report.Cause == workload.NoUsableCluster
	if !waits || m.controllers.Dispatcher == nil {
		return
	}
	var replies []multicluster.Reply
	key := store.Key{Namespace: report.Job.Namespace, Name: report.Workload}
	if m.inspect(ctx, func() { replies = m.controllers.Dispatcher.Replies(key) }) != nil || len(replies) == 0 {
		return
	}

	report.Cause = workload.NoUsableCluster
	report.Message = "quota is reserved, and no cluster can run it"
	for _, reply := range replies {
		if reply.Answer != dispatch.Declined {
			report.Cause = workload.WaitingForCluster
			report.Message = "quota is reserved, and no cluster has started it"
		}
		report.Clusters = append(report.Clusters, explain.ClusterAnswer{
			Name: reply.Cluster, Cause: reply.Cause, Message: strings.TrimPrefix(reply.String(), reply.Cluster+" "),
		})
	}
}
