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

// pack returns nil for an object that could not be unpacked, such as one with a time in the year 10000.
func (p *packer) pack(obj client.Object) []byte {
	var data []byte
	var err error
	if job, ok := obj.(*batchv1.Job); ok {
		data, err = job.Marshal()
	} else if data, err = json.Marshal(obj); err == nil {
		err = decode(data, newLike(obj))
	}
	if err != nil {
		return nil
	}
	p.first.Do(func() { p.dictionary = s2.MakeDict(append(make([]byte, s2.MinDictSize), data...), nil) })
	return bytes.Clone(p.dictionary.EncodeBetter(nil, data)) //nolint:staticcheck // its successor, MinLZ, exports no dictionaries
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

func decode(data []byte, into client.Object) error {
	if job, ok := into.(*batchv1.Job); ok {
		return job.Unmarshal(data)
	}
	return jsonv2.Unmarshal(data, into)
}

func newLike(example client.Object) client.Object {
	obj, _ := reflect.New(reflect.TypeOf(example).Elem()).Interface().(client.Object)
	return obj
}
