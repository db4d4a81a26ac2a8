package explain

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/outlook"
	"allot.dev/allot/pkg/internal/analysis/rehearsal"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
)

// Live is a running manager's view of all other jobs. The snapshot then has only the job that is asked about, and the
// queues that the reader may see, so a report cannot name anything else.
type Live struct {
	Outlook *outlook.Cluster
	// Job returns the job of a Workload in the namespace that is asked about, and the zero value for any other.
	Job    func(model.WorkloadID) snapshot.Ref
	Rights Rights
}

// Rights are all that a report depends on of its reader.
type Rights struct {
	// AllNamespaces is true if they may list the Workloads of the whole cluster.
	AllNamespaces bool
	// The rest is whether they may edit the job's object of that kind.
	Workload, LocalQueue, ClusterQueue, QueuePolicy bool
}

func (r Rights) mayEdit(kind string) bool {
	return map[string]bool{
		"Workload": r.Workload, "LocalQueue": r.LocalQueue,
		"ClusterQueue": r.ClusterQueue, "QueuePolicy": r.QueuePolicy,
	}[kind]
}

func (l *Live) scene(s *snapshot.Snapshot, wl *kueue.Workload) (*scene, error) {
	id, queue := model.WorkloadID(wl.UID), rehearsal.ClusterQueue(s, wl)
	part := l.Outlook.Part(queue)
	rest := part.Rest()
	at := &scene{
		line: rest.Lines[queue], users: rest.Users[queue], budgets: part.Budgets(queue),
		estimate: func() estimate { return estimateIn(part, id) },
	}

	switch w := part.Workload(id); {
	case w == nil || w.Paused: // what holds it is not the engine's doing
		_, r, err := rehearsal.Translate(s)
		if err != nil {
			return nil, err
		}
		at.engine, at.reason = r.Engine, r.Reason(wl)
	case w.Admission != nil || rest.Started[id] != nil:
		at.starting = new(part.Present(w).Explain(id))
	default:
		trial := part.Try(queue, part.AtRest(queue, id))
		at.engine, at.reason = trial.Engine, trial.Engine.Reason(id)
		if trial.Started {
			at.starting = new(part.Present(w).Explain(id))
		}
	}
	return at, nil
}

func estimateIn(part *outlook.Part, id model.WorkloadID) estimate {
	found := part.Estimates([]model.WorkloadID{id})[0]
	result := estimate{Estimate: model.Estimate{Start: model.Forever}, pending: found.Pending}
	switch {
	case found.Admission != nil:
		result.Start = found.Admission.At
	case !found.Pending:
		unlimited, known := part.InTheWay(id)
		result.Unlimited, result.abandoned = unlimited, !known
	}
	return result
}

// try has the manager's controllers translate the Workload, and puts it before a sketch of the manager's engine.
func (l *Live) try(s *snapshot.Snapshot, wl *kueue.Workload) (outcome, error) {
	waiting, r, err := rehearsal.Translate(s)
	if err != nil {
		return outcome{}, err
	}
	w := waiting[model.WorkloadID(wl.UID)]
	if w == nil || w.Paused {
		return outcome{reason: r.Reason(wl)}, nil
	}

	queue := rehearsal.ClusterQueue(s, wl)
	part := l.Outlook.Part(queue)
	trial := part.Try(queue, w, editedSettings(s, wl, part.Budgets(queue))...)
	return outcome{started: trial.Started, evicted: trial.Evicted, reason: trial.Engine.Reason(w.ID)}, nil
}

// editedSettings returns those of a Workload's queues, and of their policy, that a suggestion has changed.
func editedSettings(s *snapshot.Snapshot, wl *kueue.Workload, budgets []model.Budget) (events []model.Event) {
	queue := rehearsal.ClusterQueue(s, wl)
	if local := edited[*kueue.LocalQueue](s, wl.Namespace, string(wl.Spec.QueueName)); local != nil {
		events = append(events, translate.LocalQueue(local))
	}
	if stored := edited[*kueue.ClusterQueue](s, "", queue); stored != nil {
		events = append(events, translate.ClusterQueue(stored))
	}
	if stored := edited[*allot.QueuePolicy](s, "", queue); stored != nil {
		policy := translate.QueuePolicy(stored)
		policy.Budgets = budgets
		events = append(events, policy)
	}
	return events
}

// edited returns an object if it is not as the API server has it, and otherwise nil.
func edited[T client.Object](s *snapshot.Snapshot, namespace, name string) (object T) {
	if e := s.Find(snapshot.KindOf[T](), namespace, name); e != nil && !e.Applied() {
		object, _ = e.Object.(T)
	}
	return object
}

// submit adds the snapshot's waiting Workloads to the outlook. It returns the snapshot with quota for those that get
// some, and how many jobs are evicted.
func (l *Live) submit(s *snapshot.Snapshot) (next *snapshot.Snapshot, evicted int, err error) {
	waiting, _, err := rehearsal.Translate(s)
	if err != nil {
		return nil, 0, err
	}
	workloads := snapshot.All[*kueue.Workload](s)
	added := map[string][]*model.Workload{}
	for _, wl := range workloads {
		if w := waiting[model.WorkloadID(wl.UID)]; w != nil {
			queue := rehearsal.ClusterQueue(s, wl)
			added[queue] = append(added[queue], w)
		}
	}
	l.Outlook = l.Outlook.With(added)

	var admitted []client.Object
	for _, wl := range workloads {
		id, queue := model.WorkloadID(wl.UID), rehearsal.ClusterQueue(s, wl)
		if waiting[id] == nil {
			continue
		}
		rest := l.Outlook.Part(queue).Rest()
		evicted = max(evicted, rest.Evicted)
		if admission := rest.Started[id]; admission != nil {
			draft := workload.Edit(wl, s.Now)
			draft.Reserve(translate.StoredAdmission(admission))
			draft.MirrorChecks(snapshot.Get[*kueue.ClusterQueue](s, "", queue))
			draft.Admit()
			admitted = append(admitted, draft.Workload)
		}
	}
	return s.With(admitted...), evicted, nil
}
