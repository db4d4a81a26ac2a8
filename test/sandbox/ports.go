package sandbox

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

const (
	loopback = "127.0.0.1"
	// Below the ports that the kernel gives to outgoing connections, which
	// could take a program's port while it restarts.
	firstPort, portCount = 20000, 10000
)

// A Port is a TCP port on loopback.
type Port int

// Address returns host:port.
func (p Port) Address() string { return net.JoinHostPort(loopback, strconv.Itoa(int(p))) }

// ReservePorts sets each argument to a free port that no other sandbox will
// choose while this one runs. The reservation is the UDP port of the same
// number: it leaves the TCP port free, and ends with this process.
func (s *Sandbox) ReservePorts(ctx context.Context, ports ...*Port) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, port := range ports {
		var reservation net.PacketConn
		var err error
		for range 100 {
			*port = Port(firstPort + rand.IntN(portCount))
			if reservation, err = reserve(ctx, *port); err == nil {
				break
			}
		}
		if err != nil {
			return fmt.Errorf("finding a free port: %w", err)
		}
		s.ports = append(s.ports, reservation)
	}
	return nil
}

func reserve(ctx context.Context, port Port) (net.PacketConn, error) {
	var config net.ListenConfig
	reservation, err := config.ListenPacket(ctx, "udp", port.Address())
	if err != nil {
		return nil, err
	}
	listener, err := config.Listen(ctx, "tcp", port.Address())
	if err != nil {
		reservation.Close()
		return nil, err
	}
	return reservation, listener.Close()
}
