// Package mutate lets a fuzzer edit an object field by field. Changing the bytes of its JSON would mostly give syntax errors.
package mutate

import (
	"maps"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
)

// maxEdits keeps an object small, as an edit can double it.
const maxEdits = 6

type slot struct {
	value any
	set   func(any)
}

// Object returns an edited copy. Each three bytes of the script choose a field and a value for it, which may be the text or the JSON in it.
func Object(object map[string]any, script []byte, text string) map[string]any {
	object = runtime.DeepCopyJSON(object)
	var written any
	_ = json.Unmarshal([]byte(text), &written) // null will do
	for edit := range slices.Chunk(script[:min(len(script)/3, maxEdits)*3], 3) {
		slots := slotsOf(object)
		at := slots[(int(edit[0])+int(edit[1])<<8)%len(slots)]
		values := []any{
			text, written, nil, true, false, int64(0), int64(-1), int64(2), int64(math.MaxInt32), int64(math.MaxInt64), 1.5, "", "1e-999999999",
			[]any{}, []any{nil}, map[string]any{}, slots[int(edit[1])%len(slots)].value,
		}
		switch value := runtime.DeepCopyJSONValue(at.value).(type) {
		case []any:
			values = append(values, slices.Concat(value, value))
		case map[string]any:
			added, _ := written.(map[string]any)
			maps.Copy(value, added)
			values = append(values, value)
		}
		at.set(runtime.DeepCopyJSONValue(values[int(edit[2])%len(values)]))
	}
	return object
}

func slotsOf(value any) (slots []slot) {
	switch parent := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(parent)) {
			slots = append(append(slots, slot{parent[key], func(v any) { parent[key] = v }}), slotsOf(parent[key])...)
		}
	case []any:
		for i := range parent {
			slots = append(append(slots, slot{parent[i], func(v any) { parent[i] = v }}), slotsOf(parent[i])...)
		}
	}
	return slots
}
