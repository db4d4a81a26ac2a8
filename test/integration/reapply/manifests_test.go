//go:build integration

package reapply_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/sandbox"
)

// A kind says how a kind of job is held, and has the statuses that its operator writes. A kind may lack any.
type kind struct{ hold, active, idle, finished string }

const (
	since     = "'2026-01-01T00:00:00Z'"
	someJobs  = "[{name: %s, active: %d, ready: 0, succeeded: 0, failed: 0, suspended: 0}]"
	onSuspend = "spec.suspend"
)

func conditions(names ...string) string {
	for i, name := range names {
		names[i] = "{type: " + name + ", status: 'True', reason: Test, message: so it is, lastTransitionTime: " + since + "}"
	}
	return "conditions: [" + strings.Join(names, ", ") + "]"
}

var kubeflow = kind{
	"spec.runPolicy.suspend", "conditions: [], replicaStatuses: {Worker: {active: 1}}", "replicaStatuses: {Worker: {active: 0}}", conditions("Succeeded"),
}

var kinds = map[string]kind{
	"Job": {
		onSuspend, "active: 1, startTime: " + since, "active: 0",
		"startTime: " + since + ", completionTime: " + since + ", " + conditions("SuccessCriteriaMet", "Complete"),
	},
	"JobSet": {
		onSuspend, "replicatedJobsStatus: " + fmt.Sprintf(someJobs, "driver", 1), "replicatedJobsStatus: []", conditions("Completed"),
	},
	"TrainJob":   {onSuspend, "jobsStatus: " + fmt.Sprintf(someJobs, "node", 1), "jobsStatus: []", conditions("Complete")},
	"RayCluster": {onSuspend, "state: ready", "state: suspended", ""},
	"RayJob":     {onSuspend, "jobDeploymentStatus: Running", "jobDeploymentStatus: Suspended", "jobDeploymentStatus: Complete"},
	"RayService": {hold: "spec.rayClusterConfig.suspend"},
	"PyTorchJob": kubeflow, "TFJob": kubeflow, "XGBoostJob": kubeflow, "PaddleJob": kubeflow, "JAXJob": kubeflow, "MPIJob": kubeflow,
	"Pod": {finished: "phase: Succeeded"},
}

func held(job object) bool {
	value, _, _ := unstructured.NestedBool(job.Object, strings.Split(kinds[job.GetKind()].hold, ".")...)
	return value
}

func set(obj object, path string, value any) object {
	GinkgoHelper()
	Expect(unstructured.SetNestedField(obj.Object, value, strings.Split(path, ".")...)).To(Succeed())
	return obj
}

func samples(names ...string) (objects []object) {
	GinkgoHelper()
	for _, name := range names {
		text := must(os.ReadFile(filepath.Join(cluster.Root, "config/samples/kinds", name+".yaml")))
		objects = append(objects, must(sandbox.Decode(string(text)))...)
	}
	for _, obj := range objects {
		obj.SetNamespace("")
	}
	return objects
}

// templates returns every pod template in a value. A Pod is its own.
func templates(value any) (found []object) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			found = append(found, templates(item)...)
		}
	case map[string]any:
		if spec, _ := value["spec"].(map[string]any); spec["containers"] != nil {
			return []object{{Object: value}}
		}
		for _, item := range value {
			found = append(found, templates(item)...)
		}
	}
	return found
}

// placed gives a job's pods a node selector and tolerations of their own, which a start adds to.
func placed(job object) object {
	for _, template := range templates(job.Object) {
		set(template, "spec.nodeSelector", map[string]any{"disk": "fast"})
		// With the second, the API server adds none to a Pod. If it did, no two tools could agree on the list.
		set(template, "spec.tolerations", []any{
			map[string]any{"key": "own", "value": "yes"}, map[string]any{"operator": "Exists", "effect": "NoExecute"},
		})
	}
	return job
}

// batchJob returns a Job of four pods.
func batchJob(name, annotations, limits string) object {
	GinkgoHelper()
	return placed(must(sandbox.Decode(fmt.Sprintf(`{apiVersion: batch/v1, kind: Job,
  metadata: {name: %s, labels: {%s: main}, annotations: {%s}},
  spec: {parallelism: 4, completions: 4, template: {spec: {restartPolicy: Never,
    containers: [{name: main, image: none, resources: {limits: {%s}}}]}}}}`, name, kueue.QueueLabel, annotations, limits)))[0])
}

// jobManifests returns a job of every kind. They take turns to say suspend: true, suspend: false, and neither.
func jobManifests(turn int) []object {
	GinkgoHelper()
	all := []object{
		batchJob("one", "", "cpu: 1"), batchJob("two", "", "cpu: 1"), batchJob("three", "", "cpu: 1"),
		batchJob("partial", kueue.JobMinParallelismAnnotation+": '2'", "example.com/dongle: 1"),
		batchJob("elastic", kueue.ElasticJobAnnotation+": 'true'", "cpu: 1"),
		samples("trainjob")[1],
	}
	all = append(all, samples("jobset", "raycluster", "rayjob", "rayservice", "pytorchjob", "tfjob", "xgboostjob", "paddlejob",
		"jaxjob", "mpijob-v1", "pod", "pod-group", "deployment", "statefulset", "leaderworkerset")...)
	for i, job := range all {
		for _, template := range templates(placed(job).Object) {
			containers, _, _ := unstructured.NestedSlice(template.Object, "spec", "containers")
			limits := containers[0].(map[string]any)["resources"].(map[string]any)["limits"].(map[string]any)
			limits["cpu"] = 0.5
			// Kubernetes itself lets no two tools agree on a bare number in the quantities of its own kinds.
			if builtIn := !strings.Contains(job.GroupVersionKind().Group, "."); builtIn {
				for name, amount := range limits {
					limits[name] = new(resource.MustParse(fmt.Sprint(amount))).String()
				}
			}
			set(template, "spec.containers", containers)
		}
		if hold, choice := kinds[job.GetKind()].hold, (turn+i)%3; hold != "" && choice < 2 {
			set(job, hold, choice == 0)
		}
	}
	return all
}

const (
	groups = `resourceGroups: [{coveredResources: [cpu], flavors: [{name: spot, resources: [{name: cpu, nominalQuota: 2}]}]}]`
	pods   = `queueName: main, podSets: [{name: main, count: 1, template: {spec: {containers: [{name: main, image: none}]}}}]`
)

// queueSpecs has the fields of each kind of the API: for both versions, or for v1beta1 and then v1beta2. NAME is the object's.
var queueSpecs = map[string][]string{
	"ClusterQueue": {
		`spec: {cohort: NAME, admissionChecks: [NAME], flavorFungibility: {whenCanBorrow: Borrow, whenCanPreempt: Preempt}, ` + groups + `}`,
		`spec: {cohortName: NAME, admissionChecksStrategy: {admissionChecks: [{name: NAME}]},
		  flavorFungibility: {whenCanBorrow: MayStopSearch}, ` + groups + `}`,
	},
	"AdmissionCheck": {`spec: {controllerName: example.com/check, retryDelayMinutes: 5}`, `spec: {controllerName: example.com/check}`},
	"Workload":       {`spec: {priority: 1, priorityClassName: unknown, ` + pods + `}`, `spec: {` + pods + `}`},
	"MultiKueueCluster": {
		`spec: {kubeConfig: {location: a, locationType: Secret}}`, `spec: {clusterSource: {kubeConfig: {location: a, locationType: Secret}}}`,
	},
	"Cohort":                    {`spec: {` + groups + `}`},
	"LocalQueue":                {`spec: {clusterQueue: NAME}`},
	"MultiKueueConfig":          {`spec: {clusters: [NAME]}`},
	"ProvisioningRequestConfig": {`spec: {provisioningClassName: a}`},
	"ResourceFlavor":            {`spec: {nodeLabels: {pool: NAME}, topologyName: NAME}`},
	"Topology":                  {`spec: {levels: [{nodeLabel: rack}]}`},
	"WorkloadPriorityClass":     {`value: 1`},
}

// queueManifests returns an object of every kind and version of the API, and a QueuePolicy.
func queueManifests(prefix string) (all []object) {
	GinkgoHelper()
	add := func(apiVersion, kind, name, fields string) {
		text := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: NAME}, %s}", apiVersion, kind, strings.ReplaceAll(fields, "\t", ""))
		all = append(all, must(sandbox.Decode(strings.ReplaceAll(text, "NAME", name)))...)
	}
	for kind, specs := range queueSpecs {
		for i, version := range []string{"v1beta1", "v1beta2"} {
			add(kueue.GroupName+"/"+version, kind, prefix+"-"+version, specs[i%len(specs)])
		}
	}
	add("allot.dev/v1alpha1", "QueuePolicy", prefix+"-v1beta2", "spec: {defaultTimeLimit: 90m}")
	return all
}

// within returns the part of a stored value that has the keys of a written one.
func within(stored, written any) any {
	switch written := written.(type) {
	case map[string]any:
		fields, _ := stored.(map[string]any)
		part := map[string]any{}
		for key := range written {
			part[key] = within(fields[key], written[key])
		}
		return part
	case []any:
		items, _ := stored.([]any)
		part := make([]any, len(items))
		for i := range items {
			part[i] = within(items[i], written[min(i, len(written)-1)])
		}
		return part
	}
	return stored
}
