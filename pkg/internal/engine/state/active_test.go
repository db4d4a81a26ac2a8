package state

import (
	"testing"

	"allot.dev/allot/pkg/internal/engine/model"
)

func TestAQueueCannotBothDispatchAndProvision(t *testing.T) {
	c := &Cache{checks: map[string]*model.Check{
		"workers": {Active: true, Dispatches: true},
		"nodes":   {Active: true, Provisions: true},
		"other":   {Active: true},
	}}
	problem := c.diagnose(&model.ClusterQueue{Checks: []string{"nodes", "workers"}}, nil)
	if problem == nil || problem.Reason != "MultiKueueWithProvisioningRequest" {
		t.Errorf("got %v", problem)
	}
	if problem := c.diagnose(&model.ClusterQueue{Checks: []string{"other", "workers"}}, nil); problem != nil {
		t.Errorf("another check was refused too: %v", problem)
	}
}
