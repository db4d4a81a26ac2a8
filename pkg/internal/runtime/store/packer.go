package store

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"sync"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/klauspost/compress/s2"
	batchv1 "k8s.io/api/batch/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A packer turns the objects of one kind into bytes, and back. Any goroutine may use it.
type packer struct {
	// dictionary is the first object, with which the others share most field names and defaults.
	dictionary *s2.Dict
	first      sync.Once
}

// pack returns nil for an object that could not be unpacked again, which then stays decoded.
func (p *packer) pack(obj client.Object) []byte {
	data, err := encode(obj)
	if err != nil {
		return nil
	}
	p.first.Do(func() { p.dictionary = s2.MakeDict(append(make([]byte, s2.MinDictSize), data...), nil) })

	//nolint:staticcheck // S2's successor, MinLZ, exports no dictionaries
	packed := p.dictionary.EncodeBetter(nil, data)
	return bytes.Clone(packed) // the encoder's buffer is sized for the worst case
}

// unpack returns a new object of the example's type.
func (p *packer) unpack(packed []byte, example client.Object) client.Object {
	obj := newLike(example)
	data, err := p.dictionary.Decode(nil, packed)
	if err == nil {
		err = decode(data, obj)
	}
	if err != nil {
		panic(fmt.Errorf("unpacking what was packed: %w", err))
	}
	return obj
}

// encode uses protobuf for a Job, and JSON for the kinds that have no other form.
func encode(obj client.Object) ([]byte, error) {
	if job, ok := obj.(*batchv1.Job); ok {
		return job.Marshal()
	}

	data, err := json.Marshal(obj)
	if err != nil {
		return nil, err
	}
	// Some values can be written but not read, such as a time in the year 10000.
	return data, decode(data, newLike(obj))
}

func decode(data []byte, into client.Object) error {
	if job, ok := into.(*batchv1.Job); ok {
		return job.Unmarshal(data)
	}
	return jsonv2.Unmarshal(data, into)
}

// newLike returns an empty object of the example's type. The example may be a nil pointer.
func newLike(example client.Object) client.Object {
	obj, _ := reflect.New(reflect.TypeOf(example).Elem()).Interface().(client.Object)
	return obj
}
