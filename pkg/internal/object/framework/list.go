package framework

import "k8s.io/apimachinery/pkg/runtime/schema"

// The names of the frameworks that other code refers to.
const (
	Job             = "batch/job"
	JobSet          = "jobset.x-k8s.io/jobset"
	RayCluster      = "ray.io/raycluster"
	LeaderWorkerSet = "leaderworkerset.x-k8s.io/leaderworkerset"
	Pod             = "pod"
	Deployment      = "deployment"
	StatefulSet     = "statefulset"
)

var (
	v1   = []string{"v1"}
	read = []string{"get", "list", "watch"}
)

// builtin is the list. A new kind takes a line here and a description in controller/jobs/kinds/described/builtin.
// Run "make generate" after any change.
var builtin = []Framework{
	{Group: "batch", Kind: "Job", Versions: v1},
	{Group: "jobset.x-k8s.io", Kind: "JobSet", Versions: []string{"v1alpha2"}},

	{Group: "kubeflow.org", Kind: "JAXJob", Versions: v1},
	{Group: "kubeflow.org", Kind: "MPIJob", Versions: []string{"v2beta1", "v1"}},
	{Group: "kubeflow.org", Kind: "PaddleJob", Versions: v1},
	{Group: "kubeflow.org", Kind: "PyTorchJob", Versions: v1},
	{Group: "kubeflow.org", Kind: "TFJob", Versions: v1},
	{Group: "kubeflow.org", Kind: "XGBoostJob", Versions: v1},
	{Group: "trainer.kubeflow.org", Kind: "TrainJob", Versions: []string{"v1alpha1"}, Implies: JobSet, Rules: []Rule{
		{"trainer.kubeflow.org", []string{"clustertrainingruntimes", "trainingruntimes"}, read},
		{"", []string{"configmaps"}, []string{"get"}},
	}},

	{Group: "ray.io", Kind: "RayCluster", Versions: v1},
	{Group: "ray.io", Kind: "RayJob", Versions: v1, Rules: []Rule{
		{"ray.io", []string{"rayclusters"}, read},
	}},
	{Group: "ray.io", Kind: "RayService", Versions: v1, Implies: RayCluster},

	{Group: "leaderworkerset.x-k8s.io", Kind: "LeaderWorkerSet", Versions: v1, Gated: true, Rules: []Rule{
		{"apps", []string{"statefulsets"}, []string{"list", "watch"}},
		{"leaderworkerset.x-k8s.io", []string{"leaderworkersets"}, []string{"get", "list", "watch", "patch"}},
	}},
	{Group: "", Kind: "Pod", Versions: v1, Gated: true},
	{Group: "apps", Kind: "Deployment", Versions: v1, Gated: true},
	{Group: "apps", Kind: "StatefulSet", Versions: v1, Gated: true, Rules: []Rule{
		{"apps", []string{"statefulsets"}, []string{"list", "watch", "patch"}},
	}},
}

// AppWrapper is listed in the configuration that Kueue ships. That file must start as it is, so the name is accepted
// with a warning.
var AppWrapper = schema.GroupKind{Group: "workload.codeflare.dev", Kind: "AppWrapper"}

// KueueOnly returns the kinds that Kueue queues and Allot does not.
func KueueOnly() []schema.GroupKind {
	return []schema.GroupKind{AppWrapper, {Group: "sparkoperator.k8s.io", Kind: "SparkApplication"}}
}
