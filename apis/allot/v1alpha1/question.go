package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Question asks the manager about jobs and queues. It is created as a dry run, comes back with its answer, and is
// never stored. Its namespace only decides who may ask: the answer has all that the caller may see.
//
// +kubebuilder:object:root=true
type Question struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what is asked.
	// +required
	Spec QuestionSpec `json:"spec"`

	// Answer is filled in by the manager. It is required so that a Question which no manager has seen is refused.
	// +required
	// +kubebuilder:pruning:PreserveUnknownFields
	Answer runtime.RawExtension `json:"answer"`
}

// QuestionList is a list of Questions. It is always empty.
//
// +kubebuilder:object:root=true
type QuestionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Question `json:"items"`
}

// ClusterQuestion is a Question of a caller who names no namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
type ClusterQuestion struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what is asked.
	// +required
	Spec QuestionSpec `json:"spec"`

	// Answer is filled in by the manager.
	// +required
	// +kubebuilder:pruning:PreserveUnknownFields
	Answer runtime.RawExtension `json:"answer"`
}

// ClusterQuestionList is a list of ClusterQuestions. It is always empty.
//
// +kubebuilder:object:root=true
type ClusterQuestionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterQuestion `json:"items"`
}

// QuestionSpec is a topic and its parameters. The manual's page on questions lists them.
type QuestionSpec struct {
	// Topic is the kind of question, such as jobs or queue.
	// +required
	// +kubebuilder:validation:MaxLength=63
	Topic string `json:"topic"`

	// Parameters depend on the topic.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Parameters *runtime.RawExtension `json:"parameters,omitempty"`
}
