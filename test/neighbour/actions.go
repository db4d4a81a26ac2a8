package neighbour

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
)

// A Call is one request to the webhook. Old is nil for a creation.
type Call struct{ Object, Old *unstructured.Unstructured }

// An Action may change the call's Object. An error is answered with status 500.
type Action func(context.Context, Call) error

// Sidecar is the name of the container that AddSidecar adds.
const Sidecar = "sidecar"

// AddSidecar gives each new pod, or the spec.template of any other object, a container that requests so many CPUs.
func AddSidecar(cpus string) Action {
	return func(_ context.Context, call Call) error {
		path := []string{"spec", "template", "spec", "containers"}
		if call.Object.GetKind() == "Pod" {
			if call.Old != nil {
				return nil
			}
			path = path[2:]
		}
		containers, _, err := unstructured.NestedSlice(call.Object.Object, path...)
		if err != nil || slices.ContainsFunc(containers, isSidecar) {
			return err
		}
		resources := map[string]any{"requests": map[string]any{"cpu": cpus}}
		containers = append(containers, map[string]any{"name": Sidecar, "image": "none", "resources": resources})
		return unstructured.SetNestedSlice(call.Object.Object, containers, path...)
	}
}

func isSidecar(container any) bool {
	fields, _ := container.(map[string]any)
	return fields["name"] == Sidecar
}

// AddLabel labels the object.
func AddLabel(key, value string) Action {
	return func(_ context.Context, call Call) error {
		call.Object.SetLabels(labels.Merge(call.Object.GetLabels(), labels.Set{key: value}))
		return nil
	}
}

// Fail answers with status 500.
func Fail(context.Context, Call) error { return errors.New("the neighbour is broken") }

// Hang does not answer, until the API server gives up or the neighbour is stopped.
func Hang(ctx context.Context, _ Call) error {
	<-ctx.Done()
	return ctx.Err()
}

// When limits an action to some calls.
func When(applies func(Call) bool, action Action) Action {
	return func(ctx context.Context, call Call) error {
		if !applies(call) {
			return nil
		}
		return action(ctx, call)
	}
}

// Updates is true of every call but a creation.
func Updates(call Call) bool { return call.Old != nil }

// Starts is true of the update that resumes a suspended job, or lifts a pod's scheduling gate.
func Starts(call Call) bool { return call.Old != nil && holds(call.Object) < holds(call.Old) }

// holds counts what keeps an object from running.
func holds(object *unstructured.Unstructured) int {
	for _, path := range [][]string{{"spec", "suspend"}, {"spec", "runPolicy", "suspend"}} {
		if suspended, _, _ := unstructured.NestedBool(object.Object, path...); suspended {
			return 1
		}
	}
	gates, _, _ := unstructured.NestedSlice(object.Object, "spec", "schedulingGates")
	return len(gates)
}
