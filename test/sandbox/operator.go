package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"allot.dev/allot/test/tools"
)

// An Operator is a release of a third-party controller, taken from its Go module.
type Operator struct {
	// Name is also that of its program under test/tools.
	Name string

	module   string // with a version only if test/tools/operators does not pin it
	crds     string // a pattern in the module
	webhooks string // a kustomization in the module, if it serves any
	// settings is nil for an operator that the sandbox does not run.
	settings func(ctx context.Context, s *Sandbox, webhooks Port) (settings, error)
}

type settings struct{ flags, env []string }

// Dir returns the read-only folder of the operator's module, downloading it if need be.
func (o *Operator) Dir(ctx context.Context) (string, error) {
	root, err := tools.Root()
	if err != nil {
		return "", err
	}
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", "mod", "download", "-json", o.module)
	cmd.Dir, cmd.Env, cmd.Stderr = filepath.Join(root, "test", "tools", "operators"), append(os.Environ(), "GOWORK=off"), &complaint
	answer, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("downloading %s: %w\n%s%s", o.module, err, answer, &complaint)
	}
	var module struct{ Dir string }
	err = json.Unmarshal(answer, &module)
	return module.Dir, err
}

// InstallCRDs installs operators' own CRDs, and neither builds nor runs them.
// Another release's CRDs of the same names are replaced.
func (s *Sandbox) InstallCRDs(ctx context.Context, operators ...*Operator) error {
	crds, err := readCRDs(ctx, operators)
	if err != nil {
		return err
	}
	return s.createCRDs(ctx, crds)
}

// InstallLightCRDs is InstallCRDs for several clusters, with any content allowed in a pod's spec. The schemas of those
// are most of an operator's CRDs, and most of what they cost an API server.
func InstallLightCRDs(ctx context.Context, clusters []*Sandbox, operators ...*Operator) error {
	crds, err := readCRDs(ctx, operators)
	if err != nil {
		return err
	}
	for _, crd := range crds {
		dropPodSchemas(crd.Object)
	}
	for _, s := range clusters {
		if err := s.createCRDs(ctx, crds); err != nil {
			return err
		}
	}
	return nil
}

func dropPodSchemas(part any) {
	switch part := part.(type) {
	case map[string]any:
		if properties, _ := part["properties"].(map[string]any); properties["hostPID"] != nil {
			clear(part)
			part["type"], part["x-kubernetes-preserve-unknown-fields"] = "object", true
		}
		for _, field := range part {
			dropPodSchemas(field)
		}
	case []any:
		for _, item := range part {
			dropPodSchemas(item)
		}
	}
}

func readCRDs(ctx context.Context, operators []*Operator) ([]*unstructured.Unstructured, error) {
	var crds []*unstructured.Unstructured
	for _, o := range operators {
		dir, err := o.Dir(ctx)
		if err != nil {
			return nil, err
		}
		files, err := filepath.Glob(filepath.Join(dir, o.crds))
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil {
				return nil, err
			}
			objects, err := Decode(string(text))
			if err != nil {
				return nil, fmt.Errorf("%s: %w", file, err)
			}
			crds = append(crds, objects...)
		}
	}
	return crds, nil
}

// createCRDs avoids server-side apply, which takes seconds over CRDs of this size.
func (s *Sandbox) createCRDs(ctx context.Context, crds []*unstructured.Unstructured) error {
	for _, crd := range crds {
		err := s.createCRD(ctx, crd)
		// An operator's release may have rules that an older Kubernetes cannot compile.
		if apierrors.IsInvalid(err) && strings.Contains(err.Error(), celRules) && !s.AtLeast(tools.NewestKubernetes) {
			dropRules(crd.Object)
			err = s.createCRD(ctx, crd)
		}
		if err != nil {
			return err
		}
	}
	return s.awaitCRDs(ctx, crds)
}

func (s *Sandbox) createCRD(ctx context.Context, crd *unstructured.Unstructured) error {
	err := s.Client.Create(ctx, crd.DeepCopy())
	if apierrors.IsAlreadyExists(err) {
		return s.applyObject(ctx, crd)
	}
	return err
}

const celRules = "x-kubernetes-validations"

// dropRules removes every CEL rule from a CRD, or from a part of one.
func dropRules(part any) {
	switch part := part.(type) {
	case map[string]any:
		delete(part, celRules)
		for _, field := range part {
			dropRules(field)
		}
	case []any:
		for _, item := range part {
			dropRules(item)
		}
	}
}

// RunOperator installs an operator's CRDs and webhooks, runs it as the
// administrator, and waits until its webhooks answer. Prefer Options.Operators: the
// garbage collector takes up to 30 s to notice kinds that come after its start.
func (s *Sandbox) RunOperator(ctx context.Context, o *Operator) (*Process, error) {
	if err := s.InstallCRDs(ctx, o); err != nil {
		return nil, err
	}
	return s.startOperator(ctx, o)
}

func (s *Sandbox) startOperator(ctx context.Context, o *Operator) (*Process, error) {
	if o.settings == nil {
		return nil, fmt.Errorf("the sandbox does not run %s: install its CRDs alone", o.Name)
	}
	program, err := Program(ctx, s.options.Progress, o.Name)
	if err != nil {
		return nil, err
	}
	var webhooks Port
	if err := s.ReservePorts(ctx, &webhooks); err != nil {
		return nil, err
	}
	settings, err := o.settings(ctx, s, webhooks)
	if err != nil {
		return nil, err
	}
	process, err := s.Run(o.Name, append([]string{program}, settings.flags...), settings.env...)
	if err != nil {
		return nil, err
	}
	urls, err := s.installWebhooks(ctx, o, webhooks)
	if err != nil {
		return nil, err
	}
	prober, err := rest.HTTPClientFor(rest.AnonymousClientConfig(s.Config))
	if err != nil {
		return nil, err
	}
	// Their own readiness probes say little: some pass before any webhook is registered.
	for _, url := range urls {
		if err := Await(ctx, answersOK(prober, url), process); err != nil {
			return nil, err
		}
	}
	return process, nil
}

func (s *Sandbox) installWebhooks(ctx context.Context, o *Operator, port Port) (urls []string, err error) {
	if o.webhooks == "" {
		return nil, nil
	}
	dir, err := o.Dir(ctx)
	if err != nil {
		return nil, err
	}
	objects, err := s.Kustomize(ctx, filepath.Join(dir, o.webhooks))
	if err != nil {
		return nil, err
	}
	var configurations []*unstructured.Unstructured
	for _, object := range objects {
		if !strings.HasSuffix(object.GetKind(), "WebhookConfiguration") {
			continue
		}
		object.SetName(o.Name + "-" + object.GetName()) // Several keep kubebuilder's default name.
		configurations = append(configurations, object)
		hooks, _ := object.Object["webhooks"].([]any)
		for _, hook := range hooks {
			fields, _ := hook.(map[string]any)
			path, _, _ := unstructured.NestedString(fields, "clientConfig", "service", "path")
			urls = append(urls, "https://"+port.Address()+path)
		}
	}
	return urls, s.Install(ctx, configurations, port)
}
