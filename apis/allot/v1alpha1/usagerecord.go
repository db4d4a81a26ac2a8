package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// UsageMonthLabel is the month of a UsageRecord's day, as in 2026-03.
const UsageMonthLabel = "allot.dev/month"

// UsageRecord is how much quota queues held during one day. The manager writes it, and deletes it
// after 13 months. A day with more than 1,000 totals has several, and each total is in one of them.
//
// +genclient
// +genclient:nonNamespaced
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:printcolumn:name="Day",type=string,JSONPath=`.day`
// +kubebuilder:printcolumn:name="Until",type=string,JSONPath=`.until`
type UsageRecord struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Day is the date in UTC, as in 2026-03-31.
	// +required
	// +kubebuilder:validation:Format=date
	Day string `json:"day"`

	// Until is the time up to which the totals count. Nothing before it is added to them again.
	// +required
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}Z$`
	Until metav1.Time `json:"until"`

	// Totals are in the order in which they were first counted.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1000
	Totals []UsageTotal `json:"totals,omitempty"`
}

// UsageRecordList is a list of UsageRecords.
//
// +kubebuilder:object:root=true
type UsageRecordList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []UsageRecord `json:"items"`
}

// UsageTotal is what the Workloads of one LocalQueue held of one resource in one flavor.
type UsageTotal struct {
	// ClusterQueue gave the quota.
	// +required
	ClusterQueue string `json:"clusterQueue"`
	// Namespace is the Workloads'.
	// +required
	Namespace string `json:"namespace"`
	// LocalQueue is the Workloads'.
	// +required
	LocalQueue string `json:"localQueue"`
	// Flavor is the ResourceFlavor.
	// +required
	Flavor string `json:"flavor"`
	// Resource is what was held.
	// +required
	Resource corev1.ResourceName `json:"resource"`
	// Seconds is the quantity held times the seconds for which it was: 7200 for two GPUs during an hour.
	// +required
	Seconds resource.Quantity `json:"seconds"`
}
