package clusters

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/controller"
	"allot.dev/allot/pkg/internal/controller/multicluster/health"
	"allot.dev/allot/pkg/internal/controller/multicluster/workers"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// Survey is the state of the workers at one moment. It is never changed.
type Survey struct {
	time  time.Time
	sites map[string]*site
}

// site is one worker. Its own fields have all that concerns no one namespace.
type site struct {
	question.Worker
	byNamespace map[string]*share
}

// share is what a worker has, and lacks, for the jobs of one namespace.
type share struct {
	queues          []*kueue.ClusterQueue
	lacks           []question.Lack
	running, copies int
}

func (s *site) shareOf(namespace string) *share {
	if s.byNamespace[namespace] == nil {
		s.byNamespace[namespace] = &share{}
	}
	return s.byNamespace[namespace]
}

// Take must be called on the goroutine of the controllers' loop.
func Take(c *controller.Controllers) *Survey {
	survey := &Survey{time: c.Loop.Now(), sites: map[string]*site{}}
	if c.Workers == nil {
		return survey
	}
	for cluster := range c.Workers.Clusters.All() {
		survey.sites[cluster.Name] = newSite(c, cluster)
	}
	for config := range c.Workers.Configs.All() {
		for _, name := range config.Spec.Clusters {
			if survey.sites[name] == nil {
				survey.sites[name] = missingSite(name)
			}
			survey.sites[name].Configs = append(survey.sites[name].Configs, config.Name)
		}
	}

	for queue := range c.Cluster.ClusterQueues.All() {
		config, _ := c.Health.ConfigOf(queue)
		if config == nil {
			continue
		}
		for _, name := range config.Spec.Clusters {
			for _, local := range c.Health.LocalQueuesOf(queue.Name) {
				survey.sites[name].shareOf(local.Namespace).follow(c, c.Workers.Get(name), local, queue)
			}
		}
	}
	return survey
}

func missingSite(name string) *site {
	return &site{byNamespace: map[string]*share{}, Worker: question.Worker{
		Name: name, Health: question.Disconnected, Reason: "NotFound",
		Message: `a MultiKueueConfig names it, but there is no such MultiKueueCluster; "allot clusters join" makes one`,
	}}
}

func newSite(c *controller.Controllers, cluster *kueue.MultiKueueCluster) *site {
	s := &site{byNamespace: map[string]*share{}}
	s.Name, s.Health = cluster.Name, question.Connecting
	for _, key := range c.Health.RunningOn(s.Name) {
		s.shareOf(key.Namespace).running++
	}

	state := workers.Connecting
	if w := c.Workers.Get(s.Name); w != nil {
		state = s.read(w)
		s.Server = c.Connections.Server(s.Name)
	}
	// A manager that has just started knows of an outage only from the stored condition.
	lostAt, down := c.Health.LostAt(s.Name)
	if !down || state == workers.Connected {
		return s
	}
	stored := meta.FindStatusCondition(cluster.Status.Conditions, kueue.MultiKueueClusterActive)
	s.Reason, s.Message = cmp.Or(s.Reason, stored.Reason), cmp.Or(s.Message, stored.Message)
	s.Health, s.LostAt = question.Disconnected, new(metav1.NewTime(lostAt))
	if !lostAt.After(c.Loop.Now()) {
		s.Health = question.Lost
	}
	return s
}

// read fills in what the manager has heard from a worker.
func (s *site) read(w *workers.Worker) workers.State {
	if heard := w.LastHeard(); !heard.IsZero() {
		s.LastContact = new(metav1.NewTime(heard))
	}
	for _, key := range w.Workloads.Keys() {
		s.shareOf(key.Namespace).copies++
	}

	state, cause := w.State()
	switch state {
	case workers.Unreachable:
		s.Health = question.Disconnected
		s.Reason, s.Message = health.Explain(cause)
	case workers.Connected:
		s.Health = question.Connected
		s.Lacks = lackedKinds(w)
	}
	return state
}

func lackedKinds(w *workers.Worker) (lacks []question.Lack) {
	missing, _ := health.MissingKinds(w)
	for _, m := range missing {
		lack := question.Lack{Kind: "CustomResourceDefinition", Name: m.Resource}
		switch m.Why {
		case health.NoCRD:
			lack.Message = fmt.Sprintf("it takes no %s, as it lacks the CRD %s; install its operator",
				m.Kind, m.Resource)
		case health.NoRight:
			lack.Kind = "Right"
			lack.Message = fmt.Sprintf("it takes no %s, as the manager may not list and watch %s; %s",
				m.Kind, m.Resource, health.GrantRole)
		default:
			lack.Message = fmt.Sprintf("it takes no %s, as %s cannot be listed; see to its operator",
				m.Kind, m.Resource)
		}
		lacks = append(lacks, lack)
	}
	if health.HidesQueues(w) {
		lacks = append(lacks, question.Lack{Kind: "Right", Name: "clusterqueues.kueue.x-k8s.io",
			Message: "its room is unknown, as the manager may not list and watch its queues; " + health.GrantRole})
	}
	return lacks
}

// follow goes the way of the jobs of one of the manager's LocalQueues on a worker, and notes where it ends.
func (s *share) follow(c *controller.Controllers, w *workers.Worker, local store.Key, own *kueue.ClusterQueue) {
	if w == nil || !w.LocalQueues.Listed() || !w.ClusterQueues.Listed() {
		return
	}
	lack := func(kind, name, format string, args ...any) {
		s.lacks = append(s.lacks, question.Lack{Kind: kind, Name: name, Message: fmt.Sprintf(format, args...)})
	}

	key := health.Namesake(w, local)
	namesake := w.LocalQueues.Get(key)
	if namesake == nil && c.Health.LacksNamespace(w.Name, key.Namespace) {
		lack("Namespace", key.Namespace, "it has no namespace %s; create it, with the LocalQueue %s",
			key.Namespace, key.Name)
		return
	}
	if namesake == nil {
		lack("LocalQueue", key.String(), "it has no LocalQueue %s in namespace %s; create it", key.Name, key.Namespace)
		return
	}

	name := string(namesake.Spec.ClusterQueue)
	queue := w.ClusterQueues.Get(store.Key{Name: name})
	if queue == nil {
		lack("ClusterQueue", name, "it has no ClusterQueue %s, to which its LocalQueue %s leads; create it", name, key)
		return
	}
	s.queues = append(s.queues, queue)
	if active := meta.FindStatusCondition(queue.Status.Conditions, kueue.ClusterQueueActive); active == nil {
		lack("ClusterQueue", name, "its ClusterQueue %s has no status; see whether its queue manager runs", name)
	} else if active.Status != metav1.ConditionTrue {
		lack("ClusterQueue", name, "its ClusterQueue %s admits nothing: %s", name, health.Quote(active.Message))
	}
	for _, flavor := range lackedFlavors(own, queue) {
		lack("ResourceFlavor", flavor, "its ClusterQueue %s has no flavor %s, so a job that is given that flavor here "+
			"must run elsewhere; if it has such nodes, use the same name", name, flavor)
	}
}

// lackedFlavors leaves out the only flavor of a group, which stands for whatever a worker has.
func lackedFlavors(own, remote *kueue.ClusterQueue) (names []string) {
	var offered []kueue.ResourceFlavorReference
	for _, group := range remote.Spec.ResourceGroups {
		for _, flavor := range group.Flavors {
			offered = append(offered, flavor.Name)
		}
	}
	for _, group := range own.Spec.ResourceGroups {
		for _, flavor := range group.Flavors {
			if len(group.Flavors) > 1 && !slices.Contains(offered, flavor.Name) {
				names = append(names, string(flavor.Name))
			}
		}
	}
	return names
}
