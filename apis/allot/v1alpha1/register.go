package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupName is the API group of every kind in this package.
const GroupName = "allot.dev"

var (
	// GroupVersion is the group and version of every kind in this package.
	GroupVersion = schema.GroupVersion{Group: GroupName, Version: "v1alpha1"}
	// SchemeGroupVersion is GroupVersion, under the name that generated clients expect.
	SchemeGroupVersion = GroupVersion
	// SchemeBuilder collects the functions that register this package's kinds.
	SchemeBuilder = runtime.NewSchemeBuilder(addKnownTypes)
	// AddToScheme registers this package's kinds.
	AddToScheme = SchemeBuilder.AddToScheme
)

// Resource qualifies a plural resource name with the API group.
func Resource(resource string) schema.GroupResource {
	return GroupVersion.WithResource(resource).GroupResource()
}

func addKnownTypes(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &JobKind{}, &JobKindList{}, &QueuePolicy{}, &QueuePolicyList{}, &UsageRecord{}, &UsageRecordList{})
	scheme.AddKnownTypes(GroupVersion, &Question{}, &QuestionList{}, &ClusterQuestion{}, &ClusterQuestionList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
