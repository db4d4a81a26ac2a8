package config

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"allot.dev/allot/apis/config/v1beta1"
	"allot.dev/allot/apis/config/v1beta2"
)

// maxFileSize is what a ConfigMap can hold.
const maxFileSize = 1 << 20

// Source is everything that the settings depend on.
type Source struct {
	// Path names the file. Without one, everything is at its default.
	Path string
	// Gates is the value of --feature-gates.
	Gates map[string]bool
	// Namespace applies if the file names none.
	Namespace string
}

// Settings is a configuration that has been checked, with its defaults applied.
type Settings struct {
	Options  Options
	Process  Process
	Warnings []Warning
}

// Load reads and resolves a configuration. Its error has a line for each field at fault.
func Load(source Source) (Settings, error) {
	var r resolver
	if source.Path != "" {
		document, err := readDocument(source.Path)
		if err != nil {
			return Settings{}, fmt.Errorf("reading the configuration %s: %w", source.Path, err)
		}
		r.decode(document)
	}

	settings := r.resolve(source)
	if len(r.refusals) > 0 {
		return Settings{}, fmt.Errorf("%s:\n  %s",
			strings.TrimSpace("invalid configuration "+source.Path), r.refusals.Join("\n  "))
	}
	return settings, nil
}

// readDocument returns the one YAML document of a file, as JSON.
func readDocument(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return parseDocument(file)
}

func parseDocument(file io.Reader) ([]byte, error) {
	decoded := transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	text, err := io.ReadAll(io.LimitReader(decoded, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileSize {
		return nil, errors.New("the file is over the limit of 1 MiB")
	}

	if err := checkYAML(text); err != nil {
		return nil, err
	}

	var found []byte
	// The splitter knows only line feeds, and the converter would drop a document that it missed.
	text = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)))
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		document, err = yaml.YAMLToJSONStrict(document)
		if err != nil {
			return nil, malformed(err)
		}
		if string(document) == "null" {
			continue
		}
		if found != nil {
			return nil, errors.New("the file has several YAML documents; merge them into one")
		}
		found = document
	}

	if !bytes.HasPrefix(found, []byte("{")) {
		return nil, fmt.Errorf(`the file has no fields; start it with "apiVersion: %s" and "kind: Configuration"`,
			v1beta2.GroupVersion)
	}
	return found, nil
}

// resolver gathers every fault of a configuration, so that one run reports them all.
type resolver struct {
	file v1beta2.Configuration
	// podsReadyOff is true for a v1beta1 file that does not enable waitForPodsReady. v1beta2 has no such field.
	podsReadyOff bool
	// mistyped is true if a value cannot be decoded.
	mistyped bool
	gates    gateValues
	refusals Refusals
	warnings []Warning
}

func (r *resolver) refuse(field, format string, args ...any) {
	r.refusals = append(r.refusals, Refusal{Field: field, Why: fmt.Sprintf(format, args...)})
}

func (r *resolver) warn(field, why string) {
	r.warnings = append(r.warnings, Warning{Field: field, Why: why})
}

func (r *resolver) decode(document []byte) {
	var header metav1.TypeMeta
	// A header that does not decode stays empty, and is refused below.
	_ = json.Unmarshal(document, &header)
	switch {
	case header.Kind != "Configuration":
		r.refuse("kind", "is %q; set it to Configuration", header.Kind)
	case header.APIVersion == v1beta2.GroupVersion.String():
		r.file = decodeStrictly[v1beta2.Configuration](r, document)
	case header.APIVersion == v1beta1.GroupVersion.String():
		r.upgrade(decodeStrictly[v1beta1.Configuration](r, document))
	default:
		r.refuse("apiVersion", "is %q; set it to %s or %s",
			header.APIVersion, v1beta2.GroupVersion, v1beta1.GroupVersion)
	}
}

// upgrade reads a v1beta1 file as a v1beta2 one. Where their defaults differ, it sets the old default explicitly.
func (r *resolver) upgrade(old v1beta1.Configuration) {
	r.file = old.Configuration
	if wait := old.WaitForPodsReady; wait != nil && wait.Enable {
		wait.Timeout = cmp.Or(wait.Timeout, &metav1.Duration{Duration: 5 * time.Minute})
		wait.BlockAdmission = cmp.Or(wait.BlockAdmission, new(true))
		r.file.WaitForPodsReady = &wait.WaitForPodsReady
	} else {
		r.podsReadyOff = true
	}
	if fair := old.FairSharing; fair != nil && fair.Enable {
		if len(fair.PreemptionStrategies) == 0 {
			fair.PreemptionStrategies = []string{finalShare, initialShare}
		}
		r.file.FairSharing = &fair.FairSharing
	}
	if old.Integrations != nil {
		r.file.Integrations = &old.Integrations.Integrations
		if old.Integrations.PodOptions != nil {
			r.warn("integrations.podOptions", "Kueue 0.19 drops it too; use managedJobsNamespaceSelector")
		}
	}
	if multi := old.MultiKueue; multi != nil {
		r.file.MultiKueue = &v1beta2.MultiKueue{
			GCInterval: multi.GCInterval, Origin: multi.Origin, WorkerLostTimeout: multi.WorkerLostTimeout,
			DispatcherName: multi.DispatcherName, ExternalFrameworks: multi.ExternalFrameworks,
		}
	}
	if old.QueueVisibility != nil {
		r.warn("queueVisibility", "the status field that it filled is gone, in Kueue 0.19 too")
	}
}

func (r *resolver) resolve(source Source) Settings {
	r.gates = r.checkGates(source.Gates)
	namespace := r.name("namespace", r.file.Namespace, cmp.Or(source.Namespace, defaultNamespace), dnsLabel)
	process := r.process(namespace)
	options := r.options(namespace)
	return Settings{Options: options, Process: process, Warnings: r.warnings}
}
