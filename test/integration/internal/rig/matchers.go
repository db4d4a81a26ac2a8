//go:build integration

package rig

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// StatusAnnotation says on a job why it is not running.
const StatusAnnotation = "allot.dev/status"

// HaveCondition matches an object with a condition whose line, "Type=Status Reason: message",
// begins with the prefix.
func HaveCondition(prefix string) types.GomegaMatcher {
	return WithTransform(func(obj client.Object) ([]string, error) {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
		conditions, _, _ := unstructured.NestedSlice(fields, "status", "conditions")
		lines := make([]string, len(conditions))
		for i := range conditions {
			c, _ := conditions[i].(map[string]any)
			lines[i] = fmt.Sprintf("%v=%v %v: %v", c["type"], c["status"], c["reason"], c["message"])
		}
		return lines, err
	}, ContainElement(HavePrefix("%s", prefix)))
}

// Say matches a job whose status annotation holds all the parts.
func Say(parts ...string) types.GomegaMatcher {
	all := make([]types.GomegaMatcher, len(parts))
	for i, part := range parts {
		all[i] = ContainSubstring("%s", part)
	}
	return WithTransform(func(job client.Object) string { return job.GetAnnotations()[StatusAnnotation] }, And(all...))
}

// BeResources matches a resource list that is spelled as the text, with its names in order.
func BeResources(text string) types.GomegaMatcher {
	return WithTransform(func(list corev1.ResourceList) string {
		var items []string
		for _, name := range slices.Sorted(maps.Keys(list)) {
			items = append(items, fmt.Sprintf("%s=%s", name, new(list[name])))
		}
		return strings.Join(items, " ")
	}, Equal(text))
}
