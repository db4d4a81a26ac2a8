//go:build integration

package tenancy_test

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

// Two people with tokens of their own. A name is any text.
const (
	first  = "first@example.com"
	second = `The "2nd", <b>é/日本</b>: 100%s $(id)`
)

const (
	held = "spec: {suspend: true}"

	userKey     = "allot.dev/user"
	servingKey  = "allot.dev/serving"
	verifiedKey = "allot.dev/serving-verified"
)

var (
	asFirst  = rig.WithAnnotation(userKey, first)
	addLabel = rig.WithLabel(kueue.QueueLabel, rig.Queue)
)

// lab is a team of those two, each with a tenant's roles.
type lab struct {
	tenant
	first, second *rig.Cluster
}

func newLab(quota string) lab {
	GinkgoHelper()
	l := lab{tenant: newTenant(quota), first: signIn(first), second: signIn(second)}
	for _, role := range []string{"edit", "allot-batch-user-role"} {
		l.grant(role, person(first), person(second))
	}
	Eventually(dryRun).WithArguments(l.second, l.job("probe")).Should(Succeed())
	return l
}

func signIn(user string) *rig.Cluster {
	GinkgoHelper()
	signedIn, err := cluster.SignIn(user)
	Expect(err).NotTo(HaveOccurred())
	return &rig.Cluster{Sandbox: &sandbox.Sandbox{Client: signedIn}}
}

func person(name string) rbacv1.Subject { return rbacv1.Subject{Kind: "User", Name: name} }

func (l lab) grant(role string, to ...rbacv1.Subject) {
	GinkgoHelper()
	rig.Create(cluster, &rbacv1.RoleBinding{
		ObjectMeta: l.Meta(cluster.Name("grant")), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role}, Subjects: to,
	})
}

// account returns the cluster as a new ServiceAccount of the namespace sees it, with its token and the roles.
func (l lab) account(ctx context.Context, roles ...string) *rig.Cluster {
	GinkgoHelper()
	name := rig.Create(cluster, &corev1.ServiceAccount{ObjectMeta: l.Meta(cluster.Name("account"))}).Name
	for _, role := range append(roles, "edit") {
		l.grant(role, rbacv1.Subject{Kind: "ServiceAccount", Namespace: l.Name, Name: name})
	}
	path, err := cluster.KubeconfigFor(ctx, l.Name, name)
	Expect(err).NotTo(HaveOccurred())
	config, err := clientcmd.BuildConfigFromFlags("", path)
	Expect(err).NotTo(HaveOccurred())
	config.WarningHandlerWithContext = rest.NoWarnings{}
	signedIn, err := client.NewWithWatch(config, client.Options{Scheme: cluster.Client.Scheme()})
	Expect(err).NotTo(HaveOccurred())

	account := &rig.Cluster{Sandbox: &sandbox.Sandbox{Client: signedIn}}
	Eventually(dryRun).WithArguments(account, l.job("probe")).Should(Succeed())
	return account
}

// shared is the user of the namespace's ServiceAccounts.
func (l lab) shared() string { return "system:serviceaccounts:" + l.Name }

func (l lab) job(name string, fields ...string) *batchv1.Job {
	return l.NewJob(name, 1, "cpu=1", fields...)
}

// forged is a pod template that names the first user.
const forged = `{metadata: {labels: {app: a}, annotations: {` + userKey + `: ` + first + `}},
	spec: {containers: [{name: main, image: none, resources: {requests: {cpu: "1"}}}]}}`

// server returns a queued Deployment or StatefulSet whose manifest and template name the first user.
func (l lab) server(kind, name string) *unstructured.Unstructured {
	return l.object(fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: %s, labels: {%s: main}, annotations: {%s: %s}},
		spec: {selector: {matchLabels: {app: a}}, template: %s}}`, kind, name, kueue.QueueLabel, userKey, first, forged))
}

// cronJob returns one whose manifest and template name the first user.
func (l lab) cronJob(name string, fields ...string) *batchv1.CronJob {
	job := l.job("", append(fields, asFirst)...)
	cronJob := &batchv1.CronJob{ObjectMeta: l.Meta(name)}
	cronJob.Annotations = map[string]string{userKey: first}
	cronJob.Spec.Schedule = "@yearly"
	cronJob.Spec.JobTemplate.Labels = job.Labels
	cronJob.Spec.JobTemplate.Annotations = job.Annotations
	cronJob.Spec.JobTemplate.Spec = job.Spec
	return cronJob
}

// runOf returns a Job as the CronJob's controller would make it, and as "kubectl create job --from" does.
func runOf(cronJob *batchv1.CronJob) *batchv1.Job {
	template := cronJob.Spec.JobTemplate.DeepCopy()
	job := &batchv1.Job{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	job.Namespace, job.Name = cronJob.Namespace, cluster.Name(cronJob.Name)
	job.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(cronJob, batchv1.SchemeGroupVersion.WithKind("CronJob"))}
	return job
}

// replicaSetOf returns one as the Deployment's controller would make it.
func replicaSetOf(deployment *appsv1.Deployment) *appsv1.ReplicaSet {
	deployment = deployment.DeepCopy()
	set := &appsv1.ReplicaSet{Spec: appsv1.ReplicaSetSpec{Selector: deployment.Spec.Selector, Template: deployment.Spec.Template}}
	set.Namespace, set.Name, set.Annotations = deployment.Namespace, cluster.Name(deployment.Name), deployment.Annotations
	set.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(deployment, appsv1.SchemeGroupVersion.WithKind("Deployment"))}
	return set
}

// replicaOf makes a pod as the ReplicaSet's controller.
func replicaOf(set *appsv1.ReplicaSet) rig.Ref[*corev1.Pod] {
	GinkgoHelper()
	template := set.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.Name = set.Namespace, cluster.Name(set.Name)
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))}
	return made(replicaSetController, pod)
}

func controller(name string) *rig.Cluster {
	return as("system:serviceaccount:kube-system:" + name + "-controller")
}

// made creates an object as its author, and returns a reference that acts as the administrator.
func made[T client.Object](author *rig.Cluster, obj T) rig.Ref[T] {
	GinkgoHelper()
	rig.Create(author, obj)
	return rig.Find(cluster, obj)
}

func nameFirst(obj client.Object) {
	all := obj.GetAnnotations()
	all[userKey] = first
	obj.SetAnnotations(all)
}

func annotations(matcher types.GomegaMatcher) types.GomegaMatcher {
	return WithTransform(client.Object.GetAnnotations, matcher)
}

func haveUser(name string) types.GomegaMatcher { return annotations(HaveKeyWithValue(userKey, name)) }

// countsAs checks the user of a job and of its Workload.
func countsAs[T client.Object](job rig.Ref[T], user string) {
	GinkgoHelper()
	Expect(job.Now()).To(haveUser(user))
	Eventually(job.Workload().Get).Should(haveUser(user))
}

var _ = Describe("A job's user", func() {
	It("is its author, for every kind, whatever the manifest says", func() {
		l := newLab("cpu=9")
		countsAs(made(l.first, l.job("plain")), first)
		countsAs(made(l.second, l.job("copied", asFirst)), second)
		countsAs(made(l.second, l.newPod("pod", asFirst)), second)
		countsAs(made(l.second, l.newPod("member", asFirst, rig.WithLabel(kueue.PodGroupNameLabel, "group"),
			rig.WithAnnotation(kueue.PodGroupTotalCountAnnotation, "1"))), second)
		countsAs(made(l.second, l.server("StatefulSet", "set")), second)
		countsAs(made(l.second, l.rayJob()), second)
		countsAs(made(l.second, l.object(`{apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet,
			metadata: {name: groups, labels: {`+kueue.QueueLabel+`: main}}, spec: {leaderWorkerTemplate: {workerTemplate: `+forged+`}}}`)), second)

		By("growing an elastic job, as someone else")
		elastic := &rig.Job{Ref: made(l.second, l.job("elastic", rig.WithAnnotation(kueue.ElasticJobAnnotation, "true"), "spec: {completions: 99}"))}
		by(l.first, elastic.Starts().Ref).Patch("spec: {parallelism: 99}")
		Eventually(elastic.Workloads).Should(And(HaveLen(2), HaveEach(HaveField("Annotations", HaveKeyWithValue(userKey, second)))))
	})

	It("is one for all ServiceAccounts of a namespace, unless they may name it", func(ctx context.Context) {
		l := newLab("cpu=9")
		countsAs(made(l.account(ctx), l.job("one")), l.shared())
		countsAs(made(l.account(ctx), l.job("other", asFirst)), l.shared())

		hub := l.account(ctx, "allot-name-users-role")
		countsAs(made(hub, l.job("named", rig.WithAnnotation(userKey, second))), second)
		countsAs(made(hub, l.job("unnamed")), l.shared())

		By("labelling a job in which a tenant has written a name")
		planted := made(l.second, l.job("planted", unlabelled, held, asFirst))
		by(hub, planted).Patch("%s", addLabel)
		countsAs(planted, l.shared())
	})

	It("stays through every kind of edit, by anyone", func(ctx context.Context) {
		l := newLab("cpu=9")
		running := (&rig.Job{Ref: made(l.second, l.job("job"))}).Starts()
		for _, obj := range []client.Object{
			running.Now(), made(l.second, l.newPod("pod")).Now(), made(l.second, l.cronJob("cron")).Now(),
			made(l.second, l.server("Deployment", "served")).Now(), made(l.second, l.rayJob()).Now(),
		} {
			for _, editor := range []*rig.Cluster{l.first, cluster} {
				ref := rig.Find(editor, obj)
				for _, patch := range []string{asFirst, "metadata: {annotations: {" + userKey + ": null}}", rig.WithAnnotation(verifiedKey, "true")} {
					ref.Patch("%s", patch)
					Expect(ref.Now()).To(And(haveUser(second), annotations(Not(HaveKey(verifiedKey)))))
				}
				ref.Edit(nameFirst)
				Expect(ref.Now()).To(haveUser(second))
			}
			if obj.GetObjectKind().GroupVersionKind().Kind != "RayJob" { // a CRD's status takes no metadata
				Expect(retry.RetryOnConflict(retry.DefaultRetry, func() error {
					stored := rig.Find(cluster, obj).Now()
					nameFirst(stored)
					return cluster.Client.Status().Update(ctx, stored)
				})).To(beRefused(userKey))
			}
		}
		countsAs(running.Ref, second)
		Expect(running.Now()).NotTo(rig.BeSuspended())
	})

	It("stays when two people apply a manifest that names either, with no conflict and no restart", func(ctx context.Context) {
		l := newLab("cpu=1")
		apply := func(who *rig.Cluster, tool, annotations string) {
			GinkgoHelper()
			manifest := l.object(`{apiVersion: batch/v1, kind: Job, metadata: {name: job, labels: {` + kueue.QueueLabel + `: main}` + annotations + `},
				spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: none, resources: {requests: {cpu: "1"}}}]}}}}`)
			Expect(who.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(manifest), client.FieldOwner(tool))).To(Succeed())
		}
		copied := ", annotations: {" + userKey + ": " + first + "}"
		apply(l.second, "one", copied)
		job := (&rig.Job{Ref: rig.Find(cluster, rig.Find(cluster, l.job("job")).Now())}).Starts()
		generation := job.Now().Generation
		for _, annotations := range []string{copied, "", copied} {
			apply(l.second, "one", annotations)
			apply(l.first, "other", annotations)
			countsAs(job.Ref, second)
		}
		Expect(job.Now().Generation).To(Equal(generation))
	})

	It("is whoever puts an existing object in a queue, whatever was written in it before", func() {
		l := newLab("cpu=9")
		job := made(l.second, l.job("job", unlabelled, held, asFirst, rig.WithAnnotation(verifiedKey, "true")))
		by(l.second, job).Patch("%s", addLabel)
		countsAs(job, second)
		Expect(job.Now().Annotations).NotTo(HaveKey(verifiedKey))

		cronJob := made(l.second, l.cronJob("cron", unlabelled))
		by(l.second, cronJob).Patch("spec: {jobTemplate: {%s}}", addLabel)
		countsAs(made(controller("cronjob"), runOf(cronJob.Now())), second)

		By("holding a pod by hand, so that it has a Workload before any webhook has given it a user")
		pod := made(l.second, l.newPod("pod", unlabelled, asFirst, rig.WithLabel(kueue.ManagedByKueueLabel, "true"),
			rig.WithAnnotation(kueue.RoleHashAnnotation, "main"), "spec: {schedulingGates: [{name: "+kueue.AdmissionSchedulingGate+"}]}"))
		Expect(pod.Workload().Now()).To(haveUser(l.shared()))
		by(l.second, pod).Patch("%s", addLabel)
		countsAs(pod, second)
	})

	It("is a CronJob's only in the Jobs that its controller makes", func() {
		l := newLab("cpu=9")
		mine, theirs := made(l.second, l.cronJob("mine")).Now(), made(l.first, l.cronJob("theirs")).Now()
		countsAs(made(controller("cronjob"), runOf(mine)), second)
		countsAs(made(l.second, runOf(theirs)), second)

		By("acting as a controller that may do anything, and so name users")
		countsAs(made(cluster, runOf(mine)), second)

		By("giving the namespace a default queue, after a CronJob that no webhook saw")
		older := made(l.second, l.cronJob("older", unlabelled)).Now()
		time.Sleep(time.Until(older.CreationTimestamp.Add(time.Second))) // creation times are whole seconds
		l.withDefaultQueue()
		countsAs(made(controller("cronjob"), runOf(older)), l.shared())
		countsAs(made(controller("cronjob"), runOf(made(l.second, l.cronJob("newer", unlabelled)).Now())), second)
	})

	It("is a Deployment's only in the pods of the ReplicaSets that its controller makes", func() {
		l := newLab("cpu=9")
		deploy := func(author *rig.Cluster, name string) *appsv1.Deployment {
			rig.Create(author, l.server("Deployment", name))
			return rig.Find(cluster, &appsv1.Deployment{ObjectMeta: l.Meta(name)}).Now()
		}
		mine, theirs := deploy(l.second, "mine"), deploy(l.first, "theirs")
		set := made(controller("deployment"), replicaSetOf(mine))
		by(l.second, set).Patch("%s", asFirst)
		pod := replicaOf(set.Now())
		countsAs(pod, second)
		Expect(pod.Workload().Now().Annotations).To(HaveKeyWithValue(verifiedKey, "true"))

		By("making a ReplicaSet that names another's Deployment as its owner")
		countsAs(replicaOf(made(l.second, replicaSetOf(theirs)).Now()), second)

		By("having a Deployment adopt the ReplicaSet of an earlier one, as after an orphaning deletion")
		adopted := by(controller("deployment"), set)
		adopted.Edit(func(set *appsv1.ReplicaSet) { set.OwnerReferences = replicaSetOf(theirs).OwnerReferences })
		Expect(set.Now()).To(haveUser(second))
		adopted.Edit(func(set *appsv1.ReplicaSet) { nameFirst(set) })
		Expect(set.Now()).To(haveUser(first))

		By("making one that no webhook sees")
		unseen := replicaSetOf(theirs)
		unseen.OwnerReferences = nil
		delete(unseen.Spec.Template.Annotations, kueue.SuspendedByParentAnnotation)
		countsAs(replicaOf(made(l.second, unseen).Now()), l.shared())
	})

	It("cannot be written into a child that later stands alone", func() {
		l := newLab("cpu=9")
		parent := made(l.second, l.job("parent")).Now()
		child := made(cluster, l.job("child", asFirst, held, ownedBy("batch/v1", "Job", parent)))
		by(l.second, child).Patch("%s", asFirst)
		by(l.second, child).Patch("metadata: {ownerReferences: null}")
		countsAs(child, second)
	})

	It("is on a hand-made Workload too, until a job adopts that", func() {
		l := newLab("cpu=9")
		l.grant("allot-workload-editor-role", person(second))
		wl := &kueue.Workload{ObjectMeta: l.Meta("made"), Spec: kueue.WorkloadSpec{QueueName: rig.Queue}}
		wl.Annotations = map[string]string{userKey: first}
		wl.Spec.PodSets = []kueue.PodSet{{Name: "main", Count: 1, Template: rig.Template("cpu=1")}}
		Eventually(dryRun).WithArguments(l.second, wl).Should(Succeed())
		stored := rig.Create(l.second, wl)
		stored.Patch("%s", asFirst)
		Expect(stored.Now()).To(haveUser(second))

		countsAs(made(l.first, l.job("job", rig.WithLabel(kueue.PrebuiltWorkloadLabel, "made"))), first)
	})

	It("is believed to serve only with the right to say so", func() {
		l := newLab("cpu=9")
		l.grant("allot-serving-role", person(first))
		claim, verified := rig.WithAnnotation(servingKey, "true"), annotations(HaveKey(verifiedKey))
		Expect(made(l.second, l.job("claims", claim, rig.WithAnnotation(verifiedKey, "true"))).Workload().Now()).NotTo(verified)
		Expect(made(l.second, l.newPod("poses", claim, rig.WithAnnotation(kueue.SuspendedByParentAnnotation, "deployment"),
			ownedBy("apps/v1", "DaemonSet", &metav1.ObjectMeta{Name: "none", UID: "none"}))).Workload().Now()).NotTo(verified)
		Expect(made(l.first, l.job("serves", claim)).Workload().Now()).To(verified)
	})

	It("needs no manager on what is not queued, nor for an edit of a schedule", func() {
		l := newLab("cpu=9")
		queued := rig.Create(l.second, l.cronJob("queued"))
		cluster.Crash(func() {
			rig.Create(l.second, l.job("job", unlabelled, asFirst))
			rig.Create(l.second, l.cronJob("free", unlabelled)).Patch("%s", rig.WithAnnotation(userKey, "anyone"))
			queued.Patch("spec: {suspend: true}")
			Expect(dryRun(l.second, l.cronJob("new"))).To(beRefused("failed calling webhook"))
		})
	})
})
