package kube

import (
	"cmp"
	"errors"
	"io"
	"reflect"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"allot.dev/allot/pkg/internal/object/workload"
)

// jsonCodecs are for the custom kinds that have Go types. They swap in a faster decoder, and keep the usual encoder.
type jsonCodecs struct {
	runtime.NegotiatedSerializer
	scheme *runtime.Scheme
}

func (c jsonCodecs) SupportedMediaTypes() []runtime.SerializerInfo {
	usual := c.NegotiatedSerializer.SupportedMediaTypes()
	info, _ := runtime.SerializerInfoForMediaType(usual, runtime.ContentTypeJSON)
	info.Serializer = jsonSerializer{info.Serializer, c.scheme}

	stream := *info.StreamSerializer
	stream.Serializer = info.Serializer
	stream.Framer = jsonFramer{stream.Framer}
	info.StreamSerializer = &stream
	return []runtime.SerializerInfo{info}
}

// jsonFramer splits a watch into its events in one scan.
type jsonFramer struct{ runtime.Framer }

func (jsonFramer) NewFrameReader(r io.ReadCloser) io.ReadCloser {
	// What is wrong within an event is the serializer's to judge.
	values := jsontext.NewDecoder(r, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return &frameReader{Closer: r, values: values}
}

type frameReader struct {
	io.Closer
	values *jsontext.Decoder
	// rest is the part of the current frame that has yet to be returned.
	rest []byte
}

// Read returns one frame, or as much of it as fits and io.ErrShortBuffer.
func (f *frameReader) Read(into []byte) (n int, err error) {
	if len(f.rest) == 0 {
		f.rest, err = f.values.ReadValue()
		if err != nil {
			// A watch tells its ordinary ends from failures by comparing errors, so they must not be wrapped.
			return 0, cmp.Or(errors.Unwrap(err), err)
		}
	}

	n = copy(into, f.rest)
	f.rest = f.rest[n:]
	if len(f.rest) > 0 {
		return n, io.ErrShortBuffer
	}
	return n, nil
}

// jsonSerializer decodes several times as fast as apimachinery's, which scans a watch event nine times.
type jsonSerializer struct {
	runtime.Serializer
	scheme *runtime.Scheme
}

// Decode tries the fast decoder. Whatever that refuses goes to the usual one, whose result or error stands.
func (s jsonSerializer) Decode(
	data []byte, defaults *schema.GroupVersionKind, into runtime.Object,
) (runtime.Object, *schema.GroupVersionKind, error) {
	if obj, err := s.decodeFast(data, into); err == nil {
		return obj, new(obj.GetObjectKind().GroupVersionKind()), nil
	}

	if into != nil {
		reflect.ValueOf(into).Elem().SetZero() // the failed attempt may have filled a part of it
	}
	return s.Serializer.Decode(withMalformedMarked(data), defaults, into)
}

func (s jsonSerializer) decodeFast(data []byte, into runtime.Object) (runtime.Object, error) {
	if into == nil {
		var head metav1.TypeMeta
		if err := jsonv2.Unmarshal(data, &head); err != nil {
			return nil, err
		}
		blank, err := s.scheme.New(head.GroupVersionKind())
		if err != nil {
			return nil, err
		}
		into = blank
	}
	return into, jsonv2.Unmarshal(data, into)
}

// withMalformedMarked applies MarkMalformed to an object or to the items of a list. The CRD stores a Workload's
// templates unchecked, and a mistyped one must not fail every list that includes it.
func withMalformedMarked(data []byte) []byte {
	var content map[string]any
	if err := json.Unmarshal(data, &content); err != nil {
		return data
	}

	items, _ := content["items"].([]any)
	for _, item := range append(items, content) {
		if wl, ok := item.(map[string]any); ok {
			MarkMalformed(wl)
		}
	}

	marked, err := json.Marshal(content)
	if err != nil {
		return data
	}
	return marked
}

// MarkMalformed replaces each pod template of a Workload that cannot be decoded by one that says why.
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
			annotations := map[string]any{workload.MalformedAnnotation: err.Error()}
			podSet["template"] = map[string]any{"metadata": map[string]any{"annotations": annotations}}
		}
	}
}
