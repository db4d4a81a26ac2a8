package config

import (
	"encoding/json"
	"io"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"allot.dev/allot/apis/config/v1beta1"
	"allot.dev/allot/apis/config/v1beta2"
	"allot.dev/allot/pkg/internal/object/framework"
)

// chartDefaults is the value "config" of the chart. A test compares the two.
func chartDefaults() []byte {
	type fields = map[string]any
	document, _ := json.Marshal(fields{ // plain values always encode
		"apiVersion":     v1beta2.GroupVersion.String(),
		"kind":           "Configuration",
		"webhook":        fields{"port": 9443},
		"metrics":        fields{"bindAddress": ":8443"},
		"health":         fields{"healthProbeBindAddress": ":8081"},
		"leaderElection": fields{"leaderElect": true, "resourceName": "c1f6bfd2.kueue.x-k8s.io"},
		"integrations":   fields{"frameworks": framework.Names()},
	})
	return document
}

// ChartOptions returns the options of a manager that the chart installs with no values.
func ChartOptions() Options {
	settings, _ := inspect(chartDefaults(), Source{})
	return settings.Options
}

// InspectValues is Inspect for a file that is given to the chart as its value "config", and so may be only a part.
func InspectValues(file io.Reader) (settings Settings, refused Refusals, err error) {
	document, err := parseDocument(file)
	if err != nil {
		return Settings{}, nil, err
	}

	var header metav1.TypeMeta
	_ = json.Unmarshal(document, &header) // decode refuses a header that is wrong
	// The chart takes no v1beta1, in which the same fields mean other things.
	if header.APIVersion != v1beta1.GroupVersion.String() {
		// Helm merges values as a merge patch does: maps by key, lists whole, and null removes.
		document, err = jsonpatch.MergePatch(chartDefaults(), document)
		if err != nil {
			return Settings{}, nil, err
		}
	}
	settings, refused = inspect(document, Source{})
	return settings, refused, nil
}
