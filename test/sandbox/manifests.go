package sandbox

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	goyaml "go.yaml.in/yaml/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

const kindCRD = "CustomResourceDefinition"

// Decode reads the objects in a stream of YAML documents.
func Decode(manifests string) ([]*unstructured.Unstructured, error) {
	documents, err := toJSON(manifests)
	if err != nil {
		return nil, err
	}
	objects := make([]*unstructured.Unstructured, len(documents))
	for i, document := range documents {
		objects[i] = &unstructured.Unstructured{}
		if err := objects[i].UnmarshalJSON(document); err != nil {
			return nil, fmt.Errorf("object %d: %w", i+1, err)
		}
	}
	return objects, nil
}

// toJSON converts each YAML document that is not empty. The parser finds their
// bounds: apimachinery's splitter knows fewer line endings, and drops the rest.
func toJSON(text string) ([][]byte, error) {
	decoder := goyaml.NewDecoder(strings.NewReader(text))
	decoder.SetStrict(true)
	var documents [][]byte
	for {
		var fields map[string]any
		if err := decoder.Decode(&fields); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if fields == nil {
			continue
		}
		document, err := goyaml.Marshal(fields)
		if err != nil {
			return nil, err
		}
		if document, err = yaml.YAMLToJSON(document); err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
}

// Kustomize renders a folder. A relative path starts at Root.
func (s *Sandbox) Kustomize(ctx context.Context, dir string) ([]*unstructured.Unstructured, error) {
	var complaint bytes.Buffer
	cmd := s.Kubectl(ctx, "kustomize", dir)
	cmd.Stderr = &complaint
	manifests, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("rendering %s: %w\n%s", dir, err, &complaint)
	}
	return Decode(string(manifests))
}

// ApplyFile applies the manifests in a file. A relative path starts at Root.
func (s *Sandbox) ApplyFile(ctx context.Context, path string) error {
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.Root, path)
	}
	manifests, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := s.Apply(ctx, string(manifests)); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// Apply does what "kubectl apply --server-side" does with a stream of YAML
// documents, and waits until any CRD in it is served.
func (s *Sandbox) Apply(ctx context.Context, manifests string) error {
	objects, err := Decode(manifests)
	if err != nil {
		return err
	}
	return s.applyObjects(ctx, objects)
}

func (s *Sandbox) applyObjects(ctx context.Context, objects []*unstructured.Unstructured) error {
	var crds, others []*unstructured.Unstructured
	for _, object := range objects {
		if object.GetKind() == kindCRD {
			crds = append(crds, object)
		} else {
			others = append(others, object)
		}
	}
	for _, crd := range crds {
		if err := s.applyObject(ctx, crd); err != nil {
			return err
		}
	}
	if err := s.awaitCRDs(ctx, crds); err != nil {
		return err
	}
	for _, object := range others {
		if err := s.applyObject(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sandbox) applyObject(ctx context.Context, object *unstructured.Unstructured) error {
	object = object.DeepCopy()
	if object.GetNamespace() == "" {
		if namespaced, _ := s.Client.IsObjectNamespaced(object); namespaced { // An unknown kind fails below.
			object.SetNamespace(metav1.NamespaceDefault)
		}
	}
	err := s.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("allot-sandbox"), client.ForceOwnership)
	if err != nil {
		return fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), err)
	}
	return nil
}

func (s *Sandbox) awaitCRDs(ctx context.Context, crds []*unstructured.Unstructured) error {
	for _, crd := range crds {
		if err := Await(ctx, func(context.Context) error { return s.served(crd) }, s.APIServer); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sandbox) served(crd *unstructured.Unstructured) error {
	var kind schema.GroupKind
	kind.Group, _, _ = unstructured.NestedString(crd.Object, "spec", "group")
	kind.Kind, _, _ = unstructured.NestedString(crd.Object, "spec", "names", "kind")
	// Without versions, the mapper would answer from what it knows of a CRD that this one replaces.
	var served []string
	versions, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
	list, _ := versions.([]any)
	for _, version := range list {
		if fields, _ := version.(map[string]any); fields["served"] == true {
			served = append(served, fmt.Sprint(fields["name"]))
		}
	}
	_, err := s.Client.RESTMapper().RESTMapping(kind, served...)
	return err
}

// Install applies the manifests of a controller that runs as a Process and not
// as a pod. Its Deployments get no replicas, and its admission and conversion
// webhooks are pointed at a port, where it must serve the certificate in CertDir.
func (s *Sandbox) Install(ctx context.Context, objects []*unstructured.Unstructured, webhooks Port) error {
	adapted := make([]*unstructured.Unstructured, len(objects))
	for i, object := range objects {
		object = object.DeepCopy()
		adapted[i] = object
		var hooks []any
		switch object.GetKind() {
		case "Deployment":
			if err := unstructured.SetNestedField(object.Object, int64(0), "spec", "replicas"); err != nil {
				return err
			}
		case "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration":
			hooks, _ = object.Object["webhooks"].([]any)
		case kindCRD:
			if hook, found, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "conversion", "webhook"); found {
				hooks = []any{hook}
			}
		}
		for _, hook := range hooks {
			if hook, ok := hook.(map[string]any); ok {
				path, _, _ := unstructured.NestedString(hook, "clientConfig", "service", "path")
				hook["clientConfig"] = map[string]any{
					"url":      "https://" + webhooks.Address() + path,
					"caBundle": base64.StdEncoding.EncodeToString(s.Config.CAData),
				}
			}
		}
	}
	return s.applyObjects(ctx, adapted)
}
