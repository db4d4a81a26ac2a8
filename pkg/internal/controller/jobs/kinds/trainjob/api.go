package trainjob

import (
	"encoding/json"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These types are the parts of Trainer's API that decide a job's pods. They are only read:
// writes go to the unstructured object, so that other fields survive.

type jobSpec struct {
	RuntimeRef struct {
		APIGroup string `json:"apiGroup"`
		Kind     string `json:"kind"`
		Name     string `json:"name"`
	} `json:"runtimeRef"`
	Initializer struct {
		Dataset *initializer `json:"dataset"`
		Model   *initializer `json:"model"`
	} `json:"initializer"`
	Trainer        trainer        `json:"trainer"`
	RuntimePatches []runtimePatch `json:"runtimePatches"`
}

type jobStatus struct {
	Conditions []metav1.Condition `json:"conditions"`
	JobsStatus []jobsStatus       `json:"jobsStatus"`
}

// jobsStatus counts the Jobs of one replicated job, not their pods.
type jobsStatus struct {
	Name      string `json:"name"`
	Active    int32  `json:"active"`
	Ready     int32  `json:"ready"`
	Succeeded int32  `json:"succeeded"`
}

type initializer struct {
	StorageURI *string                      `json:"storageUri"`
	Env        []corev1.EnvVar              `json:"env"`
	SecretRef  *corev1.LocalObjectReference `json:"secretRef"`
}

type trainer struct {
	Image            *string                      `json:"image"`
	Command          []string                     `json:"command"`
	Args             []string                     `json:"args"`
	Env              []corev1.EnvVar              `json:"env"`
	NumNodes         *int32                       `json:"numNodes"`
	ResourcesPerNode *corev1.ResourceRequirements `json:"resourcesPerNode"`
}

type runtimePatch struct {
	Manager             string `json:"manager"`
	TrainingRuntimeSpec struct {
		Template struct {
			Spec struct {
				ReplicatedJobs []struct {
					Name     string          `json:"name"`
					Template json.RawMessage `json:"template"`
				} `json:"replicatedJobs"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"trainingRuntimeSpec"`
}

type runtimeSpec struct {
	MLPolicy *mlPolicy `json:"mlPolicy"`
	Template struct {
		Spec struct {
			ReplicatedJobs []replicatedJob `json:"replicatedJobs"`
			FailurePolicy  struct {
				MaxRestarts int32      `json:"maxRestarts"`
				Rules       []struct{} `json:"rules"`
			} `json:"failurePolicy"`
		} `json:"spec"`
	} `json:"template"`
}

type mlPolicy struct {
	NumNodes *int32 `json:"numNodes"`
	MPI      *struct {
		RunLauncherAsNode bool `json:"runLauncherAsNode"`
	} `json:"mpi"`
	Flux *struct{} `json:"flux"`
}

type replicatedJob struct {
	Name      string                  `json:"name"`
	Replicas  int32                   `json:"replicas"`
	DependsOn []struct{}              `json:"dependsOn"`
	Template  batchv1.JobTemplateSpec `json:"template"`
}
