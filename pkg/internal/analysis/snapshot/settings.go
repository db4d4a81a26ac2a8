package snapshot

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/config"
)

const (
	// configKey is where Allot's ConfigMap, and Kueue's, hold the manager's configuration.
	configKey = "controller_manager_config.yaml"
	nameLabel = "app.kubernetes.io/name"
)

// Configuration is the manager's configuration, which may be Kueue's.
type Configuration struct {
	config.Settings
	// Refused lists what Allot's manager would not start with.
	Refused config.Refusals
	// Source names its file or ConfigMap, and Text is its content.
	Source, Text string
	// Given is true if it is a file that the user named. Allots is true if it is Allot's own ConfigMap.
	Given, OwnedByAllot bool
}

// ReadConfiguration reads the file that the user named, or returns nil if that is "". As with the chart,
// what the file leaves out has the chart's default.
func ReadConfiguration(path string) (*Configuration, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	c := &Configuration{Source: path, Given: true}
	var text strings.Builder
	c.Settings, c.Refused, err = config.InspectValues(io.TeeReader(file, &text))
	if err != nil {
		return nil, fmt.Errorf("reading the configuration in %s: %w", path, err)
	}
	c.Text = text.String()
	return c, nil
}

// Usable returns an error if no manager would start with the configuration, which may be nil.
func (c *Configuration) Usable() error {
	if c == nil || len(c.Refused) == 0 {
		return nil
	}
	return fmt.Errorf("the manager would not start with %s: %s", c.Source, c.Refused.Join("; "))
}

func empty(now time.Time) *Snapshot {
	return &Snapshot{Now: now, entries: map[schema.GroupKind]map[types.NamespacedName]*Entry{}}
}

// complete adds the manager's options and the namespaces that were not read.
func (s *Snapshot) complete(given *Configuration) (err error) {
	s.assumeNamespaces()
	s.Configuration = given
	if given == nil {
		s.Configuration, err = s.managersConfiguration()
	}
	s.Options = config.ChartOptions()
	if s.Configuration != nil {
		s.Options = s.Configuration.Options
	}
	s.Options.Resources.PodLevelDropped = s.podLevelDropped
	return err
}

// managersConfiguration returns that of the manager's own ConfigMap, or nil if the snapshot lacks it.
func (s *Snapshot) managersConfiguration() (*Configuration, error) {
	for _, at := range s.installations() {
		ref := at.configMap()
		stored := Get[*corev1.ConfigMap](s, ref.Namespace, ref.Name)
		if stored == nil || stored.Data[configKey] == "" {
			continue
		}
		gates, err := s.featureGates(at)
		if err != nil {
			return nil, err
		}
		c := &Configuration{
			Source: ref.String(), Text: stored.Data[configKey], OwnedByAllot: stored.Labels[nameLabel] == "allot",
		}
		c.Settings, c.Refused, err = config.Inspect(strings.NewReader(c.Text), ref.Namespace, gates)
		if err != nil {
			return nil, fmt.Errorf("reading the configuration in %s: %w", ref, err)
		}
		return c, nil
	}
	return nil, nil
}

// Assumptions says what answers take for granted, as the files leave it open.
func (s *Snapshot) Assumptions() (notes []string) {
	for _, e := range s.Entries(KindOf[*corev1.ConfigMap]()) {
		stored, _ := e.Object.(*corev1.ConfigMap)
		counts := s.Configuration != nil && (s.Configuration.Given || s.Configuration.Source == e.Ref().String())
		if e.File != nil && stored != nil && stored.Data[configKey] != "" && !counts {
			notes = append(notes, e.Ref().String()+" is not the manager's, so it is left out; to use what it holds, "+
				"name that with --config")
		}
	}

	if s.Live {
		return notes
	}
	dumped := slices.ContainsFunc(s.Entries(KindOf[*kueue.ClusterQueue]()), (*Entry).Applied)
	if dumped && s.Configuration == nil {
		notes = append(notes, "the dump lacks the manager's configuration, "+
			"so this holds only for the chart's defaults; name its file with --config")
	}

	for _, name := range s.AssumedRuntimeClasses() {
		notes = append(notes,
			fmt.Sprintf("the files have no RuntimeClass %q, so it is taken to exist and to add nothing to a pod", name))
	}
	if s.LacksNodes() {
		notes = append(notes, "the files have no Nodes, so only quota is judged, and no placement")
	}
	return notes
}
