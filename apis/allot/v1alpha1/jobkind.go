package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// JobKind tells Allot how to hold, count and follow the objects of a custom resource.
// It has the name of that resource's CustomResourceDefinition, such as rayjobs.ray.io.
//
// +genclient
// +genclient:nonNamespaced
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Active",type=string,JSONPath=`.status.conditions[?(@.type=="Active")].status`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Active")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type JobKind struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec   JobKindSpec   `json:"spec"`
	Status JobKindStatus `json:"status,omitempty"`
}

// JobKindList is a list of JobKinds.
//
// +kubebuilder:object:root=true
type JobKindList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []JobKind `json:"items"`
}

// Expression is CEL. It sees the job as `object`, and as `conditions` a map from type to
// condition of those in status.conditions whose status is "True".
//
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=4096
type Expression string

// Path is field names joined by dots, such as spec.runPolicy.suspend.
//
// +kubebuilder:validation:MaxLength=256
// +kubebuilder:validation:Pattern=`^[^.]+(\.[^.]+)*$`
type Path string

// JobKindSpec describes a kind of job.
type JobKindSpec struct {
	// Version is the version of the resource that the paths and expressions are written for.
	// +required
	// +kubebuilder:validation:MinLength=1
	Version string `json:"version"`

	// Hold is the field that tells the job's operator to run no pods.
	// +required
	Hold Hold `json:"hold"`

	// Embed takes the first pod sets from the spec of a built-in kind that the job contains.
	Embed *Embed `json:"embed,omitempty"`

	// PodSets say where the job's pod templates are, and how many pods each makes.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=18
	PodSets []PodSetSource `json:"podSets,omitempty"`

	// Additions are what the operator puts into pods beyond their templates.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Additions []Addition `json:"additions,omitempty"`

	// Progress reads the job's status.
	// +required
	Progress Progress `json:"progress"`

	// PriorityClass gives the name of the job's PriorityClass, or "" to use that of its pods.
	PriorityClass Expression `json:"priorityClass,omitempty"`

	// Deadline leads to the number of seconds after which the operator ends a run of the job, such as
	// spec.activeDeadlineSeconds. It is the time limit of a job that has no max-exec-time-seconds label.
	Deadline Path `json:"deadline,omitempty"`

	// Exempt is true of a job that makes no pods of its own. It is never held and gets no Workload.
	Exempt Expression `json:"exempt,omitempty"`

	// Elastic lets jobs that are annotated kueue.x-k8s.io/elastic-job change their counts while they run.
	Elastic bool `json:"elastic,omitempty"`

	// Refusals name the jobs that cannot be held or counted.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Refusals []Refusal `json:"refusals,omitempty"`

	// Dispatch says how a job is copied to a worker cluster. Without it, the job is copied whole.
	Dispatch *Dispatch `json:"dispatch,omitempty"`
}

// Dispatch is what Allot must know of a kind to run its jobs on worker clusters. Its paths lead to fields under spec.
type Dispatch struct {
	// ManagedBy leads to the field that names the job's controller. The operator must ignore a job that names another.
	// With it, the job on the manager is resumed and shows its copy's status. Without it, that job stays held, and
	// gets only the status that its copy ends with.
	ManagedBy Path `json:"managedBy,omitempty"`

	// Operator is the value of that field, other than none, that means the kind's own operator.
	// +kubebuilder:validation:MaxLength=256
	Operator string `json:"operator,omitempty"`

	// TimeToLive leads to the number of seconds after which the operator deletes an ended job. The copy does not get
	// it. Allot deletes the job on the manager at that time, if the operator there ignores it.
	TimeToLive Path `json:"timeToLive,omitempty"`

	// Remove leads to further fields that the copy does not get.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Remove []Path `json:"remove,omitempty"`

	// Follow leads to the fields whose edits reach a running copy.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Follow []Path `json:"follow,omitempty"`

	// Refusals name the jobs that can run here, but not on a worker.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Refusals []Refusal `json:"refusals,omitempty"`
}

// Ranks names the labels by which an operator numbers the pods of a pod set.
type Ranks struct {
	// Label has a pod's number within its group.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	Label string `json:"label"`

	// GroupLabel has the number of that group, if the pod set has several.
	// +kubebuilder:validation:MaxLength=317
	GroupLabel string `json:"groupLabel,omitempty"`

	// Groups gives how many there are.
	Groups Expression `json:"groups,omitempty"`
}

// Hold is the field that stops and starts a job.
type Hold struct {
	// Path leads to the field.
	// +required
	Path Path `json:"path"`

	// Held is the field's value while the job waits. The default is true.
	Held *apiextensionsv1.JSON `json:"held,omitempty"`

	// Released is the value that starts the job. The default is false.
	Released *apiextensionsv1.JSON `json:"released,omitempty"`

	// Prompt is for an operator that overlooks the hold in some state.
	Prompt *Prompt `json:"prompt,omitempty"`
}

// Prompt is a write to a held job's status that makes its operator stop it.
type Prompt struct {
	// When is true in the state in which the operator overlooks the hold.
	// +required
	When Expression `json:"when"`

	// Path leads to a field under status.
	// +required
	Path Path `json:"path"`

	// Value is written to that field.
	// +required
	Value string `json:"value"`
}

// Embed is the spec of a built-in kind within a job. That kind's pod sets and additions apply,
// and so do its refusals of fields under spec.
type Embed struct {
	// Kind is the name of the built-in kind's CustomResourceDefinition, such as rayclusters.ray.io.
	// +required
	Kind string `json:"kind"`

	// Path leads to the spec.
	// +required
	Path Path `json:"path"`

	// Live gives the name of the object that the operator made from that spec, or "". While the
	// job runs and owns such an object, counts are read from there: an autoscaler edits only that.
	Live Expression `json:"live,omitempty"`
}

// PodSetSource makes one pod set, or one for each item of a list or map. Its expressions also see
// that item as `item` (without forEach, the job), and all but `when` and `name` see the pod set's name as `name`.
type PodSetSource struct {
	// ForEach leads to a list, or to a map whose keys are roles.
	ForEach Path `json:"forEach,omitempty"`

	// Roles are the keys that the map may have, in any letter case, in the order of their pod sets.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=18
	Roles []string `json:"roles,omitempty"`

	// When, if false, leaves the pod set out.
	When Expression `json:"when,omitempty"`

	// Name gives the pod set's name, which is then put in lower case. The default is the role, or "main".
	Name Expression `json:"name,omitempty"`

	// Template leads from the item to its pod template.
	// +required
	Template Path `json:"template"`

	// DefaultTemplate gives the template that the operator uses where the job has none.
	// It is written into the job while that runs.
	DefaultTemplate Expression `json:"defaultTemplate,omitempty"`

	// Count gives the number of pods that the operator runs. The default is 1.
	Count Expression `json:"count,omitempty"`

	// ListedCount gives the count to list in the Workload, where Kueue would list another number
	// than Count. Quota is charged by Count.
	ListedCount Expression `json:"listedCount,omitempty"`

	// ReadyCount gives the number of pods that run or have ended. The job is not ready while that is below Count.
	ReadyCount Expression `json:"readyCount,omitempty"`

	// Reclaimable gives the number of pods that have ended and will never run again.
	Reclaimable Expression `json:"reclaimable,omitempty"`

	// Size leads from the item to the fields that decide Count. An elastic job's copy on a worker cluster follows them.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Size []Path `json:"size,omitempty"`

	// Ranks lets a placement by topology put pods with neighbouring numbers near each other.
	Ranks *Ranks `json:"ranks,omitempty"`

	// Refusals apply to each item, and their fields lead from it.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Refusals []Refusal `json:"refusals,omitempty"`
}

// Addition is something that an operator adds to pods. Its expressions also see the pod set's name as `name`.
type Addition struct {
	// When selects the pod sets. The default is all.
	When Expression `json:"when,omitempty"`

	// Container gives a container that is added.
	Container Expression `json:"container,omitempty"`

	// InitContainer gives an init container that is added.
	InitContainer Expression `json:"initContainer,omitempty"`

	// MinRequests raises the requests of the first container to at least these.
	MinRequests corev1.ResourceList `json:"minRequests,omitempty"`

	// Unlisted charges for the addition without showing it in the Workload's pod sets, where Kueue would not.
	Unlisted bool `json:"unlisted,omitempty"`
}

// Progress reads a job's status. An expression that fails, as on a job that has no status yet, is false.
type Progress struct {
	// Active is true while the operator may still run or make pods. A stopped job keeps its
	// quota until this is false and its pods have ended.
	Active Expression `json:"active,omitempty"`

	// Ready is true while all the job's pods are ready or have done their work.
	// +required
	Ready Expression `json:"ready"`

	// Succeeded is true once the job has ended well.
	Succeeded Expression `json:"succeeded,omitempty"`

	// Failed is true once the job has ended otherwise. Succeeded is asked first.
	Failed Expression `json:"failed,omitempty"`

	// Message gives the operator's words on how the job ended.
	Message Expression `json:"message,omitempty"`
}

// Refusal is a reason not to queue a job.
type Refusal struct {
	// When is true of the jobs to refuse.
	// +required
	When Expression `json:"when"`

	// Field is the field at fault.
	// +required
	Field Path `json:"field"`

	// Message says what is wrong, and how to put it right.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message"`
}

// JobKindStatus says whether a JobKind is in force.
type JobKindStatus struct {
	// Conditions holds the condition Active.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// JobKindActive is the type of the condition that is true while jobs of the kind are queued.
const JobKindActive = "Active"

// The reasons of JobKindActive.
const (
	// JobKindReady is the reason of a true condition.
	JobKindReady = "Ready"
	// JobKindInvalid means that the spec has a mistake, such as an expression that does not compile.
	JobKindInvalid = "Invalid"
	// JobKindCRDNotFound means that no namespaced resource of the JobKind's name is served in its version.
	JobKindCRDNotFound = "CRDNotFound"
	// JobKindConflict means that the manager's configuration already lists the kind.
	JobKindConflict = "Conflict"
	// JobKindUnreadable means that the manager has not been able to list the kind's objects.
	JobKindUnreadable = "Unreadable"
)
