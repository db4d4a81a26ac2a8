package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// Replica starts another manager with Options.ManagerConfig, on ports of its own. Webhook calls
// still go to the first. Start one again with Process.Start, which leaves the other's lease alone.
func (m *Manager) Replica(ctx context.Context) (*Manager, error) {
	if m.pod != nil {
		return nil, errors.New("a manager that runs from its image has no replicas: they would share its ports")
	}
	s := m.sandbox
	r := &Manager{sandbox: s, shippedConfig: m.shippedConfig}
	if err := s.ReservePorts(ctx, &r.Webhook, &r.Health, &r.Metrics); err != nil {
		return nil, err
	}
	name := fmt.Sprint(managerName, "-", r.Webhook)
	r.configFile = name + ".yaml"
	if err := r.Configure(s.options.ManagerConfig); err != nil {
		return nil, err
	}
	r.Process = s.newProcess(name, append(slices.Clone(m.argv), "--config="+s.path(r.configFile)), m.env...)
	return r, r.Start(ctx)
}
