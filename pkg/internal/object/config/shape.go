package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"allot.dev/allot/pkg/internal/object/quantity"
)

// unbuiltFields are Kueue's fields that the file's types lack, with what each would need.
var unbuiltFields = map[string]string{
	"resources.deviceClassMappings[].sources": deviceSources,
	"metrics.customLabels":                    customLabels,
}

var listIndex = regexp.MustCompile(`\[\d+]`)

// v1beta1Fields are the fields that v1beta2 dropped, with what to do instead.
var v1beta1Fields = map[string]string{
	"waitForPodsReady.enable": "remove it: waiting is on unless the gate " + disablePodsReady + " is true",
	"fairSharing.enable":      "remove it: fair sharing is on when the block is present",
}

// How to write a value, for the types that have their own syntax and then by kind.
var (
	typeSpellings = map[reflect.Type]string{
		reflect.TypeFor[metav1.Duration]():   "a duration with its unit, such as 0s, 90s or 1h30m",
		reflect.TypeFor[time.Duration]():     "a whole number of nanoseconds",
		reflect.TypeFor[resource.Quantity](): "a quantity, such as 2, 500m or 4Gi",
	}
	kindSpellings = map[reflect.Kind]string{
		reflect.Bool:    "true or false, without quotes",
		reflect.String:  "a string, in quotes",
		reflect.Int:     "a whole number, without quotes",
		reflect.Int32:   "a whole number up to 2147483647, without quotes",
		reflect.Float32: "a number, without quotes",
		reflect.Float64: "a number, without quotes",
		reflect.Slice:   "a list",
		reflect.Map:     "indented key: value lines",
		reflect.Struct:  "indented key: value lines",
	}
)

// decodeStrictly returns the zero value if a value has the wrong type, since
// checking a half-read file would report faults that it does not have.
func decodeStrictly[T any](r *resolver, document []byte) T {
	r.checkShape("", document, reflect.TypeFor[T]())
	var file, zero T
	if r.mistyped {
		return zero
	}
	// Unlike encoding/json, this reads no field that checkShape has not seen under just that name.
	if err := utiljson.Unmarshal(document, &file); err != nil {
		r.refuse("file", "%v", err)
		return zero
	}
	return file
}

// checkShape refuses unknown fields and values of the wrong type. A strict
// decoder would stop at the first bad value, and for a duration or a quantity
// would not say which field holds it.
func (r *resolver) checkShape(path string, value json.RawMessage, want reflect.Type) {
	if string(value) == "null" {
		return
	}
	if want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	spelling, scalar := typeSpellings[want]
	if !scalar {
		spelling = kindSpellings[want.Kind()]
	}

	var err error
	switch kind := want.Kind(); {
	case kind == reflect.Slice:
		var items []json.RawMessage
		err = json.Unmarshal(value, &items)
		for i, item := range items {
			r.checkShape(fmt.Sprintf("%s[%d]", path, i), item, want.Elem())
		}
	case kind == reflect.Map, kind == reflect.Struct && !scalar:
		var entries map[string]json.RawMessage
		err = json.Unmarshal(value, &entries)
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			r.checkEntry(strings.TrimPrefix(path+"."+key, "."), key, entries[key], want)
		}
	case want == reflect.TypeFor[resource.Quantity]():
		_, err = quantity.Parse(strings.TrimSpace(strings.Trim(string(value), `"`)))
	default:
		err = json.Unmarshal(value, reflect.New(want).Interface())
	}
	if err != nil {
		r.mistyped = true
		r.refuse(path, "cannot be %.60s; write %s", value, spelling)
	}
}

// checkEntry is checkShape for one key of a map or a struct.
func (r *resolver) checkEntry(path, key string, value json.RawMessage, parent reflect.Type) {
	if parent.Kind() == reflect.Map {
		r.checkShape(path, value, parent.Elem())
		return
	}

	fields := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(parent) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields[name] = field.Type
		}
	}
	switch unbuilt := unbuiltFields[listIndex.ReplaceAllString(path, "[]")]; {
	case fields[key] != nil:
		r.checkShape(path, value, fields[key])
	case unbuilt != "":
		r.refuse(path, "Allot does not have %s; remove the field", unbuilt)
	case v1beta1Fields[path] != "":
		r.refuse(path, "exists only in v1beta1; %s", v1beta1Fields[path])
	default:
		r.refuse(path, "unknown field; remove it, or use one of: %s",
			strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
	}
}
