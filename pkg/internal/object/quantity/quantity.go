// Package quantity reads quantities from text that no API server has parsed before.
// Kubernetes' own parser works for minutes on 1e-999999999, and a CRD's pattern lets that through.
package quantity

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

const slowNumber = `[\d.]*[eE][+-]?\d{3}|[\d.]{100}`

var (
	// slow matches a quantity that is slow to parse, and perhapsSlow a document that may contain one.
	slow        = regexp.MustCompile(`^[\s\pZ\x85]*[+-]?(` + slowNumber + `)`)
	perhapsSlow = regexp.MustCompile(slowNumber)
	// fields hold a quantity or a map of them, in Kubernetes' kinds and in ours.
	fields = []string{
		"requests", "minRequests", "limits", "overhead", "sizeLimit", "divisor", "allocatedResources", "resources",
		"capacity", "allocatable", "podFixed", "hard", "used",
		"min", "max", "default", "defaultRequest", "maxLimitRequestRatio",
		"nominalQuota", "borrowingLimit", "lendingLimit", "weight", "total", "borrowed",
		"resourceUsage", "consumedResources", "hours", "seconds",
	}
	// textMaps have keys that users choose, and that may happen to be one of those.
	textMaps = []string{
		"labels", "annotations", "matchLabels", "nodeSelector", "nodeLabels", "data", "stringData", "parameters",
	}
)

// ErrRange completes a sentence about a number that is past the limit.
var ErrRange = errors.New("is out of range; use fewer than 100 digits and an exponent of at most two")

// Parse is resource.ParseQuantity, but refuses what is slow to parse.
func Parse(text string) (resource.Quantity, error) {
	if slow.MatchString(text) {
		return resource.Quantity{}, ErrRange
	}
	return resource.ParseQuantity(text)
}

// Decode reads part of an unstructured object into a type that may hold quantities. The path is for the error.
func Decode[T any](value any, path *field.Path) (T, *field.Error) {
	var typed T
	if err := firstOutOfRange(value, path); err != nil {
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

// Screen reports the quantities of an object of any kind that are slow to parse or to compute with.
// It replaces them with zero, so that the object is safe to pass on.
func Screen(object map[string]any) (errs field.ErrorList) {
	findOutOfRange(object, nil, false, func(holder map[string]any, key string, path *field.Path) {
		holder[key] = "0"
		errs = append(errs, outOfRange(path))
	})
	slices.SortFunc(errs, byField)
	return errs
}

// firstOutOfRange returns the first error that Screen would, and changes nothing.
func firstOutOfRange(value any, path *field.Path) *field.Error {
	var errs field.ErrorList
	findOutOfRange(value, path, false, func(_ map[string]any, _ string, path *field.Path) {
		errs = append(errs, outOfRange(path))
	})
	if len(errs) == 0 {
		return nil
	}
	return slices.MinFunc(errs, byField)
}

func outOfRange(path *field.Path) *field.Error {
	return field.Invalid(path, field.OmitValueType{}, ErrRange.Error())
}

func byField(a, b *field.Error) int { return strings.Compare(a.Field, b.Field) }

// findOutOfRange calls found for each such quantity. With quantities, the value is a map of them.
// It goes by the names of fields, since elsewhere 1e23456 is harmless text, such as a commit's hash.
func findOutOfRange(value any, path *field.Path, quantities bool, found func(map[string]any, string, *field.Path)) {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			findOutOfRange(item, path.Index(i), false, found)
		}
	case map[string]any:
		for key, child := range value {
			holds := quantities || slices.Contains(fields, key)
			switch child.(type) {
			case []any, map[string]any:
				if !slices.Contains(textMaps, key) {
					findOutOfRange(child, path.Child(key), holds, found)
				}
			default:
				if holds && isOutOfRange(child) {
					found(value, key, path.Child(key))
				}
			}
		}
	}
}

func isOutOfRange(value any) bool {
	switch value := value.(type) {
	case string:
		return slow.MatchString(value)
	case float64:
		return math.Abs(value) >= 1e100
	}
	return false
}
