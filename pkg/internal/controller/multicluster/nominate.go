package multicluster

import (
	"slices"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/multicluster/health"
	"allot.dev/allot/pkg/internal/engine/dispatch"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// place looks for a cluster for a job that has quota here, and is not on any.
func (u *update) place() {
	// An elastic job grows where it runs.
	if earlier := u.predecessor(u.stored); earlier != nil {
		if earlier.Status.ClusterName != nil {
			u.next.Status.ClusterName = earlier.Status.ClusterName
			u.raiseLane(commit.Admissions)
		}
		return
	}

	siblings, complete := u.job.Siblings()
	switch cluster := clusterOfAny(siblings); {
	case cluster != "":
		u.decideAmong([]string{cluster}, true)
	case len(siblings) > 0 && (!complete || siblings[0].UID != u.stored.UID):
		u.next.Status.NominatedClusterNames = nil // it follows the first
		u.tell(nil)
	default:
		_, check := u.multiKueueCheck(u.next.Workload)
		u.decideAmong(u.configured(check), false)
	}
}

// decideAmong has the engine choose among the named clusters. With bound, the job has no choice but those.
func (u *update) decideAmong(names []string, bound bool) {
	job := &dispatch.Job{Nominated: u.stored.Status.NominatedClusterNames, Dropped: u.dropped}
	grows := u.next.Status.ClusterName != nil
	if grows {
		job.Nominated = names
	}
	job.Since = translate.Time(u.Now)
	if nominated := workload.True(u.stored, workload.NominatedCondition); nominated != nil {
		job.Since = translate.Time(nominated.LastTransitionTime.Time)
	}

	// Most runs end here, without a look at the clusters that were not asked.
	asked := u.readNominees(job.Nominated, names)
	now := translate.Time(u.Now)
	// An earlier leader may have sent the job to a nominee that has yet to be heard from.
	unseen := u.inherited && slices.ContainsFunc(asked.clusters, func(c dispatch.Cluster) bool {
		return c.Reach == dispatch.Connecting
	})
	deciding := u.Deciding() && u.roster.known() && !unseen
	if winner := dispatch.Winner(asked.clusters, now); winner != "" && deciding && !grows {
		u.win(u.asked[slices.IndexFunc(u.asked, func(s *site) bool { return s.name == winner })])
		return
	}

	all := u.readClusters(names, asked)
	if !deciding {
		u.replies = all.repliesOf(job.Nominated)
		return
	}
	job.Clusters = all.clusters
	policy := u.policy
	if bound {
		policy.Strategy = dispatch.AllAtOnce
	}
	decision := policy.Decide(job, now)
	u.dropped = job.Dropped
	if decision.Wake != 0 {
		u.Reached(decision.Wake.UTC())
	}
	u.choosy = policy.Strategy != dispatch.External && len(decision.Nominated) < len(names)

	if decision.Open != "" {
		u.opening = decision.Open
		u.openingSince = u.Now
		u.toCopier.Raise(u.key)
		u.Reached(u.Now.Add(roundTime))
	}
	if !grows {
		u.nominate(decision, job.Since)
	}
	u.tell(all.repliesOf(decision.Nominated))
}

// nominate stores the decision's nominees, and the start of their round if that is new.
func (u *update) nominate(decision dispatch.Decision, since model.Time) {
	if !slices.Equal(decision.Nominated, u.next.Status.NominatedClusterNames) {
		u.next.Status.NominatedClusterNames = decision.Nominated
		u.raiseLane(commit.Admissions)
	}
	earlier := workload.True(u.next.Workload, workload.NominatedCondition)
	if earlier != nil && decision.Since != since {
		kept := *earlier
		u.next.Remove(workload.NominatedCondition)
		u.next.Set(workload.NominatedCondition, true, kept.Reason, kept.Message)
	}
}

// configured returns the clusters to which an AdmissionCheck sends jobs, in the order in which they are asked.
func (d *Dispatcher) configured(check *kueue.AdmissionCheck) []string {
	name, named := health.ConfigName(check)
	config := d.workers.Configs.Spec(store.Key{Name: name})
	if !named || config == nil {
		return nil
	}
	if d.options.Alphabetical && d.policy.Strategy == dispatch.Incremental {
		return slices.Sorted(slices.Values(config.Spec.Clusters))
	}
	return config.Spec.Clusters
}
