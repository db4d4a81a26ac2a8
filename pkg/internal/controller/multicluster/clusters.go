package multicluster

import (
	"slices"
	"time"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/multicluster/workers"
	"allot.dev/allot/pkg/internal/engine/dispatch"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
)

const roundTime = time.Duration(dispatch.RoundTime)

// survey describes some clusters for the engine, and in the same order for people.
type survey struct {
	clusters []dispatch.Cluster
	replies  []Reply
}

// readNominees reads the answers of the nominees that are among the names, in the order of the names.
func (u *update) readNominees(nominated, names []string) (asked survey) {
	failures := workload.ClusterFailures(u.stored)
	for _, name := range names {
		if !slices.Contains(nominated, name) {
			continue
		}
		s := u.site(name, u.key, u.job)
		u.asked = append(u.asked, s)
		cluster, reply := u.describe(name, s.worker, failures)
		u.readAnswer(s, &cluster, &reply)
		if why := failure(s.workload); why != "" && s.isFor(u.stored) && cluster.BarredUntil == 0 {
			u.bar(name, why)
			cluster, reply = u.describe(name, s.worker, workload.ClusterFailures(u.next.Workload))
		}
		asked.clusters = append(asked.clusters, cluster)
		asked.replies = append(asked.replies, reply)
	}
	return asked
}

// readClusters adds to the nominees the other clusters, and gives each its outlook.
//
// It leaves no reader on any of them. With many workers and many jobs that would cost more than all else, and each
// change of one queue would wake every job. The roster and the line wake the task instead.
func (u *update) readClusters(names []string, asked survey) (all survey) {
	u.roster.await()
	failures := workload.ClusterFailures(u.stored)
	needs := u.needs()

	u.tracker.Unwatched(func() {
		u.rooms.without(u.record, func() {
			for _, name := range names {
				w := u.workers.Get(name)
				var cluster dispatch.Cluster
				var reply Reply
				if at := slices.IndexFunc(asked.replies, func(r Reply) bool { return r.Cluster == name }); at >= 0 {
					cluster, reply = asked.clusters[at], asked.replies[at]
				} else {
					cluster, reply = u.describe(name, w, failures)
				}

				cluster.Prospect = dispatch.Unknown
				if cluster.Reach == dispatch.Connected {
					queue := u.rooms.queueFor(w, u.stored)
					cluster.Outlook = queue.outlook(needs, priorityOf(u.stored))
					cluster.Ungated = u.options.OrchestratePreemption && queue.mayPreempt && !w.HonoursGates()
				}
				all.clusters = append(all.clusters, cluster)
				all.replies = append(all.replies, reply)
			}
		})
	})
	return all
}

// describe returns what is known of a cluster without asking it. The worker is nil if there is none of that name.
func (u *update) describe(
	name string, w *workers.Worker, failures []workload.ClusterFailure,
) (dispatch.Cluster, Reply) {
	cluster := dispatch.Cluster{Name: name, Reach: dispatch.Unreachable, Answer: dispatch.Silent}
	reply := Reply{Cluster: name, Answer: dispatch.Silent}

	switch {
	case w != nil && !w.Retired():
		reach, table := reachFor(w, u.job)
		cluster.Reach = reach
		renamed := w.LocalName(name) != name
		cluster.Unfit = reach == dispatch.Connected && table == nil || renamed && !u.job.Renamable()
		if cluster.Unfit {
			reply.Answer, reply.Cause = dispatch.Declined, LacksKind
			reply.Message = "it cannot take a " + u.job.Table().Resource().Kind.Kind
		}
	case u.roster.expects(name):
		cluster.Reach = dispatch.Connecting
	default:
		cluster.Unfit = true
		reply.Answer, reply.Cause = dispatch.Declined, ClusterNotFound
		reply.Message = "there is no MultiKueueCluster of that name"
	}

	for _, f := range failures {
		if f.Cluster == name && f.Until.After(u.Now) {
			cluster.BarredUntil = translate.Time(f.Until.Time)
			reply.Answer, reply.Cause = dispatch.Declined, FailedBefore
			reply.Message = f.Message + "; it is asked again at " + cluster.BarredUntil.Stamp()
		}
	}
	reply.Reach = cluster.Reach
	return cluster, reply
}

// readAnswer fills in what a nominee has done with its copy.
func (u *update) readAnswer(s *site, cluster *dispatch.Cluster, reply *Reply) {
	if !s.connected() || reply.Answer == dispatch.Declined {
		return
	}
	if s.isFor(u.stored) {
		*reply = replyOf(s.name, s.workload)
	} else if refusal := u.copyRefusals[s.name]; refusal != "" {
		reply.Answer, reply.Cause, reply.Message = dispatch.Declined, workload.WriteRefused, refusal
	}

	if u.opening == s.name && reply.Answer == dispatch.WouldPreempt {
		reply.Answer, reply.Since = dispatch.Preempting, u.openingSince
	} else if u.opening == s.name {
		u.opening = ""
		u.toCopier.Raise(u.key)
	}
	cluster.Answer, cluster.Since = reply.Answer, translate.Time(reply.Since)
}

func priorityOf(wl *kueue.Workload) int32 {
	if wl.Spec.Priority == nil {
		return 0
	}
	return *wl.Spec.Priority
}
