//go:build integration

package cli_test

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

const (
	adminRole, userRole = "allot-batch-admin-role", "allot-batch-user-role"
	asAdministrator     = "--as=administrator"
	fairSharing         = "fairSharing: {preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]}"
	reclaims            = "preemption: {reclaimWithinCohort: Any}"
)

// shipped returns the rules that the controller manager, which is not running, would gather in a role.
func shipped(name string) (rules []rbacv1.PolicyRule) {
	GinkgoHelper()
	role := rig.Find(live, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}}).Now()
	var parts rbacv1.ClusterRoleList
	labels := client.MatchingLabels(role.AggregationRule.ClusterRoleSelectors[0].MatchLabels)
	Expect(live.Client.List(context.Background(), &parts, labels)).To(Succeed())
	for _, part := range parts.Items {
		rules = append(rules, part.Rules...)
	}
	return rules
}

// grant returns the flag to act as a user with just the rules: in a namespace, or for "" in all.
func grant(user, namespace string, rules []rbacv1.PolicyRule) string {
	GinkgoHelper()
	name := metav1.ObjectMeta{Name: user}
	rig.Create(live, &rbacv1.ClusterRole{ObjectMeta: name, Rules: rules})
	role, subjects := rbacv1.RoleRef{Kind: "ClusterRole", Name: user}, []rbacv1.Subject{{Kind: "User", Name: user}}
	if name.Namespace = namespace; namespace == "" {
		rig.Create(live, &rbacv1.ClusterRoleBinding{ObjectMeta: name, RoleRef: role, Subjects: subjects})
	} else {
		rig.Create(live, &rbacv1.RoleBinding{ObjectMeta: name, RoleRef: role, Subjects: subjects})
	}
	Eventually(func() (bool, error) {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: user, ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: "list",
				Group: "ray.io", Resource: "rayjobs"},
		}}
		err := live.Client.Create(context.Background(), review)
		return review.Status.Allowed, err
	}).Should(BeTrue())
	return "--as=" + user
}

// owner returns the flag to act as a user with only the shipped user role, in the team's namespace.
func owner(team *rig.Team) string {
	GinkgoHelper()
	return grant("owner-"+team.Name, team.Name, shipped(userRole))
}

// unasking returns the rules without the right to ask the manager, so that commands read stored objects.
func unasking(rules []rbacv1.PolicyRule) []rbacv1.PolicyRule {
	for _, resource := range []string{"questions", "clusterquestions"} {
		rules = without(rules, schema.GroupResource{Group: "allot.dev", Resource: resource})
	}
	return rules
}

// bystander is owner for a user who may neither ask the manager nor list pods.
func bystander(team *rig.Team) string {
	GinkgoHelper()
	return grant("bystander-"+team.Name, team.Name, without(unasking(shipped(userRole)), corev1.Resource("pods")))
}

// without returns the rules with none for a resource.
func without(rules []rbacv1.PolicyRule, resource schema.GroupResource) (rest []rbacv1.PolicyRule) {
	for _, rule := range rules {
		if slices.Contains(rule.APIGroups, resource.Group) {
			rule.Resources = slices.DeleteFunc(slices.Clone(rule.Resources), func(name string) bool {
				return name == resource.Resource
			})
		}
		if len(rule.Resources) > 0 {
			rest = append(rest, rule)
		}
	}
	return rest
}

// served returns the resources of the rules that the cluster has.
func served(rules []rbacv1.PolicyRule) []schema.GroupResource {
	found := map[schema.GroupResource]bool{}
	for _, rule := range rules {
		for _, name := range rule.Resources {
			resource := schema.GroupResource{Group: rule.APIGroups[0], Resource: name}
			if _, err := live.Client.RESTMapper().KindFor(resource.WithVersion("")); err == nil {
				found[resource] = true
			}
		}
	}
	return slices.SortedFunc(maps.Keys(found), func(a, b schema.GroupResource) int {
		return strings.Compare(a.String(), b.String())
	})
}

var _ = Describe("With the shipped roles, under fair sharing", Ordered, ContinueOnFailure, func() {
	var (
		large, small *rig.Team
		waiting      *rig.Job
		// pooling gives the large team's quota to its cohort, of which the small team then has the larger share.
		pooling string
	)

	BeforeAll(func() {
		live = rig.Start(sandbox.Options{ManagerConfig: fairSharing})
		grant("administrator", "", shipped(adminRole))
		large = live.Team("cpu=8", "cohortName: shared")
		small = live.Team("cpu=0", "cohortName: shared", reclaims, "fairSharing: {weight: 7}")
		for i := range 8 {
			large.Submit(fmt.Sprint("part-", i), 1, "cpu=1").Starts()
		}
		waiting = small.Submit("whole", 1, "cpu=7")
		waiting.Says("InsufficientQuota")
		pooling = edited(large, "cpu=0") + manifest(&kueue.Cohort{
			ObjectMeta: metav1.ObjectMeta{Name: "shared"},
			Spec:       kueue.CohortSpec{ResourceGroups: rig.Groups("cpu=8", rig.Flavor)},
		})
	})

	It("what-if and explain tell an administrator all that they tell the cluster's", func() {
		Expect(decoded[prediction]("what-if", "-f", file(pooling), asAdministrator).Evicted).To(HaveLen(7))
		Expect(printed("explain", "whole", "-n", small.Name, asAdministrator, "-o", "yaml")).To(And(
			Equal(printed("explain", "whole", "-n", small.Name, "-o", "yaml")), containAll("position: 1", "shortages:"),
			Not(ContainSubstring("notes:"))))
	})

	It("only the manager's own ConfigMap is its configuration", func() {
		for _, name := range []string{"allot-manager-config", "kueue-manager-config", "settings"} {
			forged := large.Meta(name)
			forged.Labels = map[string]string{"app.kubernetes.io/name": "allot", "app.kubernetes.io/instance": "allot"}
			rig.Create(live, &corev1.ConfigMap{ObjectMeta: forged, Data: map[string]string{
				"controller_manager_config.yaml": "{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration}",
			}})
		}
		Expect(decoded[prediction]("what-if", "-f", file(pooling)).Evicted).To(HaveLen(7))
		Expect(decoded[prediction]("what-if", "-f", file(pooling), asAdministrator).Evicted).To(HaveLen(7))
	})

	It("the feature gates among the manager's flags count", func() {
		cut := small.NewJob("cut", 2, "cpu=1", rig.WithAnnotation("kueue.x-k8s.io/job-min-parallelism", "1"))
		cut.Namespace = live.Team("cpu=1").Name
		manager := rig.Find(live, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.ManagerNamespace,
			Name: "allot-controller-manager"}})
		flags := manager.Now().Spec.Template.Spec.Containers[0].Args
		withFlags := func(more ...string) prediction {
			manager.Edit(func(d *appsv1.Deployment) {
				d.Spec.Template.Spec.Containers[0].Args = slices.Concat(flags, more)
			})
			return decoded[prediction]("what-if", "-f", file(manifest(cut)), asAdministrator)
		}
		Expect(withFlags("--feature-gates", "PartialAdmission=false").NeverFit).To(HaveLen(1))
		Expect(withFlags().Started).To(HaveLen(1))
	})

	It("a configuration that is gone is not taken for the default one", func() {
		settings := rig.Find(live, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.ManagerNamespace,
			Name: "allot-manager-config"}})
		saved := settings.Now()
		settings.Delete()
		saved.ResourceVersion = ""
		defer rig.Create(live, saved)
		Expect(refusal(live, "what-if", "-f", file(pooling), asAdministrator)).To(
			containAll("allot-system/allot-manager-config", "--config"))
		Expect(decoded[prediction]("what-if", "-f", file(pooling), asAdministrator, "--config",
			file(fairSharing)).Evicted).To(HaveLen(7))
	})

	It("a command that lacks any one right gives the same answer, or names the right", func() {
		live.Must(`
{apiVersion: kueue.x-k8s.io/v1beta2, kind: Topology, metadata: {name: hosts},
  spec: {levels: [{nodeLabel: kubernetes.io/hostname}]}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: placed},
  spec: {topologyName: hosts, nodeLabels: {zone: east}}}`)
		rig.Create(live, sandbox.Node("only", 0, map[string]string{"zone": "east"}))
		team := live.Team("cpu=1")
		job := team.Submit("runs", 1, "cpu=1").RunPods()
		job.Pods[0].EditStatus(func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodRunning })
		job.Workload().Has("PodsReady=True")
		job.Workload().Reports("Normal Admitted")
		Eventually(printed).WithArguments("list", "lq", "-n", team.Name).Should(ContainSubstring(team.Name + " 0 1 "))
		questions := [][]string{
			{"what-if", "-f", file(pooling)},
			{"what-if", "--delete", "job/part-0", "-n", large.Name},
			{"check"},
			{"explain", "-f", file(manifest(small.NewJob("new", 1, "cpu=1")))},
			{"queues"},
			{"explain", "whole", "-n", small.Name},
			{"explain", "runs", "--history", "-n", team.Name},
			{"usage", "--until", "2020-01"},
		}
		// These give no answer by halves.
		const strict = 4
		ask := func(question []string, user string) (string, error) {
			stdout, stderr, err := execute(live, slices.Concat(question, []string{user, "-o", "yaml"}))
			if question[0] == "explain" && question[1] == "-f" { // a new job is that of whoever asks
				stdout = regexp.MustCompile(`(?m)^user: .+`).ReplaceAllString(stdout, "user: the caller")
			}
			return stdout + stderr, err
		}
		right := make([]string, len(questions))
		for i, question := range questions {
			var err error
			right[i], err = ask(question, asAdministrator)
			Expect(err).NotTo(HaveOccurred(), "%v", question)
			Expect(ask(question, "--as=")).To(Equal(right[i]), "%v", question)
		}
		var needed []string
		rules := unasking(shipped(adminRole))
		for _, resource := range served(rules) {
			user := grant("without-"+resource.String(), "", without(rules, resource))
			for i, question := range questions {
				answer, err := ask(question, user)
				if answer == right[i] {
					continue
				}
				needed = append(needed, resource.Resource)
				Expect(strings.ToLower(answer)).To(ContainSubstring(resource.Resource), "%v %s", question, user)
				Expect(err != nil || i >= strict).To(BeTrue(), "%v %s answers: %s", question, user, answer)
				if _, verdict, has := strings.Cut(right[i], "\nverdict:"); has && err == nil {
					Expect(answer).To(HaveSuffix(verdict), "%v %s", question, user)
				}
			}
		}
		Expect(needed).To(ContainElements(
			"admissionchecks", "clusterqueues", "configmaps", "customresourcedefinitions", "deployments", "events",
			"jobs", "limitranges", "namespaces", "nodes", "pods", "priorityclasses", "queuepolicies", "runtimeclasses",
			"usagerecords", "workloadpriorityclasses"))
	})

	It("a user who may not ask gets what the manager wrote, and is told what the rest takes", func() {
		user, here := bystander(small), "--namespace="+small.Name
		Expect(printed("explain", "whole", here, user)).To(
			containAll("is WAITING for quota", "needs 7 cpu", "you lack the right to list clusterqueues"))
		Expect(printed("queues", here, user)).To(
			containAll(small.Name+"/main plain cpu 0 1 (7)", "you lack the right to list clusterqueues"))
		Expect(printed("list", "workload", here, user)).To(ContainSubstring("PENDING 0"))
		Expect(refusal(live, "explain", "pod/whole-1", here, user)).To(And(
			ContainSubstring("you lack the right to list pods"), Not(ContainSubstring("-A"))))
		for named, question := range map[string][]string{
			"list clusterqueues":  {"explain", "-f", file(manifest(small.NewJob("new", 1, "cpu=1")))},
			"list cohorts":        {"what-if", "--delete", "job/whole"},
			"list resourceflavor": {"check"},
			"usagerecords":        {"usage"},
			`list resource "pods`: {"list", "pods", "--for", "job/whole"},
			"cannot patch":        {"stop", "workload", waiting.Workload().Name},
			"cannot get":          {"resume", "clusterqueue", small.Name},
			"--ignore-unknown-cq": {"create", "localqueue", "more", "-c", small.Name},
		} {
			Expect(refusal(live, append(question, here, user)...)).To(ContainSubstring(named))
		}
	})

	It("a user is not told that a job runs whose pods they cannot see", func() {
		Expect(printed("explain", "part-0", "-n", large.Name, bystander(large))).To(
			containAll("is ADMITTED BUT NOT RUNNING", "you lack the right to list pods in namespace "+large.Name))
	})

	It("list pods does not leave out in silence those whose owners it may not read", func() {
		team := live.Namespace()
		live.Must(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: %s},
  spec: {selector: {matchLabels: {app: web}},
    template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: none}]}}}}`, team.Name)
		pod := &corev1.Pod{ObjectMeta: team.Meta("web-1"), Spec: rig.Template("cpu=1").Spec}
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "web-a",
			UID: "a", Controller: new(true)}}
		rig.Create(live, pod)
		user := grant("viewer-"+team.Name, team.Name, without(shipped(adminRole), appsv1.Resource("replicasets")))
		Expect(refusal(live, "list", "pods", "--for", "deployment/web", "-n", team.Name, user)).To(
			ContainSubstring("list replicasets.apps"))
	})

	It("a job that reaches its time limit has timed out, and its owner can follow the advice", func(ctx SpecContext) {
		team := live.Team("cpu=1")
		user, here := owner(team), "--namespace="+team.Name
		job := team.Submit("slow", 1, "cpu=1", limit(1))
		job.Says("Blocked (Deactivated)", "MaximumExecutionTimeExceeded")
		for _, who := range []string{user, asAdministrator} {
			Expect(explained(job, who).Verdict).To(Equal("TimedOut"))
			Expect(printed("explain", "slow", here, who)).To(
				containAll("job/slow TIMED OUT", "used up its time limit of 1s",
					"advice delete the job and submit it again, with the label "+kueue.MaxExecTimeSecondsLabel+" above 1"))
			Expect(printed("list", "workload", "--status=timedout", here, who)).To(ContainSubstring(" TIMEDOUT "))
			Expect(printed("list", "workload", "--status=pending", "-o=name", here, who)).To(BeEmpty())
			Expect(printed("queues", here, who)).To(ContainSubstring("has 1 job that timed out"))
		}
		Expect(printed("explain", "slow", here, user)).To(And(Not(ContainSubstring("spec.active")),
			MatchRegexp(`starts now after "allot resume workload .*, which takes an administrator`)))
		Expect(printed("explain", "slow", here, asAdministrator)).To(
			ContainSubstring(`starts now after "allot resume workload`))

		Expect(printed("delete", "workload", job.Workload().Name, "--yes", here, user)).To(
			Equal("job.batch/slow deleted"))
		// An older kubectl takes a file that begins with a brace for JSON, and fails on the "---" at its end.
		again := file("---\n" + manifest(team.NewJob("slow", 1, "cpu=1", limit(3600))))
		output, err := live.Kubectl(ctx, "create", "-f", again, user).CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), "%s", output)
		job.Starts()
	})

	It("advice that takes an administrator says so to anyone else", func() {
		team := live.Team("cpu=1")
		user, here := owner(team), "--namespace="+team.Name
		job := team.Submit("paused", 1, "cpu=1").Starts()
		printed("stop", "workload", job.Workload().Name, here, asAdministrator)
		job.Says("Blocked (Deactivated)")
		Expect(printed("list", "workload", here, user)).To(ContainSubstring(" DEACTIVATED "))
		Expect(printed("explain", "paused", here, user)).To(
			ContainSubstring("advice you may not edit Workloads, so ask an administrator"))
		Expect(printed("explain", "paused", here, asAdministrator)).NotTo(ContainSubstring("takes an administrator"))

		viewing := slices.DeleteFunc(shipped(adminRole), func(rule rbacv1.PolicyRule) bool {
			return slices.Contains(rule.Verbs, "patch")
		})
		Expect(printed("explain", "paused", here, grant("auditor", "", viewing))).To(
			MatchRegexp(`allot resume workload .*, which takes an administrator`))
	})

	It("lowering a quota can have a job evicted", func() {
		lowered, other := lenders("cpu=0", reclaims)
		lowered.SetQuota("cpu=8")
		lowered.Submit("holds", 1, "cpu=8").Starts()
		other.ClusterQueue.Patch("spec: {fairSharing: {weight: 100}}")
		queued(other, "wants", 1, "cpu=1")
		expectPrediction(edited(lowered, "cpu=7"), []*rig.Team{lowered, other}, "1 job would be EVICTED")
	})
})
