package snapshot

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"allot.dev/allot/pkg/internal/config"
)

const (
	// configKey is where Allot's ConfigMap, and Kueue's, hold the manager's configuration.
	configKey = "controller_manager_config.yaml"
	nameLabel = "app.kubernetes.io/name"
)

// Configuration is the manager's configuration, which may be Kueue's.
type Configuration struct {
	config.Settings
	// Refused lists what Allot's manager would not start with, each as "field: why".
	Refused []string
	// Source names its file or ConfigMap, and Text is its content.
	Source, Text string
	// Given is true if it is a file that the user named. Allots is true if it is Allot's own ConfigMap.
	Given, Allots bool
}

// ReadConfiguration reads the file that the user named, or returns nil if that is "".
func ReadConfiguration(path string) (*Configuration, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return inspect(&Configuration{Source: path, Given: true}, file, "")
}

func inspect(c *Configuration, content io.Reader, namespace string) (*Configuration, error) {
	var text strings.Builder
	var err error
	if c.Settings, c.Refused, err = config.Inspect(io.TeeReader(content, &text), namespace); err != nil {
		return nil, fmt.Errorf("reading the configuration in %s: %w", c.Source, err)
	}
	c.Text = text.String()
	return c, nil
}

func empty(now time.Time) *Snapshot {
	return &Snapshot{Now: now, entries: map[schema.GroupKind]map[types.NamespacedName]*Entry{}}
}

// complete adds the manager's options and the namespaces that were not read.
func (s *Snapshot) complete(given *Configuration) (err error) {
	s.assumeNamespaces()
	s.Configuration = given
	// Kueue's ConfigMap stays after a move to Allot; Allot's goes with a move back.
	var found *corev1.ConfigMap
	for _, candidate := range All[*corev1.ConfigMap](s) {
		if strings.Contains(candidate.Data[configKey], "config.kueue.x-k8s.io/") && (found == nil || candidate.Labels[nameLabel] == "allot") {
			found = candidate
		}
	}
	if given == nil && found != nil {
		c := &Configuration{Source: Ref{"ConfigMap", found.Namespace, found.Name}.String(), Allots: found.Labels[nameLabel] == "allot"}
		if s.Configuration, err = inspect(c, strings.NewReader(found.Data[configKey]), found.Namespace); err != nil {
			return err
		}
	}
	if s.Configuration != nil {
		s.Options = s.Configuration.Options
		return nil
	}
	// Like the chart, and unlike an empty configuration, which manages only Jobs.
	s.Options = config.Default()
	s.Options.Jobs.Frameworks = slices.Sorted(maps.Keys(config.Frameworks()))
	return nil
}
