package explain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/rehearsal"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
)

// policy returns that of the job's ClusterQueue, or the zero value.
func (q *explainer) policy() *model.QueuePolicy {
	if stored := snapshot.Get[*allot.QueuePolicy](q.s, "", q.ClusterQueue); stored != nil {
		return translate.QueuePolicy(stored)
	}
	return &model.QueuePolicy{}
}

// usersBeside returns those of the job's ClusterQueue, if its policy tells them apart.
func (q *explainer) usersBeside(present *rehearsal.Rehearsal) []model.UserStatus {
	if q.Live == nil {
		return present.Engine.Users(q.ClusterQueue)
	}
	// The users take the whole line, which a job that runs needs for nothing else.
	if users := q.policy().Users; !comparesUsers(q.policy()) && len(users.Limits)+len(users.Overrides) == 0 {
		return nil
	}
	return q.Live.Outlook.Part(q.ClusterQueue).Rest().Users[q.ClusterQueue]
}

// addStanding says how the queue's policy treats the job and its user.
//
// A user's standing adds up jobs of every namespace, so it takes a snapshot that has them all, or a manager. Of the
// other users it gives a count, and no name.
func (q *explainer) addStanding(wl *kueue.Workload, users []model.UserStatus) {
	if q.s.Missing != "" {
		return
	}
	policy := q.policy()
	at := slices.IndexFunc(users, func(user model.UserStatus) bool { return user.Name == q.User })
	if at >= 0 && (comparesUsers(policy) || len(users[at].Limits) > 0) {
		q.Standing = standingOf(&users[at], policy, users)
	}

	if policy.TimeSlice > 0 && workload.MayRun(wl) {
		q.TimeSlice = fmt.Sprintf("once it has run for %s, a waiting job of its priority may take its turn",
			spelling.Length(time.Duration(policy.TimeSlice)))
		if translate.Workload(wl, false).Serving {
			q.TimeSlice = "it serves, so it never has to give up its turn"
		}
	}
}

func comparesUsers(policy *model.QueuePolicy) bool {
	return policy.Users.FairShare || policy.TimeSlice > 0
}

func standingOf(user *model.UserStatus, policy *model.QueuePolicy, all []model.UserStatus) *Standing {
	s := &Standing{
		Held: translate.ResourceList(user.Held), Limits: translate.ResourceList(user.Limits),
		Running: user.Running, Weight: user.Weight.Float() / model.DefaultWeight().Float(),
	}
	facts := []string{"holds nothing"}
	if len(s.Held) > 0 {
		facts[0] = "holds " + spelling.Resources(s.Held)
	}
	if len(s.Limits) > 0 {
		facts = append(facts, "may hold "+spelling.Limits(s.Limits))
	}

	switch {
	case !comparesUsers(policy):
	case s.Weight == 0:
		facts = append(facts, "has weight 0, and so goes last")
	case s.Weight == 1:
		s.Share = &user.Share
		facts = append(facts, fmt.Sprintf("has a share of %s", percent(user.Share)))
	default:
		s.Share = &user.Share
		facts = append(facts, fmt.Sprintf("has a share of %s at weight %g", percent(user.Share), s.Weight))
	}

	if policy.Users.FairShare && user.Waiting > 0 {
		lower := slices.DeleteFunc(slices.Clone(all), func(other model.UserStatus) bool {
			return other.Waiting == 0 || other.Share >= user.Share
		})
		if len(lower) > 0 {
			facts = append(facts, fmt.Sprintf("waits beside %s with a lower share", spelling.Count(len(lower), "user")))
		}
	}
	s.Message = strings.Join(facts, "; ")
	return s
}

func percent(share float64) string {
	return strings.TrimSuffix(fmt.Sprintf("%.1f", 100*share), ".0") + "%"
}

// addAgeing says what its wait has added for a job that has a place in line.
func (q *explainer) addAgeing(wl *kueue.Workload, added int32) {
	rule := q.policy().Ageing
	if rule == (model.Ageing{}) || q.Position == 0 {
		return
	}

	outlook := "that is the most"
	if added < rule.UpTo {
		every := spelling.Length(time.Duration(rule.Every))
		outlook = fmt.Sprintf("it adds %d every %s, up to %d", rule.By, every, rule.UpTo)
	}
	message := fmt.Sprintf("has added %d to its priority of %d, for its place in line only; %s",
		added, ptr.Deref(wl.Spec.Priority, 0), outlook)
	q.Ageing = &Ageing{Added: added, Message: message}
}
