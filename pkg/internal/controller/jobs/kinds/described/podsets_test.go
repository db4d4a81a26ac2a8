package described_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestPodSetsAndCharges(t *testing.T) {
	const head, workers, submitter = "1 head" + small, "2 gpu" + large, "1 submitter: cpu=500m memory=200Mi"
	const tinyHead = "/spec/headGroupSpec/template/spec/containers/0/resources: {limits: {cpu: 100m, memory: 1Gi}}"
	type lines = []string
	for name, c := range map[string]struct {
		job    *unstructured.Unstructured
		listed lines
		// charged is nil where it is the same.
		charged lines
	}{
		"RayCluster":         {sample("raycluster"), lines{head, workers}, nil},
		"head alone":         {sample("raycluster", "/spec/workerGroupSpecs"), lines{head}, nil},
		"name in upper case": {sample("raycluster", group+"/groupName: GPU"), lines{head, workers}, nil},
		"hosts":              {sample("raycluster", group+"/numOfHosts: 4"), lines{head, "8 gpu" + large}, nil},
		"no hosts":           {sample("raycluster", group+"/numOfHosts: 0"), lines{head, workers}, nil},
		"below the minimum": {sample("raycluster", group+"/replicas", group+"/minReplicas: 3", group+"/numOfHosts: 2"),
			lines{head, "0 gpu" + large}, lines{head, "6 gpu" + large}},
		"above the maximum": {sample("raycluster", group+"/replicas: 9"), lines{head, "9 gpu" + large}, lines{head, "4 gpu" + large}},
		"no bounds":         {sample("raycluster", group+"/minReplicas", group+"/maxReplicas"), lines{head, workers}, nil},
		"suspended group":   {sample("raycluster", group+"/suspend: true"), lines{head, workers}, lines{head, "0 gpu" + large}},
		"worker smaller than its init container": {sample("raycluster", group+"/template/spec/containers/0/resources: {requests: {cpu: 100m}}"),
			lines{head, "2 gpu: cpu=100m"}, lines{head, "2 gpu: cpu=200m memory=256Mi"}},
		"autoscaler": {sample("raycluster", elastic, "/spec/enableInTreeAutoscaling: true"), lines{"1 head: cpu=1500m memory=2560Mi", workers}, nil},
		"autoscaler's own resources": {sample("raycluster", elastic, "/spec/enableInTreeAutoscaling: true", "/spec/autoscalerOptions/resources: {requests: {cpu: 2}}"),
			lines{"1 head: cpu=3 memory=2Gi", workers}, nil},
		"options of an autoscaler that is off": {sample("raycluster", "/spec/autoscalerOptions/resources: {requests: {cpu: 2}}"), lines{head, workers}, nil},
		"collector": {sample("raycluster", "/spec/historyServerOptions/collectorOptions: {}"),
			lines{head, workers}, lines{"1 head: cpu=1050m memory=2112Mi", "2 gpu: cpu=2050m memory=8256Mi gpu=1"}},
		"Redis by annotation": {sample("raycluster", tinyHead, `/metadata/annotations: {ray.io/ft-enabled: "True"}`),
			lines{"1 head: cpu=200m memory=256Mi", workers}, lines{"1 head: cpu=200m memory=1Gi", workers}},
		"Redis by options": {sample("raycluster", "/spec/gcsFaultToleranceOptions: {}", "/spec/headGroupSpec/template/spec/containers/0/resources/requests: {cpu: 100m, memory: 1Gi}"),
			lines{"1 head: cpu=200m memory=1Gi", workers}, nil},

		"RayJob":          {sample("rayjob"), lines{head, workers, submitter}, nil},
		"K8sJobMode":      {sample("rayjob", "/spec/submissionMode: K8sJobMode"), lines{head, workers, submitter}, nil},
		"own submitter":   {sample("rayjob", "/spec/submitterPodTemplate: "+barePod), lines{head, workers, "1 submitter:"}, nil},
		"HTTPMode":        {sample("rayjob", "/spec/submissionMode: HTTPMode", "/spec/submitterPodTemplate: "+barePod), lines{head, workers}, nil},
		"InteractiveMode": {sample("rayjob", "/spec/submissionMode: InteractiveMode"), lines{head, workers}, nil},
		"SidecarMode": {sample("rayjob", "/spec/submissionMode: SidecarMode", jobGroup+"/numOfHosts: 4"),
			lines{"1 head: cpu=1500m memory=2248Mi", "8 gpu" + large}, nil},
		"no collector beside the submitter": {sample("rayjob", "/spec/rayClusterSpec/historyServerOptions/collectorOptions: {resources: {requests: {cpu: 1}}}"),
			lines{head, workers, submitter}, lines{"1 head: cpu=2 memory=2Gi", "2 gpu: cpu=3 memory=8Gi gpu=1", submitter}},

		"JobSet": {sample("jobset"), lines{"1 driver" + small, "4 workers" + large}, nil},
		"fewer completions": {sample("jobset", "/spec/replicatedJobs/1/template/spec/parallelism: 9", "/spec/replicatedJobs/1/template/spec/completions: 3"),
			lines{"1 driver" + small, "6 workers" + large}, nil},
		"JobSet's defaults": {sample("jobset", "/spec/replicatedJobs/1/replicas", "/spec/replicatedJobs/1/template/spec/parallelism"),
			lines{"1 driver" + small, "1 workers" + large}, nil},

		"PyTorchJob": {sample("pytorchjob", "/spec/elasticPolicy: {minReplicas: 1, maxReplicas: 9}"), lines{"1 master" + large, "2 worker" + large}, nil},
		"worker that waits for its master": {sample("pytorchjob", "/spec/pytorchReplicaSpecs/Worker: {template: "+barePod+"}"),
			lines{"1 master" + large, "1 worker:"}, lines{"1 master" + large, "1 worker: cpu=50m memory=10Mi"}},
		"worker without a master": {sample("pytorchjob", "/spec/pytorchReplicaSpecs: {Worker: {template: "+barePod+"}}"), lines{"1 worker:"}, nil},
		"TFJob in the order of roles, in any case": {sample("tfjob", "/spec/tfReplicaSpecs/Evaluator: {template: "+barePod+"}", "/spec/tfReplicaSpecs/chief: {template: "+barePod+"}"),
			lines{"1 chief:", "1 ps" + small, "2 worker" + large, "1 evaluator:"}, nil},
		"XGBoostJob":     {sample("xgboostjob"), lines{"1 master" + small, "2 worker" + small}, nil},
		"PaddleJob":      {sample("paddlejob"), lines{"2 worker" + large}, nil},
		"JAXJob":         {sample("jaxjob"), lines{"2 worker" + large}, nil},
		"MPIJob v2beta1": {sample("mpijob"), lines{"1 launcher" + small, "2 worker" + large}, nil},
		"MPIJob v1": {sample("mpijob-v1", "/spec/mpiReplicaSpecs/Worker/replicas"),
			lines{"1 launcher" + small, "1 worker" + large}, lines{"1 launcher: cpu=1 ephemeral-storage=5Gi memory=2Gi", "0 worker" + large}},
	} {
		t.Run(name, func(t *testing.T) {
			before, job := c.job.DeepCopy(), view(c.job)
			if errs := job.Validate(); len(errs) > 0 {
				t.Fatal(errs)
			}
			if c.charged == nil {
				c.charged = c.listed
			}
			expect(t, "listed", spell(job.PodSets()), c.listed)
			expect(t, "charged", spell(job.Charged()), c.charged)
			expect(t, "object", c.job, before)
		})
	}
}

func TestAnAutoscalingRayJobIsCountedFromItsCluster(t *testing.T) {
	autoscaling := []string{elastic, "/spec/rayClusterSpec/enableInTreeAutoscaling: true", "/metadata/uid: u", "/status/rayClusterName: explore"}
	owned := "/metadata/ownerReferences: [{apiVersion: ray.io/v1, kind: RayJob, name: tune, uid: u, controller: true}]"
	grown := sample("raycluster", owned, group+"/replicas: 7")
	for name, c := range map[string]struct {
		job, cluster *unstructured.Unstructured
		want         [2]int32
	}{
		"grown and clamped": {sample("rayjob", autoscaling...), grown, [2]int32{7, 4}},
		"held":              {sample("rayjob", append(slices.Clone(autoscaling), "/spec/suspend: true")...), grown, [2]int32{2, 2}},
		"not elastic":       {sample("rayjob", autoscaling[2:]...), grown, [2]int32{2, 2}},
		"another's cluster": {sample("rayjob", autoscaling...), sample("raycluster", group+"/replicas: 3"), [2]int32{2, 2}},
		"no cluster yet":    {sample("rayjob", autoscaling...), sample("raycluster", owned, "/metadata/name: other"), [2]int32{2, 2}},
	} {
		job := view(c.job, c.cluster)
		expect(t, name, [2]int32{job.PodSets()[1].Count, job.Charged()[1].Count}, c.want)
	}
}

func TestARayJobOnAnExistingClusterIsExempt(t *testing.T) {
	job := view(sample("rayjob", "/spec/rayClusterSpec", "/spec/shutdownAfterJobFinishes", "/spec/clusterSelector: {ray.io/cluster: shared}"))
	if traits := job.Traits(); !traits.Exempt || traits.Problem != nil || len(job.Validate()) > 0 {
		t.Errorf("traits %+v, refusals %v", traits, job.Validate())
	}
	expect(t, "a job with its own cluster is exempt", view(sample("rayjob")).Traits().Exempt, false)
}

func TestRefusals(t *testing.T) {
	groups := func(n int) string {
		var list []string
		for i := range n {
			list = append(list, fmt.Sprintf("{groupName: g%d, template: %s}", i, barePod))
		}
		return "/spec/rayClusterSpec/workerGroupSpecs: [" + strings.Join(list, ", ") + "]"
	}
	named := func(n int) string { return "/metadata/name: " + strings.Repeat("a", n) }
	for _, job := range []*unstructured.Unstructured{sample("rayjob", groups(16), named(47)), sample("raycluster", named(53)), sample("mpijob", named(54))} {
		if errs := view(job).Validate(); len(errs) > 0 {
			t.Errorf("a %s at the limits is refused: %v", job.GetKind(), errs)
		}
	}
	const container = group + "/template/spec/containers/0"
	for _, c := range []struct {
		job         *unstructured.Unstructured
		field, says string
		uncountable bool
	}{
		{sample("raycluster", named(54)), "metadata.name", "at most 53", false},
		{sample("raycluster", "/metadata/name: 1st"), "metadata.name", "starts with a letter", false},
		{sample("rayjob", named(48)), "metadata.name", "at most 47", false},
		{sample("rayjob", named(54)), "metadata.name", "at most 47", false},
		{sample("rayjob", "/metadata/name: a.b"), "metadata.name", "letters, digits", false},
		{sample("raycluster", "/spec/enableInTreeAutoscaling: true"), "spec.enableInTreeAutoscaling", "elastic-job", false},
		{sample("rayjob", "/spec/rayClusterSpec/enableInTreeAutoscaling: true"), "spec.rayClusterSpec.enableInTreeAutoscaling", "elastic-job", false},
		{sample("rayjob", jobGroup+"/minReplicas: 5"), "spec.rayClusterSpec.workerGroupSpecs[0].minReplicas", "maxReplicas", false},
		{sample("rayjob", "/spec/shutdownAfterJobFinishes"), "spec.shutdownAfterJobFinishes", "must be true", false},
		{sample("rayjob", "/spec/clusterSelector: {a: b}"), "spec.clusterSelector", "remove this or", false},
		{sample("rayjob", "/spec/submissionMode: HTTPMode", jobGroup+"/groupName: Submitter"), "spec.rayClusterSpec.workerGroupSpecs", "rename the group", false},
		{sample("rayjob", "/spec/submissionMode: SidecarMode", "/spec/submitterPodTemplate: "+barePod), "spec.submitterPodTemplate", "remove it", false},
		{sample("pytorchjob", "/spec/elasticPolicy/metrics: []"), "spec.elasticPolicy.metrics", "remove the metrics", false},
		{sample("mpijob", "/spec/mpiReplicaSpecs/Launcher/replicas: 2"), "spec.mpiReplicaSpecs.Launcher.replicas", "must be 1", false},
		{sample("mpijob", "/spec/mpiReplicaSpecs/Worker/replicas"), "spec.mpiReplicaSpecs.Worker.replicas", "at least 1", false},
		{sample("mpijob", named(55)), "metadata.name", "at most 63", false},
		{sample("mpijob-v1", "/spec/mpiReplicaSpecs/Launcher"), "spec.mpiReplicaSpecs", "needs the role Launcher", false},
		{sample("mpijob-v1", "/spec/mpiReplicaSpecs/Worker", "/spec/mpiReplicaSpecs/worker: {template: "+barePod+"}"), "spec.mpiReplicaSpecs", "spelled just so", false},
		{sample("mpijob-v1", "/spec/mpiReplicaSpecs/Worker/template/spec/containers/0/image"), "spec.mpiReplicaSpecs.Worker.template.spec.containers", "image", false},

		{sample("rayjob", "/spec/rayClusterSpec"), "spec.rayClusterSpec", "Required", true},
		{sample("rayjob", groups(17)), "spec.submitterPodTemplate", "at most 18", true},
		{sample("rayjob", groups(3000)), "spec.rayClusterSpec.workerGroupSpecs", "at most 18", true},
		{sample("raycluster", group+"/groupName: Head"), "spec.workerGroupSpecs[0]", "same name as spec.headGroupSpec", true},
		{sample("raycluster", "/spec/workerGroupSpecs/1: {groupName: GPU, template: "+barePod+"}"), "spec.workerGroupSpecs[1]", "same name as spec.workerGroupSpecs[0]", true},
		{sample("raycluster", group+"/groupName: a_b"), "spec.workerGroupSpecs[0]", "letters, digits", true},
		{sample("raycluster", group+"/numOfHosts: 2147483647"), "spec.workerGroupSpecs[0]", "from 0 to 2147483647", true},
		{sample("raycluster", group+"/numOfHosts: 9223372036854775807"), "spec.workerGroupSpecs[0]", "overflow", true},
		{sample("raycluster", group+"/replicas: two"), "spec.workerGroupSpecs[0]", "its number of pods", true},
		{sample("raycluster", group+"/template/spec/containers: []"), "spec.workerGroupSpecs[0].template.spec.containers", "at least one", true},
		{sample("raycluster", container+"/command: run"), "spec.workerGroupSpecs[0].template", "command", true},
		{sample("raycluster", container+"/resources/limits/cpu: lots"), "spec.workerGroupSpecs[0].template", "quantities", true},
		{sample("raycluster", container+`/resources/limits/cpu: "1e-999999999"`), "spec.workerGroupSpecs[0].template.spec.containers[0].resources.limits.cpu", "out of range", true},
		{sample("raycluster", elastic, "/spec/enableInTreeAutoscaling: true", `/spec/autoscalerOptions/resources/limits/cpu: "1e-999999999"`), "spec.headGroupSpec.template", "out of range", true},
		{sample("jobset", "/spec/replicatedJobs"), "spec.replicatedJobs", "no pods", true},
		{sample("jobset", "/spec/replicatedJobs/0/replicas: -1"), "spec.replicatedJobs[0]", "from 0 to", true},
		{sample("tfjob", "/spec/tfReplicaSpecs/Helper: {template: "+barePod+"}"), "spec.tfReplicaSpecs", `"Helper": supported values: "Chief"`, true},
		{sample("tfjob", "/spec/tfReplicaSpecs/worker: {template: "+barePod+"}"), "spec.tfReplicaSpecs.worker", "same name", true},
		{sample("jaxjob", "/spec/jaxReplicaSpecs: []"), "spec.jaxReplicaSpecs", "must be a map", true},
	} {
		job := view(c.job)
		if errs := job.Validate(); len(errs) != 1 || errs[0].Field != c.field || !strings.Contains(errs[0].Error(), c.says) {
			t.Errorf("%s: want one refusal of %s that says %q, got %v", c.job.GetKind(), c.field, c.says, errs)
		}
		expect(t, c.field+" cannot be counted", job.Traits().Problem != nil, c.uncountable)
	}
}

func TestPriorityClass(t *testing.T) {
	for _, name := range []string{"pytorchjob", "tfjob", "xgboostjob", "paddlejob", "jaxjob", "mpijob", "mpijob-v1"} {
		expect(t, name, view(sample(name)).Traits().PriorityClass, "")
		expect(t, name, view(sample(name, "/spec/runPolicy/schedulingPolicy/priorityClass: high")).Traits().PriorityClass, "high")
	}
}
