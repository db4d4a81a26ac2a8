package simulator

import (
	"fmt"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
)

// ignoreTopologyWithoutNodes has quota alone decide if no Node is given. In a flavor with a topology, no job could
// start otherwise.
func (s *Setup) ignoreTopologyWithoutNodes() {
	if slices.ContainsFunc(s.Events, isNode) {
		return
	}
	for _, event := range s.Events {
		if flavor, ok := event.(*model.Flavor); ok && flavor.Topology != "" {
			flavor.Topology = ""
			s.Notes = append(s.Notes, fmt.Sprintf(
				"flavor %s has a topology and no Node is given, so only its quota counts; add the Nodes to place pods",
				flavor.Name))
		}
	}
}

func isNode(event model.Event) bool {
	_, ok := event.(*model.Node)
	return ok
}
