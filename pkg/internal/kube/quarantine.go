package kube

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/workload"
)

// quarantining decodes Workloads whose pod templates may be mistyped. The CRD stores a template
// unchecked, and one that fails to decode would otherwise fail every list that includes it.
type quarantining struct{ runtime.NegotiatedSerializer }

func (q quarantining) DecoderToVersion(decoder runtime.Decoder, version runtime.GroupVersioner) runtime.Decoder {
	return quarantine{q.NegotiatedSerializer.DecoderToVersion(decoder, version)}
}

type quarantine struct{ runtime.Decoder }

func (q quarantine) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	obj, kind, err := q.Decoder.Decode(data, defaults, into)
	if err == nil {
		return obj, kind, nil
	}
	var content map[string]any
	if json.Unmarshal(data, &content) != nil {
		return nil, kind, err
	}
	items, _ := content["items"].([]any)
	for _, item := range append(items, content) {
		if wl, ok := item.(map[string]any); ok {
			MarkMalformed(wl)
		}
	}
	if data, err = json.Marshal(content); err != nil {
		return nil, kind, err
	}
	return q.Decoder.Decode(data, defaults, into)
}

// MarkMalformed replaces each template that cannot be decoded by one that says why.
func MarkMalformed(wl map[string]any) {
	field, _, _ := unstructured.NestedFieldNoCopy(wl, "spec", "podSets")
	podSets, _ := field.([]any)
	for _, item := range podSets {
		podSet, _ := item.(map[string]any)
		data, err := json.Marshal(podSet["template"])
		if err == nil {
			err = json.Unmarshal(data, &corev1.PodTemplateSpec{})
		}
		if err != nil {
			podSet["template"] = map[string]any{"metadata": map[string]any{"annotations": map[string]any{workload.MalformedAnnotation: err.Error()}}}
		}
	}
}
