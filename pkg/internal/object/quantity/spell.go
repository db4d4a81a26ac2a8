package quantity

import (
	"strconv"
	"strings"
)

// Spell rewrites, anywhere in an unstructured value, the quantities that Kubernetes' own kinds take and a CRD's
// schema does not: a fraction without quotes, and text with spaces around it. It reports whether there was any.
func Spell(value any) bool { return spell(value, "", "") }

// spell is given the names of the value's field, and of the one above that.
func spell(value any, name, above string) (changed bool) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if spell(item, name, above) {
				changed = true
			}
		}
	case map[string]any:
		for key, item := range value {
			if text, odd := canonical(item); odd && holdsQuantity(above, name, key) {
				value[key] = text
				changed = true
			} else if spell(item, key, name) {
				changed = true
			}
		}
	}
	return changed
}

// holdsQuantity is given the last three names of a path, in a pod, an operator's job or a queue.
func holdsQuantity(above, parent, name string) bool {
	switch parent {
	case "requests", "limits":
		return strings.HasPrefix(above, "resources")
	case "overhead", "minResources":
		return true
	case "resources":
		return name == "nominalQuota" || name == "borrowingLimit" || name == "lendingLimit"
	}
	switch parent + "." + name {
	case "emptyDir.sizeLimit", "resourceFieldRef.divisor", "fairSharing.weight":
		return true
	}
	return false
}

// canonical returns how to write a quantity that is written in one of those ways, and whether the value is such a one.
func canonical(value any) (text string, odd bool) {
	switch value := value.(type) {
	case float64:
		text = strconv.FormatFloat(value, 'f', -1, 64)
	case string:
		text = strings.TrimSpace(value)
		if text == value {
			return "", false
		}
	default:
		return "", false
	}
	q, err := Parse(text)
	return q.String(), err == nil
}

// SpellPolicy is Spell for the weights and limits of a QueuePolicy. Spell itself must not know them: it is given
// any operator's job, in which a field of the same name may well be a float.
func SpellPolicy(policy map[string]any) (changed bool) {
	respell := func(holder map[string]any, key string) {
		if text, odd := canonical(holder[key]); odd {
			holder[key] = text
			changed = true
		}
	}

	spec, _ := policy["spec"].(map[string]any)
	users, _ := spec["users"].(map[string]any)
	overrides, _ := users["overrides"].([]any)
	for _, item := range append([]any{users}, overrides...) {
		terms, _ := item.(map[string]any)
		respell(terms, "weight")
		limits, _ := terms["limits"].(map[string]any)
		for name := range limits {
			respell(limits, name)
		}
	}
	return changed
}
