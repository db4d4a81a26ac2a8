package quantity_test

import (
	"reflect"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/apis/kueue/v1beta1"
	"allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/quantity"
)

// spoiled returns a value of the type for each of its quantities, with only that one set, and to a vast amount.
func spoiled(of reflect.Type, within map[reflect.Type]bool) (values []any) {
	if of == reflect.TypeFor[resource.Quantity]() {
		return []any{"1e999999999"}
	}
	if within[of] {
		return nil
	}
	within[of] = true
	defer delete(within, of)
	switch of.Kind() {
	case reflect.Pointer:
		return spoiled(of.Elem(), within)
	case reflect.Slice:
		for _, item := range spoiled(of.Elem(), within) {
			values = append(values, []any{item})
		}
	case reflect.Map:
		for _, item := range spoiled(of.Elem(), within) {
			values = append(values, map[string]any{"cpu": item})
		}
	case reflect.Struct:
		for f := range of.Fields() {
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			for _, item := range spoiled(f.Type, within) {
				if name != "" {
					item = map[string]any{name: item}
				}
				values = append(values, item)
			}
		}
	}
	return values
}

func TestEveryQuantityOfEveryKindIsScreened(t *testing.T) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, appsv1.AddToScheme, batchv1.AddToScheme, nodev1.AddToScheme,
		allot.AddToScheme, v1beta1.AddToScheme, v1beta2.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	tried := 0
	for kind, of := range scheme.AllKnownTypes() {
		for _, value := range spoiled(of, map[reflect.Type]bool{}) {
			tried++
			object := value.(map[string]any)
			if len(quantity.Screen(object)) != 1 || len(quantity.Screen(object)) != 0 {
				t.Errorf("%s: not reported once and then cleared: %v", kind.Kind, object)
			}
		}
	}
	if tried < 100 {
		t.Errorf("only %d quantities were tried", tried)
	}
}

func TestTextThatLooksLikeAQuantityIsLeftAlone(t *testing.T) {
	const hash = "1e23456"
	if errs := quantity.Screen(map[string]any{
		"metadata": map[string]any{"name": hash, "labels": map[string]any{"limits": hash}},
		"data":     map[string]any{"default": hash},
		"env":      []any{map[string]any{"value": hash}},
	}); len(errs) > 0 {
		t.Error(errs)
	}
}
