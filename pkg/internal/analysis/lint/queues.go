package lint

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/translate"
)

// queues finds references that lead nowhere, and queues that admit nothing.
func (c *checker) queues() {
	used := map[string]bool{}
	for _, lq := range snapshot.All[*kueue.LocalQueue](c.s) {
		used[string(lq.Spec.ClusterQueue)] = true
		c.localQueue(lq)
	}
	for _, cq := range snapshot.All[*kueue.ClusterQueue](c.s) {
		spec := translate.ClusterQueue(cq)
		c.flavorsOf(fieldOf(c, cq, ""), cq.Spec.ResourceGroups)
		for i, name := range spec.Checks {
			where := fieldOf(c, cq, fmt.Sprintf("spec.admissionChecksStrategy.admissionChecks[%d]", i))
			if c.checkReference(where, snapshot.KindOf[*kueue.AdmissionCheck](), "", name) {
				c.admissionCheck(where, snapshot.Get[*kueue.AdmissionCheck](c.s, "", name))
			}
		}
		if cq.Spec.NamespaceSelector == nil {
			severity := Error
			if !used[cq.Name] && spec.Cohort != "" {
				severity = Warning // it may be there only to lend
			}
			c.add(severity, noNamespaceSelector, fieldOf(c, cq, "spec"),
				`it has no namespaceSelector, which selects no namespace, so it admits nothing; `+
					`for all of them, write "namespaceSelector: {}"`)
		}
		c.inactiveReason(cq, spec)
	}
}

func (c *checker) admissionCheck(where location, check *kueue.AdmissionCheck) {
	kind, configured := map[string]schema.GroupKind{
		kueue.ProvisioningRequestControllerName: snapshot.KindOf[*kueue.ProvisioningRequestConfig](),
		kueue.MultiKueueControllerName:          snapshot.KindOf[*kueue.MultiKueueConfig](),
	}[check.Spec.ControllerName]
	// In a cluster, the check's own status says whether it has its config.
	if c.s.Live || !configured {
		return
	}
	if ref := check.Spec.Parameters; ref != nil && ref.APIGroup == kind.Group && ref.Kind == kind.Kind {
		c.checkReference(fieldOf(c, check, "spec.parameters.name"), kind, "", ref.Name)
	} else {
		c.add(Error, inactiveQueue, where,
			"it admits nothing: AdmissionCheck %s must name a %s of the apiGroup %s in spec.parameters",
			check.Name, kind.Kind, kind.Group)
	}
}

func (c *checker) localQueue(lq *kueue.LocalQueue) {
	where := fieldOf(c, lq, "spec.clusterQueue")
	if translate.Stopped(lq.Spec.StopPolicy) {
		c.add(Warning, inactiveQueue, fieldOf(c, lq, "spec.stopPolicy"),
			"it admits nothing: it is stopped; set its stopPolicy to None")
	}
	if !c.checkReference(where, snapshot.KindOf[*kueue.ClusterQueue](), "", string(lq.Spec.ClusterQueue)) {
		return
	}

	cq := snapshot.Get[*kueue.ClusterQueue](c.s, "", string(lq.Spec.ClusterQueue))
	ns := c.s.Find(snapshot.KindOf[*corev1.Namespace](), "", lq.Namespace)
	if cq.Spec.NamespaceSelector == nil || translate.ClusterQueue(cq).Namespaces.Matches(labels.Set(ns.GetLabels())) {
		return
	}
	severity := Error
	if ns.Assumed {
		severity = Warning
	}
	c.add(severity, namespaceNotSelected, where, "ClusterQueue %s selects the namespaces with %s, "+
		"and %s is not one; label it, or widen the namespaceSelector",
		cq.Name, metav1.FormatLabelSelector(cq.Spec.NamespaceSelector), lq.Namespace)
}

func (c *checker) flavorsOf(owner location, groups []kueue.ResourceGroup) {
	for g, group := range groups {
		for f, flavor := range group.Flavors {
			where := location{owner.Entry, fmt.Sprintf("spec.resourceGroups[%d].flavors[%d].name", g, f)}
			c.checkReference(where, snapshot.KindOf[*kueue.ResourceFlavor](), "", string(flavor.Name))
		}
	}
}

func (c *checker) unusable(where location, problem *model.Problem) {
	if problem != nil {
		c.add(Error, unsupported, where, "%s", problem.Message)
	}
}

// inactiveReason passes on why the engine holds a queue inactive, unless another rule says that better.
func (c *checker) inactiveReason(cq *kueue.ClusterQueue, spec *model.ClusterQueue) {
	status, _ := c.manager.Engine.ClusterQueueStatus(cq.Name)
	switch problem := status.Inactive; {
	case spec.Unusable != nil:
		c.unusable(fieldOf(c, cq, "spec"), spec.Unusable)
	case problem == nil && c.s.FollowsWorkers(cq.Name):
		c.Notes = append(c.Notes,
			"the quota of ClusterQueue "+cq.Name+" will be that of its workers, so no job was held against it")
	case problem == nil:
		canHold := func(u model.Usage) bool {
			pair := quota.Pair{Flavor: u.Flavor, Resource: u.Resource}
			return !c.manager.Engine.Headroom(cq.Name, pair).Capacity.IsZero()
		}
		if !slices.ContainsFunc(status.Usage, canHold) && (c.s.Live || spec.Cohort == "") {
			c.add(Warning, noQuota, fieldOf(c, cq, "spec.resourceGroups"),
				"it has no quota and can borrow none, so it admits no job that asks for anything; "+
					"give it a nominalQuota")
		}
	case problem.Reason == "Stopped":
		c.add(Warning, inactiveQueue, fieldOf(c, cq, "spec.stopPolicy"), "it admits nothing: %s", problem.Message)
	case !slices.Contains([]string{
		"Terminating", "FlavorNotFound", "TopologyNotFound", "AdmissionCheckNotFound", "NotSupported", "CohortCycle",
	}, problem.Reason):
		c.add(Error, inactiveQueue, fieldOf(c, cq, "spec"), "it admits nothing: %s", problem.Message)
	}
}

// cohorts finds misspelt cohorts, and cycles. A cohort needs no object, so a misspelt name silently makes a new one.
func (c *checker) cohorts() {
	members, parents := map[string][]location{}, map[string]string{}
	for _, cq := range snapshot.All[*kueue.ClusterQueue](c.s) {
		cohort := string(cq.Spec.CohortName)
		members[cohort] = append(members[cohort], fieldOf(c, cq, "spec.cohortName"))
	}
	for _, cohort := range snapshot.All[*kueue.Cohort](c.s) {
		parent := string(cohort.Spec.ParentName)
		parents[cohort.Name] = parent
		members[parent] = append(members[parent], fieldOf(c, cohort, "spec.parentName"))
		c.flavorsOf(fieldOf(c, cohort, ""), cohort.Spec.ResourceGroups)
	}

	delete(members, "")
	names := slices.AppendSeq(slices.Collect(maps.Keys(members)), maps.Keys(parents))
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if _, declared := parents[name]; declared || len(members[name]) > 1 {
			continue
		}
		if near := spelling.Nearest(name, names); near != "" && near != members[name][0].GetName() {
			c.add(Warning, misspeltCohort, members[name][0],
				"it is alone in cohort %q, so it shares with nobody; did you mean %q?", name, near)
		}
	}

	for _, cohort := range snapshot.All[*kueue.Cohort](c.s) {
		path := []string{cohort.Name}
		for next := parents[cohort.Name]; next != "" && !slices.Contains(path, next); next = parents[next] {
			path = append(path, next)
		}
		if parents[path[len(path)-1]] == cohort.Name && cohort.Name == slices.Min(path) {
			c.add(Error, cohortCycle, fieldOf(c, cohort, "spec.parentName"),
				"the cohorts %s form a cycle, so no queue in or below them admits anything; change one parentName",
				strings.Join(append(path, cohort.Name), " -> "))
		}
	}
}
