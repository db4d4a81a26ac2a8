// Package quantity reads quantities from text that no API server has parsed before.
// Kubernetes' own parser works for minutes on 1e-999999999, and a CRD's pattern lets that through.
package quantity

import (
	"errors"
	"maps"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

const slowNumber = `[\d.]*[eE][+-]?\d{3}|[\d.]{100}`

var (
	slow, perhapsSlow = regexp.MustCompile(`^[\s\pZ\x85]*[+-]?(` + slowNumber + `)`), regexp.MustCompile(slowNumber)
	// fields hold a quantity or a map of them, in a pod or a JobKind.
	fields = []string{"requests", "minRequests", "limits", "overhead", "sizeLimit", "divisor"}

	errRange = errors.New("is out of range; use fewer than 100 digits and an exponent of at most two")
)

// Parse is resource.ParseQuantity, but refuses what is slow to parse.
func Parse(text string) (resource.Quantity, error) {
	if slow.MatchString(text) {
		return resource.Quantity{}, errRange
	}
	return resource.ParseQuantity(text)
}

// Decode reads part of an unstructured object into a type that may hold quantities. The path is for the error.
func Decode[T any](value any, path *field.Path) (T, *field.Error) {
	var typed T
	if err := screen(value, path, false); err != nil {
		return typed, err
	}
	// By way of JSON, whose errors name the field and which refuses a number that does not fit.
	data, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(data, &typed)
	}
	if err != nil {
		return *new(T), field.Invalid(path, field.OmitValueType{}, err.Error())
	}
	return typed, nil
}

// DecodeJSON is Decode for text.
func DecodeJSON[T any](data []byte) (typed T, err error) {
	if !perhapsSlow.Match(data) {
		err = json.Unmarshal(data, &typed)
		return typed, err
	}
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return typed, err
	}
	typed, invalid := Decode[T](value, nil)
	if invalid != nil {
		return typed, invalid
	}
	return typed, nil
}

func screen(value any, path *field.Path, quantities bool) *field.Error {
	switch value := value.(type) {
	case string:
		if quantities && slow.MatchString(value) {
			return field.Invalid(path, field.OmitValueType{}, errRange.Error())
		}
	case []any:
		for i, item := range value {
			if err := screen(item, path.Index(i), false); err != nil {
				return err
			}
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if err := screen(value[key], path.Child(key), quantities || slices.Contains(fields, key)); err != nil {
				return err
			}
		}
	}
	return nil
}
