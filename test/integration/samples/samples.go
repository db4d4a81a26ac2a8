//go:build integration

// Package samples reads the example manifests in an operator's own module.
package samples

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"allot.dev/allot/test/sandbox"
)

var jobKinds = []string{
	"RayCluster", "RayJob", "RayService", "PyTorchJob", "TFJob", "XGBoostJob", "PaddleJob", "JAXJob", "MPIJob",
	"TrainJob", "JobSet", "LeaderWorkerSet",
}

// A Sample is one job, as its operator's authors wrote it.
type Sample struct {
	// Source is its file in the module, and its name.
	Source string
	Job    *unstructured.Unstructured
	// Runtime is the one that a TrainJob names, if the module has it.
	Runtime *unstructured.Unstructured
}

// Of returns the samples in the given folders of an operator's module. Trainer ships more runtimes
// than TrainJobs, so each runtime also yields a TrainJob that does nothing but name it and its size.
func Of(ctx context.Context, operator *sandbox.Operator, folders ...string) ([]Sample, error) {
	dir, err := operator.Dir(ctx)
	if err != nil {
		return nil, err
	}
	var all, runtimes []Sample
	for _, folder := range folders {
		err := fs.WalkDir(os.DirFS(dir), folder, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || path.Ext(name) != ".yaml" {
				return err
			}
			objects, err := read(path.Join(dir, name))
			for _, object := range objects {
				sample := Sample{Source: name + ": " + object.GetName() + object.GetGenerateName(), Job: object}
				if strings.HasSuffix(object.GetKind(), "TrainingRuntime") {
					runtimes = append(runtimes, Sample{Source: sample.Source, Job: trainJobFor(object), Runtime: object})
				} else if slices.Contains(jobKinds, object.GetKind()) {
					all = append(all, sample)
				}
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	for i := range all {
		name, _, _ := unstructured.NestedString(all[i].Job.Object, "spec", "runtimeRef", "name")
		if at := slices.IndexFunc(runtimes, func(r Sample) bool { return r.Runtime.GetName() == name }); at >= 0 {
			all[i].Runtime = runtimes[at].Runtime
		}
	}
	return append(all, runtimes...), nil
}

// read is as lenient as kubectl about repeated keys, and skips documents that are not objects, such as an application's settings.
func read(file string) ([]*unstructured.Unstructured, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for documents := yaml.NewYAMLToJSONDecoder(bytes.NewReader(text)); ; {
		var document json.RawMessage
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		if object := (&unstructured.Unstructured{}); object.UnmarshalJSON(document) == nil {
			objects = append(objects, object)
		}
	}
}

func trainJobFor(runtime *unstructured.Unstructured) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": runtime.GetAPIVersion(), "kind": "TrainJob", "metadata": map[string]any{"name": "train"},
		"spec": map[string]any{
			"runtimeRef": map[string]any{"kind": runtime.GetKind(), "name": runtime.GetName()},
			"trainer":    map[string]any{"numNodes": int64(3), "resourcesPerNode": map[string]any{"requests": map[string]any{"cpu": "2"}}},
		},
	}}
}
