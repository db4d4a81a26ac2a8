package sandbox

import (
	"slices"
	"strings"
	"testing"
)

func TestOperatorsNamed(t *testing.T) {
	for list, want := range map[string][]*Operator{
		"":                    nil,
		"lws,kuberay":         {KubeRay, LWS},
		"KubeRay,  kuberay ,": {KubeRay},
		"trainer":             {JobSet, Trainer},
	} {
		if got, err := OperatorsNamed(list); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %v, %v, want %v", list, got, err, want)
		}
	}
	for list, want := range map[string]string{
		"ray":                            "choose from kuberay, ",
		"training-operator,mpi-operator": "choose one",
	} {
		if _, err := OperatorsNamed(list); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", list, err, want)
		}
	}
}
