package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// QueuePolicy has a ClusterQueue take time and people into account. It has the name of that ClusterQueue.
//
// +genclient
// +genclient:nonNamespaced
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=qp
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Active",type=string,JSONPath=`.status.conditions[?(@.type=="Active")].status`
// +kubebuilder:printcolumn:name="Express",type=string,JSONPath=`.spec.backfill.expressLimit`
// +kubebuilder:printcolumn:name="Default Limit",type=string,JSONPath=`.spec.defaultTimeLimit`
// +kubebuilder:printcolumn:name="Min Runtime",type=string,JSONPath=`.spec.minimumRuntime`
// +kubebuilder:printcolumn:name="Budget Spent",type=string,JSONPath=`.status.conditions[?(@.type=="BudgetSpent")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Active")].message`
type QueuePolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec   QueuePolicySpec   `json:"spec"`
	Status QueuePolicyStatus `json:"status,omitempty"`
}

// QueuePolicyList is a list of QueuePolicies.
//
// +kubebuilder:object:root=true
type QueuePolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []QueuePolicy `json:"items"`
}

// QueuePolicySpec is what a ClusterQueue does with time and with its users. Each part is off unless it is set.
//
// +kubebuilder:validation:XValidation:rule=`!has(self.defaultTimeLimit) || !has(self.maxTimeLimit) || duration(self.defaultTimeLimit) <= duration(self.maxTimeLimit)`,fieldPath=`.defaultTimeLimit`,message="is above maxTimeLimit; shorten it, or leave it out to make maxTimeLimit the default"
type QueuePolicySpec struct {
	// Backfill books quota for the first blocked job, and starts later jobs that do not delay it.
	// It replaces the queue's queueingStrategy. Write `backfill: {}` for backfill without an express lane.
	Backfill *Backfill `json:"backfill,omitempty"`

	// DefaultTimeLimit is the time limit of jobs that are submitted from now on and state none.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule=`self.matches('^([0-9]{1,5}([.][0-9]{1,9})?h)?([0-9]{1,7}([.][0-9]{1,9})?m)?([0-9]{1,9}s)?$') && self != '' && duration(self) >= duration('1s')`,message="must be at least 1s, in hours, minutes and seconds, such as 90s, 1h30m or 48h; for none, leave the field out"
	DefaultTimeLimit *metav1.Duration `json:"defaultTimeLimit,omitempty"`

	// MaxTimeLimit is the longest time limit with which a job may start. Without a DefaultTimeLimit, it is the default too.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule=`self.matches('^([0-9]{1,5}([.][0-9]{1,9})?h)?([0-9]{1,7}([.][0-9]{1,9})?m)?([0-9]{1,9}s)?$') && self != '' && duration(self) >= duration('1s')`,message="must be at least 1s, in hours, minutes and seconds, such as 90s, 1h30m or 48h; for none, leave the field out"
	MaxTimeLimit *metav1.Duration `json:"maxTimeLimit,omitempty"`

	// MinimumRuntime is how long a job runs before it may be preempted.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule=`self.matches('^([0-9]{1,5}([.][0-9]{1,9})?h)?([0-9]{1,7}([.][0-9]{1,9})?m)?([0-9]{1,9}s)?$') && self != '' && duration(self) >= duration('1s')`,message="must be at least 1s, in hours, minutes and seconds, such as 90s, 1h30m or 48h; for none, leave the field out"
	MinimumRuntime *metav1.Duration `json:"minimumRuntime,omitempty"`

	// Budgets bound the queue's resource-hours.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=12
	// +kubebuilder:validation:XValidation:rule=`self.all(a, self.exists_one(b, a.resource == b.resource && a.period == b.period && a.whenExhausted == b.whenExhausted && has(a.flavor) == has(b.flavor) && (!has(a.flavor) || a.flavor == b.flavor)))`,message="two budgets have the same resource, flavor, period and whenExhausted; keep one"
	Budgets []Budget `json:"budgets,omitempty"`

	// Users divides the queue between the people who submit to it.
	Users *UserPolicy `json:"users,omitempty"`

	// TimeSlice is how long a job runs before a waiting job of its priority may take its turn,
	// if that job's user would then hold no more than this job's user does. Serving jobs are exempt.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule=`self.matches('^([0-9]{1,5}([.][0-9]{1,9})?h)?([0-9]{1,7}([.][0-9]{1,9})?m)?([0-9]{1,9}s)?$') && self != '' && duration(self) >= duration('1s')`,message="must be at least 1s, in hours, minutes and seconds, such as 90s, 1h30m or 48h; for none, leave the field out"
	TimeSlice *metav1.Duration `json:"timeSlice,omitempty"`

	// Ageing moves a job up the queue's line as it waits. It never lets the job preempt.
	Ageing *Ageing `json:"ageing,omitempty"`
}

// UserPolicy is how a ClusterQueue treats its users. A job's user is in its annotation allot.dev/user.
type UserPolicy struct {
	// FairShare starts, within one priority, the jobs of the user who holds least. Write `fairShare: {}` to turn it on.
	FairShare *FairShare `json:"fairShare,omitempty"`

	// Limits is the most that one user may hold in the queue, over all flavors. A limit of 0 allows none.
	Limits corev1.ResourceList `json:"limits,omitempty"`

	// Overrides gives single users another weight or other limits. Each name may appear once.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10000
	Overrides []UserOverride `json:"overrides,omitempty"`
}

// FairShare has no settings. Its presence turns fair share between users on.
type FairShare struct{}

// UserOverride is where one user's terms differ from the others'.
type UserOverride struct {
	// Name is the user's, exactly as the annotation allot.dev/user has it.
	// +required
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`

	// Weight divides what the user holds when users are compared, such as 2 or 0.5. The default is 1, and a user of
	// weight 0 goes last. It needs fairShare or timeSlice.
	Weight *resource.Quantity `json:"weight,omitempty"`

	// Limits replaces the policy's limits, resource by resource.
	Limits corev1.ResourceList `json:"limits,omitempty"`
}

// Ageing adds to the priority by which a waiting job stands in line. It takes all three fields.
//
// +kubebuilder:validation:XValidation:rule=`has(self.every) && has(self.by) && has(self.upTo)`,message="needs all of every, by and upTo, such as {every: 6h, by: 10, upTo: 100}"
// +kubebuilder:validation:XValidation:rule=`!has(self.by) || !has(self.upTo) || self.by < 1 || self.upTo <= 100 * self.by`,message="takes over 100 steps to reach upTo; raise by, and lengthen every to match"
type Ageing struct {
	// Every is how long a job waits for each step.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule=`self.matches('^([0-9]{1,5}([.][0-9]{1,9})?h)?([0-9]{1,7}([.][0-9]{1,9})?m)?([0-9]{1,9}s)?$') && self != '' && duration(self) >= duration('1s')`,message="must be at least 1s, in hours, minutes and seconds, such as 90s, 1h30m or 48h"
	Every *metav1.Duration `json:"every,omitempty"`

	// By is what each step adds.
	// +kubebuilder:validation:XValidation:rule=`self > 0`,message="must be at least 1; for no ageing, leave ageing out"
	By int32 `json:"by,omitempty"`

	// UpTo is the most that is added. It may be up to 100 times By.
	// +kubebuilder:validation:XValidation:rule=`self > 0`,message="must be at least 1; for no ageing, leave ageing out"
	UpTo int32 `json:"upTo,omitempty"`
}

// Backfill is the settings of backfill.
type Backfill struct {
	// ExpressLimit lets jobs whose time limit is no longer go ahead of older jobs of their priority that are no smaller.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule=`self.matches('^([0-9]{1,5}([.][0-9]{1,9})?h)?([0-9]{1,7}([.][0-9]{1,9})?m)?([0-9]{1,9}s)?$') && self != '' && duration(self) >= duration('1s')`,message="must be at least 1s, in hours, minutes and seconds, such as 90s, 1h30m or 48h; for none, leave the field out"
	ExpressLimit *metav1.Duration `json:"expressLimit,omitempty"`
}

// Budget is how much of one resource a ClusterQueue may hold, over time, in each period.
type Budget struct {
	// Resource is what is counted, such as nvidia.com/gpu.
	// +required
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:XValidation:rule=`self.matches('^([-.a-z0-9]+/)?[-_.A-Za-z0-9]+$')`,message="must be the name of a resource, such as cpu or nvidia.com/gpu"
	Resource corev1.ResourceName `json:"resource"`

	// Flavor counts one ResourceFlavor only. Without it, all count together.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule=`self.matches('^[-.a-z0-9]+$')`,message="must be the name of a ResourceFlavor; for all flavors, leave the field out"
	Flavor string `json:"flavor,omitempty"`

	// Hours is the resource's quantity times hours: 5000 for as many GPU-hours, 10Ti for 1Ti of memory during 10 hours.
	// +required
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^([1-9][0-9]{0,17}([.][0-9]{1,9})?|0?[.]0{0,8}[1-9][0-9]{0,8})([umkMGTPE]|[KMGTPE]i)?$`
	// +kubebuilder:validation:XValidation:rule=`type(self) == int ? self > 0 : self != '0' && isQuantity(self)`,message="must be a quantity above 0 and without an h, such as 5000, '0.5' or 10Ti"
	Hours resource.Quantity `json:"hours"`

	// Period is when the count starts anew.
	// +required
	Period BudgetPeriod `json:"period"`

	// WhenExhausted is what happens once the budget is spent. Running jobs are never stopped.
	// +kubebuilder:default=Hold
	WhenExhausted BudgetAction `json:"whenExhausted,omitempty"`
}

// BudgetPeriod is a span of the calendar, in UTC. A week starts on Monday.
//
// +kubebuilder:validation:Enum=Day;Week;Month
type BudgetPeriod string

// The periods.
const (
	Day   BudgetPeriod = "Day"
	Week  BudgetPeriod = "Week"
	Month BudgetPeriod = "Month"
)

// BudgetAction is what a spent budget does.
//
// +kubebuilder:validation:Enum=Hold;Warn
type BudgetAction string

const (
	// BudgetHold admits nothing more that uses the resource until the next period.
	BudgetHold BudgetAction = "Hold"
	// BudgetWarn only reports.
	BudgetWarn BudgetAction = "Warn"
)

// QueuePolicyStatus says whether a policy is in force, and what is left of its budgets.
type QueuePolicyStatus struct {
	// Conditions holds Active and, if there are budgets, BudgetSpent.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Budgets are in the order of the spec's.
	// +listType=atomic
	Budgets []BudgetStatus `json:"budgets,omitempty"`

	// CountedAt is the time of the figures in Budgets.
	CountedAt *metav1.Time `json:"countedAt,omitempty"`
}

// BudgetStatus is the state of one budget in its current period.
type BudgetStatus struct {
	// Resource is the budget's.
	// +required
	Resource corev1.ResourceName `json:"resource"`
	// Flavor is the budget's.
	Flavor string `json:"flavor,omitempty"`
	// Period is the budget's.
	// +required
	Period BudgetPeriod `json:"period"`
	// UsedHours is a quantity with up to three decimals, such as 12.5 or 640Gi. It may exceed the budget, as running jobs run on.
	// +required
	UsedHours string `json:"usedHours"`
	// LeftHours is written likewise. It is 0 once the budget is spent.
	// +required
	LeftHours string `json:"leftHours"`
	// ResetsAt is the end of the period. It is absent while nothing has been used.
	ResetsAt *metav1.Time `json:"resetsAt,omitempty"`
}

// The types of a QueuePolicy's conditions.
const (
	// QueuePolicyActive is true while the whole policy applies.
	QueuePolicyActive = "Active"
	// QueuePolicyBudgetSpent is true while any budget has nothing left.
	QueuePolicyBudgetSpent = "BudgetSpent"
)

// The reasons of a QueuePolicy's conditions.
const (
	// QueuePolicyReady is the reason of a true Active condition.
	QueuePolicyReady = "Ready"
	// QueuePolicyClusterQueueNotFound means that no ClusterQueue has the policy's name.
	QueuePolicyClusterQueueNotFound = "ClusterQueueNotFound"
	// QueuePolicyBudgetUnmatched means that a budget names a resource or flavor that the queue lacks. The rest applies.
	QueuePolicyBudgetUnmatched = "BudgetUnmatched"
	// QueuePolicyLimitUnmatched means that a user's limit names a resource that the queue lacks. The rest applies.
	QueuePolicyLimitUnmatched = "LimitUnmatched"
	// QueuePolicyHolding means that a budget with Hold is spent.
	QueuePolicyHolding = "Holding"
	// QueuePolicyWarning means that only budgets with Warn are spent.
	QueuePolicyWarning = "Warning"
	// QueuePolicyWithinBudget is the reason of a false BudgetSpent condition.
	QueuePolicyWithinBudget = "WithinBudget"
)
