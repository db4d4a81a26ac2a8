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

// jsonCodecs serve the custom kinds that have Go types.
type jsonCodecs struct {
	runtime.NegotiatedSerializer
	scheme *runtime.Scheme
}

func (c jsonCodecs) SupportedMediaTypes() []runtime.SerializerInfo {
	info, _ := runtime.SerializerInfoForMediaType(c.NegotiatedSerializer.SupportedMediaTypes(), runtime.ContentTypeJSON)
	stream := *info.StreamSerializer
	info.Serializer = jsonSerializer{info.Serializer, c.scheme}
	stream.Serializer, stream.Framer, info.StreamSerializer = info.Serializer, jsonFramer{stream.Framer}, &stream
	return []runtime.SerializerInfo{info}
}

// jsonFramer splits a watch into its events in one scan.
type jsonFramer struct{ runtime.Framer }

func (jsonFramer) NewFrameReader(r io.ReadCloser) io.ReadCloser {
	// What is wrong within an event is the serializer's to judge.
	return &frames{Closer: r, values: jsontext.NewDecoder(r, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))}
}

type frames struct {
	io.Closer
	values *jsontext.Decoder
	rest   []byte
}

// Read returns one frame, or as much of it as fits and io.ErrShortBuffer.
func (f *frames) Read(into []byte) (n int, err error) {
	if len(f.rest) == 0 {
		if f.rest, err = f.values.ReadValue(); err != nil {
			// A watch tells its ordinary ends from failures by comparing errors, so they must not be wrapped.
			return 0, cmp.Or(errors.Unwrap(err), err)
		}
	}
	n = copy(into, f.rest)
	if f.rest = f.rest[n:]; len(f.rest) > 0 {
		return n, io.ErrShortBuffer
	}
	return n, nil
}

// jsonSerializer decodes several times as fast as apimachinery's, which scans a watch event nine times.
type jsonSerializer struct {
	runtime.Serializer
	scheme *runtime.Scheme
}

func (s jsonSerializer) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	if obj, err := s.decode(data, into); err == nil {
		return obj, new(obj.GetObjectKind().GroupVersionKind()), nil
	}
	if into != nil {
		reflect.ValueOf(into).Elem().SetZero()
	}
	// The CRD stores a Workload's templates unchecked, and a mistyped one must not fail every list that includes it.
	var content map[string]any
	if json.Unmarshal(data, &content) == nil {
		items, _ := content["items"].([]any)
		for _, item := range append(items, content) {
			if wl, ok := item.(map[string]any); ok {
				MarkMalformed(wl)
			}
		}
		if marked, err := json.Marshal(content); err == nil {
			data = marked
		}
	}
	return s.Serializer.Decode(data, defaults, into)
}

func (s jsonSerializer) decode(data []byte, into runtime.Object) (_ runtime.Object, err error) {
	if into == nil {
		var head metav1.TypeMeta
		if err := jsonv2.Unmarshal(data, &head); err != nil {
			return nil, err
		}
		if into, err = s.scheme.New(head.GroupVersionKind()); err != nil {
			return nil, err
		}
	}
	return into, jsonv2.Unmarshal(data, into)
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
